package filesink

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/expr"
	"github.com/weir-stream/weir/internal/record"
)

// framing is the lines around a file's records. They may need its count and totals, so they are added when it is complete.
type framing struct {
	headerText, trailerText component.Text
	totalFields             component.Map[*record.Field]

	header, trailer *expr.Expr
	// schema is of the record over which they are evaluated: the file's first, with one more field.
	schema *record.Schema
	// named holds the fields that they name in the pipeline's own schema.
	named []*record.Field
}

const fileField = "$file"

func (f *framing) framingSettings() []component.Setting {
	return []component.Setting{
		{Name: "header", Into: &f.headerText, Doc: "An expression for each file's first line, over its first record's fields, `$file.seq`, `$file.count` and its `totals`."},
		{Name: "trailer", Into: &f.trailerText, Doc: "The same for its last line."},
		{Name: "totals", Into: &f.totalFields, Doc: "Fields to sum over each file, such as `{owed: cost}`, which gives `$file.owed`."},
	}
}

func (f *framing) isFramed() bool { return f.header != nil || f.trailer != nil }

func (c *config) prepareFraming(b *component.Build) (err error) {
	facts := []string{"seq", "count"}
	for _, total := range c.totalFields {
		if slices.Contains(facts, total.Name) {
			return total.At.Errorf("$file.%s is already the file's own; give this total another name", total.Name)
		}
		facts = append(facts, total.Name)
	}
	c.schema = record.NewSchema()
	if c.header, err = c.compileLine(c.headerText, b, facts); err != nil {
		return err
	}
	if c.trailer, err = c.compileLine(c.trailerText, b, facts); err != nil {
		return err
	}
	switch {
	case len(c.totalFields) > 0 && !c.isFramed():
		return c.totalFields[0].At.Errorf("`totals` are for a `header` or `trailer`, as in trailer: '\"T,\" + string($file.%s)'", c.totalFields[0].Name)
	case c.isFramed() && c.Converts():
		return c.path.At.Errorf("a `header` or `trailer` is a line of text, which a file in this format cannot have")
	}
	return nil
}

func (f *framing) compileLine(text component.Text, b *component.Build, facts []string) (*expr.Expr, error) {
	if text.Value == "" {
		return nil, nil
	}
	line, err := expr.Compile(text, &component.Build{Name: b.Name, At: b.At, Schema: f.schema, Timing: b.Timing, Log: b.Log})
	if err != nil {
		return nil, err
	}
	for _, field := range line.Fields() {
		fact, isFact := strings.CutPrefix(field.Name(), fileField+".")
		if isFact && !slices.Contains(facts, fact) {
			return nil, text.At.Unknown("member of $file", fact, facts)
		}
		if named, err := b.Schema.Field(field.Name()); err == nil && !strings.HasPrefix(field.Name(), "$") {
			f.named = append(f.named, named)
		}
	}
	return line, nil
}

// A frameNote is what an unfinished file's header and trailer will need.
type frameNote struct {
	First  json.RawMessage   `json:"first,omitempty"`
	Meta   json.RawMessage   `json:"meta,omitempty"`
	Time   record.Time       `json:"time,omitempty"`
	Totals map[string]string `json:"totals,omitempty"`
}

func (n *frameNote) setFirst(r *record.Record) {
	n.First, n.Meta, n.Time = r.AppendPayload(nil), r.AppendMeta(nil), r.Time
}

func (n *frameNote) setTotals(f *framing, sums []record.Sum) {
	n.Totals = nil
	if len(sums) > 0 {
		n.Totals = map[string]string{}
	}
	for i := range sums {
		n.Totals[f.totalFields[i].Name] = sums[i].Number().String()
	}
}

