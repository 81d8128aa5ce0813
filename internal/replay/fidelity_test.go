package replay_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/journal"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/weirtest"
)

// A world has the wall clock, senders that never send a record twice, and a table, all of which go on through a kill.
type world struct {
	random *rand.Rand
	now    atomic.Int64
	// left counts the records that are yet to be sent.
	left  atomic.Int64
	price *price
}

type price struct{ rows []byte }

func (p *price) Rows() []byte { return p.rows }

type sender struct {
	*world
	origin *record.Origin
	// silence is for how many more polls it has nothing.
	silence int
}

func (s *sender) Read(c *component.Chunk) error {
	if s.silence == 0 && s.random.IntN(8) == 0 {
		s.silence = s.random.IntN(30)
	}
	switch {
	case s.left.Load() <= 0:
		return io.EOF
	case s.silence > 0:
		s.silence--
		return component.ErrCaughtUp
	}
	var lines []string
	for range 1 + s.random.IntN(3) {
		id := s.left.Add(-1)
		at := s.now.Add(s.random.Int64N(2e9))/1e9 - s.random.Int64N([]int64{12, 12, 12, 12, 12, 40}[s.random.IntN(6)])
		lines = append(lines, fmt.Sprintf(`{"id":%d,"t":%d,"k":%d,"n":%s}`, id+s.random.Int64N(2), at, s.random.IntN(3), []string{"1", "2", "3", "4", `"x"`, "{"}[s.random.IntN(6)]))
	}
	line := s.left.Load()
	c.Decode = func(_ []byte, into *component.Decoded) {
		for _, text := range lines {
			into.Add(into.Arena.Parse([]byte(text), s.origin, line))
		}
	}
	return nil
}

func (*sender) Close() error { return nil }

type builds[T any] func(*component.Build) (T, error)

func (builds[T]) Settings() []component.Setting         { return nil }
func (f builds[T]) Build(b *component.Build) (T, error) { return f(b) }

func specOf[T any](kind string, build builds[T]) component.Spec[T] {
	return component.Spec[T]{Kind: kind, New: func() component.Builder[T] { return build }}
}

func (w *world) registry() *component.Registry {
	r := *builtin.Registry()
	r.Inputs = []component.Spec[component.Input]{specOf("sender", func(b *component.Build) (component.Input, error) {
		return component.Input{Live: true, Open: func(context.Context, *component.Env) ([]component.Source, error) {
			return []component.Source{&sender{world: w, origin: &record.Origin{Source: b.Name}}}, nil
		}}, nil
	})}
	r.Steps = append(r.Steps[:len(r.Steps):len(r.Steps)], specOf("priced", w.priced))
	return &r
}

// priced adds a price from a table that changes at any time.
func (w *world) priced(b *component.Build) (component.Step, error) {
	field, changes := b.Schema.Literal("price"), rand.New(rand.NewPCG(w.random.Uint64(), 0))
	table := &component.Table{
		Source:  "prices",
		Restore: func(rows []byte) (component.TableVersion, error) { return &price{rows}, nil },
		Current: func(func(string)) component.TableVersion {
			if w.price == nil || changes.IntN(10) == 0 && w.left.Load() > 0 {
				w.price = &price{fmt.Appendf(nil, "{\"unchanged\":\"%0100d\"}\n{\"price\":%d}\n", 0, changes.IntN(100))}
			}
			return w.price
		},
	}
	return component.Step{Table: table, NewTransform: func() component.Transform {
		var editor record.Editor
		return component.TransformFunc(func(out *component.Emitter, r *record.Record) error {
			rows := strings.Fields(string(out.Table.Rows()))
			editor.Start(r)
			editor.Set(field, record.JSON([]byte(rows[1])).Member("price"))
			_, err := out.EmitEdited(component.Main, &editor)
			return err
		})
	}}, nil
}

