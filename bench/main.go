// Command bench times Weir and its peers in alternation on generated data,
// checks that their outputs agree, and prints the ratios. See docs/performance.md.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

type bench struct {
	// dir holds the data, the outputs and the peers' installation.
	dir, weir string
	records   int
	rounds    int
	peers     []string
	server    bool
	durable   bool
}

func main() {
	b := new(bench)
	flag.StringVar(&b.dir, "dir", filepath.Join(".cache", "bench"), "folder for data, outputs and installed peers")
	flag.StringVar(&b.weir, "weir", "./weir", "the binary to time")
	flag.IntVar(&b.records, "records", 5_000_000, "records in each input")
	flag.IntVar(&b.rounds, "rounds", 5, "times to run each contender")
	flag.BoolVar(&b.durable, "state", true, "also time Weir with --state")
	flag.BoolVar(&b.server, "serve", false, "measure the server instead; its jobs are query, console and idle")
	peers := flag.String("peers", "duckdb,clickhouse,node,streamdaq", "peers to time, where a job has them")
	only := flag.String("jobs", "^[^/]*$", "regular expression for the jobs to run; . runs all")
	flag.Parse()
	b.peers = strings.Split(*peers, ",")
	if err := b.run(*only); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(only string) error {
	pattern, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	if b.dir, err = filepath.Abs(b.dir); err != nil {
		return err
	}
	if err := os.MkdirAll(b.dir, 0o777); err != nil {
		return err
	}
	if b.server {
		return b.serve(pattern)
	}
	fmt.Println("| Job | Contender | Seconds | Thousand records/s | Peak MB | Against the fastest peer |\n|---|---|--:|--:|--:|--:|")
	for _, j := range jobs() {
		if pattern.MatchString(j.name) {
			if err := b.time(j); err != nil {
				return fmt.Errorf("%s: %w", j.name, err)
			}
		}
	}
	if err := b.timeFolders(pattern); err != nil {
		return err
	}
	return b.timeLarge(pattern)
}

// A result is one run.
type result struct {
	took time.Duration
	peak int64
}

func (b *bench) time(j job) error {
	records := b.records
	if j.fraction > 1 {
		records /= j.fraction
	}
	input, err := j.shape.file(b.dir, records)
	if err != nil {
		return err
	}
	contenders := b.contenders(j)
	results := make([][]result, len(contenders))
	var agreed *digest
	for round := range b.rounds {
		for i, c := range contenders {
			output := filepath.Join(b.dir, "output")
			if err := errors.Join(os.RemoveAll(output), os.Mkdir(output, 0o777)); err != nil {
				return err
			}
			settle()
			r, err := c.run(input, output)
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			if results[i] = append(results[i], r); round > 0 || j.unchecked {
				continue
			}
			d, err := digestOf(output, j.approximate)
			if agreed == nil {
				agreed = d
			}
			if err == nil {
				err = d.agreesWith(agreed)
			}
			if err != nil {
				return fmt.Errorf("%s against %s: %w", c.name, contenders[0].name, err)
			}
		}
	}
	printRows(j.name, records, contenders, results)
	return nil
}

func printRows(name string, records int, contenders []contender, results [][]result) {
	medians := make([]result, len(results))
	var fastestPeer time.Duration
	for i, runs := range results {
		slices.SortFunc(runs, func(a, b result) int { return int(a.took - b.took) })
		medians[i] = runs[len(runs)/2]
		for _, r := range runs {
			medians[i].peak = max(medians[i].peak, r.peak)
		}
		if contenders[i].isPeer && (fastestPeer == 0 || medians[i].took < fastestPeer) {
			fastestPeer = medians[i].took
		}
	}
	for i, m := range medians {
		ratio := ""
		if fastestPeer > 0 {
			ratio = fmt.Sprintf("%.2f×", fastestPeer.Seconds()/m.took.Seconds())
		}
		fmt.Printf("| %s | %s | %.2f | %.0f | %d | %s |\n", name, contenders[i].name, m.took.Seconds(), float64(records)/m.took.Seconds()/1e3, m.peak/1e6, ratio)
	}
}
