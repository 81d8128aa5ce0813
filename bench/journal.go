package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A journalJob is a workload, with a question to trace and an edit to compare.
type journalJob struct {
	workload, where string
	was, is         string
}

var journalJobs = []journalJob{
	{"billing", `user_id == "u0000007"`, "bytes * 0.002", "bytes * 0.0018"},
	{"window", `unit_id == "000007"`, "{mean: temperature}", "{max: temperature}"},
}

// timeJournal measures what a journal costs a durable run, and its replays against the faster run without one, on six times the usual records.
func (b *bench) timeJournal(only *regexp.Regexp) error {
	list := slices.DeleteFunc(slices.Clone(journalJobs), func(j journalJob) bool { return !only.MatchString("journal/" + j.workload) })
	if len(list) == 0 {
		return nil
	}
	records := 6 * b.records
	input, err := plain.file(b.dir, records)
	if err != nil {
		return err
	}
	b.table.flush()
	printHeader("journal", []string{"Records", "weir", "weir --state", "With a journal", "Its share of the input's bytes", "trace", "compare"})
	for _, j := range list {
		if err := errors.Join(cache(input), b.timeJournalJob(j, input, records)); err != nil {
			return fmt.Errorf("journal/%s: %w", j.workload, err)
		}
	}
	return nil
}

func (b *bench) timeJournalJob(j journalJob, input string, records int) error {
	work, err := os.MkdirTemp(b.dir, "weir-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	bare := job{workload: j.workload}.file("pipeline.yaml")
	text, err := os.ReadFile(bare)
	if err != nil {
		return err
	}
	kept, edited, run := filepath.Join(work, "kept.yaml"), filepath.Join(work, "edited.yaml"), filepath.Join(work, "run")
	keptText := "journal: 400d\n" + string(text)
	if err := errors.Join(os.WriteFile(kept, []byte(keptText), 0o666), os.WriteFile(edited, []byte(strings.Replace(keptText, j.was, j.is, 1)), 0o666)); err != nil {
		return err
	}
	state := filepath.Join(run, "state")
	commands := [][]string{
		{"run", bare, input},
		{"run", bare, input, "--state", state, "--finish"},
		{"run", kept, input, "--state", state, "--finish"},
		{"trace", kept, "--state", state, "--where", j.where},
		{"compare", kept, edited, "--state", state},
	}
	results := make([][]result, len(commands))
	for range b.rounds {
		for i, args := range commands {
			if args[0] == "run" {
				err = errors.Join(os.RemoveAll(run), os.Mkdir(run, 0o777))
			}
			settle()
			// The rows go to a file, as the runs' do.
			cmd := exec.Command("sh", slices.Concat([]string{"-c", `exec "$@" > "$OUT/rows"`, "sh", b.weir}, args)...)
			cmd.Env = append(os.Environ(), "OUT="+run)
			r, runErr := measure(cmd)
			if err := errors.Join(err, runErr); err != nil {
				return err
			}
			results[i] = append(results[i], r)
		}
	}
	size, err := sizeUnder(filepath.Join(state, "journal"))
	whole, inputErr := sizeUnder(input)
	var took []time.Duration
	for _, runs := range results {
		took = append(took, summarise(runs).took)
	}
	seconds := func(i int) string { return fmt.Sprintf("%.2f s", took[i].Seconds()) }
	plainRun := min(took[0], took[1])
	againstPlain := func(i int) string {
		return fmt.Sprintf("%s (%.1f×)", seconds(i), took[i].Seconds()/plainRun.Seconds())
	}
	printRow(j.workload, spellCount(records), seconds(0), seconds(1), fmt.Sprintf("%s (%.0f%% less throughput)", seconds(2), 100-100*took[1].Seconds()/took[2].Seconds()),
		fmt.Sprintf("%.0f%%", 100*float64(size)/float64(whole)), againstPlain(3), againstPlain(4))
	return errors.Join(err, inputErr)
}

func sizeUnder(root string) (size int64, err error) {
	err = filepath.Walk(root, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += info.Size()
		}
		return err
	})
	return size, err
}
