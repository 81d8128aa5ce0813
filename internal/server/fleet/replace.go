package fleet

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/server/host"
)

// replace hands over by way of a commit: the old run stores its state with its
// positions in the inputs and outputs, and the new one starts from just there.
func (p *Pipeline) replace(d host.Definition, choice Misfits) (discarded []string, err error) {
	c, err := p.loadSound(d)
	if err != nil {
		return nil, err
	}
	defer p.dropUnlessAdopted(c)
	oldSecrets := p.Secrets()
	defer func() { err = c.Secrets.HideIn(oldSecrets.HideIn(err)) }()

	old, next := p.stored, stored{Definition: d, Wanted: p.wantedOfReplacement(choice)}
	manifest, isStopped, err := p.readManifest()
	if err == nil {
		discarded, err = p.misfits(c, manifest, choice, next.Wanted == Finished)
	}
	if err == nil {
		err = p.fleet.claims.take(p, c.Outline, false)
	}
	if err != nil && !isStopped {
		return nil, err
	}
	p.halt()
	switch {
	case err != nil:
	case choice == Reset:
		err = p.changeStateAndLaunch(c, next, func(before undo) error { return p.resetFor(next, discarded, before) })
	case choice == Rebuild && p.hasState():
		err = p.rebuildAndLaunch(c, next, discarded)
	default:
		err = p.launch(c, next)
	}
	if err != nil {
		p.revert(old)
	}
	return discarded, err
}

func (p *Pipeline) wantedOfReplacement(choice Misfits) Status {
	// A finish that failed has windows left to close, which the mended pipeline must do.
	if p.stored.Wanted == Finished && p.Status() == Failed && !p.hasFinished() && choice != Reset {
		return Finished
	}
	return Running
}

// Rehearse returns the mistake or the misfit for which a replacement would be refused. It changes nothing.
func (p *Pipeline) Rehearse(d host.Definition, choice Misfits) error {
	if err := p.begin(); err != nil {
		return err
	}
	defer p.change.Unlock()
	c, err := p.loadSound(d)
	if err != nil {
		return err
	}
	defer c.process.Kill()
	manifest, err := p.askForManifest()
	// One that is waiting for a broker cannot tell. The replacement itself will.
	if err != nil && p.Status() == Starting {
		return nil
	}
	if err == nil {
		_, err = p.misfits(c, manifest, choice, p.wantedOfReplacement(choice) == Finished)
	}
	return c.Secrets.HideIn(p.Secrets().HideIn(err))
}

func (p *Pipeline) askForManifest() (host.Manifest, error) {
	ctx, cancel := context.WithTimeout(p.fleet.life, requestLimit)
	defer cancel()
	process, err := p.reach(ctx)
	if err != nil {
		return host.Manifest{}, err
	}
	return host.ReadManifest.Ask(ctx, process, host.Nothing{})
}

// readManifest stops the run only if that cannot answer, as when it waits for a broker or is stuck.
func (p *Pipeline) readManifest() (_ host.Manifest, isStopped bool, _ error) {
	if p.Status() != Starting {
		if manifest, err := p.askForManifest(); err == nil {
			return manifest, false, nil
		}
	}
	p.halt()
	manifest, err := p.askForManifest()
	return manifest, true, err
}

// misfits returns the steps whose state a candidate cannot take over, which may be an error.
func (p *Pipeline) misfits(c *candidate, manifest host.Manifest, choice Misfits, finishing bool) ([]string, error) {
	conflicts, err := host.Conflicts.Ask(p.fleet.life, c.process, manifest)
	if err != nil {
		return nil, err
	}
	steps := slices.Sorted(maps.Keys(conflicts))
	var reasons []string
	for _, step := range steps {
		reasons = append(reasons, fmt.Sprintf("step %s does not match its state: %s", step, strings.Join(conflicts[step], "; ")))
	}
	isSealed := !finishing && (manifest.Sealed || p.stored.Wanted == Finished)
	if isSealed {
		steps, reasons = slices.Sorted(maps.Keys(manifest.Steps)), []string{"the pipeline is finished, and its state is sealed"}
	}
	if reasons == nil || choice == Reset || choice == Rebuild && !isSealed {
		return steps, nil
	}
	advice := "To discard that state and go on from where the inputs have got to, add ?reset=true"
	if !isSealed && p.CanReplay() {
		advice = "To make that state what it would have been, add ?rebuild=true. " + advice
	}
	return nil, host.Conflictf("%s\n%s", strings.Join(reasons, "\n"), advice)
}

// changeStateAndLaunch puts the state back if the new pipeline cannot start. change saves what it is about to alter.
func (p *Pipeline) changeStateAndLaunch(c *candidate, s stored, change func(before undo) error) error {
	before := undo{p, p.hasFinished()}
	if err := before.drop(); err != nil {
		return err
	}
	err := change(before)
	if err == nil {
		err = p.launch(c, s)
	}
	if err != nil {
		p.halt()
		if lost := before.restore(); lost != nil {
			return errors.Join(err, lost)
		}
	}
	if err := before.drop(); err != nil {
		p.log.Warn("cannot remove a copy of the old state", "error", err)
	}
	return err
}

func (p *Pipeline) resetFor(s stored, steps []string, before undo) error {
	if err := p.save(s); err != nil || !p.hasState() {
		return err
	}
	return p.openState(func(in *engine.Inspector) error {
		// A run that was going when the steps were chosen may have finished since.
		if in.Sealed() {
			steps = in.Steps()
		}
		if len(steps) > 0 || in.Sealed() {
			if err := before.save(in); err != nil {
				return err
			}
		}
		if err := p.discard(in, steps); err != nil {
			return err
		}
		return errors.Join(p.markFinished(false), in.Unseal())
	})
}

func (p *Pipeline) discard(in *engine.Inspector, steps []string) error {
	for _, step := range steps {
		p.log.Warn("discarding state", "step", step)
		if err := in.Reset(step); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pipeline) hasState() bool {
	_, err := os.Stat(p.stateDir)
	return !errors.Is(err, fs.ErrNotExist)
}

// openState is for work that builds no step, and so needs no process of its own. No process has the state.
func (p *Pipeline) openState(use func(*engine.Inspector) error) error {
	in, err := engine.Inspect(p.stateDir, nil)
	if err != nil {
		return err
	}
	err = use(in)
	return errors.Join(err, in.Close())
}

// revert goes back to the definition that a failed replacement displaced.
func (p *Pipeline) revert(old stored) {
	p.halt()
	if err := p.save(old); err != nil {
		p.settle(Failed, err)
		return
	}
	p.mu.Lock()
	p.failure, p.crashes = "", 0
	p.mu.Unlock()
	_ = p.start(old, nil, host.Chores{}).opened() // the status shows it
}
