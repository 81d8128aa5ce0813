package main

import (
	"io"
	"slices"
	"testing"
)

func TestOnlyGrowthAfterTheStartFails(t *testing.T) {
	for name, c := range map[string]struct {
		figure func(sample int) int
		grows  bool
	}{
		"warming up": {func(i int) int { return min(i, 100) }, false},
		"saw teeth":  {func(i int) int { return 50 + i%37 }, false},
		"a leak":     {func(i int) int { return 50 + i%37 + i/10 }, true},
	} {
		var history [][]float64
		for i := range samples {
			history = append(history, slices.Repeat([]float64{float64(c.figure(i))}, len(gauges)))
		}
		if err := judge(io.Discard, history); (err != nil) != c.grows {
			t.Errorf("%s: %v", name, err)
		}
	}
}
