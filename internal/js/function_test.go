package js

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/js/value"
	"github.com/weir-stream/weir/internal/record"
)

// evaluate calls the function that code gives, and returns its result or its error.
func evaluate(t *testing.T, files map[string]string, code string, args ...string) string {
	t.Helper()
	return evaluateWithin(t, time.Second, files, code, args...)
}

func evaluateWithin(t *testing.T, limit time.Duration, files map[string]string, code string, args ...string) string {
	t.Helper()
	b := &component.Build{Dir: t.TempDir(), Files: new(component.Files)}
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(b.Path(name)), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(b.Path(name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	var values []record.Value
	for _, arg := range args {
		values = append(values, record.JSON([]byte(arg)))
	}
	var f *Function
	var result []byte
	program, err := CompileFunction(component.Text{Value: code, At: component.Position{File: "p.yaml", Line: 10, Column: 1}}, b)
	if err == nil {
		f, err = newFunction(program, NewRunner(value.NewShapes(), limit))
	}
	if err == nil {
		result, err = f.Call(nil, values...)
	}
	if err != nil {
		return strings.ReplaceAll(err.Error(), b.Dir+string(filepath.Separator), "")
	}
	return string(result)
}

func TestFunctions(t *testing.T) {
	files := map[string]string{
		"twice.ts":                   "import {add} from './lib/add';\nexport default (x: number): number => add(x, x);",
		"lib/add.js":                 "export function add(a, b) {\n  if (a < 0) throw new Error('negative');\n  return a + b;\n}",
		"counter.ts":                 "const one = 1;\nlet count = 0;\nexport default () => (count += one);",
		"serial.js":                  "export function next() { return next.n = (next.n ?? 0) + 1 }",
		"tally.js":                   "export class Tally { static seen = []; static note(x) { return Tally.seen.push(x) } }",
		"sums.js":                    "class Sums { static add(a, b) { return a + b } }\nexport const twice = x => Sums.add(x, x)",
		"seen.js":                    "const seen = new Set();\nmodule.exports = { note(x) { seen.add(x) } };",
		"table.js":                   "const table = {};\n[1, 2].forEach(n => { table[n] = -n });\nexport default n => { const copy = (table => (table.x = 1, table))({}); return table[n] + copy.x };",
		"common.js":                  "module.exports = x => require('half')(x);",
		"node_modules/half/index.js": "module.exports = x => x / 2;",
	}
	for _, c := range []struct{ code, arg, want string }{
		{"x => x", `{"a":[1,2.5,null,"é\n"],"__proto__":12345678901234567890}`, `{"a":[1,2.5,null,"é\n"],"__proto__":12345678901234567890}`},
		{"x => [typeof x[0], typeof x[1]]", "[9007199254740991,9007199254740992]", `["number","bigint"]`},
		{"async x => await x + 1", "1", "2"},
		{"twice.ts", "4", "8"},
		{"twice.ts", "-4", "lib/add.js:2: Error: negative"},
		{"common.js", "4", "2"},
		{"require('./counter').default", "1", "counter.ts:2:1: a function changes the file's variable count"},
		{"require('./seen').note", "1", "seen.js:1:1: a function changes the file's variable seen"},
		{"require('./serial').next", "1", "serial.js:1:1: a function changes the file's variable next"},
		{"require('./tally').Tally.note", "1", "tally.js:1:1: a function changes the file's variable Tally"},
		{"require('./sums').twice", "2", "4"},
		{"require('./table').default", "2", "-1"},
		{"() => JSON.parse(`[${'1,'.repeat(1e4)}2]`, (_, v) => v).length", "1", "10001"},
		{"() => [[1, 'a'], [1, 'b']].sort((a, b) => -(a[0] - b[0])).join()", "1", `"1,a,1,b"`},
		{"gone.js", "4", "p.yaml:10:1: cannot read the script gone.js"},
		{"x => {\n  x.a.b;\n}", "{}", "p.yaml:11: TypeError"},
		{"x => {\n  x +;\n}", "{}", `p.yaml:11:1: Unexpected ";"`},
		{"7", "1", "expected a function"},
		{"() => require('fs')", "1", "Node's own modules are not available"},
		{"() => [typeof process, typeof fetch, typeof setTimeout]", "1", `["undefined","undefined","undefined"]`},
		{"() => { globalThis.n = 1 }", "1", "TypeError"},
		{"() => new Date(0).toLocaleDateString('en-CA', {timeZone: 'America/Lima'})", "1", "toLocaleDateString takes no locale or options"},
		{"x => x.toLocaleString('de-DE')", "1.5", "toLocaleString takes no locale or options"},
		{"x => x.toLocaleString()", "1.5", `"1.5"`},
		{"() => { Math.n = 1 }", "1", "TypeError"},
		{"() => ({a: [{'b c': 0 / 0}]})", "1", `result.a[0]["b c"] is NaN, which cannot be written`},
		{"() => { const a = {}; a.b = a; return a }", "1", "result.b is a cycle"},
		{"() => [new Map([[1, new Set('ab')]]), new Date(0), 1e21, 1e-7, {a: undefined}]", "1", `[{"1":["a","b"]},"1970-01-01T00:00:00.000Z",1e+21,1e-7,{}]`},
		{"function f() { return f() }", "1", "nested over 10000 deep"},
		{"() => new Promise(() => {})", "1", "nothing will settle"},
		{"() => 'x'.repeat(1e10)", "1", "repeat would make something too long"},
		{"x => { const y = structuredClone(x); y.a.push(2); return [x, y] }", `{"a":[1]}`, `[{"a":[1]},{"a":[1,2]}]`},
		{"x => Decimal(x).plus(0.2).times('3')", "0.1", "0.9"},
		{"x => ['half_even', 'half_up', 'floor'].map(mode => new Decimal(x).round(2, mode))", "2.665", "[2.66,2.67,2.66]"},
		{"x => [Decimal(x).toFixed(2, 'up'), Decimal(1).div(3).gt('0.333'), `${Decimal(x)}`]", "5", `["5.00",true,"5"]`},
		{"x => Decimal(x).round(2)", "1", "a number of places and a mode"},
		{"x => Decimal(x) + 1", "1", "operators would make a Decimal inexact"},
		{"x => Decimal(x).div(0)", "1", "division by zero"},
		{"x => Decimal(x.absent)", "{}", `"undefined" is not a number`},
	} {
		if got := evaluate(t, files, c.code, c.arg); !strings.Contains(got, c.want) || json.Valid([]byte(c.want)) && got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.code, got, c.want)
		}
	}
}
