package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
)

// A largeJob has no peer. It times a durable run whose state is larger than its memory, or a restart.
type largeJob struct {
	name, workload string
	records        int
	line           func(dst []byte, number int) []byte
	// written is the number of rows that the timed run must give.
	written int
	// restart times a second run, which adds one record, in place of the first.
	restart bool
}

func largeJobs() []largeJob {
	// Multiplying by an odd number never gives the same result twice.
	id := func(dst []byte, number int) []byte {
		return fmt.Appendf(dst, `{"id":"%016x"}`, uint64(number)*0x9e3779b97f4a7c15)
	}
	reading := func(keys int) func([]byte, int) []byte {
		return func(dst []byte, number int) []byte {
			key := number * 7_368_787 % keys
			dst = strconv.AppendInt(append(dst, `{"timestamp":`...), 1767225600000+int64(number), 10)
			return fmt.Appendf(dst, `,"user_id":"u%07d","sensor_id":"sensor_%d","value":%d}`, key/4, key%4, number)
		}
	}
	return []largeJob{
		{name: "large/dedup", workload: "dedup", records: 50_000_000, line: id, written: 50_000_000},
		{name: "large/diff", workload: "diff", records: 12_000_000, line: reading(10_000_000), written: 2_000_000},
		{name: "large/restart-dedup", workload: "dedup", records: 1_000_000, line: id, written: 1, restart: true},
		{name: "large/restart-diff", workload: "diff", records: 1_000_000, line: reading(1_000_000), written: 1, restart: true},
	}
}

func (b *bench) timeLarge(only *regexp.Regexp) error {
	for _, j := range largeJobs() {
		if !only.MatchString(j.name) {
			continue
		}
		state, output := filepath.Join(b.dir, "state"), filepath.Join(b.dir, "output")
		err := errors.Join(os.RemoveAll(state), os.RemoveAll(output))
		var r result
		written, records := 0, j.records
		if err == nil {
			r, written, err = b.runLarge(j, 0, j.records, state, output)
		}
		if err == nil && j.restart {
			records = 1
			r, written, err = b.runLarge(j, j.records, j.records+1, state, output)
		}
		if err == nil && written != j.written {
			err = fmt.Errorf("%d rows, not %d", written, j.written)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", j.name, err)
		}
		b.table.add(j.name, records, []contender{{name: "weir --state --memory 512MB"}}, [][]result{{r}})
	}
	return nil
}

func (b *bench) runLarge(j largeJob, from, to int, state, output string) (r result, written int, err error) {
	input, summary := filepath.Join(b.dir, fmt.Sprintf("%s-%d-%d.jsonl", j.workload, from, to)), filepath.Join(b.dir, "summary.json")
	err = writeOnce(input, func(file *os.File) error {
		out := bufio.NewWriterSize(file, 1<<20)
		for number := from; number < to; number++ {
			if _, err := out.Write(append(j.line(out.AvailableBuffer(), number), '\n')); err != nil {
				return err
			}
		}
		return out.Flush()
	})
	if err != nil {
		return r, 0, err
	}
	cmd := exec.Command(b.weir, "run", filepath.Join(workloads, j.workload, "pipeline.yaml"), input, "--state", state, "--memory", "512MB", "--summary", summary)
	cmd.Env = append(os.Environ(), "OUT="+output)
	settle()
	if r, err = measure(cmd); err != nil {
		return r, 0, err
	}
	var counts struct{ Written int }
	text, err := os.ReadFile(summary)
	err = errors.Join(err, json.Unmarshal(text, &counts))
	return r, counts.Written, err
}
