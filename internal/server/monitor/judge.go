package monitor

import (
	"bytes"
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/expr"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// A judge reads a window step's rows. A row is its two bounds, the key, the measures and the checks.
type judge struct {
	key     []string
	format  record.TimeFormat
	regular bool
	checks  []Check
	// verdicts holds what each check gives when it does not hold.
	verdicts map[string]verdict
}

const boundFields = 2

func newHistory(step pipeline.Step, persists bool) *History {
	j := &judge{key: step.Keyed.KeyNames, format: step.Timing.Format(), checks: checksOf(step)}
	j.regular = record.JSON(step.Saved.Settings).Member("session").IsNil()
	h := &History{step: step.Name, judge: j, persists: persists, keys: map[string]*keyHistory{}}
	h.numberChecks()
	return h
}

// numberChecks gives each of the step's checks a bit.
func (h *History) numberChecks() {
	h.Key, h.Regular, h.judge.verdicts = h.judge.key, h.judge.regular, map[string]verdict{}
	for _, check := range h.judge.checks {
		if !slices.Contains(h.Checks, check.Name) {
			h.Checks = append(h.Checks, check.Name)
		}
		v := verdict{checks: h.bitOf(check.Name), level: expr.Fail}
		if check.Level == expr.Warn.String() {
			v.level = expr.Warn
		}
		h.judge.verdicts[check.Name] = v
	}
}

// bitOf is 0 for an unknown check. Those past the 63rd share one.
func (h *header) bitOf(check string) uint64 {
	if i := slices.Index(h.Checks, check); i >= 0 {
		return 1 << min(i, 63)
	}
	return 0
}

// read appends a row's key, and returns its verdict.
func (j *judge) read(dst, row []byte) (key []byte, v verdict) {
	mayHaveFailed := len(j.checks) > 0 && bytes.Contains(row, []byte(":false"))
	key = append(dst, '{')
	position := 0
	for name, value := range record.JSON(row).Members() {
		position++
		switch {
		case position <= boundFields:
		case position <= boundFields+len(j.key):
			key = record.AppendMember(key, name, value)
		case value.Kind() == record.KindBool && !value.IsTrue():
			of := j.verdicts[string(name.Bytes())]
			v = verdict{v.checks | of.checks, max(v.level, of.level)}
		}
		if position >= boundFields+len(j.key) && !mayHaveFailed {
			break
		}
	}
	return append(key, '}'), v
}

// lengthOf returns that of a row's window, or a second if that cannot be told.
func (j *judge) lengthOf(row []byte, last record.Time) time.Duration {
	for _, bound := range record.JSON(row).Members() {
		if start, err := j.format.Parse(bound); err == nil && j.regular && start < last {
			return time.Duration(last-start) + 1
		}
		break
	}
	return time.Second
}

// A historyWriter judges rows alongside other workers, and enters them in turn.
type historyWriter struct {
	history *History
	// text holds each row, followed by its key.
	text []byte
	rows []judgedRow
}

type judgedRow struct {
	at          record.Time
	rowEnd, end int
	verdict
}

// NewWriter implements component.Sink.
func (h *History) NewWriter() component.Writer { return &historyWriter{history: h} }

func (w *historyWriter) Encode(records []*record.Record) {
	w.text, w.rows = w.text[:0], w.rows[:0]
	for _, r := range records {
		start := len(w.text)
		w.text = r.AppendPayload(w.text)
		row := judgedRow{at: r.Time, rowEnd: len(w.text)}
		w.text, row.verdict = w.history.judge.read(w.text, w.text[start:])
		row.end = len(w.text)
		w.rows = append(w.rows, row)
	}
}

func (w *historyWriter) Write(func(*record.Record, *record.Fault)) error {
	h := w.history
	h.mu.Lock()
	defer h.mu.Unlock()
	start := 0
	for _, row := range w.rows {
		text := w.text[start:row.rowEnd]
		if h.Unit == 0 {
			h.Unit = h.judge.lengthOf(text, row.at)
		}
		h.enter(w.text[row.rowEnd:row.end], text, row.at, row.verdict)
		start = row.end
	}
	w.rows = w.rows[:0]
	h.makeRoom()
	return nil
}

// add is for rows that come by a tap.
func (h *History) add(rows []*record.Record) {
	w := historyWriter{history: h}
	w.Encode(rows)
	_ = w.Write(nil) // it cannot fail
}
