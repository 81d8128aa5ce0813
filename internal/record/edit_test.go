package record

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func field(t *testing.T, schema *Schema, name string) *Field {
	t.Helper()
	f, err := schema.Field(name)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestEditsKeepEverythingElse(t *testing.T) {
	for _, c := range []struct{ payload, name, value, want string }{
		{`{"a": 1.50, "b" : "x\u00e9"}`, "a", "2", `{"a": 2, "b" : "x\u00e9"}`},
		{`{ }`, "a", "2", `{"a":2}`},
		{`{"a": 1, "b": 2}`, "a", "", `{"b": 2}`},
		{`{"a": 1, "b": 2 }`, "b", "", `{"a": 1}`},
		{`{"q\"": 1, "z": 2}`, `q"`, "", `{"z": 2}`},
		{`{"a": "secret", "a": "again"}`, "a", "", `{}`},
		{`{"a": {"b": 1, "c": 2}}`, "a.b", "", `{"a": {"c":2}}`},
		{`{"a": {"b": [1, 2]}}`, "a.b[-1]", "5", `{"a": {"b":[1,5]}}`},
		{`{"a.b": 1, "a": {"b": 2}}`, "a.b", "3", `{"a.b": 3, "a": {"b": 2}}`},
		{`{}`, "a.b.c", "3", `{"a":{"b":{"c":3}}}`},
		{`{"a": 5}`, "a.b", "3", `a.b cannot be set, because a is 5`},
	} {
		schema := NewSchema()
		f, arena := field(t, schema, c.name), NewArena(schema)
		var e Editor
		e.Start(arena.Parse([]byte(c.payload), nil, 1))
		if c.value == "" {
			e.Remove(f)
		} else {
			e.Set(f, JSON([]byte(c.value)))
		}
		r, err := e.Build(arena)
		got := fmt.Sprint(err)
		if err == nil {
			got = string(r.AppendPayload(nil))
		}
		if got != c.want {
			t.Errorf("%s with %s = %q: got %s, want %s", c.payload, c.name, c.value, got, c.want)
		}
	}
}

func TestAnyMixOfEditsMatchesAMap(t *testing.T) {
	random, schema := rand.New(rand.NewPCG(7, 7)), NewSchema()
	names := []string{"a", "b", "c", "d"}
	var fields []*Field
	for _, name := range names {
		fields = append(fields, schema.Literal(name))
	}
	arena := NewArena(schema)
	var e Editor
	for range 5000 {
		arena.Reset()
		var members []string
		for _, i := range random.Perm(4)[:random.IntN(5)] {
			members = append(members, fmt.Sprintf(`"%s" :%s`, names[i], []string{"1", ` "x" `, "[{}]", "null"}[i]))
		}
		payload := []byte("{ " + strings.Join(members, ",") + "}")
		want := decoded(t, payload).(map[string]any)
		e.Start(arena.Parse(payload, nil, 1))
		for range random.IntN(6) {
			if i := random.IntN(4); random.IntN(2) == 0 {
				e.Remove(fields[i])
				delete(want, names[i])
			} else {
				e.Set(fields[i], Text(`new"`))
				want[names[i]] = `new"`
			}
		}
		if r, err := e.Build(arena); err != nil || !reflect.DeepEqual(decoded(t, r.AppendPayload(nil)), any(want)) {
			t.Fatalf("%s: got %v, %v; want %v", payload, r, err, want)
		}
	}
}

func TestKeysSortAsTheirPartsAndNeverRunTogether(t *testing.T) {
	schema := NewSchema()
	key, arena := Key{schema.Literal("a"), schema.Literal("b")}, NewArena(schema)
	encode := func(payload string) ([]byte, Spelling) {
		r := arena.Parse([]byte(payload), nil, 1)
		encoded, _ := key.Append(make([]byte, 0, 64), r)
		return encoded, key.Spelling(r)
	}
	var keys [][]byte
	for _, payload := range []string{
		`{"a":null,"b":"z"}`, `{"a":"","b":null}`, `{"a":"\u0000","b":1}`, `{"a":"\u0002","b":1}`, `{"a":"007","b":1}`, `{"a":7,"b":true}`,
		`{"a":"a","b":"b-c"}`, `{"a":"a\u0001","b":""}`, `{"a":"a-b","b":"c"}`, `{"a":"longer than one block of sixteen","b":[1]}`,
	} {
		encoded, spelling := encode(payload)
		if back := append(key.AppendMembers([]byte("{"), encoded, spelling), '}'); string(back) != payload || bytes.IndexByte(encoded, 0) >= 0 {
			t.Errorf("%s is encoded as %q and comes back as %s", payload, encoded, back)
		}
		keys = append(keys, encoded)
	}
	if !slices.IsSortedFunc(keys, bytes.Compare) {
		t.Errorf("the keys are out of order: %q", keys)
	}
	half, _ := encode(`{"a":"\ud800"}`)
	if other, _ := encode(`{"a":"\ud801"}`); bytes.Equal(half, other) {
		t.Errorf("two halves of surrogate pairs are one key: %q", half)
	}
	number, _ := encode(`{"a":7,"b":"é"}`)
	if text, _ := encode(`{"b":"\u00e9","a":"7"}`); !bytes.Equal(number, text) {
		t.Errorf("two spellings of one key differ: %q and %q", number, text)
	}
}
