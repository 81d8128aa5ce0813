package fleet

import (
	"context"
	"errors"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/server/host"
)

// Do resubmits or dismisses rejects, and returns once that is committed. To resubmit, it resumes a pipeline that is suspended.
func (p *Pipeline) Do(ctx context.Context, errand engine.Errand) (engine.Outcome, error) {
	if err := p.begin(); err != nil {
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
		return outcome, host.Conflict("the pipeline is still working through those rejects; their count shows how far it has got")
	}
	return outcome, explainCrash(err)
}

// submit gives an errand to a run. It returns no process for a dismissal that needs none.
func (p *Pipeline) submit(ctx context.Context, errand engine.Errand) (_ *host.Process, ticket int, err error) {
	if r := p.current(); r != nil && r.isActive && !closed(r.done) {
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
	switch status := p.Status(); {
	case errand.Dismiss:
		return nil, 0, nil
	case status == Finished:
		return nil, 0, host.Conflict("the pipeline is finished, and its state is sealed; download the rejects, or dismiss them")
	case status != Suspended:
		return nil, 0, host.Conflictf("the pipeline is %s; resume it, and then resubmit", status)
	}
	// Loading again reads any table that has been mended.
	c, err := p.loadSound(p.stored.Definition)
	if err != nil {
		return nil, 0, err
	}
	defer p.dropUnlessAdopted(c)
	if err := p.start(p.stored, c, &errand).opened(); err != nil {
		return nil, 0, StartError{err}
	}
	return c.process, host.FirstTicket, nil
}
