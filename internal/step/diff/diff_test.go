package diff_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/weirtest"
)

func TestPolicies(t *testing.T) {
	for _, c := range []struct{ name, settings, readings, want string }{
		{"a glitch is not billed", "", "40482.83 0 0 40484.52", `"last_t":0,"suspect":["n"] "last_t":0,"suspect":["n"] "n":1.69,"last_t":0`},
		{"a restart is confirmed", "", "100 20 30 45", `"last_t":0,"suspect":["n"] "n":10,"last_t":1,"reset":["n"] "n":15,"last_t":2`},
		{"a lower fall is the new suspect", "", "100 20 5 9", `"last_t":0,"suspect":["n"] "last_t":0,"suspect":["n"] "n":4,"last_t":2,"reset":["n"]`},
		{"zero", "decrease: zero", "100 20", `"n":20,"last_t":0,"reset":["n"]`},
		{"negative", "decrease: negative", "100 30", `"n":-70,"last_t":0`},
		{"wrap", "decrease: wrap, modulus: 2 ** 32", "4294967290 5", `"n":11,"last_t":0`},
		{"too far to be a wrap", "decrease: wrap, modulus: 1000", "600 100", `"last_t":0,"suspect":["n"]`},
		{"a spike", "max_rate: 10", "0 9000 15", `"last_t":0,"suspect":["n"] "n":15,"last_t":0`},
		{"a swapped meter", "max_rate: 600, per: 1m", "0 9000 9010 9015 9020", strings.Repeat(`"last_t":0,"suspect":["n"] `, 3) + `"n":20,"last_t":0,"reset":["n"]`},
		{"jitter", "", "500 502 501 501.5 505", `"n":2,"last_t":0 "last_t":1,"suspect":["n"] "last_t":1,"suspect":["n"] "n":3,"last_t":1`},
		{"a misread is taken back", "", "500 502 540 506", `"n":2,"last_t":0 "n":38,"last_t":1 "n":-34,"last_t":2`},
		{"a restart is undone", "", "500 502 3 4 509", `"n":2,"last_t":0 "last_t":1,"suspect":["n"] "n":1,"last_t":2,"reset":["n"] "n":6,"last_t":3`},
		{"first from zero", "first: zero", "10 12", `"n":10,"last_t":0 "n":2,"last_t":0`},
		{"an absent counter keeps its baseline", "", "10 null 25", `"n":null,"last_t":0 "n":15,"last_t":0`},
		{"zero omitted", "zero: omit", "10 10 12", `"n":2,"last_t":1`},
		{"first kept", "first: keep", "10 12", `"t":0 "n":2,"last_t":0`},
		{"expiry", "expire: 500ms", "10 12", ``},
	} {
		t.Run(c.name, func(t *testing.T) {
			var input strings.Builder
			for i, reading := range strings.Fields(c.readings) {
				fmt.Fprintf(&input, `{"t":%d,"n":%s}`+"\n", i, reading)
			}
			result := weirtest.SameEverywhere(t, weirtest.Job{
				Pipeline: "time: {field: t, unit: s}\nsteps:\n  - diff: {" + strings.TrimSuffix("counters: n, "+c.settings, ", ") + "}",
				Files:    map[string]string{"in.jsonl": input.String()},
			}, 1)
			var rows []string
			for _, row := range strings.Fields(result.Main()) {
				if row = strings.Trim(row, "{}"); strings.Contains(row, ",") {
					_, row, _ = strings.Cut(row, ",")
				}
				rows = append(rows, row)
			}
			if got := strings.Join(rows, " "); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestARejectedRecordChangesNothing(t *testing.T) {
	result := weirtest.Run(t, weirtest.Job{
		Pipeline: "time: {field: t, unit: s}\nsteps:\n  - diff: {key: k, counters: [a, b]}",
		Files:    map[string]string{"in.csv": "t,k,a,b\n1,x,10,10\n3,x,15,lots\n0,x,11,11\n4,,12,12\n2,x,20,5\n"},
	})
	if want := `{"t":2,"k":"x","a":10,"last_t":1,"suspect":["b"]}` + "\n"; result.Main() != want {
		t.Errorf("got %s", result.Main())
	}
	step := result.Summary.Steps[0]
	if got := fmt.Sprint(step.Dropped, step.Rejected, step.Counts, step.Sides); got != "map[baseline:1] map[bad_value:1 missing_key:1 out_of_order:1] map[suspects:1] map[suspect:1]" {
		t.Errorf("the summary has %s", got)
	}
}
