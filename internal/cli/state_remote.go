package cli

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/server"
)

// A stateStore is an *engine.Inspector, or a server's pipeline standing in for one.
type stateStore interface {
	Steps() []string
	Overview(step string) ([]byte, error)
	Rows(step string, key []record.Value, visit func(row []byte) error) error
	Delete(step string, key []record.Value) (int, error)
	Reset(step string) error
	Backup(w io.Writer) error
	Close() error
}

// A stateLocation is a state folder or, failing that, a pipeline on a server.
type stateLocation struct {
	serverFlags
	dir, pipeline string
}

func (p *stateLocation) open(ctx context.Context, registry *component.Registry) (stateStore, error) {
	switch remote := p.address+p.root+p.pipeline != ""; {
	case remote == (p.dir != ""):
		return nil, component.Usagef("give either a state folder with --state, or a running server with --server or --root")
	case !remote:
		return engine.Inspect(p.dir, registry)
	}
	client, name, err := p.dialPipeline(ctx, p.pipeline)
	return &remoteState{ctx: ctx, client: client, pipeline: name}, err
}

func onlyPipeline(ctx context.Context, client *server.Client) (string, error) {
	list, err := client.Pipelines(ctx)
	if err != nil {
		return "", err
	}
	var names []string
	for _, d := range list {
		names = append(names, d.Name)
	}
	if len(names) != 1 {
		return "", component.Usagef("the server has %d pipelines; choose one with --pipeline [%s]", len(names), printable(strings.Join(names, ", ")))
	}
	return names[0], nil
}

type remoteState struct {
	ctx      context.Context
	client   *server.Client
	pipeline string
	// Steps fetches overviews, and Close reports its error.
	overviews map[string]json.RawMessage
	err       error
}

func (r *remoteState) call(method string, query url.Values, into any, under ...string) error {
	return r.client.Call(r.ctx, method, server.PipelinePath(r.pipeline, append([]string{"state"}, under...)...), query, into)
}

func (r *remoteState) Steps() (steps []string) {
	var list server.RowList
	r.err, r.overviews = r.call(http.MethodGet, nil, &list), map[string]json.RawMessage{}
	for _, row := range list.Rows {
		step := record.JSON(row).Member("step").String()
		steps, r.overviews[step] = append(steps, step), row
	}
	return steps
}

func (r *remoteState) Overview(step string) ([]byte, error) { return r.overviews[step], nil }

func keyQuery(key []record.Value) url.Values {
	query := url.Values{}
	for _, part := range key {
		if part.IsNil() {
			part = record.Text(`\N`)
		}
		query.Add("key", part.String())
	}
	return query
}

func (r *remoteState) Rows(step string, key []record.Value, visit func([]byte) error) error {
	query := keyQuery(key)
	for query.Set("limit", "10000"); ; {
		var page engine.Page
		err := r.call(http.MethodGet, query, &page, step)
		for i := 0; i < len(page.Rows) && err == nil; i++ {
			err = visit(page.Rows[i])
		}
		if err != nil || page.Next == "" {
			return err
		}
		query.Set("cursor", page.Next)
	}
}

func (r *remoteState) Delete(step string, key []record.Value) (int, error) {
	var result server.Deletion
	err := r.call(http.MethodDelete, keyQuery(key), &result, step)
	return result.Deleted, err
}

func (r *remoteState) Reset(step string) error {
	return r.call(http.MethodPost, nil, nil, step, "reset")
}

// Backup is not offered over the network, because stored settings hold the environment's values.
func (r *remoteState) Backup(io.Writer) error {
	return component.Usagef("a backup is made from the folder; pause the pipeline, then give --state ROOT/%s/pipelines/%s/state", component.PrivateDir, r.pipeline)
}

func (r *remoteState) Close() error { return r.err }
