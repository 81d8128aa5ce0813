// Package fixed reads and writes lines whose columns have fixed widths.
package fixed

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weir-stream/weir/internal/codec/csv"
	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Spec declares fixed width.
var Spec = format.Spec{
	Name:         "fixed",
	ReadFiles:    func() format.FileReader { return new(reader) },
	ReadMessages: func() format.MessageReader { return new(reader) },
	WriteFiles:   func() format.FileWriter { return new(writer) },
}

const needsWidths = "`format: fixed` needs `columns` with their widths, such as {caller: 12, seconds: 6}"

type reader struct{ csv.Tables }

func (r *reader) Prepare(setup format.Setup) error {
	if err := r.Tables.Prepare(setup); err != nil || !setup.Named || r.HasWidths() {
		return err
	}
	return setup.At.Errorf(needsWidths)
}

func (r *reader) Recognise(format.Head) format.Evidence {
	if r.HasWidths() {
		return format.BySettings
	}
	return format.NoEvidence
}

type writer struct {
	columns format.Columns
	// cells are in the order of their places.
	cells []cell
}

type cell struct {
	field *record.Field
	// gap is the number of spaces before it.
	gap, width int
}

func (w *writer) Settings() []component.Setting {
	columns := w.columns.OfOutput()
	columns.Doc = "Fixed width: `{name: width}`, or `{name: 11-18}` for the first and last characters."
	return []component.Setting{columns}
}

func (w *writer) Prepare(setup format.Setup) error {
	places := w.columns.Places
	if len(places) == 0 {
		return setup.At.Errorf(needsWidths)
	}
	end := 0
	for _, p := range slices.SortedStableFunc(slices.Values(places), func(a, b format.Range) int { return a.From - b.From }) {
		name := w.columns.Names[slices.Index(places, p)]
		field, err := setup.Schema.Field(name)
		if err != nil {
			return w.columns.At.Errorf("%v", err)
		}
		if p.From < end {
			return w.columns.At.Errorf("the column %s overlaps another", name)
		}
		w.cells, end = append(w.cells, cell{field, p.From - end, p.To - p.From}), p.To
	}
	return nil
}

func (w *writer) Signature() string {
	var cells []string
	for i, p := range w.columns.Places {
		cells = append(cells, fmt.Sprintf("%s at %d-%d", w.columns.Names[i], p.From+1, p.To))
	}
	return "with " + strings.Join(cells, ", ")
}

func (w *writer) NewFile(format.FileOptions) format.File { return format.AppendRecord(w.appendLine) }

func (w *writer) appendLine(dst []byte, r *record.Record) ([]byte, *record.Fault) {
	for _, c := range w.cells {
		v := c.field.Get(r)
		var digits [48]byte
		var text []byte
		switch v.Kind() {
		case record.KindMissing, record.KindNull:
		case record.KindNumber:
			text = appendInFull(digits[:0], v)
		default:
			text = v.Bytes()
		}
		room := c.width - utf8.RuneCount(text)
		switch {
		case room < 0:
			return nil, record.Faultf(record.BadValue, "%s: %s does not fit in %d characters; widen its column, or shorten it with `set`", c.field.Name(), v.Excerpt(), c.width)
		case v.Kind() == record.KindNumber:
			dst = append(appendSpaces(dst, c.gap+room), text...)
		case bytes.ContainsFunc(text, unicode.IsControl):
			return nil, record.Faultf(record.BadValue, "%s: %s has a line end or another control character, which a fixed-width line cannot hold", c.field.Name(), v.Excerpt())
		default:
			dst = appendSpaces(append(appendSpaces(dst, c.gap), text...), room)
		}
	}
	return append(dst, '\n'), nil
}

// appendInFull keeps a number's spelling unless that has an exponent, which readers of such files do not expect.
func appendInFull(dst []byte, v record.Value) []byte {
	spelled := v.AppendJSON(dst)
	if !bytes.ContainsAny(spelled[len(dst):], "eE") {
		return spelled
	}
	if n, _, err := v.Number(); err == nil {
		return n.Append(dst)
	}
	return spelled
}

func appendSpaces(dst []byte, count int) []byte {
	for range count {
		dst = append(dst, ' ')
	}
	return dst
}
