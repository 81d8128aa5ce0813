package expr_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/weirtest"
)

// Under `?:` a condition is tested whole, for each record.
func TestAFilterTakesRunsAsItDoesRecords(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 9))
	values := []string{`"sms"`, `"data"`, `"1"`, `1`, `1.0`, `12`, `""`, `null`, `true`, `"s\u006ds"`, `"a text of over sixteen bytes"`}
	var lines, rows strings.Builder
	rows.WriteString("id,a,b\n")
	for id := range 3000 {
		a, b := values[random.IntN(2)], fmt.Sprint(random.IntN(1+id))
		if random.IntN(40) == 0 {
			a, b = values[random.IntN(len(values))], values[random.IntN(len(values))]
		}
		fmt.Fprintf(&lines, `{"id":%d,"a":%s,"b":%s}`+"\n", id, a, b)
		fmt.Fprintf(&rows, "%d,%s,%s\n", id, strings.Replace(a, `"sms"`, "sms", 1), b)
	}
	files := map[string]string{"in.jsonl": lines.String(), "in.csv": rows.String()}
	for _, condition := range []string{
		`a != "sms"`, `a == 1`, `a == "1" || a == "data"`, `not (a in ["sms", "data"])`, `a startsWith "d" && b > 10`,
		`b >= 2 and a != "data" and b < 900`, `a == "sms" || b == 3`, `b && a == "sms"`, `a != nil && b % 2 == 0`,
	} {
		for input := range files {
			run := func(condition string) weirtest.Result {
				pipeline := "inputs: [{file: " + input + "}]\nsteps:\n  - filter: '" + condition + "'\n"
				return weirtest.Run(t, weirtest.Job{Pipeline: pipeline, Files: files})
			}
			want, got := run("("+condition+") ? true : false"), run(condition)
			if got.Err != nil || got.Main() != want.Main() || strings.Count(got.Rejects(), "\n") != strings.Count(want.Rejects(), "\n") {
				t.Errorf("%s over %s keeps other records in runs; its error is %v", condition, input, got.Err)
			}
		}
	}
}
