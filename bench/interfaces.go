package main

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// interfaces returns the ways other than the command line to do a job.
func (b *bench) interfaces(j job) []contender {
	list := []contender{
		{name: "weir serve", run: b.serverRunner(j)},
		{name: "Go, on files", run: b.programRunner(j, "files")},
		{name: "Go, record by record", run: b.programRunner(j, "records")},
	}
	for _, dialect := range []struct{ name, file string }{{"Normalizer plan", "plan.json"}, {"streamdaq task", "tasks.json"}} {
		if j.has(dialect.file) {
			list = append(list, contender{name: dialect.name, run: func(input, output string) (result, error) {
				return measure(exec.Command(b.weir, "run", j.file(dialect.file), input, "-o", filepath.Join(output, outputFile)))
			}})
		}
	}
	return list
}

// pipelineText returns a job's pipeline with its input and output folder written in.
func pipelineText(j job, input, output string) (string, error) {
	text, err := os.ReadFile(j.file("pipeline.yaml"))
	return fmt.Sprintf("inputs: [{file: %q}]\n%s", input, strings.ReplaceAll(string(text), "${env:OUT}", output)), err
}

// programRunner times a program that uses the Go package, in one of its two modes.
func (b *bench) programRunner(j job, mode string) runner {
	program := filepath.Join(b.dir, "embedded")
	build := sync.OnceValue(exec.Command("go", "build", "-o", program, "./bench/embedded").Run)
	return func(input, output string) (result, error) {
		pipeline, err := pipelineText(j, input, output)
		if err := errors.Join(err, build()); err != nil {
			return result{}, err
		}
		return measure(exec.Command(program, mode, pipeline, input, filepath.Join(output, outputFile)))
	}
}

// serverRunner times a running server from the request that makes a pipeline until that has finished.
func (b *bench) serverRunner(j job) runner {
	return func(input, output string) (result, error) {
		// A server reaches nothing outside its root.
		root, copied := filepath.Dir(output), filepath.Join(filepath.Dir(output), filepath.Base(input))
		pipeline, err := pipelineText(j, filepath.Base(input), filepath.Base(output))
		if err := errors.Join(err, os.RemoveAll(filepath.Join(root, ".weir")), copyOnce(input, copied)); err != nil {
			return result{}, err
		}
		s, err := b.listen("serve", "--root", root)
		if err != nil {
			return result{}, err
		}
		defer s.stop()

		const path = "api/pipelines/job"
		start := time.Now()
		if _, err := s.call(http.MethodPut, path, pipeline); err != nil {
			return result{}, err
		}
		for {
			// The answer comes when the pipeline has ended, or after a few seconds.
			status, err := s.call(http.MethodPost, path+"/finish", "")
			switch {
			case err != nil || bytes.Contains(status, []byte(`"finished"`)):
				return result{took: time.Since(start)}, err
			case bytes.Contains(status, []byte(`"status":"failed"`)):
				return result{}, errors.New(string(status))
			}
			time.Sleep(10 * time.Millisecond)
		}
	}
}

func copyOnce(from, to string) error {
	return writeOnce(to, func(file *os.File) error {
		source, err := os.Open(from)
		if err != nil {
			return err
		}
		_, err = file.ReadFrom(source)
		return errors.Join(err, source.Close())
	})
}
