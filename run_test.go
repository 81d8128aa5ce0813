package weir

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func mustParse(t *testing.T, text string, components ...Component) *Pipeline {
	t.Helper()
	p, err := Parse(text, components...)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// counting sends {"n":N} up to last, from where the last run stopped, and then returns what after does.
func counting(last int, after func(context.Context, *Feed) error) func(context.Context, *Feed) error {
	return func(ctx context.Context, feed *Feed) error {
		n, _ := strconv.Atoi(string(feed.Start()))
		var object, position []byte
		for n++; n <= last; n++ {
			position = strconv.AppendInt(position[:0], int64(n), 10)
			object = append(append(append(object[:0], `{"n":`...), position...), '}')
			if err := feed.SendAt(object, position); err != nil {
				return err
			}
		}
		return after(ctx, feed)
	}
}

func end(context.Context, *Feed) error { return nil }

func TestRecordsComeOutInOrderWithoutAnAllocationEach(t *testing.T) {
	const records = 200_000
	p := mustParse(t, `steps: [mine]`, stateless(func(s *Setup) Transform {
		n := s.Field("n")
		return func(r Record, out *Emitter) error {
			value, err := r.Number(n)
			out.Emit(n.Number(value.Add(value)))
			return err
		}
	}))
	allocations := testing.AllocsPerRun(1, func() {
		var got, want []byte
		seen := int64(0)
		_, err := p.Run(t.Context(), Options{Workers: 3, Input: counting(records, end), Output: func(r Record) error {
			seen++
			got, want = r.AppendJSON(got[:0]), append(strconv.AppendInt(append(want[:0], `{"n":`...), 2*seen, 10), '}')
			if string(got) != string(want) {
				return fmt.Errorf("got %s, want %s", got, want)
			}
			return nil
		}})
		if err != nil || seen != records {
			t.Errorf("%d records, %v", seen, err)
		}
	})
	// A busy machine makes more and smaller chunks, each of which allocates.
	if allocations > records/2 {
		t.Errorf("%v allocations for %d records", allocations, records)
	}
}

func TestWhatIsSentIsOneRecordWhateverItHolds(t *testing.T) {
	output, rejects, err := try(t, `steps: [{filter: "true"}]`, ticking,
		"{\n\"a\":1\n}\n", "", "{\"a\":2}\n{\"a\":3}", `{"a":`, `4}`, `{"a":"`+strings.Repeat("x", 17<<20)+`"}`, `{"a":5}`)
	if output != `{ "a":1 }`+"\n"+`{"a":5}`+"\n" || err != nil {
		t.Errorf("got %q, %v", output, err)
	}
	if strings.Count(rejects, `"malformed"`) != 4 || !strings.Contains(rejects, `"too_large"`) || !strings.Contains(rejects, `"line":6`) {
		t.Errorf("the rejects are %s", rejects)
	}
}

func TestRejectsWithNoPlaceAreAnError(t *testing.T) {
	output, state := "", t.TempDir()
	summary, err := mustParse(t, `steps: [{dedup: id}]`).Run(t.Context(), Options{State: state, Input: sending(`{"id":1}`, `{}`), Output: gather(&output)})
	kept, _ := os.ReadFile(filepath.Join(state, "rejects.jsonl"))
	if !errors.Is(err, ErrRejects) || summary.Written != 1 || summary.Rejected != 1 || !strings.Contains(string(kept), "missing_key") {
		t.Errorf("got %+v, %v, and the rejects %s", summary, err, kept)
	}
}

func TestARejectsOutputReadsFields(t *testing.T) {
	var events []string
	note := func(event string) func() error {
		return func() error {
			events = append(events, event)
			return nil
		}
	}
	reasons := Output("reasons", "", func(s *Setup, _ none) (Sink, error) {
		reason := s.Field("reason")
		return Sink{
			Open:  func(context.Context) error { return note("open")() },
			Write: func(r Record) error { return note(string(r.AppendText(nil, reason)))() },
			Flush: note("flush"), Close: note("close"),
		}, nil
	})
	_, err := mustParse(t, `rejects: reasons`, reasons).Run(t.Context(), Options{Input: sending(`{}`), Output: func(Record) error { return Reject("no") }})
	if got := strings.Join(events, " "); got != "open bad_value flush close" || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestEachRecordCountsOnceThroughFailuresAndStops(t *testing.T) {
	p := mustParse(t, `{time: {field: n, unit: ns, trust_unit: true}, steps: [{window: {tumbling: 1h, measures: {records: count, total: {sum: n}}}}]}`)
	output, failure := "", errors.New("the source broke")
	options := Options{State: t.TempDir(), Output: gather(&output)}

	options.Input = counting(50_000, func(_ context.Context, feed *Feed) error {
		return errors.Join(feed.Sync(), feed.SendAt([]byte(`{"n":50001}`), []byte("50001")), failure)
	})
	if _, err := p.Run(t.Context(), options); !errors.Is(err, failure) {
		t.Fatalf("got %v", err)
	}

	ctx, stop := context.WithCancel(t.Context())
	options.Finish, options.Input = true, counting(90_000, func(_ context.Context, feed *Feed) error {
		// The record after Sync may have been committed too.
		if start := string(feed.Start()); start != "50000" && start != "50001" {
			t.Errorf("started at %s", start)
		}
		stop()
		return nil // which must not pass for the end of input
	})
	if summary, err := p.Run(ctx, options); !errors.Is(err, context.Canceled) || !summary.Suspended {
		t.Fatalf("got %+v, %v", summary, err)
	}

	options.Input = counting(100_000, end)
	if _, err := p.Run(t.Context(), options); err != nil || !strings.Contains(output, `"records":100000,"total":5000050000}`) {
		t.Errorf("got %s, %v", output, err)
	}
}

func TestALiveInputsRecordsComeOutWhileItWaits(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	summary, err := mustParse(t, `steps: [{dedup: n}]`).Run(ctx, Options{
		State: t.TempDir(), Live: true,
		Input: counting(1, func(ctx context.Context, _ *Feed) error {
			<-ctx.Done()
			return ctx.Err()
		}),
		Output: func(Record) error {
			stop()
			return nil
		},
	})
	if err != nil || summary.Written != 1 || !summary.Suspended {
		t.Errorf("got %+v, %v", summary, err)
	}
}

func TestAFailedOutputReleasesTheSender(t *testing.T) {
	failure := errors.New("the sink broke")
	_, err := mustParse(t, `steps: []`).Run(t.Context(), Options{Input: counting(1<<30, end), Output: func(Record) error { return failure }})
	if !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
}

func TestSyncNeedsState(t *testing.T) {
	_, err := mustParse(t, `steps: []`).Run(t.Context(), Options{Input: func(_ context.Context, feed *Feed) error { return feed.Sync() }})
	wantError(t, err, "needs a run with a state folder")
}
