package live_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/live"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/remote"
	"github.com/weir-stream/weir/internal/weirtest"
)

// A ledger is a transactional destination. Before and after each thing that it does, fail may break the connection.
type ledger struct {
	mu                 sync.Mutex
	committed, pending []string
	positions          map[string]uint64
	stream             string
	fail               func() error
}

func (l *ledger) do(action func()) error {
	if err := l.fail(); err != nil {
		return err
	}
	l.mu.Lock()
	action()
	l.mu.Unlock()
	return l.fail()
}

func (*ledger) Append(dst []byte, r *record.Record) ([]byte, *record.Fault) {
	return r.AppendPayload(dst), nil
}

func (l *ledger) Connect(_ context.Context, stream live.Stream) (delivered uint64, err error) {
	err = l.do(func() { l.stream, l.pending, delivered = stream.ID, nil, l.positions[stream.ID] })
	return delivered, err
}

func (l *ledger) Send(_ context.Context, _ uint64, messages [][]byte, _ func(live.Refusal)) error {
	return l.do(func() {
		for _, message := range messages {
			l.pending = append(l.pending, string(message)+"\n")
		}
	})
}

func (l *ledger) Commit(_ context.Context, delivered uint64) error {
	return l.do(func() {
		l.committed, l.pending, l.positions[l.stream] = append(l.committed, l.pending...), nil, delivered
	})
}

func (*ledger) Close() error { return nil }

// A pickyLedger refuses records that have a 7.
type pickyLedger struct{ *ledger }

func (l pickyLedger) Screen(ctx context.Context, messages [][]byte) (faults []*record.Fault, _ error) {
	var taken [][]byte
	for _, message := range messages {
		faults = append(faults, nil)
		if strings.Contains(string(message), "7") {
			faults[len(faults)-1] = record.Faultf(record.BadValue, "no sevens")
		} else {
			taken = append(taken, message)
		}
	}
	return faults, l.Send(ctx, 0, taken, nil)
}

// A fickleLedger refuses them only once they are committed.
type fickleLedger struct{ *ledger }

func (l fickleLedger) Send(ctx context.Context, first uint64, messages [][]byte, refuse func(live.Refusal)) error {
	faults, err := pickyLedger(l).Screen(ctx, messages)
	for i, fault := range faults {
		if fault != nil {
			refuse(live.Refusal{Number: first + uint64(i), Fault: fault, Payload: messages[i]})
		}
	}
	return err
}

type outputTo struct{ live.Destination }

func (outputTo) Settings() []component.Setting { return nil }

func (o outputTo) Build(b *component.Build) (component.Output, error) {
	return component.Output{Open: func(ctx context.Context, env *component.Env) (component.Sink, error) {
		return live.OpenOutbox(ctx, env, live.Route{Destination: o.Destination, Name: b.Name, Server: "the ledger", Forget: strings.ToUpper})
	}}, nil
}

func newLedger() *ledger {
	return &ledger{positions: map[string]uint64{}, fail: func() error { return nil }}
}

func project(t *testing.T, to live.Destination, input string) *weirtest.Project {
	registry := builtin.Registry()
	registry.Outputs = append(registry.Outputs, component.Spec[component.Output]{Kind: "ledger", New: func() component.Builder[component.Output] { return outputTo{to} }})
	return weirtest.NewProject(t, weirtest.Job{Pipeline: "outputs: [ledger]", Files: map[string]string{"in.jsonl": input}, Registry: registry})
}

func numbered(n, filler int) (all, withoutSevens string) {
	var a, b strings.Builder
	for i := range n {
		line := fmt.Sprintf("{\"n\":%d,\"f\":%q}\n", i, strings.Repeat("x", filler))
		a.WriteString(line)
		if !strings.Contains(line, "7") {
			b.WriteString(line)
		}
	}
	return a.String(), b.String()
}

