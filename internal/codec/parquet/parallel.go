package parquet

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// inParallel calls do for each number below count, on all processors, and returns the first error in that order.
func inParallel(count int, do func(int) error) error {
	var next atomic.Int64
	errs := make([]error, count)
	work := func() {
		for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
			errs[i] = do(i)
		}
	}
	var helpers sync.WaitGroup
	for range min(count, runtime.GOMAXPROCS(0)) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}
