package codec_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// decodeMessages takes the settings from `format` on.
func decodeMessages(t *testing.T, settings string, bodies ...string) *component.Decoded {
	reading, schema := new(codec.MessageReading), record.NewSchema()
	decode(t, "format: "+settings, reading, schema)
	if err := reading.Prepare(&component.Build{Schema: schema}, codec.Channel{}); err != nil {
		t.Fatal(err)
	}
	into := &component.Decoded{Arena: record.NewArena(schema)}
	for _, body := range bodies {
		reading.Decoder().DecodeMessage(codec.Message{Body: []byte(body), Origin: new(record.Origin)}, into)
	}
	reading.Unpack(into)
	return into
}

// readMessage returns each record's payload, or the reason for which it is rejected.
func readMessage(t *testing.T, settings, body string) (got []string) {
	into := decodeMessages(t, settings, body)
	for _, r := range into.Records {
		if r.Fault != nil {
			got = append(got, string(r.Fault.Reason))
		} else {
			got = append(got, string(r.AppendPayload(nil)))
		}
	}
	return got
}

func evb(measurements string) string { return `{"measurements":[` + measurements + `]}` }

var messages = []struct {
	name, format, body string
	want               []string
}{
	{"object", "json", "\ufeff {\"a\":1.0}\n", []string{`{"a":1.0}`}},
	{"indented", "json", "{\"a\":\n{\"b\":1}}", []string{`{"a": {"b":1}}`}},
	{"list", "json", `[{"a":1}, 7, "{}", {"a":2}]`, []string{`{"a":1}`, "malformed", "malformed", `{"a":2}`}},
	{"empty list", "json", `[]`, nil},
	{"lines", "json", "{bad\n{\"a\":1}\r\n\n{\"a\":2}", []string{"malformed", `{"a":1}`, `{"a":2}`}},
	{"part of a broken document is no record", "json", "{\n \"l\": [\n  {\"a\":1}\n", []string{"malformed"}},
	{"scalar", "json", `21.5`, []string{"malformed"}},
	{"bare NaN", "json", `[{"a":NaN},{"a":1}]`, []string{`{"a":"NaN"}`, `{"a":1}`}},

	{"a value", "text", "21.5\x00", []string{`{"value":21.5}`}},
	{"words", "text", " door\nopen ", []string{`{"value":"door\nopen"}`}},
	{"bytes", "text", "\xff", []string{"malformed"}},

	{"rows under a header", "csv", "a;b\r\n1,5;x\r\n1;2;3\n2", []string{`{"a":1.5,"b":"x"}`, "malformed", `{"a":2,"b":null}`}},
	{"a row", "csv, columns: [a, b]", "007,2", []string{`{"a":"007","b":2}`}},
	{"a row is no header", "csv", "on,off", []string{"malformed"}},
	{"widths", "fixed, columns: {a: 2, b: 1}", " 1x", []string{`{"a":1,"b":"x"}`}},
	{"several kinds of row", "csv, " + callTypes, "H,n\nD,1", []string{`{"type":"D","caller":1,"switch":"n"}`}},

	{"fields are matched by name", "evb",
		evb(`{"name":"P","type":"Points","tags":{"site":"n"},"fields":["time","bar"],"values":[[1,4.10],[2,null]]},` +
			`{"name":"P","type":"Points","tags":{"new":"t"},"fields":["rpm","time"],"values":[[9,3]]}`),
		[]string{`{"time":1,"bar":4.10,"site":"n","name":"P","type":"Points"}`, `{"time":2,"bar":null,"site":"n","name":"P","type":"Points"}`,
			`{"rpm":9,"time":3,"new":"t","name":"P","type":"Points"}`}},
	{"names that clash are all kept", "evb", evb(`{"name":"P","type":"T","tags":{"a":"x","type":"y"},"fields":["a","name"],"values":[[1,2]]}`),
		[]string{`{"a":1,"name":2,"tag_a":"x","tag_type":"y","measurement_name":"P","type":"T"}`}},
	{"even with a prefix", "evb", evb(`{"tags":{"a":"x","tag_a":"y"},"fields":["a"],"values":[[1]]}`), []string{`{"a":1,"tag_a":"x","tag_tag_a":"y"}`}},
	{"a bad part costs only itself", "evb", evb(`7,{"fields":["a","a"],"values":[[1,2]]},{"fields":["a"],"values":[[],[1],[1,2],3]}`),
		[]string{"malformed", "malformed", "malformed", `{"a":1}`, "malformed", "malformed"}},
	{"not EVB", "evb", `{"a":1}`, []string{"malformed"}},
}

func TestMessages(t *testing.T) {
	for _, m := range messages {
		if got := readMessage(t, m.format, m.body); !slices.Equal(got, m.want) {
			t.Errorf("%s: got %q, want %q", m.name, got, m.want)
		}
	}
}

func TestEVBThatWouldFillMemoryIsRefused(t *testing.T) {
	body := evb(`{"tags":{"t":"` + strings.Repeat("x", 1<<20) + `"},"fields":["a"],"values":[[1]` + strings.Repeat(",[1]", 100_000) + `]}`)
	if got := readMessage(t, "evb", body); !slices.Equal(got, []string{"too_large"}) {
		t.Errorf("got %d records", len(got))
	}
}

func FuzzMessages(f *testing.F) {
	for _, m := range messages {
		f.Add(m.body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		for _, got := range slices.Concat(readMessage(t, "json", body), readMessage(t, "evb", body), readMessage(t, "csv", body), readMessage(t, "text", body)) {
			if got[0] == '{' && (!json.Valid([]byte(got)) || strings.Contains(got, "\n")) {
				t.Errorf("%q is not a line of JSON", got)
			}
		}
	})
}

func TestAMessageOfTooManyEntriesIsOneReject(t *testing.T) {
	for name, c := range map[string]struct {
		body    string
		records int
	}{
		"bad lines at the limit":   {"{}\n{}\n" + strings.Repeat("1\n", format.MaxFaults), format.MaxFaults + 2},
		"bad lines over the limit": {"{}\n{}\n" + strings.Repeat("1\n", format.MaxFaults+1), 1},
		"a list of numbers":        {"[" + strings.Repeat("1,", format.MaxFaults) + "1]", 1},
		"empty objects":            {strings.Repeat("{}\n", format.MaxEntries+1), 1},
	} {
		into := decodeMessages(t, "json", `{"before":1}`, c.body)
		if got := into.Records; len(got) != 1+c.records || got[0].Fault != nil || got[len(got)-1].Fault == nil {
			t.Errorf("%s: got %d records, want a good one and then %d that end with a reject", name, len(got), c.records)
		}
	}
}