const livePipeline = `
time: {field: t, unit: s, lateness: 5s, idle: 4s}
journal: %s
inputs:
  - {name: north, sender: {}}
  - {name: south, sender: {}}
steps:
  - dedup: {key: id, keep: 1m}
  - priced: {}
  - name: short
    window: {key: k, tumbling: 10s, corrections: 10s, measures: {n: {sum: n}, price: {sum: price}}}
  - name: sessions
    from: priced
    window: {key: k, session: 6s, measures: {n: {sum: n}}}
  - name: long
    window: {tumbling: 30s, measures: {n: {sum: n}}}
  - from: [short, short.corrections, long]
    priced: {}
`

// collected is an output that keeps its rows.
type collected struct {
	rows    *strings.Builder
	encoded []byte
}

func (c collected) NewWriter() component.Writer                 { return &collected{rows: c.rows} }
func (collected) Checkpoint(bool) (component.Checkpoint, error) { return component.Checkpoint{}, nil }
func (collected) Close() error                                  { return nil }

func (c *collected) Encode(records []*record.Record) {
	c.encoded = c.encoded[:0]
	for _, r := range records {
		c.encoded = append(r.AppendPayload(c.encoded), '\n')
	}
}

func (c *collected) Write(func(*record.Record, *record.Fault)) error {
	_, err := c.rows.Write(c.encoded)
	return err
}

func collect(into *pipeline.Output) *strings.Builder {
	rows := new(strings.Builder)
	into.Open = func(context.Context, *component.Env) (component.Sink, error) { return collected{rows: rows}, nil }
	return rows
}

// live runs a pipeline to the finish through closings and power cuts, and returns what it sent, and its files.
func (w *world) live(t *testing.T, p *weirtest.Project) (weirtest.Result, *weirtest.CrashFS) {
	files := weirtest.NewCrashFS()
	for attempt := 1; ; attempt++ {
		options := engine.Options{
			StateDir: p.Path("state"), FS: files, Workers: 1 + w.random.IntN(3), CommitEvery: 5 + w.random.IntN(20), Finish: w.left.Load() <= 0,
			Now: func() time.Time { return time.Unix(0, w.now.Load()) },
			Wait: func() time.Duration {
				w.now.Add(int64(time.Second))
				return time.Second
			},
		}
		if w.random.IntN(3) == 0 {
			options.CloseThrough = new(record.Time(w.now.Load()).Floor(30 * time.Second))
		}
		ctx, stop := context.WithCancel(context.Background())
		files.CrashAfter(1+w.random.IntN(150*attempt), rand.New(rand.NewPCG(w.random.Uint64(), 0)), stop)
		result := p.Run(ctx, options)
		stop()
		switch {
		case files.Survivor() != nil:
			files = files.Survivor()
		case result.Err != nil:
			t.Fatal(result.Err)
		case options.Finish:
			return result, files
		}
	}
}

func TestAReplayGivesTheOriginalBytes(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			w := &world{random: rand.New(rand.NewPCG(seed, 0))}
			w.left.Store(500)
			w.now.Store(1_700_000_000e9)
			expires := seed%2 == 1
			length := map[bool]string{false: "400d", true: "3m"}[expires]
			p := weirtest.NewProject(t, weirtest.Job{Pipeline: fmt.Sprintf(livePipeline, length), Registry: w.registry()})
			sent, files := w.live(t, p)

			dir := journal.In(files, p.Path("state"))
			j, err := dir.Read(dir.Published())
			must(t, err)
			plan, err := p.Build()
			must(t, err)
			rows, rejects := collect(&plan.Outputs[0]), collect(plan.Rejects)
			must(t, engine.New(plan, engine.Options{Once: true, Workers: 2, Replay: &engine.Replay{Journal: j, PastTables: true}}).Run(context.Background()))

			if !expires {
				weirtest.Compare(t, "the replay", sent, weirtest.Result{Files: map[string]string{"main.jsonl": rows.String(), "rejects.jsonl": rejects.String()}})
			} else if rows.Len() == 0 || rows.Len() == len(sent.Main()) || !strings.HasSuffix(sent.Main(), rows.String()) {
				t.Fatalf("from its snapshot the journal gives %d bytes, which are not the end of the %d that were sent", rows.Len(), len(sent.Main()))
			}
			if !strings.Contains(sent.Rejects(), `"late"`) || !strings.Contains(sent.Main(), "previous") {
				t.Error("no record was late, so the watermark was not put to the test")
			}
		})
	}
}
