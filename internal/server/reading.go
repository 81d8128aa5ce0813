package server

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weir-stream/weir/internal/cluster"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/server/fleet"
	"github.com/weir-stream/weir/internal/server/monitor"
)

func (a *api) addReading() {
	get := func(path, id, summary string) huma.Operation { return operation(http.MethodGet, path, id, summary) }
	add(a, get(pipelinesPath, "list-pipelines", "List the pipelines, without their nodes"), a.listPipelines)
	addFor(a, get("", "get-pipeline", "Describe a pipeline, with its figures since the server started"), getPipeline)
	addFor(a, get("/state", "list-state", "List the steps that have committed state"), listState)
	addFor(a, get("/state/{step}", "get-state", "Read a step's committed state, in order of key"), getState)
	addFor(a, get("/cluster", "get-cluster", "List the members and partitions of the pipeline's cluster"), getCluster)
	addFor(a, get("/rejects", "list-rejects", "List the latest rejects, newest first"), listRejects)
	addFor(a, get("/quality/{step}", "get-quality", "Show a window step's recent checks, by key and window"), getGrid)
	addFor(a, get("/quality/{step}/{id}", "get-series", "List one key's recent windows"), getSeries)
}

// PipelineList is every pipeline, in order of name.
type PipelineList struct {
	Pipelines []fleet.Description `json:"pipelines"`
}

func (a *api) listPipelines(context.Context, *struct{}) (*reply[PipelineList], error) {
	list := PipelineList{[]fleet.Description{}}
	for _, p := range a.fleet.List() {
		d := p.Describe()
		d.Nodes = nil
		list.Pipelines = append(list.Pipelines, d)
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

// rewrite returns an object with one member changed.
func rewrite(object []byte, member string, change func(record.Value) record.Value) []byte {
	result := []byte{'{'}
	for name, value := range record.JSON(object).Members() {
		if name.String() == member {
			value = change(value)
		}
		result = record.AppendMember(result, name, value)
	}
	return append(result, '}')
}

func listState(ctx context.Context, p *fleet.Pipeline, _ *Named) (*reply[RowList], error) {
	list := RowList{[]json.RawMessage{}}
	err := p.Inspect(ctx, func(in engine.StateReader) error {
		for _, step := range in.Steps() {
			row, err := in.Counts(ctx, step)
			if err != nil {
				return err
			}
			list.Rows = append(list.Rows, row)
		}
		return nil
	})
	return answer(list, err)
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

// KeyParts reads a key as it is written in a URL or on the command line.
func KeyParts(words []string) []record.Value {
	parts := make([]record.Value, len(words))
	for i, word := range words {
		if parts[i] = record.Text(word); word == `\N` {
			parts[i] = record.Null()
		}
	}
	return parts
}

func (k Keyed) check(in engine.StateReader) error {
	if slices.Contains(in.Steps(), k.Step) {
		return nil
	}
	return monitor.NotFound(component.Position{}.Unknown("step with state", k.Step, in.Steps()).Error())
}

type stateRequest struct {
	Keyed
	Prefix string `query:"prefix" doc:"The start of the key field that follows those given."`
	Cursor string `query:"cursor" doc:"The next of the page before."`
	Limit  int    `query:"limit" default:"100" minimum:"1" maximum:"10000"`
}

func getState(ctx context.Context, p *fleet.Pipeline, r *stateRequest) (*reply[engine.Page], error) {
	var page engine.Page
	err := p.Inspect(ctx, func(in engine.StateReader) (err error) {
		if err = r.check(in); err == nil {
			page, err = in.Page(ctx, engine.Query{Step: r.Step, Key: KeyParts(r.Key), Prefix: r.Prefix, Cursor: r.Cursor, Limit: r.Limit})
		}
		return err
	})
	return answer(page, err)
}

type rejectsRequest struct {
	Named
	Reason string `query:"reason"`
	Step   string `query:"step"`
	Limit  int    `query:"limit" default:"100" minimum:"1" maximum:"10000"`
}

func listRejects(_ context.Context, p *fleet.Pipeline, r *rejectsRequest) (*reply[RowList], error) {
	return answer(RowList{rejectsOf(p, r.Reason, r.Step, r.Limit)}, nil)
}

func rejectsOf(p *fleet.Pipeline, reason, step string, limit int) []json.RawMessage {
	rows, secrets := p.Monitor.Rejects(reason, step, limit), p.Secrets()
	for i, row := range rows {
		rows[i] = hideInReject(row, secrets)
	}
	return rows
}

// hideInReject hides secrets in the detail, which may quote an expression.
func hideInReject(row []byte, secrets *fleet.Secrets) []byte {
	return rewrite(row, "detail", func(detail record.Value) record.Value { return record.Text(secrets.Hide(detail.String())) })
}

type gridRequest struct {
	Named
	Step    string `path:"step"`
	Search  string `query:"search" doc:"Text that a part of the key must hold."`
	Failing bool   `query:"failing" doc:"Only keys for which some check did not hold."`
	Offset  int    `query:"offset" minimum:"0"`
	Limit   int    `query:"limit" default:"50" minimum:"1" maximum:"1000"`
	Columns int    `query:"columns" default:"60" minimum:"1" maximum:"1000"`
}

func getGrid(_ context.Context, p *fleet.Pipeline, r *gridRequest) (*reply[monitor.Grid], error) {
	return answer(p.Monitor.Grid(monitor.GridQuery{
		Step: r.Step, Search: r.Search, OnlyFailing: r.Failing, Offset: r.Offset, Limit: r.Limit, Columns: r.Columns,
	}))
}

type seriesRequest struct {
	Named
	Step  string `path:"step"`
	ID    string `path:"id" doc:"The key's id in the grid."`
	Limit int    `query:"limit" default:"500" minimum:"1" maximum:"10000"`
}

func getSeries(_ context.Context, p *fleet.Pipeline, r *seriesRequest) (*reply[monitor.Series], error) {
	return answer(p.Monitor.Series(r.Step, r.ID, r.Limit))
}
