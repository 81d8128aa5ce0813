package record

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
	"unsafe"
)

var sampleObjects = []string{
	`{"id":"9e3779b97f4a7c16","t":1767225600001,"v":19.63,"n":-5,"z":0,"ok":true,"none":null}`,
	`{"id": "a\"b\\\u00e9\ud83d\ude00", "t": 1e5, "v": -0.5E-3, "n": [1, {"v": []}], "z": {} }`,
	`{"v":1,"id":"Zürich 東京, and a text that is longer than one vector","v":2}`,
	`{"a name that is longer than the head of a lead":12345678901234567890123456789012345678,"\u0076":0.25}`,
	`{"n":false,"z":null,"t":true,"a:b":"\u00C9","id":null}`,
	`{"v":{"id":1,"o":{"n":-2.5,"e":{}},"t":"x"},"id":2,"w":{"id":3,"o":{"n":4}}}`,
	`{"v":{"o":{"n":1},"o":{"e":2}},"v": {"id":5,"id":6}}`,
	`{}`,
}

func decoded(t *testing.T, text []byte) any {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var v any
	if err := decoder.Decode(&v); err != nil || !json.Valid(text) {
		t.Fatalf("%s is not JSON: %v", text, err)
	}
	return v
}

// checkScan scans text after warm, so that the scanner's guesses come into play.
func checkScan(t *testing.T, warm, text []byte) {
	schema := NewSchema()
	var fields []*Field
	for _, name := range []string{"id", "t", "v", "n", "z"} {
		fields = append(fields, schema.Literal(name))
	}
	for _, name := range []string{"v.id", "v.o.n", "v.o.e"} {
		fields = append(fields, field(t, schema, name))
	}
	arena := NewArena(schema)
	arena.Parse(warm, nil, 1)
	arena.Parse(warm, nil, 1)
	r := arena.Parse(text, nil, 2)
	if r.Fault != nil && r.Fault.Reason == TooLarge {
		return
	}
	valid := json.Valid(text) && utf8.Valid(text) && bytes.TrimSpace(text)[0] == '{'
	if valid != (r.Fault == nil) {
		t.Fatalf("%q: valid is %v, but the fault is %v", text, valid, r.Fault)
	}
	if !valid {
		return
	}
	want := decoded(t, text).(map[string]any)
	if got := decoded(t, r.AppendPayload(nil)); !reflect.DeepEqual(got, any(want)) {
		t.Fatalf("%q became %q", text, r.AppendPayload(nil))
	}
	for _, f := range fields {
		v := f.Get(r)
		wanted, exists := want[f.Name()]
		if !exists {
			wanted = want
			for part := range strings.SplitSeq(f.Name(), ".") {
				object, _ := wanted.(map[string]any)
				wanted, exists = object[part]
			}
		}
		if s, isText := wanted.(string); v.Exists() != exists || !reflect.DeepEqual(decoded(t, v.AppendJSON(nil)), wanted) || isText && v.String() != s {
			t.Fatalf("%q: %s is %s, want %v", text, f.Name(), v.Excerpt(), wanted)
		}
	}
}

func FuzzScanner(f *testing.F) {
	for _, object := range sampleObjects {
		f.Add([]byte(object), []byte(object))
	}
	f.Fuzz(checkScan)
}

func mutated(random *rand.Rand, object string) []byte {
	const alphabet = "\"\\,:{}[] 019.-+eEun\x00\n\x7f\xc3\xff"
	text := []byte(object)
	for range random.IntN(3) {
		i, c := random.IntN(len(text)), alphabet[random.IntN(len(alphabet))]
		switch random.IntN(3) {
		case 0:
			text[i] = c
		case 1:
			text = slices.Insert(text, i, c)
		default:
			text = slices.Delete(text, i, i+1)
		}
	}
	return text
}

func TestScannerAgreesWithEncodingJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for range 10_000 {
		object := sampleObjects[random.IntN(len(sampleObjects))]
		checkScan(t, []byte(object), mutated(random, object))
	}
}

func TestFollowAgreesWithItsPortableTwin(t *testing.T) {
	random, schema := rand.New(rand.NewPCG(6, 6)), NewSchema()
	for _, name := range []string{"id", "v", "ok", "none", "no"} {
		schema.Literal(name)
	}
	members := append(strings.Split(strings.Trim(sampleObjects[0], "{}"), ","), `"no":false`, `"a:name_of_some_length": 1`)
	scanner, twin := NewScanner(schema, true), NewScanner(schema, true)
	followed := 0
	for range 50_000 {
		if random.IntN(4) == 0 {
			random.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
		}
		text := Pad(mutated(random, "{"+strings.Join(members, ",")+"}"))
		p := unsafe.Pointer(&text[0])
		var got, want [5]Span
		end, last := follow(p, 0, &scanner.root, &scanner.top.known, got[:])
		wantEnd, wantLast := followPortably(p, 0, &twin.root, &twin.top.known, want[:])
		if end != wantEnd || !bytes.Equal(last.text, wantLast.text) || got != want {
			t.Fatalf("%q: stopped at %d with %x, want %d with %x", text, end, got, wantEnd, want)
		}
		if text[end] == '}' {
			followed++
		}
		scanner.Object(text, nil)
		twin.Object(text, nil)
	}
	if followed < 10_000 {
		t.Errorf("only %d objects were followed to their ends", followed)
	}
}

func TestLastMemberOfANameCounts(t *testing.T) {
	for _, object := range []string{`{"a":2}`, `{"a":1,"b":0,"a":2}`, `{"a":1,"\u0061":2}`, `{"\u0061":1, "a" : 2}`, `{"a":2,"b":{"a":3}}`} {
		if got := JSON([]byte(object)).Member("a").String(); got != "2" {
			t.Errorf("%s has %s", object, got)
		}
	}
}

func TestDepthLimit(t *testing.T) {
	nested := func(levels int) *Record {
		return NewArena(NewSchema()).Parse([]byte(`{"a":`+strings.Repeat("[", levels-1)+strings.Repeat("]", levels-1)+"}"), nil, 1)
	}
	if fault := nested(MaxDepth).Fault; fault != nil {
		t.Errorf("%d levels: %v", MaxDepth, fault)
	}
	if fault := nested(MaxDepth + 1).Fault; fault == nil || fault.Reason != TooLarge {
		t.Errorf("%d levels: %v", MaxDepth+1, fault)
	}
}
