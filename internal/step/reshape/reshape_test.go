package reshape_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/weirtest"
)

func TestSteps(t *testing.T) {
	const input = `{"a":1.50,"b":"x","n":{"p":1,"q":2},"d.e":3}`
	for steps, want := range map[string]string{
		`set: {c: a * 2, a: c + 1}`:                `{"a":4,"b":"x","n":{"p":1,"q":2},"d.e":3,"c":3}`,
		`set: {n.r: b, z: missing}`:                `{"a":1.50,"b":"x","n":{"p":1,"q":2,"r":"x"},"d.e":3,"z":null}`,
		`set: {a: null}, keep: a`:                  `{"a":null}`,
		`set: {$meta.m: b, c: $meta.m}, keep: c`:   `{"c":"x"}`,
		`keep: [d.e, n.q, missing, a, $meta.file]`: `{"d.e":3,"n":{"q":2},"a":1.50,"file":"in.jsonl"}`,
		`drop: [a, n.p, d.e, missing.x]`:           `{"b":"x","n":{"q":2}}`,
		`rename: {a: b, b: a}`:                     `{"b":1.50,"a":"x","n":{"p":1,"q":2},"d.e":3}`,
		`set: {l: "[1, 2, 3, 4]"}, drop: ["l[0]"], rename: {"l[0]": f, "l[1]": g}, keep: [l, f, g]`: `{"l":[4],"f":2,"g":3}`,
		`rename: {a: b}`:                             `{"b":1.50,"n":{"p":1,"q":2},"d.e":3}`,
		`rename: {missing: a, n.p: p, b: n.b}`:       `{"a":1.50,"n":{"q":2,"b":"x"},"d.e":3,"p":1}`,
		`rename: {n.p: a, a: z}`:                     `{"a":1,"b":"x","n":{"q":2},"d.e":3,"z":1.50}`,
		`rename: {b: $key}, set: {k: $key}, keep: k`: `{"k":"x"}`,
	} {
		result := weirtest.Run(t, weirtest.Job{Pipeline: "steps: [" + steps + "]", Files: map[string]string{"in.jsonl": input}})
		if got := strings.TrimSpace(result.Main()); got != want {
			t.Errorf("%s\n got %s\nwant %s", steps, got, want)
		}
	}
}

// A long file goes through the steps in runs, and one line goes alone.
func TestRunsGiveWhatSingleRecordsDo(t *testing.T) {
	lines := []string{`{"a":1.50,"b":"x","n":{"p":1}}`, `{ "b" : "y\n", "a":-2 }`, `{"n":{"p":2},"c":null}`, `{"a":"oops","z":1}`}
	for _, steps := range []string{
		`set: {c: a * 2, a: c + 1}`, `set: {b: a, a: b}, set: {a: n.p, n: b}, set: {d: n.p}`, `drop: [a, n], set: {a: n.p}`,
		`rename: {a: c, n: m}, set: {d: m.p, e: n.p}`, `set: {a: b}, rename: {b: z}, drop: a`, `drop: missing`,
		`keep: [b, a], set: {a: c, n: 1}, drop: b`, `filter: a > 0 || b == "y\n", keep: [a, b]`,
	} {
		run := func(input string) weirtest.Result {
			pipeline := "steps:\n- " + regexp.MustCompile(`, (set|drop|rename|keep):`).ReplaceAllString(steps, "\n- $1:")
			return weirtest.Run(t, weirtest.Job{Pipeline: pipeline, Files: map[string]string{"in.jsonl": input}})
		}
		var input, want string
		for _, line := range lines {
			input += strings.Repeat(line+"\n", 20)
			want += strings.Repeat(run(line).Main(), 20)
		}
		if got := run(input).Main(); got != want {
			t.Errorf("%s\n got %s\nwant %s", steps, got, want)
		}
	}
}
