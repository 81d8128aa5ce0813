package replay

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/expr"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// A Question picks the rows to trace.
type Question struct {
	// Where is an expression over a row.
	Where string
	// Step names a stream as `from` does. The default is the last step.
	Step string
}

// Traced sums up a trace.
type Traced struct {
	Rows     int64    `json:"rows" doc:"The rows for which the expression is true."`
	Records  int64    `json:"records" doc:"The input records behind them."`
	Warnings []string `json:"warnings,omitempty"`
}

// Trace visits the input records behind some rows, in input order, each as {source, line, role, record}. What visit is given is valid during the call.
func Trace(ctx context.Context, build Builder, q Question, o Options, visit func(row []byte) error) (Traced, error) {
	s, err := open(o, 2)
	if err != nil {
		return Traced{}, err
	}
	defer s.close()
	plan, err := s.build(build, true)
	if err != nil {
		return Traced{}, err
	}
	stream, err := findStream(plan, q.Step)
	if err != nil {
		return Traced{}, err
	}
	picked, err := newPick(q.Where, &plan.Steps[stream.Step])
	if err != nil {
		return Traced{}, err
	}

	logs := new(lineage)
	defer logs.close()
	logs.follow(plan, stream.Step)
	replay := engine.Replay{PastTables: true, Number: numberInput}
	mends, err := s.readMends(ctx, plan)
	if err != nil {
		return Traced{}, err
	}
	if mends != nil && slices.ContainsFunc(mends.rejects, func(r *pastReject) bool { return r.isChangedIn(plan) }) {
		replay.Amender = mends
	}
	summary, err := s.run(ctx, plan, replay, keep(plan, stream, picked.newWriter))
	if err != nil {
		return Traced{}, err
	}
	s.warn(summary.Warnings...)
	s.warn(picked.warnings()...)
	r := resolver{&picked.roles, record.BeginningOfTime}
	if s.journal != nil {
		r.before = s.journal.Before()
	}
	if err := r.resolve(ctx, logs); err != nil {
		return Traced{}, err
	}
	if replay.Amender != nil {
		mends.showMended(r.roles)
		s.warn(mends.warnings()...)
	}
	if r.reachesBack && r.before != record.BeginningOfTime {
		s.warn(fmt.Sprintf("the journal begins after %s, so these rows may also have records that it does not", r.before))
	}
	if r.inputs > 0 {
		err = s.fetch(ctx, build, r.roles, summary.Read+summary.Resubmitted(), visit)
	}
	return Traced{picked.rows, r.inputs, s.warnings}, err
}

// A pick is the rows for which an expression is true.
type pick struct {
	where  *expr.Expr
	schema *record.Schema

	roles roles
	rows  int64
	// example is the first row, and fault the first failure to work the expression out.
	example []byte
	fault   error
}

func newPick(where string, step *pipeline.Step) (*pick, error) {
	if strings.TrimSpace(where) == "" {
		return nil, component.Usagef("say which rows to trace, with an expression such as customer == \"acme\"")
	}
	p, at := &pick{schema: record.NewSchema()}, component.Position{File: "--where"}
	var err error
	p.where, err = expr.Compile(component.Text{Value: where, At: at}, &component.Build{At: at, Schema: p.schema, Timing: step.Timing, Log: slog.New(slog.DiscardHandler)})
	return p, err
}

func (p *pick) warnings() (warnings []string) {
	var names []string
	for name := range record.JSON(p.example).Members() {
		names = append(names, name.String())
	}
	for _, field := range record.NeverFound(p.schema.Fields()) {
		warnings = append(warnings, fmt.Sprintf("no row has the field %s%s", field.Name(), component.Suggest(field.Name(), names)))
	}
	if p.fault != nil {
		warnings = append(warnings, "the expression could not be worked out for some rows, which are left out: "+p.fault.Error())
	}
	if p.rows == 0 && p.example != nil {
		warnings = append(warnings, fmt.Sprintf("the expression is true for no row; the first row is %.300s", p.example))
	}
	return warnings
}

func (p *pick) newWriter() component.Writer {
	return &picker{pick: p, arena: record.NewArena(p.schema)}
}

type picker struct {
	pick    *pick
	arena   *record.Arena
	ids     []id
	example []byte
	fault   error
}

func (w *picker) Encode(records []*record.Record) {
	w.ids = w.ids[:0]
	if w.example == nil {
		w.example = records[0].AppendPayload(nil)
	}
	for _, r := range records {
		row, err := reread(r, w.arena)
		holds := false
		if err == nil {
			holds, err = w.pick.where.Test(row)
		}
		if holds {
			w.ids = append(w.ids, idOf(r.Line))
		} else if err != nil && w.fault == nil {
			w.fault = errors.New(err.Error())
		}
	}
}

func (w *picker) Write(func(*record.Record, *record.Fault)) error {
	p := w.pick
	if p.example == nil {
		p.example = w.example
	}
	if p.fault == nil {
		p.fault = w.fault
	}
	p.rows += int64(len(w.ids))
	for _, each := range w.ids {
		p.roles.raise(each, counted)
	}
	return nil
}
