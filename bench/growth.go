package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
)

// Ten times the input may cost this many times as much. Memory has room for where the collector happens to run.
const mostTimeGrowth, mostMemoryGrowth = 11, 1.25

// timeGrowth runs Weir on a fifth of the usual records and on ten times that, and fails if it costs too much more.
func (b *bench) timeGrowth(only *regexp.Regexp) (failures error) {
	list := slices.DeleteFunc(growthJobs(), func(j job) bool { return !only.MatchString("growth/" + j.name) })
	if len(list) == 0 {
		return nil
	}
	sizes := [2]int{b.records / 5, b.records * 2}
	few, many := spellCount(sizes[0]), spellCount(sizes[1])
	b.table.flush()
	printHeader("growth", []string{few + " records", many + " records", "Ratio", "Memory at " + few, "Memory at " + many})
	for _, j := range list {
		var costs [2]result
		for i, records := range sizes {
			results, err := b.race(j, records, []contender{{name: "weir", run: b.weirRunner(j, false)}})
			if err != nil {
				return fmt.Errorf("growth/%s: %w", j.name, err)
			}
			costs[i] = summarise(results[0])
		}
		small, large := costs[0], costs[1]
		longer, larger := large.took.Seconds()/small.took.Seconds(), float64(large.peak)/float64(small.peak)
		printRow(j.name, fmt.Sprintf("%.2f s", small.took.Seconds()), fmt.Sprintf("%.2f s", large.took.Seconds()), fmt.Sprintf("%.1f×", longer),
			spellMemory(small.peak), spellMemory(large.peak))
		if longer > mostTimeGrowth || larger > mostMemoryGrowth && !j.stateGrows {
			failures = errors.Join(failures, fmt.Errorf("growth/%s: ten times the input took %.1f times as long and %.1f times the memory", j.name, longer, larger))
		}
	}
	return failures
}
