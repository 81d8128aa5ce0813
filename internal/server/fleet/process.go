package fleet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"
	"unicode/utf8"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/server/host"
)

func (p *Pipeline) config() host.Config {
	config := p.fleet.options.Config
	config.Name, config.Dir = p.Name, p.dir
	return config
}

// A candidate is a process that has loaded a definition, or has tried to, and has not touched the state.
type candidate struct {
	process *host.Process
	host.Outline
}

const (
	// loadLimit is generous, since a table may be large.
	loadLimit = 5 * time.Minute
	// requestLimit is for a call that no client's request bounds.
	requestLimit = 20 * time.Second
)

// load leaves a mistake in the definition in the outline.
func (p *Pipeline) load(ctx context.Context, d host.Definition) (*candidate, error) {
	// It is stored, and passed on, as JSON.
	if !utf8.ValidString(d.Source) {
		return nil, component.Usagef("a pipeline on a server must be in UTF-8")
	}
	process, err := host.Spawn(p.config(), p.log)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, loadLimit)
	defer cancel()
	outline, err := host.Load.Ask(ctx, process, d)
	if err == nil {
		return &candidate{process, outline}, nil
	}
	process.Kill()
	switch {
	case isCrash(err):
		return nil, component.Usagef("the pipeline crashed as it was loaded: %v", err)
	case errors.Is(err, context.DeadlineExceeded):
		return nil, component.Usagef("the pipeline took over %s to load", loadLimit)
	}
	return nil, err
}

// loadSound is load for a request, which any mistake ends.
func (p *Pipeline) loadSound(d host.Definition) (*candidate, error) {
	c, err := p.load(p.fleet.life, d)
	if err == nil && c.Failure != nil {
		c.process.Kill()
		return nil, c.Failure.Err()
	}
	return c, err
}

// dropUnlessAdopted is deferred by whoever loads a candidate.
func (p *Pipeline) dropUnlessAdopted(c *candidate) {
	if p.presentProcess() != c.process {
		c.process.Kill()
	}
}

func isCrash(err error) bool {
	_, is := errors.AsType[host.Crash](err)
	return is
}

// presentProcess returns nil if there is none, or it has ended.
func (p *Pipeline) presentProcess() *host.Process {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.process == nil || closed(p.process.Exited()) {
		return nil
	}
	return p.process
}

// dismissProcess ends the one that is left from the last run, or from queries.
func (p *Pipeline) dismissProcess() {
	p.mu.Lock()
	process := p.process
	p.process = nil
	p.mu.Unlock()
	if process != nil {
		process.Kill()
	}
}

// adopt makes a candidate's process and plan the pipeline's.
func (p *Pipeline) adopt(c *candidate) {
	p.dismissProcess()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.process, p.outline = c.process, c.Outline
}

// retire ends a process that has no run, once queries have stopped coming.
func (p *Pipeline) retire(process *host.Process) {
	linger := p.fleet.options.Linger
	for {
		select {
		case <-process.Exited():
			return
		case <-time.After(max(linger-process.IdleFor(), time.Millisecond)):
		}
		p.change.Lock()
		if p.presentProcess() == process && process.IdleFor() >= linger {
			p.dismissProcess()
		}
		p.change.Unlock()
	}
}

// reach returns the pipeline's process, and starts one if need be. The caller holds the change lock.
func (p *Pipeline) reach(ctx context.Context) (*host.Process, error) {
	if r := p.current(); r != nil && !r.await(ctx, r.begun) {
		return nil, host.Conflict("the pipeline is still being loaded")
	}
	if process := p.presentProcess(); process != nil {
		return process, nil
	}
	if r := p.current(); r != nil {
		<-r.done // its process has ended
	}
	process, err := host.Spawn(p.config(), p.log)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.process = process
	go p.retire(process)
	return process, nil
}

// Ask makes a call that changes nothing, whether or not the pipeline is running.
func Ask[Q, A any](ctx context.Context, p *Pipeline, call host.Call[Q, A], question Q) (answer A, err error) {
	if p.watched != nil {
		return call.Ask(ctx, p.watched, question)
	}
	const tries = 3
	for range tries {
		process := p.presentProcess()
		if process == nil {
			if err := p.beginWithin(ctx); err != nil {
				return answer, err
			}
			process, err = p.reach(ctx)
			p.change.Unlock()
			if err != nil {
				return answer, err
			}
		}
		if answer, err = call.Ask(ctx, process, question); !errors.Is(err, host.ErrDismissed) {
			break
		}
	}
	return answer, explainCrash(err)
}

// Edit makes a call that changes the state of a pipeline that is not running.
func Edit[Q, A any](ctx context.Context, p *Pipeline, call host.Call[Q, A], question Q) (answer A, _ error) {
	if err := p.beginWithin(ctx); err != nil {
		return answer, err
	}
	defer p.change.Unlock()
	return edit(ctx, p, call, question)
}

func edit[Q, A any](ctx context.Context, p *Pipeline, call host.Call[Q, A], question Q) (answer A, _ error) {
	if p.activeRun() != nil {
		return answer, host.Conflict("pause the pipeline before changing its state")
	}
	process, err := p.reach(ctx)
	if err != nil {
		return answer, err
	}
	// The lock must be held until the edit is over, whoever has stopped waiting for it.
	answer, err = call.Ask(p.fleet.life, process, question)
	if err != nil {
		return answer, explainCrash(err)
	}
	return answer, p.takeFigures(p.fleet.life, process)
}

func explainCrash(err error) error {
	if isCrash(err) {
		return fmt.Errorf("the pipeline's process crashed: %w", err)
	}
	return err
}

// Try runs a trial.
func (f *Fleet) Try(ctx context.Context, t host.Trial) (host.Result, error) {
	const mostMemory = 1 << 30
	config := f.options.Config
	config.Name, config.Memory = host.TrialName, min(config.Memory, mostMemory)
	return aside(ctx, config, f.options.Log.With("trial", true), host.Try, t)
}

// Aside makes a call in a process of its own, which ends with the call or with ctx, as do its temporary files.
func Aside[Q, A any](ctx context.Context, p *Pipeline, call host.Call[Q, A], question Q) (A, error) {
	return aside(ctx, p.config(), p.log, call, question)
}

func aside[Q, A any](ctx context.Context, config host.Config, log *slog.Logger, call host.Call[Q, A], question Q) (answer A, err error) {
	if config.Scratch, err = os.MkdirTemp("", "weir-"); err != nil {
		return answer, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(config.Scratch)) }()
	process, err := host.Spawn(config, log)
	if err != nil {
		return answer, err
	}
	defer process.Kill()
	return call.Ask(ctx, process, question)
}
