package fleet

import (
	"context"
	"slices"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/replay"
	"github.com/weir-stream/weir/internal/server/host"
)

// CanReplay reports whether the pipeline's input can be run again: from its journal, or else from its own files.
func (p *Pipeline) CanReplay() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.outline.KeepsJournal || !p.outline.Live
}

// Past says what to run again for a question about the pipeline.
func (p *Pipeline) Past() (host.Past, error) {
	if !p.CanReplay() {
		return host.Past{}, host.Conflict("the pipeline keeps no journal, and a live input cannot be read again; add a line such as `journal: 40d` to keep one from now on")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return host.Past{Definition: p.stored.Definition, FromJournal: p.outline.KeepsJournal}, nil
}

// CloseThrough closes every window that ends by a time, once the input at hand is read, and returns that time.
func (p *Pipeline) CloseThrough(ctx context.Context, text string) (record.Time, error) {
	if r := p.activeRun(); r != nil {
		if !r.await(ctx, r.begun) {
			return 0, host.Conflict("the pipeline is still being loaded")
		}
		if process := p.presentProcess(); process != nil && !closed(r.done) {
			closing, err := host.Close.Ask(ctx, process, text)
			if closing.IsDone || err != nil {
				return closing.Through, explainCrash(err)
			}
		}
		r.await(ctx, nil)
	}
	r, through, err := p.startClosing(ctx, text)
	if err != nil {
		return 0, err
	}
	select {
	case <-r.done:
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	if refusal := r.end.ClosingRefusal; refusal != nil {
		return 0, refusal.Err()
	}
	if r.err == nil && !r.end.Closed {
		return 0, host.Conflict("the pipeline was stopped before it had closed the period")
	}
	return through, explainCrash(r.err)
}

func (p *Pipeline) startClosing(ctx context.Context, text string) (*run, record.Time, error) {
	if err := p.beginWithin(ctx); err != nil {
		return nil, 0, err
	}
	defer p.change.Unlock()
	c, err := p.reloadFor("close a period")
	if err != nil {
		return nil, 0, err
	}
	defer p.dropUnlessAdopted(c)
	through, err := host.ParseTime.Ask(ctx, c.process, text)
	if err != nil {
		return nil, 0, err
	}
	return p.start(p.stored, c, host.Chores{CloseThrough: &through}), through, nil
}

// Rebuild makes the state of some steps, and of any that have changed, what it would have been.
func (p *Pipeline) Rebuild(steps []string) (rebuilt replay.Rebuilt, _ error) {
	if _, err := p.Past(); err != nil {
		return rebuilt, err
	}
	err := p.whileStopped(func() (err error) {
		rebuilt, err = p.rebuild(p.stored.Definition, steps)
		return err
	})
	return rebuilt, err
}

func (p *Pipeline) rebuild(d host.Definition, steps []string) (replay.Rebuilt, error) {
	p.remark("its state is being rebuilt")
	defer p.remark()
	rebuilt, err := Aside(p.fleet.life, p, host.Rebuild, host.Rebuilding{Definition: d, Steps: steps})
	return rebuilt, explainCrash(err)
}

func (p *Pipeline) remark(remarks ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.remarks = remarks
}

// rebuildAndLaunch discards the state of those misfits that are not rebuilt, which are no longer in the pipeline.
func (p *Pipeline) rebuildAndLaunch(c *candidate, s stored, misfits []string) error {
	if _, err := p.Past(); err != nil {
		return err
	}
	var rebuilt replay.Rebuilt
	err := p.changeStateAndLaunch(c, s, func(before undo) (err error) {
		if err := p.openState(before.save); err != nil {
			return err
		}
		if rebuilt, err = p.rebuild(s.Definition, nil); err != nil {
			return err
		}
		orphans := slices.DeleteFunc(slices.Clone(misfits), func(step string) bool { return slices.Contains(rebuilt.Steps, step) })
		return p.openState(func(in *engine.Inspector) error { return p.discard(in, orphans) })
	})
	if err == nil {
		p.remark(rebuilt.Warnings...)
	}
	return err
}

// Forget removes a key from the state, the journal and the kept rejects.
func (p *Pipeline) Forget(subject host.Subject) (forgotten replay.Forgotten, _ error) {
	err := p.whileStopped(func() (err error) {
		// A server that is killed during a rebuild or a reset leaves a copy of the state.
		if err := (undo{pipeline: p}).drop(); err != nil {
			return err
		}
		forgotten, err = Aside(p.fleet.life, p, host.Forget, subject)
		return explainCrash(err)
	})
	return forgotten, err
}

// whileStopped works on the state between two runs, if the pipeline is running.
func (p *Pipeline) whileStopped(work func() error) error {
	if err := p.begin(); err != nil {
		return err
	}
	defer p.change.Unlock()
	if !p.hasState() {
		return host.ErrNoState
	}
	was := p.Status()
	p.halt()
	err := work()
	if was == Starting || was == Running || was == Finishing {
		_ = p.start(p.stored, nil, host.Chores{}).opened() // the status shows it
	} else if process, err := p.reach(p.fleet.life); err == nil {
		p.takeLastFigures(process)
	}
	return err
}
