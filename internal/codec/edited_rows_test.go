package codec_test

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Edits lie over a row, or over a JSON object, until it is written. That must give what spelling and reading it again after each step would.
func TestEditsAreWrittenAsTheirTextWouldBe(t *testing.T) {
	random, stayedRows := rand.New(rand.NewPCG(5, 5)), 0
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for range 3000 {
		separator := pick(",", ",", ";", "\t")
		text := strings.Join([]string{"a", "b", "c", "d"}, separator) + "\n"
		for range 1 + random.IntN(4) {
			var cells []string
			for range 4 - random.IntN(6)/5 {
				cell := pick("7", "voice", "2026-01-01T00:00:00Z", "1.50", "007", "a b", "")
				if random.IntN(4) == 0 {
					cell = pick("NULL", "North", "-5", "-x", "=1", "@a", "+46", " x", "x ", `"7"`, `""`, `"a""b"`, "\"x\ny\"", `5"`, "1;5", "1,5", "1.234", `a\b`, "é", "x\ty", "true", "12E4", "'=1", "7"+separator)
				}
				cells = append(cells, cell)
			}
			text += strings.Join(cells, separator) + pick("\n", "\r\n")
		}
		schema := record.NewSchema()
		var fields []*record.Field
		for _, name := range []string{"a", "c", "d", "x", "y", "y.z"} {
			field, _ := schema.Field(name)
			fields = append(fields, field)
		}
		projections := []*record.Projection{record.NewProjection(fields[1:4]), record.NewProjection([]*record.Field{fields[5], fields[0]})}
		reading := new(codec.Reading)
		decode(t, "header: 1, "+pick("", "", "", "types: {b: text}", "nulls: [voice]", `decimal: ","`), reading, schema)
		if err := reading.Prepare(&component.Build{Schema: schema}); err != nil {
			t.Fatal(err)
		}
		arena := record.NewArena(schema)
		var rows, objects, texts []*record.Record
		var editor record.Editor
		// edit makes the same changes for the same seed.
		edit := func(r *record.Record, seed uint64) *record.Record {
			random := rand.New(rand.NewPCG(seed, 0))
			values := []record.Value{record.Null(), record.Bool(true), record.Time(1e18).Value(), record.Scaled(15, -1).Value(), record.Text(`"7`), record.Text("7"), record.Text(""),
				record.JSON([]byte(`"\u00e9"`)), record.JSON([]byte(`[1,2]`)),
				record.JSON([]byte(`"word"`)), record.JSON([]byte(`"word"`)), record.JSON([]byte(`"a,b;c"`)), record.JSON([]byte(`"NULL"`)), record.JSON([]byte(`"end "`)), record.JSON([]byte(`"12"`)),
				record.Text(strings.Repeat("long", 300)), fields[0].Peek(r), fields[1].Peek(r)}
			if random.IntN(6) == 0 {
				kept, _ := projections[random.IntN(len(projections))].Apply(arena, r)
				return kept
			}
			editor.Start(r)
			for range random.IntN(4) {
				switch f := fields[random.IntN(len(fields))]; random.IntN(12) {
				case 0:
					editor.Rename(f, fields[3])
				case 1, 2, 3:
					editor.Remove(f)
				default:
					editor.Set(f, values[random.IntN(len(values))])
				}
			}
			if edited, err := editor.Build(arena); err == nil {
				return edited
			}
			return r
		}
		var chunk component.Chunk
		read := component.Decoded{Arena: arena}
		reader := reading.NewReader(strings.NewReader(text), codec.FileOrigin("in.csv"), 1<<20)
		for reader.Next(&chunk) == nil {
			chunk.Decode(chunk.Data, &read)
			chunk = component.Chunk{}
		}
		for _, row := range read.Records {
			if row.Fault != nil {
				continue
			}
			object := arena.Parse(row.AppendPayload(nil), nil, 0)
			respelt := object
			for range random.IntN(4) {
				seed := random.Uint64()
				row, object, respelt = edit(row, seed), edit(object, seed), arena.Clone(edit(respelt, seed))
				for _, r := range []*record.Record{row, object} {
					if got, want := r.AppendPayload(nil), respelt.AppendPayload(nil); !bytes.Equal(got, want) {
						t.Fatalf("%q: got %s, want %s", text, got, want)
					}
					for _, f := range fields {
						if got, want := f.Peek(r), f.Peek(respelt); got.Kind() != want.Kind() || got.String() != want.String() {
							t.Fatalf("%q: %s is %s, want %s", text, f.Name(), got.Excerpt(), want.Excerpt())
						}
					}
				}
			}
			if edits, _ := row.Edits(); len(edits) > 0 {
				stayedRows++
			}
			rows, objects, texts = append(rows, row), append(objects, object), append(texts, respelt)
		}
		settings := pick("", "", "columns: [a, b, d, x], ", "columns: [d, a, y], ") + "separator: " + pick(`"`+separator+`"`, `","`)
		want := encodeTwice(t, settings, texts)
		for _, records := range [][]*record.Record{rows, objects} {
			if got := encodeTwice(t, settings, records); got != want {
				t.Fatalf("%q with %s\n got %q\nwant %q", text, settings, got, want)
			}
		}
	}
	if stayedRows < 1000 {
		t.Errorf("only %d edited records were still rows", stayedRows)
	}
}

// encodeTwice writes records twice, since the first time finds the columns.
func encodeTwice(t *testing.T, settings string, records []*record.Record) string {
	t.Helper()
	writing, text := new(codec.Writing), new(strings.Builder)
	decode(t, settings, writing, nil)
	if err := writing.Prepare(new(component.Build), "out.csv"); err != nil {
		t.Fatal(err)
	}
	w := writing.NewStream(text, true, func(_ string, names ...any) { text.WriteString(names[0].(string) + " was left out\n") }).NewWriter()
	for range 2 {
		w.Encode(records)
		if err := w.Write(func(_ *record.Record, fault *record.Fault) { t.Error(fault) }); err != nil {
			t.Fatal(err)
		}
	}
	return text.String()
}
