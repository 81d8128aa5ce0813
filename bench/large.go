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
	"strings"
)

// A largeJob has no peer. It times runs with much state, or a restart.
type largeJob struct {
	name, workload string
	records        int
	line           func(dst []byte, number int) []byte
	// written is the number of rows that the timed run must give.
	written int
	// restart times a second run, which adds one record, in place of the first.
	restart bool
	modes   []largeMode
}

// A largeMode is a way to run a job.
type largeMode struct {
	durable bool
	// memory is empty for the default budget.
	memory string
}

func (m largeMode) flags(state ...string) (flags []string) {
	if m.durable {
		flags = append([]string{"--state"}, state...)
	}
	if m.memory != "" {
		flags = append(flags, "--memory", m.memory)
	}
	return flags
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
	visit := func(keys int) func([]byte, int) []byte {
		return func(dst []byte, number int) []byte {
			return fmt.Appendf(dst, `{"user_id":"u%07d","bytes":%d}`, number*7_368_787%keys, number%1000)
		}
	}
	bounded := []largeMode{{durable: true, memory: "512MB"}}
	eachWay := []largeMode{{}, {durable: true}, {durable: true, memory: "256MB"}}
	spilled := []largeMode{{}, {memory: "128MB"}}
	return []largeJob{
		{name: "large/diff-3m-keys", workload: "diff", records: 6_000_000, line: reading(3_000_000), written: 3_000_000, modes: eachWay},
		{name: "large/script-500k-keys", workload: "script", records: 1_000_000, line: visit(500_000), modes: spilled},
		{name: "large/script-5m-keys", workload: "script", records: 10_000_000, line: visit(5_000_000), modes: spilled},
		{name: "large/dedup", workload: "dedup", records: 50_000_000, line: id, written: 50_000_000, modes: bounded},
		{name: "large/diff", workload: "diff", records: 12_000_000, line: reading(10_000_000), written: 2_000_000, modes: bounded},
		{name: "large/restart-dedup", workload: "dedup", records: 1_000_000, line: id, written: 1, restart: true, modes: bounded},
		{name: "large/restart-diff", workload: "diff", records: 1_000_000, line: reading(1_000_000), written: 1, restart: true, modes: bounded},
	}
}

func (b *bench) timeLarge(only *regexp.Regexp) error {
	for _, j := range largeJobs() {
		if !only.MatchString(j.name) {
			continue
		}
		var contenders []contender
		var results [][]result
		for _, mode := range j.modes {
			r, err := b.timeLargeMode(j, mode)
			if err != nil {
				return fmt.Errorf("%s: %w", j.name, err)
			}
			contenders = append(contenders, contender{name: strings.Join(append([]string{"weir"}, mode.flags()...), " ")})
			results = append(results, []result{r})
		}
		records := j.records
		if j.restart {
			records = 1
		}
		b.table.add(j.name, records, contenders, results)
	}
	return nil
}

func (b *bench) timeLargeMode(j largeJob, mode largeMode) (result, error) {
	state, output := filepath.Join(b.dir, "state"), filepath.Join(b.dir, "output")
	if err := errors.Join(os.RemoveAll(state), os.RemoveAll(output)); err != nil {
		return result{}, err
	}
	r, written, err := b.runLarge(j, 0, j.records, mode.flags(state), output)
	if err == nil && j.restart {
		r, written, err = b.runLarge(j, j.records, j.records+1, mode.flags(state), output)
	}
	if err == nil && written != j.written {
		err = fmt.Errorf("%d rows, not %d", written, j.written)
	}
	return r, err
}

func (b *bench) runLarge(j largeJob, from, to int, flags []string, output string) (r result, written int, err error) {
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
	cmd := exec.Command(b.weir, "run", filepath.Join(workloads, j.workload, "pipeline.yaml"), input, "--summary", summary)
	cmd.Args = append(cmd.Args, flags...)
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
