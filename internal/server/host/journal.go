package host

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/replay"
)

// ParseTime reads a time as the pipeline that was loaded would.
var ParseTime = define("parse time", func(h *Host, _ context.Context, text string) (record.Time, error) {
	return engine.ParseTime(h.plan, text)
})

// A Closing is not done if the run ended first.
type Closing struct {
	Through record.Time
	IsDone  bool
}

// Close has the run close every window that ends by a time.
var Close = define("close", func(h *Host, ctx context.Context, text string) (Closing, error) {
	through, err := engine.ParseTime(h.plan, text)
	if err == nil {
		err = h.current().engine.CloseThrough(ctx, through)
	}
	if errors.Is(err, engine.ErrNotOpen) {
		return Closing{}, nil
	}
	return Closing{through, err == nil}, err
})

// A Past is a pipeline, and where to find its input again.
type Past struct {
	Definition
	FromJournal bool
}

// replayOptions leave half of the memory to the pipelines that are running.
func (h *Host) replayOptions(fromJournal bool) replay.Options {
	options := replay.Options{Workers: h.workers, Memory: h.config.Memory / 2}
	if fromJournal {
		options.StateDir = h.stateDir
	}
	return options
}

func (h *Host) builder(d Definition, secrets *Secrets) replay.Builder {
	return func(o pipeline.Options) (*pipeline.Pipeline, error) { return h.build(d, secrets, o.Tables) }
}

// firstRows keeps the start of an answer.
type firstRows struct {
	rows        []json.RawMessage
	limit, size int
}

func (f *firstRows) add(row []byte) {
	const mostBytes = 16 << 20
	if len(f.rows) < f.limit && f.size < mostBytes {
		f.rows, f.size = append(f.rows, bytes.Clone(row)), f.size+len(row)
	}
}

func (s *Secrets) hideAll(texts []string) []string {
	for i, text := range texts {
		texts[i] = s.Hide(text)
	}
	return texts
}

// A TraceQuery picks some rows of a step.
type TraceQuery struct {
	Where string `json:"where" minLength:"1" doc:"An expression that is true of the rows."`
	Step  string `json:"step,omitempty" doc:"The default is the last."`
	Limit int    `json:"limit,omitempty" default:"1000" minimum:"1" maximum:"100000"`
}

// Traced is the records behind them.
type Traced struct {
	Rows     int64             `json:"rows" doc:"The rows for which the expression is true."`
	Total    int64             `json:"total" doc:"The input records behind them."`
	Roles    map[string]int64  `json:"roles" doc:"How many of those have each role."`
	Records  []json.RawMessage `json:"records" doc:"The first of them, in input order, each as {source, line, role, record}."`
	Warnings []string          `json:"warnings,omitempty"`
}

// A Tracing is such a query about a pipeline.
type Tracing struct {
	Past
	TraceQuery
}

// Trace answers one. Like the calls below, it is for a process that does nothing else.
var Trace = define("trace", func(h *Host, ctx context.Context, t Tracing) (Traced, error) {
	secrets, first, roles := new(Secrets), firstRows{rows: []json.RawMessage{}, limit: t.Limit}, map[string]int64{}
	traced, err := replay.Trace(ctx, h.builder(t.Definition, secrets), replay.Question{Where: t.Where, Step: t.Step}, h.replayOptions(t.FromJournal), func(row []byte) error {
		roles[record.JSON(row).Member("role").String()]++
		first.add(row)
		return nil
	})
	return Traced{traced.Rows, traced.Records, roles, first.rows, secrets.hideAll(traced.Warnings)}, secrets.explain(err)
})

// A CompareQuery is another version of a pipeline.
type CompareQuery struct {
	Pipeline string   `json:"pipeline" doc:"The file, as it would be sent to replace the pipeline."`
	Key      []string `json:"key,omitempty" doc:"The fields by which rows are paired. The default is the last window's bounds and key."`
	Limit    int      `json:"limit,omitempty" default:"1000" minimum:"1" maximum:"100000"`
}

// Compared is how the two versions' rows differ.
type Compared struct {
	replay.Compared
	Rows []json.RawMessage `json:"rows" doc:"The first that differ, each as {change, key, old, new, delta}."`
}

// A Comparing is such a query about a pipeline.
type Comparing struct {
	Past
	CompareQuery
}

// Compare answers one.
var Compare = define("compare", func(h *Host, ctx context.Context, c Comparing) (Compared, error) {
	secrets, first := new(Secrets), firstRows{rows: []json.RawMessage{}, limit: c.Limit}
	older, newer := h.builder(c.Definition, secrets), h.builder(Definition{Source: c.Pipeline}, secrets)
	compared, err := replay.Compare(ctx, older, newer, c.Key, h.replayOptions(c.FromJournal), func(row []byte) error {
		first.add(row)
		return nil
	})
	secrets.hideAll(compared.Warnings)
	return Compared{compared, first.rows}, secrets.explain(err)
})

// A Rebuilding is a pipeline, and steps to rebuild besides those that it has changed.
type Rebuilding struct {
	Definition
	Steps []string
}

// Rebuild needs the state to itself.
var Rebuild = define("rebuild", func(h *Host, ctx context.Context, r Rebuilding) (replay.Rebuilt, error) {
	secrets := new(Secrets)
	rebuilt, err := replay.Rebuild(ctx, h.builder(r.Definition, secrets), r.Steps, h.replayOptions(true))
	secrets.hideAll(rebuilt.Warnings)
	return rebuilt, secrets.explain(err)
})

// A Subject is a key to forget.
type Subject struct {
	Field string `json:"field" minLength:"1"`
	Value string `json:"value" minLength:"1"`
}

// Forget needs the state to itself.
var Forget = define("forget", func(h *Host, ctx context.Context, s Subject) (replay.Forgotten, error) {
	return replay.Forget(ctx, h.stateDir, h.registry, s.Field, s.Value)
})
