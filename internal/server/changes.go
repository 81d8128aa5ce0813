package server

import (
	"context"
	"net/http"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/server/fleet"
	"github.com/weir-stream/weir/internal/server/host"
)

func (a *api) addChanges() {
	add(a, untimed(operation(http.MethodPut, pipelinePath, "put-pipeline", "Create a pipeline, or replace one and hand its state over")), a.putPipeline)
	addFor(a, operation(http.MethodGet, "/source", "get-source", "Show a pipeline's file, without its secrets"), getSource)
	addFor(a, operation(http.MethodDelete, "", "delete-pipeline", "Stop a pipeline and delete its state; its outputs stay"),
		func(_ context.Context, p *fleet.Pipeline, _ *Named) (*struct{}, error) { return nil, p.Delete() })

	action := func(verb, summary string, act func(*fleet.Pipeline, context.Context) error) {
		addFor(a, operation(http.MethodPost, "/"+verb, verb, summary), func(ctx context.Context, p *fleet.Pipeline, _ *Named) (*reply[fleet.Description], error) {
			err := act(p, ctx)
			return answer(p.Describe(), err)
		})
	}
	action("pause", "Commit and stop", func(p *fleet.Pipeline, _ context.Context) error { return p.Pause() })
	action("resume", "Go on from the last commit", func(p *fleet.Pipeline, _ context.Context) error { return p.Resume() })
	action("finish", "Read what input there is, close all windows and seal the state", (*fleet.Pipeline).Finish)

	addFor(a, operation(http.MethodDelete, "/state/{step}", "delete-key", "Delete what a step of a stopped pipeline holds under one key"), deleteKey)
	addFor(a, operation(http.MethodPost, "/state/{step}/reset", "reset-step", "Delete all that a step of a stopped pipeline holds"), resetStep)
}

type putRequest struct {
	Named
	Reset   bool   `query:"reset" doc:"Discard the state of steps that have changed too much to keep it."`
	Rebuild bool   `query:"rebuild" doc:"Make the state of new and changed steps what it would have been, from the journal."`
	DryRun  bool   `query:"dry_run" doc:"Only say whether it would be refused as a replacement, as far as that can be told without starting it."`
	RawBody []byte `contentType:"application/yaml"`
}

type putReply struct {
	Status int
	Body   fleet.Description
}

func (a *api) putPipeline(_ context.Context, r *putRequest) (*putReply, error) {
	misfits := fleet.Refuse
	switch {
	case r.Reset && r.Rebuild:
		return nil, component.Usagef("give reset or rebuild, but not both")
	case r.Reset:
		misfits = fleet.Reset
	case r.Rebuild:
		misfits = fleet.Rebuild
	}
	d := host.Definition{Source: string(r.RawBody)}
	if r.DryRun {
		p, err := a.fleet.Get(r.Name)
		if err != nil {
			return nil, err
		}
		return &putReply{http.StatusOK, p.Describe()}, p.Rehearse(d, misfits)
	}
	p, outcome, err := a.fleet.Put(r.Name, d, misfits)
	switch {
	case err != nil:
		return nil, err
	case outcome.Created:
		return &putReply{http.StatusCreated, p.Describe()}, nil
	}
	return &putReply{http.StatusOK, p.Describe()}, nil
}

// Source is a pipeline's file.
type Source struct {
	Source string `json:"source"`
}

func getSource(_ context.Context, p *fleet.Pipeline, _ *Named) (*reply[Source], error) {
	return answer(Source{p.Definition().Shown()}, nil)
}

// Deletion counts the pieces of state that a key had.
type Deletion struct {
	Deleted int `json:"deleted"`
}

func deleteKey(ctx context.Context, p *fleet.Pipeline, r *Keyed) (*reply[Deletion], error) {
	deleted, err := fleet.Edit(ctx, p, host.DeleteKey, r.key())
	return answer(Deletion{deleted}, err)
}

type stepRequest struct {
	Named
	Step string `path:"step"`
}

func resetStep(ctx context.Context, p *fleet.Pipeline, r *stepRequest) (*struct{}, error) {
	_, err := fleet.Edit(ctx, p, host.ResetStep, r.Step)
	return nil, err
}
