package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// serve measures the server. It has no peers, so it is apart from the jobs.
func (b *bench) serve(only *regexp.Regexp) error {
	input, err := plain.file(b.dir, b.records)
	if err != nil {
		return err
	}
	for _, m := range []struct {
		name    string
		measure func(root, input string) error
	}{{"query", b.timeQueries}, {"console", b.timeConsole}, {"idle", b.weighIdle}, {"served", b.timeServing}} {
		if !only.MatchString(m.name) {
			continue
		}
		root := filepath.Join(b.dir, "served")
		if err := errors.Join(os.RemoveAll(root), os.Mkdir(root, 0o777)); err != nil {
			return err
		}
		if err := errors.Join(m.measure(root, input), os.RemoveAll(root)); err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
	}
	return nil
}

// A served is a weir that is listening.
type served struct {
	cmd *exec.Cmd
	url string
}

func (b *bench) listen(args ...string) (*served, error) {
	s := &served{cmd: exec.Command(b.weir, append(args, "--listen", "0", "--no-auth")...)}
	output, err := s.cmd.StdoutPipe()
	s.cmd.Stderr = s.cmd.Stdout
	if err != nil {
		return nil, err
	}
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	said := ""
	for lines := bufio.NewScanner(output); lines.Scan(); said += lines.Text() {
		if link, ok := strings.CutPrefix(lines.Text(), "console: "); ok {
			s.url = link
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return s, nil
		}
	}
	return nil, errors.Join(errors.New(said), s.cmd.Wait())
}

func (s *served) stop() {
	_ = s.cmd.Process.Kill() // it may have ended
	_ = s.cmd.Wait()
}

func (s *served) call(method, path, body string) ([]byte, error) {
	request, err := http.NewRequest(method, s.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("%s %s: %s", method, path, text)
	}
	return text, err
}

func (s *served) await(path, piece string) error {
	for range 3000 {
		if text, err := s.call(http.MethodGet, path, ""); err != nil || bytes.Contains(text, []byte(piece)) {
			return err
		}
		time.Sleep(20 * time.Millisecond)
	}
	return fmt.Errorf("%s never had %s", path, piece)
}

const runningTotals = `
time: {field: timestamp, unit: ms}
inputs: [{file: {path: "*.jsonl", copies: read}}]
steps: [{window: {key: [user_id, sensor_id], tumbling: 1d, measures: {bytes: {sum: bytes}}}}]`

// timeQueries asks for keys' running totals, one every 2 ms, while the pipeline reads the input over and over.
func (b *bench) timeQueries(root, input string) error {
	const path, copies, queries = "api/pipelines/totals", 100, 3000
	s, err := b.listen("serve", "--root", root)
	if err != nil {
		return err
	}
	defer s.stop()
	err = os.Link(input, filepath.Join(root, "first.jsonl"))
	_, putErr := s.call(http.MethodPut, path, runningTotals)
	err = errors.Join(err, putErr, s.await(path, `"suspended"`))
	for i := range copies {
		err = errors.Join(err, os.Link(input, filepath.Join(root, fmt.Sprintf("more%d.jsonl", i))))
	}
	if _, resumeErr := s.call(http.MethodPost, path+"/resume", ""); err != nil || resumeErr != nil {
		return errors.Join(err, resumeErr)
	}

	start, took := time.Now(), make([]time.Duration, queries)
	for i := range took {
		time.Sleep(2 * time.Millisecond)
		asked := time.Now()
		rows, err := s.call(http.MethodGet, fmt.Sprintf("%s/state/window?key=u%07d&key=sensor_%d", path, rand.N(20_000), 1+rand.N(3)), "")
		took[i] = time.Since(asked)
		if !bytes.Contains(rows, []byte(`"bytes":`)) {
			return errors.Join(err, fmt.Errorf("a key had no total: %s", rows))
		}
	}
	metrics, err := s.call(http.MethodGet, "metrics", "")
	if sampleOf(metrics, `weir_pipeline_status{pipeline="totals",status="running"}`) != 1 {
		return errors.Join(err, errors.New("the pipeline ended before the queries did"))
	}
	slices.Sort(took)
	fmt.Printf("query: median %s, p99 %s, slowest %s, while reading %.0f thousand records/s\n", took[queries/2], took[queries*99/100], took[queries-1],
		sampleOf(metrics, `weir_records_read_total{pipeline="totals"}`)/time.Since(start).Seconds()/1e3)
	return nil
}

