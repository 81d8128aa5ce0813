// Package early sets up Go's runtime. It imports so little that it is initialised before most of the
// libraries, whose tables would otherwise start a collection that takes a quarter of a short run.
package early

import (
	"runtime"

	"github.com/weir-stream/weir/internal/collector"
)

func init() {
	runtime.MemProfileRate = 0 // nothing reads the profile
	collector.Postpone()
}
