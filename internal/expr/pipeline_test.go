package expr_test

import (
	"testing"

	"github.com/weir-stream/weir/internal/weirtest"
)

func TestAnOpenEndedDateIsAfterEveryTime(t *testing.T) {
	for time, line := range map[string]string{
		`{field: at, unit: s}`:            `{"at":1700000000,"until":"9999-12-31"}`,
		`{field: at, layout: "%d/%m/%Y"}`: `{"at":"14/11/2023","until":"01/01/9999"}`,
	} {
		got := weirtest.Run(t, weirtest.Job{
			Pipeline: "time: " + time + "\nsteps:\n" + `- filter: $time < until && until > "2026-03-01" && at < "9999-12-31"`,
			Files:    map[string]string{"in.jsonl": line},
		})
		if got.Main() != line+"\n" {
			t.Errorf("%s was not kept: %s", line, got.Rejects())
		}
	}
}
