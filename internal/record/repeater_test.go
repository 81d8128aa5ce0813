package record

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

type typedRows struct{}

func (typedRows) AppendCells(dst []Value, r *Record) []Value { return r.AppendTypedCells(dst) }

// Chains of repeaters and projections, over objects and rows, against an editor for each record.
func TestARepeaterGivesWhatAnEditorDoes(t *testing.T) {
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
	table, shared := NewTable(schema, []string{"b", "other", "a"}, typedRows{}), 0
	scratch := NewArena(schema)
	for round := range 200 {
		arena := NewArena(schema)
		column := Column{Numbers: []int64{1, 2, 3, 4, 5, 6}}
		records := arena.TypedRows(nil, table, []Column{column, column, column}, []int{1, -1, 0}, 6, nil, 1)
		for i := range 300 {
			records = append(records, arena.Parse(fmt.Appendf(nil, `{"%s": %d}`, []string{"a", "z", "z", "z"}[i/5%4], i*i), nil, 1))
		}
		for range 4 {
			set, out := some(), NewArena(schema)
			repeater, projection := NewRepeater(set), NewProjection(some())
			for i, r := range records {
				var editor Editor
				editor.Start(r)
				repeater.Start(out, r)
				for _, f := range set {
					v := []Value{Int(int64(i)).Value(), Null(), fields[random.IntN(len(fields))].Get(repeater.Draft()), Text("x")}[random.IntN(4)]
					if random.IntN(50) == 0 {
						v = Text(strings.Repeat("long", 100))
					}
					editor.Set(f, v)
					repeater.Set(f, v)
				}
				if repeater.draft != nil {
					shared++
				}
				scratch.Reset()
				want, _ := editor.Build(scratch)
				records[i], _ = repeater.Build()
				if got := records[i].Payload(nil); string(got) != string(want.Payload(nil)) {
					t.Fatalf("round %d: from %s got %s, want %s", round, r.Payload(nil), got, want.Payload(nil))
				}
			}
			out = NewArena(schema)
			if random.IntN(3) == 0 {
				for i, r := range records {
					records[i], _ = projection.Apply(out, r)
				}
			}
		}
	}
	if shared < 10000 {
		t.Errorf("only %d records shared a view", shared)
	}
}
