package record

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

type typedRows struct{}

func (typedRows) AppendCells(dst []Value, r *Record) []Value { return r.AppendTypedCells(dst) }

// mixedRecords has typed rows, and then objects in stretches with the same members, which are not always in one order.
func mixedRecords(schema *Schema) []*Record {
	arena, table := NewArena(schema), NewTable(schema, []string{"b", "other", "a"}, typedRows{})
	column := Column{Numbers: []int64{1, 2, 3, 4, 5, 6}}
	records := arena.TypedRows(nil, table, []Column{column, column, column}, []int{1, -1, 0}, 6, nil, 1)
	shapes := []string{`{"a": %d}`, `{"z":%d}`, `{"z":%d,"c":"é", "a":[1]}`, `{"a":true,"z":%d,"c":"\\n"}`, `{"c":1,"a":%d,"b":null}`}
	for i := range 200 {
		records = append(records, arena.Parse(fmt.Appendf(nil, shapes[i/7%len(shapes)], i*i), nil, int64(i)))
	}
	return records
}

// Chains of run editors and projections, against an editor and a projection for each record.
func TestRunsGiveWhatSingleRecordsDo(t *testing.T) {
	random, schema := rand.New(rand.NewPCG(8, 8)), NewSchema()
	var fields []*Field
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		fields = append(fields, schema.Literal(name))
	}
	some := func() (chosen []*Field) {
		for _, i := range random.Perm(len(fields))[:1+random.IntN(3)] {
			chosen = append(chosen, fields[i])
		}
		return chosen
	}
	check := func(got, want *Record) {
		t.Helper()
		if string(got.Payload(nil)) != string(want.Payload(nil)) {
			t.Fatalf("got %s, want %s", got.Payload(nil), want.Payload(nil))
		}
		for _, f := range fields {
			if got, want := f.Get(got), f.Get(want); got.Exists() != want.Exists() || got.String() != want.String() {
				t.Fatalf("%s is %s, want %s", f.name, got, want)
			}
		}
	}
	edited, projected := 0, 0
	for range 200 {
		records := mixedRecords(schema)
		for range 4 {
			set, salt, out := some(), random.Int64N(1000), NewArena(schema)
			valueOf := func(index int) func(*Record) (Value, error) {
				return func(r *Record) (Value, error) {
					switch pick := (r.Line + salt*int64(index+1)) % 97; pick {
					case 0:
						return Text(strings.Repeat("long", 200)), nil
					case 1:
						return Value{}, errors.New("it fails")
					default:
						return []Value{Int(r.Line).Value(), Null(), fields[pick%5].Get(r), Text("x")}[pick%4], nil
					}
				}
			}
			singly := func(r *Record) *Record {
				var editor Editor
				editor.Start(r)
				for i, f := range set {
					v, _ := valueOf(i)(editor.Draft())
					editor.Set(f, v)
				}
				made, _ := editor.Build(out)
				return made
			}
			runs := NewRunEditor(set, func(editor *Editor, _ *Record) {
				for _, f := range set {
					editor.Set(f, Null())
				}
			})
			for at := 0; at < len(records); at++ {
				runs.Start(out, records[at:])
				for i, f := range set {
					runs.Set(f, valueOf(i), true)
				}
				for _, r := range runs.Build() {
					check(r, singly(records[at]))
					records[at] = r
					at++
					edited++
				}
				if at < len(records) {
					records[at] = singly(records[at])
				}
			}
			if random.IntN(3) > 0 {
				continue
			}
			projection := NewProjection(some())
			for at := 0; at < len(records); {
				want, _ := projection.Apply(out, records[at])
				run := projection.ApplyRun(nil, out, records[at:])
				projected += len(run)
				if len(run) == 0 {
					run = append(run, want)
				}
				for _, r := range run {
					want, _ = projection.Apply(out, records[at])
					check(r, want)
					records[at] = r
					at++
				}
			}
		}
	}
	if edited < 10000 || projected < 10000 {
		t.Errorf("only %d records were edited in runs, and %d projected", edited, projected)
	}
}
