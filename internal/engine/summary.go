package engine

import (
	"encoding/json"

	"github.com/weir-stream/weir/internal/component"
)

// A Summary accounts for every record of one run, so far.
type Summary struct {
	Read     int64 `json:"read"`
	Written  int64 `json:"written"`
	Rejected int64 `json:"rejected"`
	// RejectedEarlier counts rejects with no named place that earlier runs committed, but ended without reporting.
	RejectedEarlier int64 `json:"rejected_earlier,omitempty"`

	Inputs  []Figures `json:"inputs"`
	Steps   []Figures `json:"steps"`
	Outputs []Figures `json:"outputs"`

	// Suspended says that a durable run has state to go on from.
	Suspended bool `json:"suspended"`
	// HeldBy names the input that then keeps the watermark behind the other inputs' times, if one does.
	HeldBy   string   `json:"watermark_held_by,omitempty"`
	Spills   int64    `json:"spills,omitempty"`
	Warnings []string `json:"warnings,omitempty"`

	// FirstRejects holds the first few rows of the rejects.
	FirstRejects []string `json:"-"`
}

// Figures are the counts of one input, step or output.
type Figures struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	In   int64  `json:"in"`
	// Out counts the main stream, and Sides the others.
	Out      int64            `json:"out"`
	Sides    map[string]int64 `json:"sides,omitempty"`
	Dropped  map[string]int64 `json:"dropped"`
	Rejected map[string]int64 `json:"rejected"`
	// Counts are the component's own, such as suspects or skipped files.
	Counts map[string]int64 `json:"counts,omitempty"`
	// Audit holds the figures that a script keeps.
	Audit map[string]json.RawMessage `json:"audit,omitempty"`
	// Open counts the windows, sessions or keys held at the last commit.
	Open map[string]int64 `json:"open,omitempty"`

	// delivers says that Out is what an output has delivered, and deliveredUnseen how many of those no run counted.
	delivers        bool
	deliveredUnseen int64
}

// undelivered is among an output's counts.
const undelivered = "undelivered"

// Progress is how far the inputs have got.
type Progress struct {
	Records int64
	// Total is 0 if the inputs' size is unknown.
	Bytes, Total int64
}

// Progress may be called at any time, from any goroutine.
func (e *Engine) Progress() Progress {
	p := Progress{Bytes: e.ledger.bytesDone.Load(), Total: e.ledger.bytesTotal.Load()}
	for _, input := range e.ledger.inputs {
		p.Records += input.in.Load()
	}
	return p
}

// Summary may be called at any time, from any goroutine.
func (e *Engine) Summary() Summary { return e.summarise(counts(e.ledger.accounts)) }

// addUp returns a summary that has only figures.
func (e *Engine) addUp(c counts) Summary {
	s := Summary{Steps: []Figures{}}
	figures := func(a *account, name, kind string, sides []string) Figures {
		f := a.figures(name, kind, sides)
		s.Rejected += total(f.Rejected)
		return f
	}
	for i, input := range e.plan.Inputs {
		f := figures(c.inputs[i], input.Name, input.Kind, nil)
		f.Out = f.In + f.Counts[resubmittedFigure] - total(f.Rejected)
		s.Inputs, s.Read = append(s.Inputs, f), s.Read+f.In
	}
	for i, step := range e.plan.Steps {
		s.Steps = append(s.Steps, figures(c.steps[i], step.Name, step.Kind, step.Sides))
	}
	for i, output := range e.plan.Outputs {
		f := figures(c.outputs[i], output.Name, output.Kind, nil)
		f.countDeliveries()
		s.Outputs, s.Written = append(s.Outputs, f), s.Written+f.Out
	}
	return s
}

func (e *Engine) summarise(c counts) Summary {
	l, s := e.ledger, e.addUp(c)
	s.Spills, s.RejectedEarlier = l.spills.Load(), l.rejectedEarlier.Load()
	for i, step := range e.plan.Steps {
		if step.Report != nil {
			report := step.Report()
			s.Steps[i].Audit, s.Warnings = report.Audit, append(s.Warnings, report.Warnings...)
		}
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	s.Suspended = e.durable() && !l.finished
	if s.Suspended {
		s.HeldBy = e.heldBy()
	}
	s.Warnings = append(s.Warnings, l.warnings...)
	s.Warnings = append(s.Warnings, e.plan.FieldWarnings()...)
	for _, sample := range l.samples {
		s.FirstRejects = append(s.FirstRejects, sample.row)
	}
	return s
}

// countDeliveries leaves out of Out what an output has taken and not yet delivered.
func (f *Figures) countDeliveries() {
	delivered, ok := f.Counts[component.Delivered]
	if !ok {
		return
	}
	if waiting := f.Out + f.Counts[component.CarriedOver] - delivered; waiting > 0 {
		f.Counts[undelivered] = waiting
	}
	f.Out, f.delivers = delivered, true
	delete(f.Counts, component.Delivered)
}

func total(counts map[string]int64) (sum int64) {
	for _, n := range counts {
		sum += n
	}
	return sum
}
