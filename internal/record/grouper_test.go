package record

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// checkGroups fails unless each group has one key, and groups are numbered as they first appear.
func checkGroups(t *testing.T, key Key, records []*Record, mostSpellings int) {
	t.Helper()
	groups, count := new(Grouper).Group(key, records, MostGroups, func(int, []*Record) {})
	var keys []string
	distinct := map[string]bool{}
	for i, r := range records {
		encoded, _ := key.Append(nil, r)
		if int(groups[i]) == len(keys) {
			keys = append(keys, string(encoded))
		}
		if keys[groups[i]] != string(encoded) {
			t.Fatalf("%s is in the group of %q", r.AppendPayload(nil), keys[groups[i]])
		}
		distinct[string(encoded)] = true
	}
	if count != len(keys) || count > mostSpellings*len(distinct) {
		t.Fatalf("%d groups were counted and %d found, for %d keys", count, len(keys), len(distinct))
	}
}

func TestGroupsHaveOneKeyEach(t *testing.T) {
	random, schema := rand.New(rand.NewPCG(3, 3)), NewSchema()
	key := Key{schema.Literal("a"), field(t, schema, "b.c")}
	values := []string{`null`, `""`, `7`, `"7"`, `7.0`, `"\u0000"`, `"é"`, `"\u00e9"`, `true`, `[1]`,
		`"fifteen letters"`, `"fifteen letterz"`, `"sixteen letters!"`, `"sixteen letters?"`, `"` + strings.Repeat("long", 40) + `"`}
	for _, rows := range []int{1, 30, 3000} {
		arena := NewArena(schema)
		var records []*Record
		for range rows {
			text := fmt.Sprintf(`{"a":%s,"b":{"c":%s}}`, values[random.IntN(len(values))], values[random.IntN(len(values))])
			records = append(records, arena.Parse([]byte(text), nil, 1))
		}
		checkGroups(t, key, records, 1)
		checkGroups(t, nil, records, 1)
	}
}

type noCells struct{}

func (noCells) AppendCells(dst []Value, _ *Record) []Value { return append(dst, Null(), Null()) }

func TestTypedRowsAreGroupedAcrossDictionaries(t *testing.T) {
	random, schema := rand.New(rand.NewPCG(4, 4)), NewSchema()
	key := Key{schema.Literal("word"), schema.Literal("number")}
	arena, table := NewArena(schema), NewTable(schema, key.Labels(), noCells{})
	var records []*Record
	for _, dictionary := range [][]Value{{Text("x"), Text("y"), Null()}, {Text("y"), Text("z"), Text("x")}} {
		columns := []Column{{Values: dictionary}, {Exponent: -1}}
		for range 100 {
			columns[0].Codes = append(columns[0].Codes, random.Int32N(3))
			columns[1].Numbers, columns[1].Nulls = append(columns[1].Numbers, random.Int64N(3)), append(columns[1].Nulls, random.IntN(9) == 0)
		}
		records = arena.TypedRows(records, table, columns, []int{0, 1}, 100, nil, 1)
	}
	checkGroups(t, key, records, 1)
	if groups, _ := new(Grouper).Group(key, records, 5, func(int, []*Record) {}); groups != nil {
		t.Error("it went on past the most groups")
	}
}
