// Command bench times Weir and its peers in alternation on generated data,
// checks that their outputs agree, and prints Markdown tables. See README.md.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

type bench struct {
	// dir holds the data, the outputs and the peers' installation.
	dir, weir string
	// tmpfs holds the outputs of the jobs that leave the disk out.
	tmpfs   string
	records int
	rounds  int
	peers   []string
	server  bool
	durable bool
	table   table
}

func main() {
	b := new(bench)
	flag.StringVar(&b.dir, "dir", filepath.Join(".cache", "bench"), "folder for data, outputs and installed peers")
	flag.StringVar(&b.tmpfs, "tmpfs", "/dev/shm", "a folder in memory, for the outputs of tmpfs/, interface/ and growth/ jobs")
	flag.StringVar(&b.weir, "weir", "./weir", "the binary to time")
	flag.IntVar(&b.records, "records", 5_000_000, "records in each input")
	flag.IntVar(&b.rounds, "rounds", 5, "times to run each contender")
	flag.BoolVar(&b.durable, "state", true, "also time Weir with --state")
	flag.BoolVar(&b.server, "serve", false, "measure the server instead; its jobs are query, console, idle and served")
	peers := flag.String("peers", "duckdb,polars,clickhouse,node,streamdaq,asn1c", "peers to time, where a job has them; flink is another")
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
	// One job's failure does not cost the others' figures.
	defer b.table.flush()
	return errors.Join(b.timeJobs(pattern), b.timeFolders(pattern), b.timeLarge(pattern), b.timeJournal(pattern), b.timeGrowth(pattern))
}
