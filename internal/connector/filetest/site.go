// Package filetest holds what the tests of file inputs and outputs share.
package filetest

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/weirtest"
)

// A Site is a project that is run durably, on the real disk, in a parallel test.
type Site struct {
	*weirtest.Project
	T *testing.T
}

// NewSite lays out a project.
func NewSite(t *testing.T, pipeline string, files map[string]string) Site {
	t.Parallel()
	return Site{weirtest.NewProject(t, weirtest.Job{Pipeline: pipeline, Files: files}), t}
}

// Must fails the test on an error.
func (s Site) Must(err error) {
	s.T.Helper()
	if err != nil {
		s.T.Fatal(err)
	}
}

// Try runs until the inputs are caught up.
func (s Site) Try() weirtest.Result {
	s.T.Helper()
	return s.Run(context.Background(), engine.Options{StateDir: s.Path("state"), Once: true})
}

// Once is Try for a run that must succeed.
func (s Site) Once() weirtest.Result {
	s.T.Helper()
	result := s.Try()
	s.Must(result.Err)
	return result
}

// Refused is Try for a run that must fail with some words.
func (s Site) Refused(words string) {
	s.T.Helper()
	if err := s.Try().Err; err == nil || !strings.Contains(err.Error(), words) {
		s.T.Fatalf("the run gave %v, want %q", err, words)
	}
}

// Accept does what `weir state accept` does.
func (s Site) Accept() {
	s.T.Helper()
	inspector, err := engine.Inspect(s.Path("state"), builtin.Registry())
	s.Must(err)
	s.Must(errors.Join(inspector.Accept(), inspector.Close()))
}

// Start runs the pipeline until the result is asked for.
func (s Site) Start() (stop func() weirtest.Result) {
	ctx, cancel := context.WithCancel(context.Background())
	var result weirtest.Result
	done := make(chan struct{})
	go func() {
		defer close(done)
		result = s.Run(ctx, engine.Options{StateDir: s.Path("state")})
	}()
	stop = func() weirtest.Result {
		cancel()
		<-done
		s.Must(result.Err)
		return result
	}
	s.T.Cleanup(func() { stop() })
	return stop
}

// Add appends to a file.
func (s Site) Add(name, text string) {
	s.T.Helper()
	file := s.Hold(name)
	_, err := file.WriteString(text)
	s.Must(errors.Join(err, file.Close()))
}

// Hold opens a file for appending, as a writer that has not finished.
func (s Site) Hold(name string) *os.File {
	s.T.Helper()
	file, err := os.OpenFile(s.Path(name), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o666)
	s.Must(err)
	s.T.Cleanup(func() { _ = file.Close() })
	return file
}

// Move renames a file.
func (s Site) Move(from, to string) {
	s.T.Helper()
	s.Must(os.Rename(s.Path(from), s.Path(to)))
}

// Read returns a file's text.
func (s Site) Read(name string) string {
	s.T.Helper()
	text, err := os.ReadFile(s.Path(name))
	s.Must(err)
	return string(text)
}

// Await waits for a file to have some text.
func (s Site) Await(name, want string) {
	s.T.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		got, err := os.ReadFile(s.Path(name))
		if err == nil && string(got) == want {
			return
		} else if time.Now().After(deadline) {
			s.T.Fatalf("%s has %q (%v), want %q", name, got, err, want)
		}
	}
}

// Calls has three regions and two days. A field first appears part way, which widens CSV files.
func Calls(from, to int) string {
	var text strings.Builder
	for i := from; i < to; i++ {
		random, note := rand.New(rand.NewPCG(uint64(i), 1)), ""
		if i%47 == 46 {
			note = `,"note":"a, b"`
		}
		fmt.Fprintf(&text, `{"id":%d,"at":%d,"region":%q,"amount":%d%s}`+"\n",
			i, 1700000000+i*600, []string{"north", "south", "east"}[random.IntN(3)], random.IntN(100000), note)
	}
	return text.String()
}

// Gzip compresses text.
func Gzip(text string) string {
	var packed bytes.Buffer
	z := gzip.NewWriter(&packed)
	_, _ = z.Write([]byte(text)) // writing to memory cannot fail
	_ = z.Close()
	return packed.String()
}

// Statistics returns some fields of each record in out/statistics.jsonl, with spaces between.
func Statistics(t *testing.T, r weirtest.Result, fields ...string) (rows []string) {
	for line := range strings.Lines(r.Files["statistics.jsonl"]) {
		var row map[string]any
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			t.Fatal(err)
		}
		var cells []any
		for _, field := range fields {
			cells = append(cells, row[field])
		}
		rows = append(rows, strings.TrimSpace(fmt.Sprintln(cells...)))
	}
	return rows
}

// ExpectRows fails the test unless got is want.
func ExpectRows(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("\n got %q\nwant %q", got, want)
	}
}

// ExpectWarning fails the test unless some warning has the words.
func ExpectWarning(t *testing.T, r weirtest.Result, words string) {
	t.Helper()
	if !strings.Contains(strings.Join(r.Summary.Warnings, "\n"), words) {
		t.Fatalf("the warnings are %q, want %q", r.Summary.Warnings, words)
	}
}
