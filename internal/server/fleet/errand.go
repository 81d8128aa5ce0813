package fleet

import (
	"context"
	"errors"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/server/host"
)

var errStillWorking = host.Conflict("the pipeline is still working through those rejects; their count shows how far it has got")

// Do resubmits or dismisses rejects, and returns once that is committed. To resubmit, it resumes a pipeline that is suspended.
func (p *Pipeline) Do(ctx context.Context, errand engine.Errand) (engine.Outcome, error) {
	if err := p.beginWithin(ctx); err != nil {
		return engine.Outcome{}, err
	}
	process, ticket, err := p.submit(ctx, errand)
	if err == nil && process == nil {
		defer p.change.Unlock()
		return edit(ctx, p, host.Dismiss, errand)
	}
	p.change.Unlock()
	if err != nil {
		return engine.Outcome{}, err
	}
	outcome, err := host.Collect.Ask(ctx, process, ticket)
	if errors.Is(err, context.DeadlineExceeded) {
		return outcome, errStillWorking
	}
	return outcome, explainCrash(err)
}

// submit gives an errand to a run. It returns no process for a dismissal that needs none.
func (p *Pipeline) submit(ctx context.Context, errand engine.Errand) (_ *host.Process, ticket int, err error) {
	if r := p.activeRun(); r != nil {
		process, err := p.reach(ctx)
		if err == nil && !closed(r.done) {
			ticket, err = host.Submit.Ask(ctx, process, errand)
		}
		if ticket != 0 || err != nil {
			return process, ticket, err
		}
		if !r.await(ctx, nil) {
			return nil, 0, host.Conflict("the pipeline is stopping; try again")
		}
	}
	if errand.Dismiss {
		return nil, 0, nil
	}
	c, err := p.reloadFor("resubmit")
	if err != nil {
		return nil, 0, err
	}
	defer p.dropUnlessAdopted(c)
	r := p.start(p.stored, c, host.Chores{Errand: &errand})
	if err := r.opened(); err != nil {
		return nil, 0, StartError{err}
	}
	if !closed(r.begun) {
		return nil, 0, errStillWorking
	}
	return c.process, host.FirstTicket, nil
}

// reloadFor loads a suspended pipeline for a run with a chore, and so reads any table that has been mended.
// One that somebody has paused, or that has failed, is not to be started in passing.
func (p *Pipeline) reloadFor(chore string) (*candidate, error) {
	switch status := p.Status(); status {
	case Suspended:
		return p.loadSound(p.stored.Definition)
	case Finished:
		return nil, host.Conflictf("the pipeline is finished and its state is sealed, so it is too late to %s", chore)
	default:
		return nil, host.Conflictf("the pipeline is %s; it must be running, or suspended, to %s", status, chore)
	}
}
