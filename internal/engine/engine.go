// Package engine runs a pipeline. It owns order, time, state and commits.
//
// Each worker carries a batch through the whole pipeline, so a batch's bytes
// stay in one core's cache. Batches are numbered, and wherever order matters
// (reading, stamping the watermark, each shard of a keyed step, writing) a
// batch waits for its turn. A commit rides on a batch, gathering each part's
// state while it has that part's turn, which makes it a consistent cut without
// stopping the others. Results do not depend on where batches begin and end.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/state"
)

// Options says how to run. The zero value is a one-shot run with defaults.
type Options struct {
	// StateDir makes the run durable.
	StateDir string
	// Finish makes a durable run finish, and seal its state, at the end of input.
	Finish bool
	// Once ends each live input as soon as it is caught up. Finish implies it.
	Once bool
	// CloseThrough, if set, closes every window that ends by that time, once the input at hand is read.
	CloseThrough *record.Time
	// Replay may be set for a one-shot run.
	Replay *Replay

	Workers int
	// Memory is the process's budget in bytes, past which state spills to disk.
	Memory    int64
	ChunkSize int
	// Allowance, if set, returns the part of Memory that the run may use for now, where several share it.
	Allowance func() int64
	// StoreMemory is the part by which the store then sizes its buffers.
	StoreMemory int64
	// Dozes has a run whose inputs are quiet look at them, and at the clock, less often. It is for a machine with many runs.
	Dozes bool
	// QueueRejects makes a durable run's state keep its open rejects, for errands.
	QueueRejects bool

	FS     disk.FS
	Stdin  io.Reader
	Stdout io.Writer
	Log    *slog.Logger
	// Now is the wall clock.
	Now func() time.Time
	// Taps watch streams, which are named as in `from`.
	Taps    map[string]Tap
	Keepers []Keeper
	// Wait, if set, is called in place of waiting for input, and returns how long
	// that took. With one worker, all earlier input has then been written.
	Wait func() time.Duration

	// CommitEvery and SpillEvery, if set, commit or spill after that many
	// batches, so that tests reach these paths with little data.
	CommitEvery, SpillEvery int
}

const (
	maxShards = 16
	// stopGrace is how long a sink may keep trying after a request to stop.
	stopGrace = 1500 * time.Millisecond
)

// ErrInterrupted is the result of stopping a one-shot run.
var ErrInterrupted = errors.New("interrupted; no output file was written")

// An Engine is one run of a pipeline.
type Engine struct {
	plan    *pipeline.Pipeline
	options Options
	store   *state.Store
	ledger  *ledger

	feed      feed
	sequencer sequencer
	steps     []*stepNode
	outputs   []*sinkNode
	rejects   *sinkNode
	keepers   []*sinkNode
	book      rejectBook
	committer committer
	peers     *peers
	// journal is nil unless the run adds to one.
	journal *journaling
	// These are nil unless the pipeline has `statistics`.
	audit      *audit
	statistics *sinkNode

	turns turns
	// entering is the turn in which a batch's figures go into the ledger.
	entering *turn
	// running ends when the run fails, and has the failure as its cause.
	running context.Context
	fail    context.CancelCauseFunc
	claims  sync.Map
	links   links
	opening opening
	// stopServices has a function for each step's service that was started.
	stopServices []func()
	// accepted says that the user has accepted the outputs as they are.
	accepted bool
	// restored names the last restore of the state, if there was one.
	restored string
	// watermark is the inputs', for Vitals.
	watermark atomic.Int64
}

// New prepares a run.
func New(plan *pipeline.Pipeline, options Options) *Engine {
	if options.Workers <= 0 {
		options.Workers = runtime.GOMAXPROCS(0)
	}
	if options.ChunkSize <= 0 {
		options.ChunkSize = chunkSizeFor(plan)
	}
	if options.Memory <= 0 {
		options.Memory = DefaultMemory()
	}
	if options.Allowance == nil {
		options.Allowance = func() int64 { return options.Memory }
	}
	if options.FS == nil {
		options.FS = disk.OS
	}
	if options.Log == nil {
		options.Log = slog.New(slog.DiscardHandler)
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	options.Once = options.Once || options.Finish
	e := &Engine{plan: plan, options: options, ledger: newLedger(plan), feed: feed{awake: make(chan struct{}, 1)}, opening: opening{started: make(chan struct{})}}
	e.watermark.Store(int64(unset))
	if options.CloseThrough != nil && e.durable() {
		e.feed.asked = e.feed.closings.add(*options.CloseThrough)
	}
	return e
}

func (e *Engine) durable() bool { return e.options.StateDir != "" }

// Run runs until the input ends or ctx does. Then a durable run commits and
// returns nil; a one-shot run that was stopped returns ErrInterrupted.
func (e *Engine) Run(ctx context.Context) (err error) {
	e.running, e.fail = context.WithCancelCause(context.Background())
	defer e.fail(nil)
	if e.peers != nil {
		defer e.ledger.enrol(e)()
	}
	defer context.AfterFunc(e.running, e.turns.abort)()
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	defer context.AfterFunc(e.running, stopReading)()
	writing, stopWriting := context.WithCancel(e.running)
	defer stopWriting()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, stopWriting) })()

	defer func() {
		stopReading()
		// A stop that cuts short the wait for a server leaves the last commit, as a crash does.
		if ctx.Err() != nil && errors.Is(err, context.Canceled) {
			err = nil
			if !e.durable() {
				err = ErrInterrupted
			}
		}
		if closeErr := e.close(); err == nil {
			err = closeErr
		}
	}()
	if err := e.open(reading, writing); err != nil {
		return err
	}
	if err := e.announceStart(); err != nil {
		return err
	}
	var workers sync.WaitGroup
	for range e.options.Workers {
		w := newWorker(e)
		workers.Go(func() { e.attempt(func() error { return w.run(reading) }) })
	}
	workers.Wait()
	e.committer.wait()
	if err := context.Cause(e.running); err != nil {
		return err
	}
	if !e.durable() {
		return e.lendReplayed()
	}
	if err := e.storeTotals(); err != nil {
		return err
	}
	if err := e.store.Tidy(ctx.Err() == nil); err != nil {
		return err
	}
	return e.forgetRejects()
}

