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

// Rows have ways of their own through the editor and the CSV writer, which must give what their JSON would.
func TestRowsAreEditedAndWrittenAsTheirJSONIs(t *testing.T) {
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
		reading := new(codec.Reading)
		decode(t, "header: 1, "+pick("", "", "", "types: {b: text}", "nulls: [voice]", `decimal: ","`), reading, schema)
		if err := reading.Prepare(&component.Build{Schema: schema}); err != nil {
			t.Fatal(err)
		}
		arena := record.NewArena(schema)
		var rows, objects []*record.Record
		var editor record.Editor
		// edit makes the same changes for the same seed.
		edit := func(r *record.Record, seed uint64) *record.Record {
			random := rand.New(rand.NewPCG(seed, 0))
			values := []record.Value{record.Null(), record.Bool(true), record.Scaled(15, -1).Value(), record.Text(`"7`), record.Text("7"), record.Text(""),
				record.JSON([]byte(`"\u00e9"`)), record.JSON([]byte(`[1,2]`)),
				record.JSON([]byte(`"word"`)), record.JSON([]byte(`"word"`)), record.JSON([]byte(`"a,b;c"`)), record.JSON([]byte(`"NULL"`)), record.JSON([]byte(`"end "`)), record.JSON([]byte(`"12"`)),
				record.Text(strings.Repeat("long", 300)), fields[0].Peek(r), fields[1].Peek(r)}
			if random.IntN(3) == 0 {
				var packed record.Packed
				var set []*record.Field
				for range random.IntN(4) {
					packed, set = packed.Append(values[random.IntN(len(values))]), append(set, fields[2+random.IntN(len(fields)-2)])
				}
				if edited, err := editor.WithPacked(arena, r, set, packed); err == nil {
					return edited
				}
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
		err := reading.NewReader(strings.NewReader(text), codec.FileOrigin("in.csv"), 1<<10).Each(func(row *record.Record) error {
			if row.Fault != nil {
				return nil
			}
			row = arena.Clone(row)
			object := arena.Parse(row.AppendPayload(nil), nil, 0)
			for range random.IntN(4) {
				seed := random.Uint64()
				row, object = edit(row, seed), edit(object, seed)
				if got, want := row.AppendPayload(nil), object.AppendPayload(nil); !bytes.Equal(got, want) {
					t.Fatalf("%q: got %s, want %s", text, got, want)
				}
				for _, f := range fields {
					if got, want := f.Peek(row), f.Peek(object); got.Kind() != want.Kind() || got.String() != want.String() {
						t.Fatalf("%q: %s is %s, want %s", text, f.Name(), got.Excerpt(), want.Excerpt())
					}
				}
			}
			if _, table := row.Row(); table != nil && row.Edits() > 0 {
				stayedRows++
			}
			rows, objects = append(rows, row), append(objects, object)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		settings := pick("", "", "columns: [a, b, d, x], ", "columns: [d, a, y], ") + "separator: " + pick(`"`+separator+`"`, `","`)
		if got, want := encodeTwice(t, settings, rows), encodeTwice(t, settings, objects); got != want {
			t.Fatalf("%q with %s\n got %q\nwant %q", text, settings, got, want)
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
