package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"
)

// A result is one run.
type result struct {
	took time.Duration
	peak int64
}

// summarise returns the median time and the highest peak.
func summarise(runs []result) result {
	runs = slices.SortedFunc(slices.Values(runs), func(a, b result) int { return cmp.Compare(a.took, b.took) })
	summary := runs[len(runs)/2]
	for _, r := range runs {
		summary.peak = max(summary.peak, r.peak)
	}
	return summary
}

// fastestPeer returns the least of the peers' median times, or 0.
func fastestPeer(contenders []contender, results [][]result) (fastest time.Duration) {
	for i, c := range contenders {
		if took := summarise(results[i]).took; c.isPeer && (fastest == 0 || took < fastest) {
			fastest = took
		}
	}
	return fastest
}

func (b *bench) timeJobs(only *regexp.Regexp) (failures error) {
	for _, j := range jobs() {
		if !only.MatchString(j.name) {
			continue
		}
		records, contenders := j.size(b.records), b.contenders(j)
		if results, err := b.race(j, records, contenders); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", j.name, err))
		} else {
			b.table.add(j.name, records, contenders, results)
		}
	}
	return failures
}

// race runs the contenders in turn, round after round, and compares the first round's outputs.
func (b *bench) race(j job, records int, contenders []contender) ([][]result, error) {
	input, err := j.shape.file(b.dir, records)
	if err != nil {
		return nil, err
	}
	if err := cache(input); err != nil {
		return nil, err
	}
	if j.shape.sides != nil {
		if err := cache(rightOf(input)); err != nil {
			return nil, err
		}
	}
	parent := b.dir
	if j.inMemory {
		parent = b.tmpfs
	}
	work, err := os.MkdirTemp(parent, "weir-bench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(work)

	output, results := filepath.Join(work, "output"), make([][]result, len(contenders))
	outputs := comparison{job: j}
	for round := range b.rounds {
		for i, c := range contenders {
			// A peer this far behind cannot turn out to be the fastest.
			if round > 0 && c.isPeer && results[i][0].took > fastestPeer(contenders, results)*3/2 {
				continue
			}
			if err := errors.Join(os.RemoveAll(output), os.Mkdir(output, 0o777)); err != nil {
				return nil, err
			}
			settle()
			r, err := c.run(input, output)
			if err == nil && round == 0 && c.name != diskAlone {
				err = outputs.add(c.name, output)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			results[i] = append(results[i], r)
		}
	}
	return results, nil
}

// cache reads some files, so that the first contender finds them in memory as the others do.
func cache(pattern string) error {
	paths, _ := filepath.Glob(pattern) // it is well formed
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, file)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}
