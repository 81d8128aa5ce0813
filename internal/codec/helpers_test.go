package codec_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// An input is a file's name, an input's settings in YAML, and the fields that the pipeline names.
type input struct {
	name, settings string
	fields         []string
}

func (in input) prepare() (*codec.Reading, error) {
	node, err := pipeline.ParseYAML("settings", []byte("{"+in.settings+"}"))
	if err != nil {
		return nil, err
	}
	reading, schema := new(codec.Reading), record.NewSchema()
	for _, name := range in.fields {
		schema.Literal(name)
	}
	if err := component.Decode(node, reading, schema); err != nil {
		return nil, err
	}
	return reading, reading.Prepare(&component.Build{Schema: schema})
}

// A row is a record's payload or, with a fault, its text.
type row struct {
	line  int64
	text  string
	fault *record.Fault
}

func (r row) String() string {
	if r.fault != nil {
		return fmt.Sprintf("%d:%s", r.line, r.fault.Reason)
	}
	return fmt.Sprintf("%d:%s", r.line, r.text)
}

func (in input) read(raw io.Reader, chunkSize int) (rows []row, err error) {
	reading, err := in.prepare()
	if err != nil {
		return nil, err
	}
	text, err := reading.Unpack(raw)
	if err != nil {
		return nil, err
	}
	reader := reading.NewReader(text, codec.FileOrigin(in.name), chunkSize)
	err = reader.Each(func(r *record.Record) error {
		rows = append(rows, row{r.Line, string(r.AppendPayload(nil)), r.Fault})
		return nil
	})
	return rows, errors.Join(err, reader.Close(), text.Close())
}

func spell(rows []row, err error) string {
	var parts []string
	for _, r := range rows {
		parts = append(parts, r.String())
	}
	if err != nil {
		return "error: " + err.Error()
	}
	return strings.Join(parts, " ")
}

// readAnyhow reads text in chunks of several sizes, which must make no difference.
func (in input) readAnyhow(t testing.TB, text string) ([]row, error) {
	t.Helper()
	rows, err := in.read(strings.NewReader(text), 1<<16)
	for _, size := range []int{1, 7, 40} {
		if got, want := spell(in.read(strings.NewReader(text), size)), spell(rows, err); got != want {
			t.Fatalf("%q in chunks of %d\n got %s\nwant %s", text, size, got, want)
		}
	}
	return rows, err
}

// A reading is a file and its records, as `line:payload` or `line:reason`, or the start of "error: ...".
type reading struct {
	settings, fields, text, want string
	// detail is part of the first fault's.
	detail string
}

func check(t *testing.T, name string, cases map[string]reading) {
	t.Helper()
	for title, c := range cases {
		t.Run(title, func(t *testing.T) {
			rows, err := input{name, c.settings, strings.Fields(c.fields)}.readAnyhow(t, c.text)
			if got := spell(rows, err); got != c.want && (err == nil || !strings.HasPrefix(c.want, "error: ") || !strings.Contains(got, c.want[len("error: "):])) {
				t.Errorf("\n got %s\nwant %s", got, c.want)
			}
			for _, r := range rows {
				if r.fault != nil && !strings.Contains(r.fault.Detail, c.detail) {
					t.Errorf("the detail is %q, want %q in it", r.fault.Detail, c.detail)
				}
				if r.fault != nil {
					break
				}
			}
		})
	}
}

func decode(t testing.TB, settings string, into component.Config, schema *record.Schema) {
	t.Helper()
	node, err := pipeline.ParseYAML("settings", []byte("{"+settings+"}"))
	if err == nil {
		err = component.Decode(node, into, schema)
	}
	if err != nil {
		t.Fatal(err)
	}
}
