package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A contender does a job, writing JSON Lines files into an empty folder.
type contender struct {
	name   string
	isPeer bool
	run    func(input, output string) (result, error)
}

const (
	workloads = "bench/workloads"
	peerFiles = "bench/peers"
)

func (b *bench) contenders(j job) []contender {
	list := []contender{{name: "weir", run: b.weirRunner(j, false)}}
	if b.durable {
		list = append(list, contender{name: "weir --state", run: b.weirRunner(j, true)})
	}
	// A Normalizer plan for the same work shows what translation costs.
	if plan := filepath.Join(workloads, j.workload, "plan.json"); j.plan {
		list = append(list, contender{name: "weir plan.json", run: func(input, output string) (result, error) {
			return measure(exec.Command(b.weir, "run", plan, input, "-o", filepath.Join(output, "out.jsonl")))
		}})
	}
	// A peer takes part if the workload has its file.
	for _, peer := range []struct{ name, file, requirement string }{
		{"duckdb", "duckdb.sql", "duckdb"},
		{"clickhouse", "clickhouse.sql", "chdb"},
		// Pathway, streamdaq's engine, cannot be imported with the newest OpenTelemetry.
		{"streamdaq", "streamdaq_job.py", "streamdaq opentelemetry-sdk<1.40"},
		{"node", "node.js", ""},
	} {
		program := filepath.Join(workloads, j.workload, peer.file)
		if _, err := os.Stat(program); err != nil || !slices.Contains(b.peers, peer.name) {
			continue
		}
		list = append(list, contender{peer.name, true, func(input, output string) (result, error) {
			output = filepath.Join(output, "out.jsonl")
			if peer.requirement == "" {
				return measure(exec.Command("node", program, input, output))
			}
			python, err := b.python(peer.requirement)
			if err != nil {
				return result{}, err
			}
			if filepath.Ext(program) == ".py" {
				return measure(exec.Command(python, program, input, output))
			}
			return measure(exec.Command(python, filepath.Join(peerFiles, "run_sql.py"), peer.name, program, input, j.shape.columns(), output))
		}})
	}
	return list
}

func (b *bench) weirRunner(j job, durable bool) func(input, output string) (result, error) {
	return func(input, output string) (result, error) {
		cmd := exec.Command(b.weir, "run", filepath.Join(workloads, j.workload, "pipeline.yaml"), input)
		cmd.Env = append(os.Environ(), "OUT="+output)
		if durable {
			state := filepath.Join(b.dir, "state")
			if err := os.RemoveAll(state); err != nil {
				return result{}, err
			}
			cmd.Args = append(cmd.Args, "--state", state, "--finish")
		}
		return measure(cmd)
	}
}

// python returns an interpreter that has the newest release of a package, installing it once.
func (b *bench) python(requirement string) (string, error) {
	packages := strings.Fields(requirement)
	env := filepath.Join(b.dir, "python-"+packages[0])
	python, ready := filepath.Join(env, "bin", "python"), filepath.Join(env, "ready")
	if _, err := os.Stat(ready); err == nil {
		return python, nil
	}
	install := append([]string{"-m", "pip", "install", "--quiet"}, packages...)
	for _, cmd := range []*exec.Cmd{exec.Command("python3", "-m", "venv", env), exec.Command(python, install...)} {
		if text, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("installing %s: %w\n%s", requirement, err, text)
		}
	}
	return python, os.WriteFile(ready, nil, 0o666)
}

// measure times a whole process, unless it prints its own time in seconds to
// leave out an interpreter's start.
func measure(cmd *exec.Cmd) (result, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return result{}, fmt.Errorf("%w\n%s", err, stderr.Bytes())
	}
	r := result{time.Since(start), peakMemory(cmd.ProcessState)}
	if seconds, err := strconv.ParseFloat(strings.TrimSpace(stdout.String()), 64); err == nil {
		r.took = time.Duration(seconds * float64(time.Second))
	}
	return r, nil
}
