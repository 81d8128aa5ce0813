package tester

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/record"
)

// A trial is one test being run. It takes turns with the engine, which hands
// over whenever it has nothing left to do.
type trial struct {
	*Tester
	file *file
	test *test
	dir  string
	now  atomic.Int64
	// given counts the records written in the test, to number them.
	given    int64
	finished bool

	*rig
	running *run
	streams map[string]*stream
	// room is set in a preview, which looks at every stream. It is how many more bytes they may hold.
	room *int

	log         strings.Builder
	failures    []string
	corrections []correction
}

// A run is the engine at work.
type run struct {
	stop context.CancelFunc
	// The engine sends on idle, and then waits to be told how much time has passed.
	idle   chan struct{}
	passed chan time.Duration
	ended  chan error
}

// The clock starts at usualStart. It follows the records' times instead if it can
// read them, and starts at lateStart if they come from a `time` step.
var usualStart, lateStart = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)

func (t *trial) run(ctx context.Context) (err error) {
	if t.dir, err = os.MkdirTemp("", "weir-test"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.stop(), os.RemoveAll(t.dir)) }()
	t.streams = map[string]*stream{}
	if err := t.build(); err != nil {
		return err
	}
	if err := t.setClock(); err != nil {
		return err
	}
	if err := t.start(ctx, false); err != nil {
		return err
	}
	for i := range t.test.actions {
		if err := t.perform(ctx, &t.test.actions[i]); err != nil {
			return err
		}
	}
	t.checkLeftovers()
	return nil
}

func (t *trial) setClock() error {
	start := record.TimeOf(usualStart)
	switch now := t.test.now; {
	case now != nil:
		var err error
		if start, err = (record.TimeFormat{}).Parse(record.Text(now.Value)); err != nil {
			return now.At.Errorf("`now` takes a time such as 2026-01-01T00:00:00Z")
		}
	case t.retimes:
		start = record.TimeOf(lateStart)
	case t.plan.Timing.Field != nil:
		start = 0
	}
	t.now.Store(int64(start))
	return nil
}

func (t *trial) perform(ctx context.Context, a *action) error {
	switch {
	case a.verb == expect || a.verb == rejects:
		return t.check(a, t.takeRecords)
	case a.verb == state:
		if err := t.stop(); err != nil {
			return err
		}
		return t.check(a, t.readState)
	case t.finished:
		return a.at.Errorf("`%s` cannot come after `finish`", a.verb)
	}
	if a.verb == restart || a.verb == finish || t.running == nil {
		if err := errors.Join(t.stop(), t.build()); err != nil {
			return err
		}
		if t.finished = a.verb == finish; t.finished || a.verb == restart {
			return t.start(ctx, t.finished)
		}
		if err := t.start(ctx, false); err != nil {
			return err
		}
	}
	if a.verb == give {
		if err := t.give(a); err != nil {
			return err
		}
	}
	t.now.Store(int64(record.Time(t.now.Load()).Add(a.by)))
	t.running.passed <- a.by
	return t.await()
}

func (t *trial) stateDir() string { return filepath.Join(t.dir, "state") }

func (t *trial) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(&t.log, &slog.HandlerOptions{
		Level: slog.LevelDebug,
		ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
			if attr.Key == slog.TimeKey {
				return slog.Attr{}
			}
			return attr
		},
	}))
}

func (t *trial) start(ctx context.Context, finish bool) error {
	ctx, stop := context.WithCancel(ctx)
	r := &run{stop: stop, idle: make(chan struct{}), passed: make(chan time.Duration, 1), ended: make(chan error, 1)}
	e := engine.New(t.plan, engine.Options{
		StateDir: t.stateDir(), Finish: finish, Workers: 1,
		Now: func() time.Time { return record.Time(t.now.Load()).UTC() },
		Wait: func() time.Duration {
			select {
			case r.idle <- struct{}{}:
				return <-r.passed
			case <-ctx.Done():
				return 0
			}
		},
	})
	t.running = r
	go func() { r.ended <- e.Run(ctx) }()
	return t.await()
}

// await waits until the engine has done all that it can.
func (t *trial) await() error {
	select {
	case <-t.running.idle:
		return nil
	case err := <-t.running.ended:
		t.running.stop()
		t.running = nil
		return err
	}
}

func (t *trial) stop() error {
	r := t.running
	if r == nil {
		return nil
	}
	t.running = nil
	r.stop()
	close(r.passed)
	return <-r.ended
}

func (t *trial) failf(at component.Position, format string, args ...any) {
	message := strings.TrimRight(fmt.Sprintf(format, args...), "\n")
	t.failures = append(t.failures, fmt.Sprintf("%s:%d: %s\n", at.File, at.Line, message))
}

func (t *trial) readState(_ *action, target component.Entry[*component.Node]) (rows []record.Value, err error) {
	inspector, err := engine.Inspect(t.stateDir(), t.Registry)
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, inspector.Close()) }()
	step, err := choose("step with state", target, inspector.Steps())
	if err != nil {
		return nil, err
	}
	err = inspector.Rows(inspector.Steps()[step], nil, func(row []byte) error {
		rows = append(rows, without(record.JSON(row), "step"))
		return nil
	})
	return rows, err
}

// choose finds a target among names. One with no name stands for the only one.
func choose(what string, target component.Entry[*component.Node], names []string) (int, error) {
	for i, name := range names {
		if name == target.Name || target.Name == "" && len(names) == 1 {
			return i, nil
		}
	}
	switch {
	case len(names) == 0:
		return 0, target.At.Errorf("the pipeline has no %s", what)
	case target.Name == "":
		return 0, target.At.Errorf("say which %s this is for, as in {%s: [...]}; there are %s", what, names[0], strings.Join(names, ", "))
	}
	return 0, target.At.Unknown(what, target.Name, names)
}