// restoreTotals reports false if the note lacks something that the lines now need.
func (p *part) restoreTotals() bool {
	f := &p.sink.config.framing
	p.totals = make([]record.Sum, len(f.totalFields))
	for i, total := range f.totalFields {
		sum, err := record.ParseNumber([]byte(p.Frame.Totals[total.Name]))
		if err != nil && p.Records > 0 {
			return false
		}
		p.totals[i].Add(sum)
	}
	return !f.isFramed() || p.Records == 0 || p.Frame.First != nil
}

// checkTotals returns the fault of a record that cannot be summed.
func (f *framing) checkTotals(r *record.Record) error {
	for _, total := range f.totalFields {
		if _, _, err := total.Value.Get(r).Number(); err != nil {
			return record.Within(total.Value.Name(), err)
		}
	}
	return nil
}

// checkFirst returns the fault of a record that could not give a file its lines.
func (p *part) checkFirst(r *record.Record) error {
	f := &p.sink.config.framing
	for _, field := range f.named {
		field.Get(r) // so that the summary can tell a misspelt one
	}
	trial := partNote{Number: p.Number, Records: 1}
	trial.Frame.setFirst(r)
	sums := make([]record.Sum, len(f.totalFields))
	f.addTotals(sums, r)
	trial.Frame.setTotals(f, sums)
	_, _, err := f.lines(&trial)
	return err
}

func (f *framing) addTotals(sums []record.Sum, r *record.Record) {
	for i, total := range f.totalFields {
		if n, present, err := total.Value.Get(r).Number(); present && err == nil {
			sums[i].Add(n)
		}
	}
}

// lines returns a file's header and trailer, with their ends. A file with no records lacks a line that needs one.
func (f *framing) lines(p *partNote) (header, trailer []byte, err error) {
	r := f.recordOf(p)
	if r.Fault != nil {
		return nil, nil, r.Fault
	}
	if header, err = lineOf(f.header, "header", r); err != nil && p.Records > 0 {
		return nil, nil, err
	}
	if trailer, err = lineOf(f.trailer, "trailer", r); err != nil && p.Records > 0 {
		return nil, nil, err
	}
	return header, trailer, nil
}

func (f *framing) recordOf(p *partNote) *record.Record {
	object := append(record.AppendName([]byte{'{'}, fileField), '{')
	object = strconv.AppendInt(record.AppendName(object, "seq"), p.Number, 10)
	object = strconv.AppendInt(record.AppendName(object, "count"), int64(p.Records), 10)
	for _, total := range f.totalFields {
		object = append(record.AppendName(object, total.Name), p.Frame.Totals[total.Name]...)
	}
	object = append(object, '}')
	if p.Frame.First != nil {
		for name, value := range record.JSON(p.Frame.First).Members() {
			if name.String() != fileField {
				object = value.AppendJSON(record.AppendName(object, name.String()))
			}
		}
	}
	r := record.NewArena(f.schema).Parse(append(object, '}'), &record.Origin{Meta: p.Frame.Meta}, 0)
	r.Time = p.Frame.Time
	return r
}

func lineOf(line *expr.Expr, setting string, r *record.Record) ([]byte, error) {
	if line == nil {
		return nil, nil
	}
	switch v, err := line.Eval(r); {
	case err != nil:
		return nil, record.Within(setting, err)
	case v.IsNil():
		return nil, record.Faultf(record.BadValue, "the file's %s would be nil; give the fields that it names, or use ?? for a default", setting)
	case bytes.ContainsAny(v.Bytes(), "\r\n"):
		return nil, record.Faultf(record.BadValue, "the file's %s would be more than one line: %s", setting, v.Excerpt())
	default:
		return append(bytes.Clone(v.Bytes()), '\n'), nil
	}
}

// writeFramed writes a complete file's records between its lines.
func (p *part) writeFramed(records *io.SectionReader) error {
	c := p.sink.config
	header, trailer, err := c.lines(&p.partNote)
	if err != nil {
		return err
	}
	_, err = io.Copy(p, readFrom(0, inMemory(c.Pack(header)), records, inMemory(c.Pack(trailer))))
	return err
}
