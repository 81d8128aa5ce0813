package record

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestASieveAsksOnceForEachEntryOfEachDictionary(t *testing.T) {
	random, schema := rand.New(rand.NewPCG(2, 9)), NewSchema()
	field := schema.Literal("n")
	arena, table := NewArena(schema), NewTable(schema, []string{"n"}, typedRows{})
	isEven := func(r *Record) bool {
		n, isShort := field.ShortNumber(r)
		return isShort && n.coef%2 == 0
	}
	asked := 0
	sieve := Sieve{Field: field, Test: func(r *Record) (bool, error) {
		asked++
		return isEven(r), nil
	}}
	for _, numbers := range [][]int64{{1, 2, 3, 0}, {2, 1, 4, 0}} {
		column := Column{Numbers: numbers, Nulls: []bool{false, false, false, true}}
		for range 300 {
			column.Codes = append(column.Codes, random.Int32N(4))
		}
		records := arena.TypedRows(nil, table, []Column{column}, []int{0}, 300, nil, 1)
		field.Get(records[0])
		for _, some := range [][]*Record{records[:100], slices.Concat(records[100:150], records[200:])} {
			want := slices.DeleteFunc(slices.Clone(some), func(r *Record) bool { return !isEven(r) })
			got := slices.Clone(some)
			if kept, err := sieve.Sift(got); err != nil || !slices.Equal(got[:kept], want) {
				t.Errorf("of %v it kept %d, want %d; error %v", numbers, kept, len(want), err)
			}
		}
	}
	if asked != 8 {
		t.Errorf("it asked %d times, want 8", asked)
	}
}
