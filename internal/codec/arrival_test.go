package codec_test

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/weirtest"
)

const twoRows = `{"n":1}` + "\n" + `{"n":2}` + "\n"

// wholeFiles has twoRows in each format that cannot be read until it has ended.
func wholeFiles(t *testing.T) map[string]string {
	t.Helper()
	p := weirtest.NewProject(t, weirtest.Job{Pipeline: "outputs: [file: out/main.parquet]", Files: map[string]string{"in.jsonl": twoRows}})
	ran := p.Run(t.Context(), engine.Options{})
	parquet, err := os.ReadFile(p.Path("out/main.parquet"))
	if err := errors.Join(ran.Err, err); err != nil {
		t.Fatal(err)
	}
	return map[string]string{"parquet": string(parquet), "xlsx": workbookOf("n", "1", "2"), "zip": zipOf("a", string(parquet))}
}

// pieces has nothing yet before each piece of a text, and before its end.
type pieces struct {
	io.Reader
	size, left int
}

func (r *pieces) Read(p []byte) (int, error) {
	if r.left == 0 {
		r.left = r.size
		return 0, component.ErrNotYet
	}
	n, err := r.Reader.Read(p[:min(len(p), r.left)])
	r.left -= n
	return n, err
}

func (in input) readInPieces(text string, size int) (string, error) {
	reading, err := in.prepare()
	if err != nil {
		return "", err
	}
	reader := reading.NewReader(&pieces{Reader: strings.NewReader(text), size: size}, codec.FileOrigin(in.name), 1<<10)
	var got []byte
	for err = component.ErrNotYet; errors.Is(err, component.ErrNotYet); {
		err = reader.Each(func(r *record.Record) error {
			got = append(r.AppendPayload(got), '\n')
			return nil
		})
	}
	return string(got), errors.Join(err, reader.Close())
}

func TestAFileMayArriveInPieces(t *testing.T) {
	whole := wholeFiles(t)
	for _, c := range []struct{ name, settings, text string }{
		{"stdin", "", whole["parquet"]},
		{"in.parquet", "", whole["parquet"]},
		{"stdin", "format: parquet", whole["parquet"]},
		{"stdin", "", whole["xlsx"]},
		{"in.xlsx", "", whole["xlsx"]},
		{"stdin", "format: xlsx", whole["xlsx"]},
		{"stdin", "", whole["zip"]},
		{"stdin", "format: parquet", whole["zip"]},
		{"stdin", "format: csv", zipOf("a", "n\n1\n2\n")},
		{"stdin", "", twoRows},
		{"stdin", "", "n\n1\n2\n"},
		{"stdin", "", `[{"n":1},` + "\n" + `{"n":2}]`},
		{"stdin", "records: r", `<?xml version="1.0"?>` + "\n<a><r><n>1</n></r>\n<r><n>2</n></r></a>"},
	} {
		for _, size := range []int{1, 3, 7, 100, len(c.text)} {
			got, err := input{name: c.name, settings: c.settings}.readInPieces(c.text, size)
			if err != nil || got != twoRows {
				t.Errorf("%.8q as %s with {%s}, in pieces of %d: got %q and %v", c.text, c.name, c.settings, size, got, err)
			}
		}
	}
}

func TestAWholeFileThatStopsShortFails(t *testing.T) {
	for kind, file := range wholeFiles(t) {
		for _, size := range []int{5, 20, len(file) / 2, len(file) - 1} {
			if got, err := (input{name: "stdin"}).readInPieces(file[:size], 7); err == nil {
				t.Errorf("%d bytes of %s gave %q", size, kind, got)
			}
		}
	}
}
