package fleet

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/server/host"
)

// Each change stores what is wanted before it acts, so that a restart completes it.

// A StartError is why a pipeline that was in order could not open its state, inputs or outputs.
type StartError struct{ Cause error }

func (e StartError) Error() string { return "the pipeline could not start: " + e.Cause.Error() }

// launch stores a definition and starts it. No run is going.
func (p *Pipeline) launch(c *candidate, s stored) error {
	if err := p.fleet.claims.take(p, c.Outline, false); err != nil {
		return err
	}
	if err := p.save(s); err != nil {
		return err
	}
	if err := p.start(s, c, host.Chores{}).opened(); err != nil {
		return StartError{err}
	}
	return nil
}

// relaunch stops any run, and starts another from a definition.
func (p *Pipeline) relaunch(s stored) error {
	c, err := p.loadSound(s.Definition)
	if err != nil {
		return err
	}
	defer p.dropUnlessAdopted(c)
	p.halt()
	return p.launch(c, s)
}

func (p *Pipeline) create(d host.Definition) (setAside []string, err error) {
	c, err := p.loadSound(d)
	if err != nil {
		return nil, err
	}
	defer p.dropUnlessAdopted(c)
	if err := p.fleet.claims.take(p, c.Outline, false); err != nil {
		return nil, c.Secrets.HideIn(err)
	}
	if setAside, err = p.makeWay(c.Written, d); err != nil {
		return nil, err
	}
	err = p.launch(c, stored{Definition: d, Wanted: Running})
	// One that crashed may have started first, and have committed, so it stays to be tried again.
	if unstarted, ok := errors.AsType[StartError](err); ok && isCrash(unstarted.Cause) {
		err = nil
	}
	return setAside, err
}

// want makes a change that a finished pipeline does not allow.
func (p *Pipeline) want(status Status, act func(stored) error) error {
	if err := p.begin(); err != nil {
		return err
	}
	defer p.change.Unlock()
	switch now := p.Status(); {
	case status == Running && now == Failed && p.stored.Wanted == Finished && !p.hasFinished():
		status = Finished
	case status != Finished && (p.stored.Wanted == Finished || now == Finished):
		return host.Conflict("the pipeline has been finished; replace it with ?reset=true to go on")
	}
	return act(stored{Definition: p.stored.Definition, Wanted: status})
}

// Pause commits and stops, until Resume.
func (p *Pipeline) Pause() error {
	return p.want(Paused, func(s stored) error {
		if err := p.save(s); err != nil {
			return err
		}
		p.stop()
		switch status := p.Status(); {
		case status == Failed || status == Finished:
		case p.Nodes() == nil:
			p.start(s, nil, host.Chores{}) // it was stopped before it had been loaded
		case status != Paused:
			p.settle(Paused, nil)
		}
		return nil
	})
}

// Resume goes on from the last commit of a pipeline that is paused, suspended or failed.
func (p *Pipeline) Resume() error {
	return p.want(Running, func(s stored) error {
		if now := p.Status(); now == Starting || now == Running {
			return nil
		}
		return p.relaunch(s)
	})
}

// Finish reads what input there is, closes all windows and sessions, and seals the state.
func (p *Pipeline) Finish(ctx context.Context) error {
	err := p.want(Finished, func(s stored) error {
		if now := p.Status(); now == Finishing || now == Finished {
			return nil
		}
		old := p.stored
		err := p.relaunch(s)
		// Nothing has been closed yet, so the pipeline need not be bound to finish.
		if _, unstarted := errors.AsType[StartError](err); unstarted {
			p.revert(old)
		}
		return err
	})
	if r := p.current(); err == nil && r != nil {
		r.await(ctx, nil)
	}
	return err
}

// Delete stops the pipeline and removes its definition and state. Its outputs stay.
func (p *Pipeline) Delete() error {
	if err := p.begin(); err != nil {
		return err
	}
	defer p.change.Unlock()
	return p.remove()
}

func (p *Pipeline) remove() error {
	p.halt()
	if err := os.Remove(filepath.Join(p.dir, definitionFile)); err == nil {
		if err := disk.SyncDir(disk.OS, p.dir); err != nil {
			return err
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	err := os.RemoveAll(p.dir)
	p.fleet.claims.release(p)
	p.gone = true
	p.fleet.mu.Lock()
	defer p.fleet.mu.Unlock()
	delete(p.fleet.pipelines, p.Name)
	return err
}
