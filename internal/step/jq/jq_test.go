package jq_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/weirtest"
)

func job(program string) weirtest.Job {
	return weirtest.Job{
		Pipeline: "time: {field: t, unit: s}\nsteps: [jq: " + strconv.Quote(program) + "]",
		Files:    map[string]string{"in.jsonl": `{"t":1700000000,"b":0.10,"a":0.2,"big":9007199254740993,"o":{"z":1e2,"y":[1,2]}}`},
	}
}

func TestPrograms(t *testing.T) {
	for program, want := range map[string]string{
		`.`:                                      `{"t":1700000000,"b":0.10,"a":0.2,"big":9007199254740993,"o":{"z":1e2,"y":[1,2]}}`,
		`del(.big, .t) | .n = 1 | .m = 2`:        `{"b":0.10,"a":0.2,"o":{"z":1e2,"y":[1,2]},"n":1,"m":2}`,
		`del(.o.y[0]) | .o`:                      `{"z":1e2,"y":[2]}`,
		`{sum: (.a + .b), big: (.big + 2)}`:      `{"sum":0.3,"big":9007199254740995}`,
		`.a += .b | .b *= 3 | {a, b}`:            `{"a":0.3,"b":0.3}`,
		`{n: ([.a, null, .b] | add)}`:            `{"n":0.3}`,
		`{n: (["a", "b"] | add), e: add(empty)}`: `{"n":"ab","e":null}`,
		`{q: (.a / 8), s: "\(.a - 0.3)x"}`:       `{"q":0.025,"s":"-0.1x"}`,
		`{x: ([1, 2] - [1] + [3])} + {y: 1}`:     `{"y":1,"x":[2,3]}`,
		`.o.y[] as $y | {$y}`:                    `{"y":1} {"y":2}`,
		`{file: $meta.file, at: (now | todate), key: $key, env: env}`: `{"file":"in.jsonl","at":"2023-11-14T22:13:20Z","key":null,"env":{}}`,
		`select(.a > 1)`: ``,
	} {
		got := weirtest.Run(t, job(program))
		if records := strings.Join(strings.Fields(got.Main()), " "); records != want || got.Rejects() != "" {
			t.Errorf("%s: got %s %s, want %s", program, records, got.Rejects(), want)
		}
	}
}

func TestNumbersAreNotAltered(t *testing.T) {
	for program, want := range map[string]string{
		`"12345678901234567.891", "1.50", "+007.10", ".5", 3 | tonumber`: `[12345678901234567.891,1.50,7.1,0.5,3]`,
		`try ("x", "", null | tonumber) catch "refused"`:                 `["refused"]`,
		`0.12345678901234567891, -1.00000000000000000001 * 2, 1e400`:     `[0.12345678901234567891,-2.00000000000000000002,1e400]`,
		`.big | floor, ceil, round, trunc, (-. | fabs, abs)`:             `[9007199254740993,9007199254740993,9007199254740993,9007199254740993,9007199254740993,9007199254740993]`,
		`-.big - 0.5 | floor, ceil, round, rint`:                         `[-9007199254740994,-9007199254740993,-9007199254740994,-9007199254740994]`,
		`(.big + 0.5) % 10, -7 % 2.5, (.big %= 7 | .big)`:                `[3,-1,5]`,
		`.big + 0.1 == .big, .big + 0.1 > .big, .b == 0.1, "a" < "b"`:    `[false,true,true,true]`,
		`del(.o.y[] | select(. >= 2)) | .o.y[], (infinite | floor > 1)`:  `[1,true]`,
	} {
		if got := weirtest.Run(t, job("{n: ["+program+"]}")); got.Main() != `{"n":`+want+"}\n" {
			t.Errorf("%s: got %s%s, want %s", program, got.Main(), got.Rejects(), want)
		}
	}
}

func TestRejects(t *testing.T) {
	for program, reason := range map[string]string{
		`., .a`:                     "bad_value",
		`., error("no")`:            "script_error",
		`{a: (.a / 0)}`:             "script_error",
		`{a: (.a % 0.5)}`:           "script_error",
		`{a: ("xx" * 1e9)}`:         "script_error",
		`"x" | until(false; . + .)`: "script_error",
		`2 | until(false; . * .)`:   "bad_value",
		`def f: f; f`:               "too_large",
		`reduce range(99) as $i (.; {a: ., b: .})`: "too_large",
		`reduce range(300) as $i (.; {a: .})`:      "too_large",
	} {
		if got := weirtest.Run(t, job(program)); got.Main() != "" || !strings.Contains(got.Rejects(), `"reason":"`+reason) {
			t.Errorf("%s: got %.200s%.200s, want %s", program, got.Main(), got.Rejects(), reason)
		}
	}
}

func TestRunawaysAreStoppedBeforeTheyFillMemory(t *testing.T) {
	for program, want := range map[string]string{
		`def f: f + 1; f`:       "nests over",
		`def f: (f, 1); f`:      "nests over",
		`{a: [range(1e9)]}`:     "collects over",
		`{a: [repeat({a: 1})]}`: "collects over",
		`def f: if . == 0 then 0 else 1 + (. - 1 | f) end; {depth: (5000 | f)}`: `{"depth":5000}`,
	} {
		if got := weirtest.Run(t, job(program)); !strings.Contains(got.Main()+got.Rejects(), want) {
			t.Errorf("%s: got %.200s%.200s, want %s", program, got.Main(), got.Rejects(), want)
		}
	}
}

func TestBadProgramsHaveAPosition(t *testing.T) {
	for _, program := range []string{`{a: `, `nonesuch(1)`, `input`, `import "x" as x; .`} {
		if _, err := weirtest.NewProject(t, job(program)).Build(); err == nil || !strings.HasPrefix(err.Error(), "pipeline.yaml:2:") {
			t.Errorf("%s: got %v", program, err)
		}
	}
}