func sampleOf(metrics []byte, name string) float64 {
	_, rest, _ := strings.Cut(string(metrics), "\n"+name+" ")
	text, _, _ := strings.Cut(rest, "\n")
	value, _ := strconv.ParseFloat(text, 64)
	return value
}

const checkedWindows = `
time: {field: timestamp, unit: ms, lateness: 1s}
steps:
  - window:
      key: [plant, unit_id]
      tumbling: 60s
      measures: {n: count, mean: {mean: temperature}}
      checks: {enough: n >= 50}`

// timeConsole compares a run that does not listen, one that only listens, and one that is asked all that
// the flow and quality views together ask. Starting and stopping are timed on no input, and taken off.
func (b *bench) timeConsole(root, input string) error {
	file, state := filepath.Join(root, "p.yaml"), filepath.Join(root, "state")
	if err := os.WriteFile(file, []byte(checkedWindows), 0o666); err != nil {
		return err
	}
	args := func(input string) []string {
		return []string{"run", file, input, "-q", "-o", os.DevNull, "--state", state}
	}
	runs := []func() error{
		func() error { return exec.Command(b.weir, args(input)...).Run() },
		func() error { return b.runWatched(args(input), true) },
		func() error { return exec.Command(b.weir, args(os.DevNull)...).Run() },
		func() error { return b.runWatched(args(os.DevNull), false) },
		func() error { return exec.Command(b.weir, append(args(input), "--listen", "0", "--no-auth")...).Run() },
		func() error {
			return exec.Command(b.weir, append(args(os.DevNull), "--listen", "0", "--no-auth")...).Run()
		},
	}
	took := make([][]float64, len(runs))
	for range b.rounds {
		for i, run := range runs {
			if err := os.RemoveAll(state); err != nil {
				return err
			}
			start := time.Now()
			if err := run(); err != nil {
				return err
			}
			took[i] = append(took[i], time.Since(start).Seconds())
		}
	}
	median := func(run int) float64 { return slices.Sorted(slices.Values(took[run]))[b.rounds/2] }
	alone, watched, listening := median(0)-median(2), median(1)-median(3), median(4)-median(5)
	fmt.Printf("console: %.3f s alone, %.3f s listening and %.3f s watched; listening loses %.1f%% of throughput, and the console %.1f%% of the rest\n",
		alone, listening, watched, 100*(1-alone/listening), 100*(1-listening/watched))
	return nil
}

func (b *bench) runWatched(args []string, hasRecords bool) error {
	s, err := b.listen(args...)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	tailed := make(chan int)
	go func() {
		lines, _ := s.call(http.MethodGet, "api/pipelines/p/tail/file", "") // it is cut off when the run ends
		tailed <- len(lines)
	}()
	go func() {
		for ctx.Err() == nil {
			for _, path := range []string{"api/pipelines", "api/pipelines/p", "api/pipelines/p/quality/window?limit=15"} {
				_, _ = s.call(http.MethodGet, path, "") // the run may have ended
			}
			time.Sleep(time.Second)
		}
	}()
	if err := s.cmd.Wait(); <-tailed > 0 || !hasRecords || err != nil {
		return err
	}
	return errors.New("the tail had no records")
}

