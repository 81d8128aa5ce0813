package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weir-stream/weir/internal/disk"
)

// A contender does a job, writing JSON Lines files into an empty folder.
type contender struct {
	name   string
	isPeer bool
	run    runner
}

type runner func(input, output string) (result, error)

const (
	workloads = "bench/workloads"
	// outputFile is what every workload's pipeline writes.
	outputFile = "out.jsonl"
	diskAlone  = "disk alone"
)

func (j job) file(name string) string { return filepath.Join(workloads, j.workload, name) }

func (j job) has(name string) bool {
	_, err := os.Stat(j.file(name))
	return err == nil
}

func (b *bench) contenders(j job) []contender {
	list := []contender{{name: "weir", run: b.weirRunner(j, false)}}
	if b.durable {
		list = append(list, contender{name: "weir --state", run: b.weirRunner(j, true)})
	}
	if j.diskBound {
		var floor runner
		list[0].run, floor = withDiskFloor(list[0].run)
		list = append(list, contender{name: diskAlone, run: floor})
	}
	if j.interfaces {
		return append(list, b.interfaces(j)...)
	}
	if j.shape.sides != nil {
		return append(list, b.joinPeers(j)...)
	}
	return append(list, b.peersOf(j)...)
}

func (b *bench) weirRunner(j job, durable bool) runner {
	return func(input, output string) (result, error) {
		cmd := exec.Command(b.weir, "run", j.file("pipeline.yaml"))
		cmd.Env = append(os.Environ(), "OUT="+output)
		if j.shape.sides == nil {
			cmd.Args = append(cmd.Args, input)
		} else {
			cmd.Env = append(cmd.Env, "LEFT="+input, "RIGHT="+rightOf(input))
		}
		if durable {
			state := filepath.Join(b.dir, "state")
			if err := os.RemoveAll(state); err != nil {
				return result{}, err
			}
			settle()
			cmd.Args = append(cmd.Args, "--state", state, "--finish")
		}
		return measure(cmd)
	}
}

// withDiskFloor returns weir, and a runner that only writes and syncs as many bytes as weir last did.
func withDiskFloor(weir runner) (watched, floor runner) {
	var written os.FileInfo
	watched = func(input, output string) (r result, err error) {
		if r, err = weir(input, output); err == nil {
			written, err = os.Stat(filepath.Join(output, outputFile))
		}
		return r, err
	}
	return watched, func(_, output string) (result, error) {
		block, start := bytes.Repeat([]byte("weir"), 1<<18), time.Now()
		file, err := vfs.Default.Create(filepath.Join(output, outputFile), disk.Category)
		if err != nil {
			return result{}, err
		}
		for size := int64(0); size < written.Size() && err == nil; size += int64(len(block)) {
			disk.StartFlush(file, size)
			_, err = file.Write(block)
		}
		err = errors.Join(err, file.SyncData(), file.Close())
		return result{took: time.Since(start)}, err
	}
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
