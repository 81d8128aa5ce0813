package server

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/server/fleet"
	"github.com/weir-stream/weir/internal/server/host"
)

func (a *api) addRejects() {
	addFor(a, operation(http.MethodGet, "/rejects", "list-rejects", "List the open rejects, and count them by reason"), listRejects)
	op := operation(http.MethodGet, "/rejects/download", "download-rejects", "Download the open rejects, oldest first, as a file that can be mended")
	op.Responses = map[string]*huma.Response{"200": {Description: "JSON Lines.", Content: map[string]*huma.MediaType{jsonLines: {}}}}
	addFor(a, op, a.downloadRejects)
}

// A Filtered is a request about some of a pipeline's rejects.
type Filtered struct {
	Named
	Reason  string `query:"reason"`
	Step    string `query:"step"`
	Through uint64 `query:"through" doc:"Leave out those that came after the page that gave this."`
}

func (f Filtered) filter() engine.RejectFilter {
	return engine.RejectFilter{Reason: f.Reason, Step: f.Step, Through: f.Through}
}

type rejectsRequest struct {
	Filtered
	Order  string `query:"order" default:"newest" enum:"newest,oldest"`
	Cursor uint64 `query:"cursor" doc:"The next of the page before."`
	Limit  int    `query:"limit" default:"100" minimum:"1" maximum:"10000"`
}

func listRejects(ctx context.Context, p *fleet.Pipeline, r *rejectsRequest) (*reply[engine.RejectPage], error) {
	return answer(rejectsOf(ctx, p, engine.RejectQuery{RejectFilter: r.filter(), OldestFirst: r.Order == "oldest", Cursor: r.Cursor, Limit: r.Limit}))
}

func rejectsOf(ctx context.Context, p *fleet.Pipeline, q engine.RejectQuery) (engine.RejectPage, error) {
	page, err := fleet.Ask(ctx, p, host.Rejects, q)
	secrets := p.Secrets()
	for i, row := range page.Rows {
		page.Rows[i] = hideInReject(row, secrets)
	}
	return page, err
}

// hideInReject hides secrets in the detail, which may quote an expression.
func hideInReject(row []byte, secrets *host.Secrets) []byte {
	return rewrite(row, "detail", func(detail record.Value) record.Value { return record.Text(secrets.Hide(detail.String())) })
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

func (a *api) downloadRejects(ctx context.Context, p *fleet.Pipeline, r *Filtered) (*huma.StreamResponse, error) {
	q := engine.RejectQuery{RejectFilter: r.filter(), OldestFirst: true, Limit: 10_000}
	next := func() (engine.RejectPage, error) {
		ctx, cancel := context.WithTimeout(ctx, a.timeout)
		defer cancel()
		page, err := rejectsOf(ctx, p, q)
		q.Through, q.Cursor = page.Through, page.Next
		return page, err
	}
	page, err := next()
	if err != nil {
		return nil, err
	}
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		_, w := humago.Unwrap(ctx)
		w.Header().Set("Content-Type", jsonLines)
		w.Header().Set("Content-Disposition", `attachment; filename="rejects.jsonl"`)
		for {
			var lines []byte
			for _, row := range page.Rows {
				lines = append(append(lines, row...), '\n')
			}
			_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(2 * a.timeout)) // the server's own then holds
			if _, err := w.Write(lines); err != nil || page.Next == 0 {
				return
			}
			if page, err = next(); err != nil {
				panic(http.ErrAbortHandler) // so that the client does not take a part for the whole
			}
		}
	}}, nil
}

// A Choice picks rejects: by their edited rows, by their ids, or by a filter.
type Choice struct {
	Rows []json.RawMessage `json:"rows,omitempty" doc:"Rows as they are listed, each with its id, and with its record mended."`
	IDs  []string          `json:"ids,omitempty"`
	engine.RejectFilter
	All bool `json:"all,omitempty" doc:"Needed if nothing else picks them."`
}

func (a *api) addErrands() {
	errand := func(verb, summary string, dismiss bool) {
		addFor(a, operation(http.MethodPost, "/rejects/"+verb, verb+"-rejects", summary), func(ctx context.Context, p *fleet.Pipeline, r *posted[Choice]) (*reply[engine.Outcome], error) {
			errand, err := r.Body.errand(dismiss)
			if err != nil {
				return nil, err
			}
			return answer(p.Do(ctx, errand))
		})
	}
	errand("resubmit", "Have rejects enter the pipeline again, each once, where they were refused", false)
	errand("dismiss", "Take rejects out of the queue without counting them", true)
}

func (c Choice) errand(dismiss bool) (engine.Errand, error) {
	errand := engine.Errand{Dismiss: dismiss, IDs: c.IDs, RejectFilter: c.RejectFilter}
	ways := 0
	for _, isUsed := range []bool{len(c.Rows) > 0, len(c.IDs) > 0, c.All || c.Reason != "" || c.Step != ""} {
		if isUsed {
			ways++
		}
	}
	if ways != 1 {
		return errand, component.Usagef("pick the rejects in one way: by `rows`, by `ids`, by `reason` or `step`, or with `all`")
	}
	for i, text := range c.Rows {
		switch row, id := RejectRow(text); {
		case id == "":
			return errand, component.Usagef("row %d must be a reject's row, with its `id` and its `record`", i+1)
		case dismiss:
			errand.IDs = append(errand.IDs, id)
		default:
			errand.Rows = append(errand.Rows, row)
		}
	}
	return errand, nil
}

// RejectRow puts JSON on one line, and returns its id, or "" if it is not the row of a reject.
func RejectRow(text json.RawMessage) (row []byte, id string) {
	var line bytes.Buffer
	if json.Compact(&line, text) != nil {
		return nil, ""
	}
	value := record.JSON(line.Bytes())
	if value.Kind() != record.KindObject || value.Member("id").Kind() != record.KindText || value.Member("record").IsNil() {
		return nil, ""
	}
	return line.Bytes(), value.Member("id").String()
}
