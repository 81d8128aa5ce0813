package csv

import (
	"bytes"
	"slices"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A messageWriter makes a small file of each record, and one file of a batch.
type messageWriter struct{ writer }

func (w *messageWriter) Prepare(setup format.Setup) error {
	if !w.columnNames && len(w.columns.Names) == 0 {
		return setup.At.Errorf("a message without a row of names needs `columns`, so that each field keeps its place")
	}
	return w.writer.Prepare(setup)
}

func (w *messageWriter) AppendMessage(dst []byte, r *record.Record) ([]byte, *record.Fault) {
	object, fault := w.Writer.AppendMessage(nil, r)
	if fault != nil {
		return nil, fault
	}
	names, cells := w.cellsOf(record.JSON(object))
	if len(cells) == 0 {
		return nil, record.Faultf(record.BadValue, "the record has no fields to make a row of; list the output's `columns`")
	}
	f := file{writer: &w.writer}
	if w.columnNames {
		dst = f.appendNames(dst, names)
	}
	return f.appendRow(dst, cells), nil
}

func (w *messageWriter) cellsOf(object record.Value) (names []string, cells []record.Value) {
	for _, name := range w.columns.Names {
		cells = append(cells, object.Member(name))
	}
	if len(cells) > 0 {
		return w.columns.Names, cells
	}
	for name, v := range object.Members() {
		names, cells = append(names, name.String()), append(cells, v)
	}
	return names, cells
}

func (w *messageWriter) Recover(body []byte) ([]byte, record.Extra) {
	reading := Tables{separator: component.Text{Value: string(w.separatorByte)}, decimal: ".", totals: keepTotals, headerLine: 1}
	if !w.columnNames {
		reading.columns, reading.headerLine = w.columns, 0
	}
	schema := record.NewSchema()
	_ = reading.Prepare(format.Setup{Build: &component.Build{Schema: schema}}) // the settings were checked for writing
	decoded := component.Decoded{Arena: record.NewArena(schema)}
	reading.DecodeMessage(format.Message{Body: body, Origin: new(record.Origin)}, &decoded)
	if len(decoded.Records) != 1 || decoded.Records[0].Fault != nil {
		return append(record.AppendQuoted([]byte(`{"value":`), body), '}'), record.Extra{}
	}
	return decoded.Records[0].AppendPayload(nil), record.Extra{}
}

func (*messageWriter) MediaType() string { return "text/csv; charset=utf-8" }

// AppendBatch gives the batch a column for every field that any of its records has.
func (w *messageWriter) AppendBatch(dst []byte, messages [][]byte) []byte {
	if !w.columnNames {
		return append(dst, slices.Concat(messages...)...)
	}
	var header [][]byte
	places := map[string]int{}
	rows := make([][][]byte, len(messages))
	for i, message := range messages {
		names, rest := w.cutRow(message)
		cells, _ := w.cutRow(rest)
		for j, name := range names[:min(len(names), len(cells))] {
			place, isKnown := places[string(name)]
			if !isKnown {
				place, header = len(header), append(header, name)
				places[string(name)] = place
			}
			rows[i] = append(rows[i], make([][]byte, max(place+1-len(rows[i]), 0))...)
			rows[i][place] = cells[j]
		}
	}
	for _, row := range slices.Insert(rows, 0, header) {
		row = append(row, make([][]byte, len(header)-len(row))...)
		dst = append(append(dst, bytes.Join(row, []byte{w.separatorByte})...), '\n')
	}
	return dst
}

// cutRow returns the cells of a message's first row, as they are spelled.
func (w *messageWriter) cutRow(text []byte) (cells [][]byte, rest []byte) {
	start, isQuoted := 0, false
	for i, c := range text {
		switch {
		case c == '"':
			isQuoted = !isQuoted
		case isQuoted:
		case c == '\n':
			return append(cells, text[start:i]), text[i+1:]
		case c == w.separatorByte:
			cells, start = append(cells, text[start:i]), i+1
		}
	}
	return append(cells, text[start:]), nil
}
