package fleet

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/pipeline"
)

// Each change stores what is wanted before it acts, so that a restart completes it.

// A StartError is why a pipeline that was in order could not open its state, inputs or outputs.
type StartError struct{ Cause error }

func (e StartError) Error() string { return "the pipeline could not start: " + e.Cause.Error() }

// restore takes up what was wanted when the server last ran.
func (p *Pipeline) restore() error {
	s, err := p.load()
	if err != nil {
		return err
	}
	p.mu.Lock()
	p.stored = s
	p.mu.Unlock()
	plan, secrets, err := p.build(p.stored.Definition)
	if err == nil {
		err = p.fleet.claim(p, plan.Files.Written())
	}
	switch {
	case err != nil:
	case p.stored.Wanted == Paused:
		p.prepare(plan, secrets, false)
		p.settle(Paused, nil)
	case p.hasFinished():
		p.prepare(plan, secrets, false)
		p.settle(Finished, nil)
	default:
		p.start(plan, secrets, p.stored)
	}
	return err
}

// launch stores a definition and starts it.
func (p *Pipeline) launch(plan *pipeline.Pipeline, secrets *Secrets, s stored) error {
	if err := p.fleet.claim(p, plan.Files.Written()); err != nil {
		return err
	}
	if err := p.save(s); err != nil {
		return err
	}
	if err := p.start(plan, secrets, s).opened(); err != nil {
		return StartError{err}
	}
	return nil
}

// relaunch stops any run, and starts another from a definition.
func (p *Pipeline) relaunch(s stored) error {
	plan, secrets, err := p.build(s.Definition)
	if err != nil {
		return err
	}
	p.stop()
	return p.launch(plan, secrets, s)
}

func (p *Pipeline) create(d Definition) (setAside []string, err error) {
	plan, secrets, err := p.build(d)
	if err == nil {
		err = p.fleet.claim(p, plan.Files.Written())
	}
	if err == nil {
		setAside, err = p.makeWay(plan, d)
	}
	if err != nil {
		return nil, err
	}
	return setAside, p.launch(plan, secrets, stored{Definition: d, Wanted: Running})
}

// replace hands over by way of a commit: the old run stores its state with its
// positions in the inputs and outputs, and the new one starts from just there.
func (p *Pipeline) replace(d Definition, reset bool) (discarded []string, err error) {
	plan, secrets, err := p.build(d)
	if err != nil {
		return nil, err
	}
	old, next, was := p.stored, stored{Definition: d, Wanted: Running}, p.Status()
	if was == Starting {
		p.stop()
	}
	// A finish that failed has windows left to close, which the mended pipeline must do.
	if old.Wanted == Finished && was == Failed && !p.hasFinished() && !reset {
		next.Wanted = Finished
	}
	discarded, err = p.misfits(plan, reset, next.Wanted == Finished)
	if err == nil {
		err = p.fleet.claim(p, plan.Files.Written())
	}
	if err != nil && was != Starting {
		return nil, secrets.HideIn(p.Secrets().HideIn(err))
	}
	if p.stop(); err == nil && reset {
		err = p.resetAndLaunch(plan, secrets, next, discarded)
	} else if err == nil {
		err = p.launch(plan, secrets, next)
	}
	if err != nil {
		p.revert(old)
	}
	return discarded, secrets.HideIn(p.Secrets().HideIn(err))
}

// resetAndLaunch discards some steps' state, and puts it back if the new pipeline cannot start.
func (p *Pipeline) resetAndLaunch(plan *pipeline.Pipeline, secrets *Secrets, s stored, steps []string) error {
	before := undo{p, p.hasFinished()}
	if err := errors.Join(before.drop(), p.save(s)); err != nil {
		return err
	}
	err := p.discard(steps, before)
	if err == nil {
		err = p.launch(plan, secrets, s)
	}
	if err != nil {
		if lost := before.restore(); lost != nil {
			return errors.Join(err, lost)
		}
	}
	if err := before.drop(); err != nil {
		p.log.Warn("cannot remove a copy of the old state", "error", err)
	}
	return err
}

// revert goes back to the definition that a failed replacement displaced.
func (p *Pipeline) revert(old stored) {
	err := p.save(old)
	if err == nil {
		err = p.restore()
	}
	if err != nil {
		p.settle(Failed, err)
	} else if r := p.current(); r != nil {
		_ = r.opened() // the status shows it
	}
}

// misfits returns the steps whose state a plan cannot take over, which is an error unless reset is set.
func (p *Pipeline) misfits(plan *pipeline.Pipeline, reset, finishing bool) (steps []string, err error) {
	var reasons []string
	err = p.inspect(context.Background(), func(in *engine.Inspector) error {
		conflicts := engine.Conflicts(in.Saved(), plan)
		steps = slices.Sorted(maps.Keys(conflicts))
		for _, step := range steps {
			reasons = append(reasons, fmt.Sprintf("step %s does not match its state: %s", step, strings.Join(conflicts[step], "; ")))
		}
		if !finishing && (in.Sealed() || p.stored.Wanted == Finished) {
			steps, reasons = in.Steps(), []string{"the pipeline is finished, and its state is sealed"}
		}
		return nil
	})
	switch {
	case errors.Is(err, errNoState):
		return nil, nil
	case err == nil && reasons != nil && !reset:
		return nil, conflictf("%s\nTo discard that state and go on from where the inputs have got to, add ?reset=true", strings.Join(reasons, "\n"))
	}
	return steps, err
}

func (p *Pipeline) discard(steps []string, before undo) error {
	err := p.openState(func(in *engine.Inspector) error {
		// A run that was going when the steps were chosen may have finished since.
		if in.Sealed() {
			steps = in.Steps()
		}
		if len(steps) > 0 || in.Sealed() {
			if err := before.save(in); err != nil {
				return err
			}
		}
		for _, step := range steps {
			p.log.Warn("discarding state", "step", step)
			if err := in.Reset(step); err != nil {
				return err
			}
		}
		return errors.Join(p.markFinished(false), in.Unseal())
	})
	if errors.Is(err, errNoState) {
		return nil
	}
	return err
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
		return conflictf("the pipeline has been finished; replace it with ?reset=true to go on")
	}
	return act(stored{Definition: p.stored.Definition, Wanted: status})
}

// Pause commits and stops, until Resume.
func (p *Pipeline) Pause() error {
	return p.want(Paused, func(s stored) error {
		if err := p.save(s); err != nil {
			return err
		}
		if p.stop(); p.Status() == Suspended {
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
	p.stop()
	if err := os.Remove(filepath.Join(p.dir, definitionFile)); err == nil {
		if err := disk.SyncDir(disk.OS, p.dir); err != nil {
			return err
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	err := errors.Join(os.RemoveAll(p.dir), p.fleet.claim(p, nil))
	p.gone = true
	p.fleet.mu.Lock()
	defer p.fleet.mu.Unlock()
	delete(p.fleet.pipelines, p.Name)
	return err
}
