package server

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weir-stream/weir/internal/cluster"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/server/fleet"
	"github.com/weir-stream/weir/internal/server/host"
	"github.com/weir-stream/weir/internal/server/monitor"
)

func (a *api) addReading() {
	get := func(path, id, summary string) huma.Operation { return operation(http.MethodGet, path, id, summary) }
	add(a, get(pipelinesPath, "list-pipelines", "List the pipelines, without their nodes"), a.listPipelines)
	addFor(a, get("", "get-pipeline", "Describe a pipeline, with the counts of all that it has committed"), getPipeline)
	addFor(a, get("/state", "list-state", "List the steps that have committed state"), listState)
	addFor(a, get("/state/{step}", "get-state", "Read a step's committed state, in order of key"), getState)
	addFor(a, get("/cluster", "get-cluster", "List the members and partitions of the pipeline's cluster"), getCluster)
	addFor(a, get("/quality/{step}", "get-quality", "Show a window step's checks, by key and window"), getGrid)
	addFor(a, get("/quality/{step}/{id}", "get-series", "List one key's windows"), getSeries)
}

// PipelineList is every pipeline, in order of name.
type PipelineList struct {
	Pipelines []fleet.Description `json:"pipelines"`
}

func (a *api) listPipelines(context.Context, *struct{}) (*reply[PipelineList], error) {
	list := PipelineList{a.fleet.Describe()}
	for i := range list.Pipelines {
		list.Pipelines[i].Nodes, list.Pipelines[i].Passed = nil, nil
	}
	return answer(list, nil)
}

func getPipeline(_ context.Context, p *fleet.Pipeline, _ *Named) (*reply[fleet.Description], error) {
	return answer(p.Describe(), nil)
}

func getCluster(ctx context.Context, p *fleet.Pipeline, _ *Named) (*reply[cluster.Roster], error) {
	return answer(p.Roster(ctx))
}

// RowList is JSON objects.
type RowList struct {
	Rows []json.RawMessage `json:"rows"`
}

func listState(ctx context.Context, p *fleet.Pipeline, _ *Named) (*reply[RowList], error) {
	rows, err := fleet.Ask(ctx, p, host.ListState, host.Nothing{})
	return answer(RowList{rows}, err)
}

// A Keyed is a request about a step's state.
type Keyed struct {
	Named
	Step string   `path:"step"`
	Key  []string `query:"key,explode" doc:"One for each key field, in order. \\N stands for null."`
}

// Resolve implements huma.Resolver. Empty text is a key too, but the library drops an empty parameter.
func (k *Keyed) Resolve(ctx huma.Context) []error {
	k.Key = new(ctx.URL()).Query()["key"]
	return nil
}

func (k *Keyed) key() host.Key { return host.Key{Step: k.Step, Words: k.Key} }

type stateRequest struct {
	Keyed
	Prefix string `query:"prefix" doc:"The start of the key field that follows those given."`
	Search string `query:"search" doc:"Words that the key must hold, in any letter case and with or without accents. This reads every key."`
	Cursor string `query:"cursor" doc:"The next of the page before."`
	Limit  int    `query:"limit" default:"100" minimum:"1" maximum:"10000"`
}

func getState(ctx context.Context, p *fleet.Pipeline, r *stateRequest) (*reply[engine.Page], error) {
	return answer(fleet.Ask(ctx, p, host.ReadState, host.StateQuery{Key: r.key(), Prefix: r.Prefix, Search: r.Search, Cursor: r.Cursor, Limit: r.Limit}))
}

// A Windowed is a request about a window step's history.
type Windowed struct {
	Named
	Step    string `path:"step"`
	Columns int    `query:"columns" default:"60" minimum:"1" maximum:"1000" doc:"The most that the grid may have."`
	Latest  bool   `query:"latest" doc:"Only the latest windows, with a column each."`
}

func (w Windowed) span() monitor.Span { return monitor.Span{Columns: w.Columns, LatestOnly: w.Latest} }

func (w Windowed) check(p *fleet.Pipeline) error {
	var steps []string
	for _, node := range p.Nodes() {
		if node.Role == "step" && node.Kind == "window" {
			steps = append(steps, node.Name)
		}
	}
	return monitor.Among(steps, "window step", w.Step)
}

type gridRequest struct {
	Windowed
	Search  string `query:"search" doc:"Words that the key must hold, in any letter case and with or without accents."`
	Failing bool   `query:"failing" doc:"Only keys for which some check did not hold."`
	Check   string `query:"check" doc:"Only keys for which this check did not hold, and only its verdicts."`
	Order   string `query:"order" default:"worst" enum:"worst,now" doc:"Keys with the most failures first, or those that are failing now and then those that have fallen silent."`
	Offset  int    `query:"offset" minimum:"0"`
	Limit   int    `query:"limit" default:"50" minimum:"1" maximum:"1000"`
}

func getGrid(ctx context.Context, p *fleet.Pipeline, r *gridRequest) (*reply[monitor.Grid], error) {
	if err := r.check(p); err != nil {
		return nil, err
	}
	q := monitor.GridQuery{
		Search: r.Search, OnlyFailing: r.Failing, Check: r.Check, FailingNowFirst: r.Order == "now", Offset: r.Offset, Limit: r.Limit, Span: r.span(),
	}
	return answer(fleet.Ask(ctx, p, host.Grid, host.GridQuery{Step: r.Step, GridQuery: q}))
}

type seriesRequest struct {
	Windowed
	ID    string `path:"id" doc:"The key's id in the grid."`
	Limit int    `query:"limit" default:"500" minimum:"1" maximum:"10000"`
}

func getSeries(ctx context.Context, p *fleet.Pipeline, r *seriesRequest) (*reply[monitor.Series], error) {
	if err := r.check(p); err != nil {
		return nil, err
	}
	return answer(fleet.Ask(ctx, p, host.Series, host.SeriesQuery{Step: r.Step, ID: r.ID, Span: r.span(), Limit: r.Limit}))
}
