package jq_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/weirtest"
)

// A definition puts the whole record within a program's reach, and must change nothing else.
func TestAProgramSeesAllThatItCanReach(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	leaves := []string{".", ".a", ".o", ".l", ".o.a", ".o.l", `."o"`, ".l[]", ".o[]", ".[]", ".l[0]", ".a?", ".[.k]", `."\(.k)"`, "1", "null", "empty", "length", "keys", "{a}", `{"o"}`, `{"\(.k)"}`, "$key", "@json",
		".a.b", ".a.b?", ".a.b.c?", ".o.a.a", ".o[.k]", ".o[.k]?", ".o.l[]?", ".l[1:.a]", ".missing.a"}
	shapes := []string{"(# | #)", "(# | #)", "(select(#) | #)", "(. | #)", "(#, #)", "(# // #)", "(# + #)", "(# == #)", "(# and #)", "[#]", "{x: #}", "{(.k): #}", "select(#)", "map(#)", "(#).a", "(#)[]?", `"\(#)"`, "-(#)",
		"if # then # end", "if # then # elif # then # else # end", "(try # catch .)", "(# as $v | [$v, #])", "reduce (#) as $v (#; [., $v])", "(.n = #)", "(.a += #)"}
	const records = `{"t":1,"k":"a","a":2,"o":{"z":1,"a":{"a":3,"b":4},"k":"z","l":[5]},"l":[{"a":6,"o":{"a":7,"y":8}},{"b":9}]}
{"t":2,"k":"o","a":false,"o":[{"a":1,"b":2}],"l":{"x":{"a":1,"b":2}}}`
	for range 40 {
		var parts []string
		for range 20 {
			part := "#"
			for range 4 {
				part = strings.Replace(part, "#", shapes[random.IntN(len(shapes))], 1)
			}
			for strings.Contains(part, "#") {
				part = strings.Replace(part, "#", leaves[random.IntN(len(leaves))], 1)
			}
			parts = append(parts, "[try "+part+" catch .]")
		}
		// Each part is a step of its own, since one that reaches everything would cover for the others.
		run := func(prefix string) weirtest.Result {
			pipeline, outputs := "inputs: [{name: in, file: in.jsonl}]\nsteps:\n", ""
			for i, part := range parts {
				name := string(rune('a' + i))
				pipeline += "  - {name: " + name + ", from: in, jq: '" + prefix + "{r: " + part + "}'}\n"
				outputs += "  - {from: " + name + ", file: out/" + name + ".jsonl}\n"
			}
			return weirtest.Run(t, weirtest.Job{Pipeline: pipeline + "outputs:\n" + outputs, Files: map[string]string{"in.jsonl": records}})
		}
		weirtest.Compare(t, strings.Join(parts, "\n"), run("def unused: .; "), run(""))
	}
}

// Slots give what a search of the payload would: after edits, beside dotted names, and where a name is there twice.
func TestNamedMembersAreThoseOfThePayload(t *testing.T) {
	const program = `{x: .o.a, y: .o.p.q, z: ."o.a", k}`
	files := map[string]string{
		"in.jsonl": `{"k":1,"o":{"a":1,"p":{"q":2}},"o.a":3}
{"k":2,"o":{"a":1,"p":{"q":2}},"o":{"b":4}}
{"k":3,"o":{"a":1,"a":5,"p":{"q":2},"p":null}}
{"k":4,"o.a":6}
{"k":5,"o":{"a":"\u00e5","p":{"\u0071":[1.50]}}}`,
		"in.csv": "k,o.a,note\n007,1.50,x\n12E4,,y\n",
	}
	for _, input := range []string{"in.jsonl", "in.csv"} {
		for _, before := range []string{"filter: 'true'", "set: {o.p.q: k * 2}", "drop: [o.a]", "keep: [k, o.p]"} {
			run := func(prefix string) weirtest.Result {
				pipeline := "inputs: [{file: " + input + "}]\nsteps:\n  - " + before + "\n  - jq: '" + prefix + program + "'\n"
				return weirtest.Run(t, weirtest.Job{Pipeline: pipeline, Files: files})
			}
			weirtest.Compare(t, input+" after "+before, run("def unused: .; "), run(""))
		}
	}
}
