package tester

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
)

// A Tester runs files of tests, and counts the outcomes.
type Tester struct {
	Registry *component.Registry
	// Load reads and builds a pipeline file.
	Load func(path string, options pipeline.Options) (*pipeline.Pipeline, error)
	// Only, if set, picks tests by name.
	Only *regexp.Regexp
	// Update rewrites the expectations that are not met.
	Update bool
	Out    io.Writer

	Passed, Failed, Updated int
}

// Run runs one file. A test that fails is no error, but a mistake in the file or its pipeline is.
func (t *Tester) Run(ctx context.Context, path string) error {
	f, err := readFile(path)
	if err != nil {
		return err
	}
	var corrections []correction
	for i := range f.tests {
		test := &f.tests[i]
		if t.Only != nil && !t.Only.MatchString(test.name.Value) {
			continue
		}
		trial := &trial{Tester: t, file: f, test: test}
		err := trial.run(ctx)
		if _, isMistake := errors.AsType[*component.UsageError](err); isMistake || ctx.Err() != nil {
			return errors.Join(ctx.Err(), err)
		}
		if err != nil {
			trial.failf(test.name.At, "the run failed: %v", err)
		}
		t.report(trial)
		corrections = append(corrections, trial.corrections...)
	}
	return f.correct(corrections)
}

func (t *Tester) report(trial *trial) {
	outcome, count := "ok", &t.Passed
	if len(trial.failures) > 0 {
		outcome, count = "FAIL", &t.Failed
	} else if len(trial.corrections) > 0 {
		outcome, count = "updated", &t.Updated
	}
	*count++
	fmt.Fprintf(t.Out, "%-4s %s: %s\n", outcome, trial.file.path, trial.test.name.Value)
	if len(trial.failures) == 0 {
		return
	}
	for line := range strings.Lines(strings.Join(trial.failures, "") + trial.log.String()) {
		fmt.Fprint(t.Out, "    ", line)
	}
}
