package cli

import (
	"strings"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/expr"
)

// failedChecks lists how often each check failed in a run, or is empty if none did.
func failedChecks(summary engine.Summary) string {
	failed := map[string]int64{}
	for _, step := range summary.Steps {
		for tally, n := range step.Counts {
			if check, ok := strings.CutPrefix(tally, expr.FailedPrefix); ok {
				failed["of "+step.Name+"."+check] += n
			}
		}
	}
	return printable(listCounts(failed))
}
