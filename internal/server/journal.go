package server

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weir-stream/weir/internal/replay"
	"github.com/weir-stream/weir/internal/server/fleet"
	"github.com/weir-stream/weir/internal/server/host"
)

// A posted is a request about a pipeline that has a body.
type posted[T any] struct {
	Named
	Body T
}

func (a *api) addJournal() {
	post := func(verb, summary string) huma.Operation {
		return untimed(operation(http.MethodPost, "/"+verb, verb, summary))
	}
	addFor(a, post("trace", "Find the input records behind some rows"), a.trace)
	addFor(a, post("compare", "Find the rows that another version of the pipeline would change"), a.compare)
	addFor(a, post("rebuild", "Make steps' state what it would have been; a pipeline that is running stops meanwhile"), rebuild)
	addFor(a, post("forget", "Remove a key from the state, the journal and the kept rejects; a pipeline that is running stops meanwhile"), forget)
	addFor(a, post("close", "Close every window that ends by a time, once the input at hand is read"), closePeriod)
}

// takeReplay waits for a place among the replays, and returns what to run and how to give the place up.
func (a *api) takeReplay(ctx context.Context, p *fleet.Pipeline) (_ host.Past, release func(), _ error) {
	past, err := p.Past()
	if err != nil {
		return past, nil, err
	}
	select {
	case a.replays <- struct{}{}:
		return past, func() { <-a.replays }, nil
	case <-time.After(a.timeout):
		return past, nil, huma.Error429TooManyRequests("other traces or comparisons are going on; try again")
	case <-ctx.Done():
		return past, nil, ctx.Err()
	}
}

func (a *api) trace(ctx context.Context, p *fleet.Pipeline, r *posted[host.TraceQuery]) (*reply[host.Traced], error) {
	past, release, err := a.takeReplay(ctx, p)
	if err != nil {
		return nil, err
	}
	defer release()
	return answer(fleet.Aside(ctx, p, host.Trace, host.Tracing{Past: past, TraceQuery: r.Body}))
}

func (a *api) compare(ctx context.Context, p *fleet.Pipeline, r *posted[host.CompareQuery]) (*reply[host.Compared], error) {
	past, release, err := a.takeReplay(ctx, p)
	if err != nil {
		return nil, err
	}
	defer release()
	return answer(fleet.Aside(ctx, p, host.Compare, host.Comparing{Past: past, CompareQuery: r.Body}))
}

// StepList names steps.
type StepList struct {
	Steps []string `json:"steps,omitempty" doc:"Those to rebuild, with the steps after them, besides any that have changed."`
}

func rebuild(_ context.Context, p *fleet.Pipeline, r *posted[StepList]) (*reply[replay.Rebuilt], error) {
	return answer(p.Rebuild(r.Body.Steps))
}

func forget(_ context.Context, p *fleet.Pipeline, r *posted[host.Subject]) (*reply[replay.Forgotten], error) {
	return answer(p.Forget(r.Body))
}

// A Period is known by its end.
type Period struct {
	Through string `json:"through" minLength:"1" doc:"A date or a time, in the pipeline's zone unless it has an offset. In an answer it is in UTC."`
}

func closePeriod(ctx context.Context, p *fleet.Pipeline, r *posted[Period]) (*reply[Period], error) {
	through, err := p.CloseThrough(ctx, r.Body.Through)
	return answer(Period{through.String()}, err)
}
