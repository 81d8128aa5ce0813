// Package replay answers questions by running a pipeline again, over its journal or over files: which
// records are behind a row, what another pipeline would have given, and what a step's state would have been.
// No replay opens an output.
package replay

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/journal"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/state"
)

// A Builder makes a fresh plan of a pipeline. It is given options with only Files and Tables set.
type Builder func(pipeline.Options) (*pipeline.Pipeline, error)

// Options says what to replay. With neither StateDir nor Files, it is the pipeline's own inputs.
type Options struct {
	// StateDir is a state folder, whose journal is read unless there are Files.
	StateDir string
	Files    []string

	Workers int
	Memory  int64
	// Progress, if set, is given a function that any goroutine may call at any time.
	Progress func(func() engine.Progress)
}

// A session is one question's passes over the input.
type session struct {
	Options
	// journal is nil where files are read.
	journal  *journal.Journal
	warnings []string
	// mended is the journal's history of mended records, if it has been read, with times in mendedFormat.
	mended       *history
	mendedFormat record.TimeFormat
	// outputs are those that the last plan was built with.
	outputs []pipeline.Output

	passes, begun int64
	progress      atomic.Pointer[func() engine.Progress]
}

func newSession(o Options, j *journal.Journal, passes int64) *session {
	s := &session{Options: o, journal: j, passes: passes}
	s.progress.Store(new(func() engine.Progress { return engine.Progress{} }))
	if o.Progress != nil {
		o.Progress(func() engine.Progress { return (*s.progress.Load())() })
	}
	return s
}

// open begins a session that needs no lock on the state.
func open(o Options, passes int64) (*session, error) {
	switch {
	case o.StateDir == "":
		return newSession(o, nil, passes), nil
	case len(o.Files) > 0:
		return nil, component.Usagef("give either --state, for its journal, or FILEs, but not both")
	case !state.Exists(o.StateDir):
		return nil, component.Usagef("%s is not a state folder", o.StateDir)
	}
	j, err := readJournal(o.StateDir)
	if err != nil {
		return nil, err
	}
	s := newSession(o, j, passes)
	if j.Ended {
		s.warn("the journal ends where the pipeline was first run without `journal`")
	}
	return s, nil
}

func readJournal(stateDir string) (*journal.Journal, error) {
	dir := journal.In(disk.OS, stateDir)
	// A running pipeline may let a segment go just after its index has been read.
	for range 2 {
		if index := dir.Published(); index != nil {
			if j, err := dir.Read(index); err == nil {
				return j, nil
			}
		}
	}
	if _, err := disk.OS.Stat(disk.OS.PathJoin(stateDir, journal.Folder)); err != nil {
		return nil, component.Usagef("%s has no journal; give the input FILEs in place of --state, and set `journal` in the pipeline to keep one from now on", stateDir)
	}
	// A power cut may have spoilt the copy of the index, but not the state's own.
	in, err := engine.Inspect(stateDir, nil)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	j, err := in.Journal()
	if j == nil && err == nil {
		err = component.Usagef("%s has no journal", stateDir)
	}
	return j, err
}

func (s *session) close() {
	if s.journal != nil {
		_ = s.journal.Close() // it was only read
	}
}

func (s *session) workers() int { return cmp.Or(s.Workers, runtime.GOMAXPROCS(0)) }

func (s *session) warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(s.warnings, warning) {
			s.warnings = append(s.warnings, warning)
		}
	}
}

// build returns a plan that writes nothing. It is built with its outputs, since a window must know whether its corrections are read.
func (s *session) build(build Builder, pastTables bool) (*pipeline.Pipeline, error) {
	options := pipeline.Options{Files: s.Files}
	var damage error
	if s.journal != nil && pastTables {
		options.Tables = func(source string) ([]byte, bool) {
			i := slices.IndexFunc(s.journal.Tables, func(t journal.TableExtent) bool { return t.Source == source })
			if i < 0 {
				return nil, false
			}
			rows, err := s.journal.LastTable(s.journal.Tables[i])
			damage = errors.Join(damage, err)
			return rows, true
		}
	}
	plan, err := build(options)
	switch {
	case damage != nil:
		return nil, damage
	case err != nil:
		return nil, err
	case len(plan.Steps) == 0:
		return nil, component.Usagef("the pipeline has no steps")
	}
	s.outputs = plan.Outputs
	plan.Outputs, plan.Rejects, plan.Statistics, plan.Journal = nil, nil, nil, nil
	if s.journal != nil {
		return plan, nil
	}
	for _, input := range plan.Inputs {
		if input.Live || input.Kind == "stdin" {
			return nil, component.Usagef("the input %s cannot be read again; give FILEs, or --state with a folder that has a journal", input.Name)
		}
	}
	return plan, nil
}

// beginPass has a pass's progress count as its share of the whole.
func (s *session) beginPass(progress func() engine.Progress) {
	done, earlier := s.begun, (*s.progress.Load())().Records
	s.begun++
	passes := max(s.passes, s.begun)
	s.progress.Store(new(func() engine.Progress {
		p := progress()
		return engine.Progress{Records: earlier + p.Records, Bytes: (done*p.Total + p.Bytes) / passes, Total: p.Total}
	}))
}

func (s *session) run(ctx context.Context, plan *pipeline.Pipeline, replay engine.Replay, keepers ...engine.Keeper) (engine.Summary, error) {
	replay.Journal = s.journal
	run := engine.New(plan, engine.Options{Replay: &replay, Once: true, Workers: s.Workers, Memory: s.Memory, Keepers: keepers, Stdout: io.Discard})
	s.beginPass(run.Progress)
	err := run.Run(ctx)
	if errors.Is(err, engine.ErrInterrupted) {
		err = errInterrupted
	}
	return run.Summary(), err
}

var errInterrupted = errors.New("interrupted; nothing was changed")