func TestExactlyOnceThroughPowerCutsAndBrokenConnections(t *testing.T) {
	input, withoutSevens := numbered(200, 0)
	seeds := uint64(21)
	if testing.Short() {
		seeds = 3
	}
	for seed := range seeds {
		random, l := rand.New(rand.NewPCG(seed, 0)), newLedger()
		p, want := project(t, l, input), input
		if seed%3 > 0 {
			p, want = project(t, []live.Destination{pickyLedger{l}, fickleLedger{l}}[seed%3-1], input), withoutSevens
		}
		var result weirtest.Result
		for files, crashes := weirtest.NewCrashFS(), 0; files != nil; crashes++ {
			ctx, stop := context.WithCancel(t.Context())
			files.CrashAfter(1+random.IntN(60+20*crashes), rand.New(rand.NewPCG(seed, 1)), stop)
			untilBreak := random.IntN(40)
			l.fail = func() error {
				if files.Survivor() != nil {
					return remote.Permanentf("the power is off")
				}
				untilBreak--
				if untilBreak == 0 {
					return errors.New("broken pipe")
				}
				return nil
			}
			result = p.Run(ctx, engine.Options{StateDir: p.Path("state"), FS: files, ChunkSize: 200, CommitEvery: 2, Workers: 3})
			stop()
			if files = files.Survivor(); files == nil && result.Err != nil {
				t.Fatalf("seed %d: %v", seed, result.Err)
			}
		}
		if got := strings.Join(l.committed, ""); got != want {
			t.Fatalf("seed %d: the ledger has %d records, want %d", seed, len(l.committed), strings.Count(want, "\n"))
		}
		if got, want := strings.Count(result.Files["rejects.jsonl"], "no sevens"), 200-len(l.committed); got != want {
			t.Fatalf("seed %d: %d rejects, want %d", seed, got, want)
		}
	}
}

func TestADestinationThatIsDownHoldsBackTheInput(t *testing.T) {
	const records = 4000
	input, _ := numbered(records, 10_000)
	l, calls := newLedger(), 0
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	l.fail = func() error {
		calls++
		if calls <= 2 { // it is there at start-up
			return nil
		}
		if calls == 6 {
			stop()
		}
		return errors.New("connection refused")
	}
	p := project(t, l, input)
	options := engine.Options{StateDir: p.Path("state"), Workers: 2}
	result := p.Run(ctx, options)
	if result.Err != nil || result.Summary.Read > records/2 || len(result.Summary.Warnings) != 1 {
		t.Fatalf("read %d of %d with %v and warnings %q", result.Summary.Read, records, result.Err, result.Summary.Warnings)
	}
	owed := result.Summary.Read
	if result.Summary.Written != 0 || result.Summary.Outputs[0].Counts["undelivered"] != owed {
		t.Errorf("nothing was delivered, but the summary is %+v", result.Summary)
	}
	l.fail = func() error { return nil }
	if result = p.Run(t.Context(), options); result.Err != nil || strings.Join(l.committed, "") != input {
		t.Fatalf("the ledger has %d of %d records, after %v", len(l.committed), records, result.Err)
	}
	if result.Summary.Written != records || !maps.Equal(result.Summary.Outputs[0].Counts, map[string]int64{"carried over": owed}) {
		t.Errorf("everything was delivered, but the summary is %+v", result.Summary)
	}
}

func TestAOneShotRunIsAllOrNothing(t *testing.T) {
	input, _ := numbered(600, 10_000)
	for breakAt := range 9 {
		l, calls := newLedger(), 0
		l.fail = func() error {
			calls++
			if calls == breakAt {
				return errors.New("broken pipe")
			}
			return nil
		}
		result := project(t, l, input).Run(t.Context(), engine.Options{})
		if got := strings.Join(l.committed, ""); result.Err == nil && got != input || result.Err != nil && got != "" {
			t.Errorf("break %d: the ledger has %d records, after %v", breakAt, len(l.committed), result.Err)
		}
	}
}

func TestRetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		env := &component.Env{Log: slog.New(slog.DiscardHandler)}
		start := time.Now()
		if err := remote.Retry(t.Context(), env, "db", func() error { return errors.New("down") }); err == nil || time.Since(start) > time.Minute {
			t.Errorf("a one-shot run got %v after %s", err, time.Since(start))
		}
		start = time.Now()
		err := remote.Retry(t.Context(), env, "db", func() error { return remote.Postponed{Err: errors.New("busy"), Delay: time.Hour} })
		if err == nil || !strings.Contains(err.Error(), "1h0m0s") || time.Since(start) > 0 {
			t.Errorf("asked to wait an hour, a one-shot run got %v after %s", err, time.Since(start))
		}
		err = remote.Retry(t.Context(), env, "db", func() error {
			if time.Since(start) < time.Hour {
				return remote.Postponed{Err: errors.New("busy"), Delay: 30 * time.Second, Progressed: true}
			}
			return nil
		})
		if err != nil {
			t.Errorf("a one-shot run that was getting on got %v", err)
		}
		env.Durable, start = true, time.Now()
		attempts := 0
		err = remote.Retry(t.Context(), env, "db", func() error {
			attempts++
			if time.Since(start) < time.Hour {
				return remote.Postponed{Err: errors.New("busy"), Delay: 20 * time.Minute}
			}
			return nil
		})
		if err != nil || attempts != 4 {
			t.Errorf("got %v after %d attempts, want success after 4", err, attempts)
		}
	})
}