// attempt fails the run if f fails.
func (e *Engine) attempt(f func() error) {
	if err := recovering(f); err != nil {
		e.fail(err)
	}
}

// recovering makes an error of a panic, which must not end a program that embeds the engine.
func recovering(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v\n%s", cause, debug.Stack())
		}
	}()
	return f()
}

func (e *Engine) open(reading, writing context.Context) (err error) {
	storeOptions := state.Options{FS: e.options.FS, Memory: cmp.Or(e.options.StoreMemory, e.options.Memory), Frequent: e.plan.Live}
	switch {
	case e.peers != nil:
	case e.durable():
		if e.store, err = state.Open(e.options.StateDir, storeOptions); err != nil {
			return err
		}
	case e.plan.Live && !e.options.Once:
		return component.Usagef("a pipeline with a live input needs a state folder")
	case e.options.Replay.hasJournal() || e.options.Replay.keepsState():
		if err := e.openScratch(storeOptions); err != nil {
			return err
		}
	default:
		e.store = state.Temporary(storeOptions)
	}
	manifest, err := readManifest(e.store)
	if err != nil {
		return err
	}
	if err := e.recallTotals(); err != nil {
		return err
	}
	if err := manifest.check(e.plan, e.options.StateDir, e.peers != nil); err != nil {
		return err
	}
	e.entering = e.turns.new()
	e.committer.engine, e.accepted = e, manifest.notes[acceptedNote] != nil
	e.restored = string(manifest.notes[restoredNote])
	if err := e.book.open(e); err != nil {
		return err
	}
	if err := e.startServices(reading); err != nil {
		return err
	}
	if err := e.openSteps(manifest); err != nil {
		return err
	}
	if err := e.feed.open(reading, e, manifest); err != nil {
		return err
	}
	if err := e.sequencer.open(e, manifest); err != nil {
		return err
	}
	if e.audit, err = openAudit(e, manifest); err != nil {
		return err
	}
	if err := e.openSinks(writing); err != nil || !e.durable() {
		return err
	}
	if err := e.openJournal(manifest); err != nil {
		return err
	}
	if err := e.committer.commitStart(manifest); err != nil {
		return err
	}
	return e.forgetAcceptance()
}

func (e *Engine) close() error {
	var errs []error
	e.opening.set(nil)
	e.feed.errands.abandon()
	e.feed.closings.abandon()
	errs = append(errs, e.journal.close())
	e.links.clear()
	e.feed.admitArrivals()
	for _, l := range e.feed.lanes {
		errs = append(errs, l.source.Close())
	}
	for _, sink := range e.sinks() {
		errs = append(errs, sink.sink.Close())
	}
	for _, step := range e.steps {
		errs = append(errs, step.close())
	}
	for _, stop := range e.stopServices {
		stop()
	}
	if e.store != nil && e.peers == nil {
		errs = append(errs, e.store.Close())
	}
	return errors.Join(errs...)
}

// env returns what an input or output may use. Its notes are under namespace.
func (e *Engine) env(namespace, name string, account *account) *component.Env {
	return &component.Env{
		Durable: e.durable(), StateDir: e.options.StateDir, Finish: e.options.Finish, Once: e.options.Once, Notes: e.store.Notes(namespace),
		FS: e.plan.Files.Jail.Around(e.options.FS), StateFS: e.options.FS, Jail: e.plan.Files.Jail,
		Accepted: e.accepted, AcceptCommand: "weir state accept --state " + shellWord(e.options.StateDir),
		Restored: e.restored,
		Stdin:    e.options.Stdin, Stdout: e.options.Stdout, Log: e.options.Log.With("component", name),
		Memory: e.options.Memory, Link: e.NewLink(namespace, name),
		ChunkSize: e.options.ChunkSize, Wake: e.feed.wake, Hurry: e.committer.plead, Count: account.count, Warn: e.ledger.warn,
		Claim: func(name string) bool {
			_, taken := e.claims.LoadOrStore(namespace+"\x00"+name, true)
			return !taken
		},
	}
}
