package main

import (
	"errors"
	"fmt"
	"io"
)

// A gauge is a figure that must not grow. One with no metric is the size of the state folder.
type gauge struct {
	name, metric string
	unit         float64
	// slack, in that unit, is allowed on top of tolerance.
	slack float64
}

const (
	mebibyte  = 1 << 20
	tolerance = 0.05
)

var gauges = []gauge{
	{"resident MiB", "process_resident_memory_bytes", mebibyte, 4},
	// The collector's goal is a multiple of the live heap, without the saw teeth of the heap itself.
	{"heap goal MiB", "go_memstats_next_gc_bytes", mebibyte, 2},
	{"state MiB", "", mebibyte, 4},
	{"goroutines", "go_goroutines", 1, 1},
	{"file handles", "process_open_fds", 1, 2},
	{"open keys", "weir_state_open", 1, 0},
}

// judge compares each gauge's mean over the last third of the run with that over the middle third.
func judge(report io.Writer, history [][]float64) (err error) {
	third := len(history) / 3
	fmt.Fprintf(report, "\n%-14s%14s%14s\n", "mean", "middle third", "last third")
	for i, g := range gauges {
		before, after := mean(history[third:2*third], i), mean(history[2*third:], i)
		fmt.Fprintf(report, "%-14s%14.1f%14.1f\n", g.name, before, after)
		if after > before*(1+tolerance)+g.slack {
			err = errors.Join(err, fmt.Errorf("%s grew from %.1f to %.1f", g.name, before, after))
		}
	}
	return err
}

func mean(history [][]float64, gauge int) (sum float64) {
	for _, figures := range history {
		sum += figures[gauge]
	}
	return sum / float64(len(history))
}
