package collector

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func growth() uint64 {
	samples := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}

func TestTheFirstCollectionIsLateAndTheRestSuitTheRun(t *testing.T) {
	t.Setenv("GOGC", "")
	Pace(false)
	if got := growth(); got != firstGrowth {
		t.Errorf("before any collection the heap may grow by %d%%", got)
	}
	for growth() != finiteGrowth { // the test's own deadline ends this
		runtime.GC()
		time.Sleep(time.Millisecond)
	}
	Pace(true)
	if got := growth(); got != liveGrowth {
		t.Errorf("a live run's heap may grow by %d%%", got)
	}
}
