package explode_test

import (
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/weirtest"
)

func TestExplode(t *testing.T) {
	for _, c := range []struct{ settings, in, want, reason string }{
		{settings: "a", in: `{"a":[1.0,{"b":2},null],"z":1}`, want: `{"a":1.0,"z":1} {"a":{"b":2},"z":1} {"a":null,"z":1}`},
		{settings: "{field: a.b, index: i}", in: `{"a":{"b":["x","y"],"c":1}}`, want: `{"a":{"b":"x","c":1},"i":0} {"a":{"b":"y","c":1},"i":1}`},
		{settings: "a", in: "{\"a\":[]}\n{\"a\":null}\n{}"},
		{settings: "{field: a, index: i, empty: keep}", in: `{"a":[]}`, want: `{"a":null,"i":null}`},
		{settings: "a", in: `{"a":"x"}`, reason: "bad_value"},
		{settings: "a", in: `{"a":[0` + strings.Repeat(",0", 300) + `],"pad":"` + strings.Repeat("x", 1<<20) + `"}`, reason: "too_large"},
	} {
		got := weirtest.Run(t, weirtest.Job{Pipeline: "steps: [explode: " + c.settings + "]", Files: map[string]string{"in.jsonl": c.in}})
		if records := strings.Join(strings.Fields(got.Main()), " "); records != c.want || !strings.Contains(got.Rejects(), c.reason) {
			t.Errorf("%s on %.60s: got %.200s %.200s, want %s%s", c.settings, c.in, records, got.Rejects(), c.want, c.reason)
		}
	}
}