// weighIdle starts pipelines that each watch a folder, gives each a record, and lets them rest.
func (b *bench) weighIdle(root, _ string) error {
	const pipelines, rest = 100, 5 * time.Second
	s, err := b.listen("serve", "--root", root)
	if err != nil {
		return err
	}
	defer s.stop()
	for i := range pipelines {
		name := fmt.Sprint("p", i)
		_, err := s.call(http.MethodPut, "api/pipelines/"+name, "inputs: [{folder: {path: "+name+", settle: 0s}}]"+checkedWindows)
		draft, record := filepath.Join(root, "draft"), `{"timestamp":1,"plant":"a","unit_id":1,"temperature":20}`
		if err := errors.Join(err, os.WriteFile(draft, []byte(record), 0o666), os.Rename(draft, filepath.Join(root, name, "1.jsonl"))); err != nil {
			return err
		}
	}
	for i := range pipelines {
		if err := s.await(fmt.Sprint("api/pipelines/p", i), `"windows":1`); err != nil {
			return err
		}
	}
	time.Sleep(rest)
	before, err := s.weigh()
	time.Sleep(rest)
	after, laterErr := s.weigh()
	fmt.Printf("idle: %d pipelines in %d processes, with a proportional set size of %.0f MB, using %.1f%% of one core\n",
		pipelines, after.processes, after.bytes/1e6, 100*(after.cpu-before.cpu).Seconds()/rest.Seconds())
	return errors.Join(err, laterErr)
}

// A weight is what a server and its children have taken.
type weight struct {
	processes int
	bytes     float64
	cpu       time.Duration
}

// weigh needs Linux.
func (s *served) weigh() (w weight, _ error) {
	text, err := s.call(http.MethodGet, "api/pipelines", "")
	var list struct{ Pipelines []struct{ PID int } }
	if err := errors.Join(err, json.Unmarshal(text, &list)); err != nil {
		return w, err
	}
	for _, p := range append(list.Pipelines, struct{ PID int }{s.cmd.Process.Pid}) {
		memory, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", p.PID))
		if err != nil {
			return w, err
		}
		_, rest, _ := strings.Cut(string(memory), "\nPss:")
		w.processes, w.bytes = w.processes+1, w.bytes+1024*firstNumber(rest)
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", p.PID)) // the pattern is sound
		for _, thread := range threads {
			times, _ := os.ReadFile(thread) // it may have ended
			w.cpu += time.Duration(firstNumber(string(times)))
		}
	}
	return w, nil
}

func firstNumber(text string) (n float64) {
	_, _ = fmt.Sscan(text, &n) // without one, 0 will do
	return n
}

const differences = `
time: {field: timestamp, unit: ms}
inputs: [{file: in.jsonl}]
steps: [{diff: {key: [user_id, sensor_id], counters: value}}]
outputs: [{file: out/differences.jsonl}]`

// timeServing runs one durable job from the command line and through a server, in turn.
func (b *bench) timeServing(root, input string) error {
	const path = "api/pipelines/differences"
	file, state := filepath.Join(root, "p.yaml"), filepath.Join(root, "state")
	s, err := b.listen("serve", "--root", root)
	if err != nil {
		return err
	}
	defer s.stop()
	if err := errors.Join(os.Link(input, filepath.Join(root, "in.jsonl")), os.WriteFile(file, []byte(differences), 0o666)); err != nil {
		return err
	}
	runs := []func() error{
		func() error {
			return exec.Command(b.weir, "run", file, "-q", "--state", state, "--rejects", filepath.Join(root, "out", "rejects.jsonl")).Run()
		},
		func() error {
			_, err := s.call(http.MethodPut, path, differences)
			return errors.Join(err, s.await(path, `"suspended"`))
		},
	}
	took := make([][]float64, len(runs))
	for range b.rounds {
		for i, run := range runs {
			_, _ = s.call(http.MethodDelete, path, "") // it may not be there
			if err := errors.Join(os.RemoveAll(state), os.RemoveAll(filepath.Join(root, "out"))); err != nil {
				return err
			}
			start := time.Now()
			if err := run(); err != nil {
				return err
			}
			took[i] = append(took[i], time.Since(start).Seconds())
		}
	}
	median := func(run int) float64 { return slices.Sorted(slices.Values(took[run]))[b.rounds/2] }
	fmt.Printf("served: a durable diff takes %.2f s from the command line and %.2f s through the server\n", median(0), median(1))
	return nil
}
