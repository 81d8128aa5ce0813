package codec_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

func (in input) open(t testing.TB, content string, chunkSize int) *codec.Reader {
	t.Helper()
	reading, err := in.prepare()
	if err != nil {
		t.Fatal(err)
	}
	text, err := reading.Unpack(strings.NewReader(content))
	if err != nil {
		t.Fatal(err)
	}
	reader := reading.NewReader(text, codec.FileOrigin(in.name), chunkSize)
	t.Cleanup(func() { _ = errors.Join(reader.Close(), text.Close()) })
	return reader
}

// checkResumes stops after each chunk of a sound file, and goes on in a new reader with another size of chunk.
// It returns the position at the end.
func (in input) checkResumes(t *testing.T, content string) (at codec.Position) {
	t.Helper()
	want := spell(in.read(strings.NewReader(content), 1<<16))
	collect := func(rows *[]row) func(*record.Record) error {
		return func(r *record.Record) error {
			*rows = append(*rows, row{r.Line, string(r.AppendPayload(nil)), r.Fault})
			return nil
		}
	}
	for _, size := range []int{1, 23} {
		first := in.open(t, content, size)
		first.Track()
		var before []row
		for {
			var chunk component.Chunk
			if err := first.Next(&chunk); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.Fatal(err)
			}
			schema := record.NewSchema()
			decoded := component.Decoded{Arena: record.NewArena(schema), Lines: record.NewScanner(schema, true)}
			chunk.Decode(chunk.Data, &decoded)
			for _, r := range decoded.Records {
				_ = collect(&before)(r)
			}
			at = first.Position()
			second, rows := in.open(t, content, 1<<16), append([]row(nil), before...)
			err := second.Resume(t.Context(), at)
			if err == nil {
				err = second.Each(collect(&rows))
			}
			if got := spell(rows, err); got != want {
				t.Fatalf("from %+v\n got %s\nwant %s", at, got, want)
			}
		}
	}
	return at
}

// checkAndResume is check, and then checkResumes for the files that are sound.
func checkAndResume(t *testing.T, name string, cases map[string]reading) {
	t.Helper()
	check(t, name, cases)
	for title, c := range cases {
		if !strings.HasPrefix(c.want, "error: ") {
			t.Run(title+", resumed", func(t *testing.T) { input{name, c.settings, nil}.checkResumes(t, c.text) })
		}
	}
}
