package js

import (
	"strings"
	"testing"
	"time"
)

// Each of these ends the process, or never ends, in goja alone.
func TestNoScriptEndsTheProcess(t *testing.T) {
	const deep = "let a = []; for (let i = 0; i < 2e4; i++) a = [a];"
	for code, want := range map[string]string{
		"const e = new Error(); e.message = e; throw e":                                                           "cannot be shown",
		"const e = new Error(); e.name = e; return `${e}`":                                                        "nested over 1000 deep",
		"const a = []; a.push(a); return a.flat(Infinity)":                                                        "nested over 1000 deep",
		"const o = {toString: ''.trim}; return o + ''":                                                            "nested over 1000 deep",
		"const a = []; a.join = a.toString; return a + ''":                                                        "nested over 1000 deep",
		"const o = {}; o.toString = String.bind(null, o); return o + ''":                                          "nested over 1000 deep",
		"const o = {}; Object.setPrototypeOf(o, new Proxy(o, {})); return o.absent":                               "nested over",
		"const d = Decimal(1); d.__proto__ = d; return d.absent":                                                  "its own prototype",
		deep + "return JSON.stringify(a)":                                                                         "too long or too deep",
		deep + "return JSON.stringify(a, ['x'])":                                                                  "too long or too deep",
		deep + "return structuredClone(a)":                                                                        "nested too deep",
		deep + "return String(a)":                                                                                 "nested over 1000 deep",
		"return JSON.parse('['.repeat(2e5))":                                                                      "SyntaxError",
		"return eval('('.repeat(1e7))":                                                                            "cannot have over 65536 characters",
		"return new RegExp('('.repeat(1e7))":                                                                      "cannot have over 65536 characters",
		"let s = 'x'; for (let i = 0; i < 40; i++) s += s; return s[0]":                                           "text cannot have over",
		"let s = '', m = 'x'.repeat(1e7); for (let i = 0; i < 1e5; i++) s += m; return s.trim()":                  "text cannot have over",
		"return Array(1e9).join('x')":                                                                             "an array cannot have over",
		"return [...Array(4e9).keys()]":                                                                           "an array cannot have over",
		"return [].indexOf.call({length: 2 ** 53}, 1)":                                                            "an array cannot have over",
		"return Array(1e5).fill('x'.repeat(1e7)).join()":                                                          "join would make something too long",
		"return JSON.stringify(Array(1e4).fill(Array(10).fill(0).reduce(s => s.concat(s), 'x'.repeat(2 ** 16))))": "too long or too deep",
		"return 'x'.repeat(1e6).replaceAll('x', 'y'.repeat(1e6))":                                                 "replaceAll would make something too long",
		"return Math.max.apply(null, {length: 4e9})":                                                              "apply would make something too long",
		"return new Float64Array(1e11)":                                                                           "Float64Array would make something too long",
		"return new ArrayBuffer(1e12)":                                                                            "ArrayBuffer would make something too long",
		"return 2n ** 10000000000000n":                                                                            "cannot be raised or shifted",
		"return 1n << 10000000000000n":                                                                            "cannot be raised or shifted",
		"const m = new Map(); m.set(m, 1); return m":                                                              "a key that is a cycle",
	} {
		if got := evaluateWithin(t, time.Minute, nil, "() => {"+code+"}"); !strings.Contains(got, want) {
			t.Errorf("%s\n got %.200s\nwant %s", code, got, want)
		}
	}
}

func TestGuardsChangeNoResult(t *testing.T) {
	for code, want := range map[string]string{
		"[[1, [2, [3, , 4]]].flat(), [1, [2, [3]]].flat(Infinity), [[1]].flat(0)]":                      `[[1,2,[3,null,4]],[1,2,3],[[1]]]`,
		"[JSON.stringify({a: [1], b: 2}, ['b']), JSON.stringify({a: 1}, (k, v) => (k ? v + 1 : v), 1)]": `["{\"b\":2}","{\n \"a\": 2\n}"]`,
		"[new Proxy({a: 1}, {}).a, new Proxy({}, {get: (_, name) => name}).b]":                          `[1,"b"]`,
		"[Math.max.bind(null, 5)(2), new (Date.bind(null, 7))().getTime()]":                             `[5,7]`,
		"[[...new Uint8Array([1, 2]).map((n) => n * 2)], new Uint8Array(1) instanceof Uint8Array]":      `[[2,4],true]`,
		"[[].map.name, [].map.length, 2n ** 70n, eval('1 + 1')]":                                        `["map",1,1180591620717411303424,2]`,
	} {
		if got := evaluate(t, nil, "() => "+code); got != want {
			t.Errorf("%s\n got %s\nwant %s", code, got, want)
		}
	}
}
