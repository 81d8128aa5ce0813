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
	"time"
)

// interfaces returns the ways other than the command line to do a job.
func (b *bench) interfaces(j job) []contender {
	list := []contender{{name: "weir serve", run: b.serverRunner(j)}}
	for _, dialect := range []struct{ name, file string }{{"Normalizer plan", "plan.json"}, {"streamdaq task", "tasks.json"}} {
		if j.has(dialect.file) {
			list = append(list, contender{name: dialect.name, run: func(input, output string) (result, error) {
				return measure(exec.Command(b.weir, "run", j.file(dialect.file), input, "-o", filepath.Join(output, outputFile)))
			}})
		}
	}
	return list
}

// serverRunner times a running server from the request that makes a pipeline until that has finished.
func (b *bench) serverRunner(j job) runner {
	return func(input, output string) (result, error) {
		// A server reaches nothing outside its root.
		root, linked := filepath.Dir(output), filepath.Join(filepath.Dir(output), filepath.Base(input))
		text, err := os.ReadFile(j.file("pipeline.yaml"))
		if err := errors.Join(err, os.RemoveAll(filepath.Join(root, ".weir")), copyOnce(input, linked)); err != nil {
			return result{}, err
		}
		pipeline := fmt.Sprintf("inputs: [{file: %s}]\n%s", filepath.Base(input), strings.ReplaceAll(string(text), "${env:OUT}", filepath.Base(output)))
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
