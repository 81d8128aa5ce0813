package server

import (
	"context"
	"errors"
	"net/http"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/weir-stream/weir/internal/cluster"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/server/console"
	"github.com/weir-stream/weir/internal/server/fleet"
	"github.com/weir-stream/weir/internal/server/host"
	"github.com/weir-stream/weir/internal/server/monitor"
)

const (
	healthPath     = "/healthz"
	readyPath      = "/readyz"
	pipelinesPath  = "/api/pipelines"
	pipelinePath   = pipelinesPath + "/{name}"
	playgroundPath = "/api/playground"
)

// An api is the routes of one fleet. Its OpenAPI description comes from their types.
type api struct {
	huma         huma.API
	fleet        *fleet.Fleet
	version      string
	timeout      time.Duration
	hasTokenFile bool
	// tails, trials and replays each hold a value for every one that is going on.
	tails, trials, replays chan struct{}
}

const (
	maxTails   = 64
	maxTrials  = 2
	maxReplays = 2
)

func routes(pipelines *fleet.Fleet, options Options, hasTokenFile bool) http.Handler {
	config := huma.DefaultConfig("Weir", options.Version)
	// The library's documentation page comes from a CDN, and its hooks add $schema to every body.
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = "/api/openapi", "", "", nil
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}

	mux := http.NewServeMux()
	a := &api{
		huma: humago.New(mux, config), fleet: pipelines, version: options.Version, timeout: options.RequestTimeout, hasTokenFile: hasTokenFile,
		tails: make(chan struct{}, maxTails), trials: make(chan struct{}, maxTrials), replays: make(chan struct{}, maxReplays),
	}
	a.addProbes()
	a.addReading()
	a.addRejects()
	a.addTail()
	if !pipelines.ReadOnly() {
		a.addChanges()
		a.addErrands()
		a.addJournal()
		a.addPlayground()
		a.addTasks()
	}
	mux.Handle("GET /metrics", metricsHandler(pipelines))
	console.Register(mux)
	return a.explainMisses(mux)
}

// explainMisses gives a request that has no route an error of the API's shape.
func (a *api) explainMisses(mux *http.ServeMux) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		miss, pattern := mux.Handler(r)
		if pattern != "" {
			mux.ServeHTTP(w, r)
			return
		}
		miss.ServeHTTP(headersOnly{w}, r)
		status, detail := http.StatusNotFound, "there is no such route; /api/openapi.json lists them"
		if allowed := w.Header().Get("Allow"); allowed != "" {
			status, detail = http.StatusMethodNotAllowed, "this route takes "+allowed
		}
		if a.fleet.ReadOnly() && r.Method != http.MethodGet {
			detail = "`weir run --listen` is read-only; use `weir serve` to make changes"
		}
		refuse(w, status, detail)
	})
}

// headersOnly keeps a handler's headers, and drops its status and body.
type headersOnly struct{ http.ResponseWriter }

func (headersOnly) WriteHeader(int)                {}
func (headersOnly) Write(body []byte) (int, error) { return len(body), nil }

// A reply is a response that has only a body.
type reply[T any] struct{ Body T }

func answer[T any](body T, err error) (*reply[T], error) { return &reply[T]{body}, err }

// add registers a route, with the limits and the error statuses that all share.
func add[In, Out any](a *api, op huma.Operation, handle func(context.Context, *In) (*Out, error)) {
	op.MaxBodyBytes, op.BodyReadTimeout = maxBodySize, a.timeout
	_, op.SkipValidateBody = reflect.TypeFor[In]().FieldByName("RawBody")
	if op.Middlewares == nil && reflect.TypeFor[Out]() != reflect.TypeFor[huma.StreamResponse]() {
		op.Middlewares = huma.Middlewares{a.limitTime}
	}
	huma.Register(a.huma, op, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handle(ctx, in)
		if err != nil {
			return nil, huma.NewError(statusOf(err), err.Error())
		}
		return out, nil
	})
}

// A Named is a request about one pipeline. It is exported so that its field can be filled in.
type Named struct {
	Name string `path:"name" doc:"The pipeline's name."`
}

func (n Named) pipelineName() string { return n.Name }

// addFor registers a route under a pipeline's path.
func addFor[In interface{ pipelineName() string }, Out any](a *api, op huma.Operation, handle func(context.Context, *fleet.Pipeline, *In) (*Out, error)) {
	op.Path = pipelinePath + op.Path
	add(a, op, func(ctx context.Context, in *In) (*Out, error) {
		p, err := a.fleet.Get((*in).pipelineName())
		if err != nil {
			return nil, err
		}
		out, err := handle(ctx, p, in)
		return out, p.Secrets().HideIn(err)
	})
}

func operation(method, path, id, summary string) huma.Operation {
	return huma.Operation{Method: method, Path: path, OperationID: id, Summary: summary}
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func statusOf(err error) int {
	if known, ok := errors.AsType[huma.StatusError](err); ok {
		return known.GetStatus()
	}
	switch {
	case is[monitor.NotFound](err):
		return http.StatusNotFound
	case is[host.Conflict](err):
		return http.StatusConflict
	case is[*component.UsageError](err), is[fleet.StartError](err):
		return http.StatusUnprocessableEntity
	case is[cluster.Unavailable](err), errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

// Health is the answer to a probe.
type Health struct {
	Status string `json:"status"`
}

// Info describes a server.
type Info struct {
	Version   string `json:"version"`
	ReadOnly  bool   `json:"read_only" doc:"It is one weir run, which cannot be changed from here."`
	Root      string `json:"root" doc:"The folder from which pipelines' paths start."`
	TokenFile bool   `json:"token_file,omitempty" doc:"The token is the content of .weir/token there."`
}

func (a *api) addProbes() {
	probe := func(path, id, summary string, holds func() bool) {
		op := operation(http.MethodGet, path, id, summary)
		op.Security = []map[string][]string{{}}
		add(a, op, func(context.Context, *struct{}) (*reply[Health], error) {
			if !holds() {
				return nil, huma.Error503ServiceUnavailable("pipelines are starting")
			}
			return answer(Health{"ok"}, nil)
		})
	}
	probe(healthPath, "health", "Whether the server is up", func() bool { return true })
	probe(readyPath, "readiness", "Whether pipelines have opened their state, inputs and outputs", a.fleet.Ready)
	add(a, operation(http.MethodGet, "/api/server", "get-server", "Describe the server"), func(context.Context, *struct{}) (*reply[Info], error) {
		return answer(Info{a.version, a.fleet.ReadOnly(), a.fleet.Root(), a.hasTokenFile}, nil)
	})
}
