package server

import (
	"bytes"
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/server/fleet"
	"github.com/weir-stream/weir/internal/server/host"
)

const (
	jsonLines  = "application/x-ndjson"
	drainEvery = 100 * time.Millisecond
)

type tailRequest struct {
	Named
	Stream string `path:"stream" doc:"An input, a step, STEP.SIDE or $rejects."`
}

func (a *api) addTail() {
	op := operation(http.MethodGet, "/tail/{stream}", "tail", "Follow a stream's records as they pass")
	op.Responses = map[string]*huma.Response{"200": {
		Description: `JSON Lines: {"key", "meta", "payload"} for each record, and {"skipped": N} where there were too many to show.`,
		Content:     map[string]*huma.MediaType{jsonLines: {}},
	}}
	addFor(a, op, func(ctx context.Context, p *fleet.Pipeline, r *tailRequest) (*huma.StreamResponse, error) {
		select {
		case a.tails <- struct{}{}:
		default:
			return nil, huma.Error429TooManyRequests("too many tails are open; close one")
		}
		tail, err := p.Listen(ctx, r.Stream)
		if err != nil {
			<-a.tails
			return nil, err
		}
		return &huma.StreamResponse{Body: func(ctx huma.Context) {
			defer func() { <-a.tails }()
			defer tail.Close()
			request, w := humago.Unwrap(ctx)
			a.follow(request.Context(), w, p, tail)
		}}, nil
	})
}

// follow ends when the client goes or stops reading, or the pipeline or its stream is gone.
func (a *api) follow(ctx context.Context, w http.ResponseWriter, p *fleet.Pipeline, tail *fleet.Tail) {
	w.Header().Set("Content-Type", jsonLines)
	w.Header().Set("X-Accel-Buffering", "no")
	control, ticker := http.NewResponseController(w), time.NewTicker(drainEvery)
	defer ticker.Stop()
	if control.Flush() != nil {
		return
	}
	for control.SetWriteDeadline(time.Now().Add(a.timeout)) == nil {
		lines := tail.Drain(ctx)
		if tail.Stream == engine.RejectsStream {
			lines = hideInRejects(lines, p.Secrets())
		}
		if _, err := w.Write(lines); err != nil || control.Flush() != nil {
			return
		}
		if tail.IsOrphaned() {
			return
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

func hideInRejects(lines []byte, secrets *host.Secrets) (hidden []byte) {
	for line := range bytes.Lines(lines) {
		line = rewrite(bytes.TrimSpace(line), "payload", func(row record.Value) record.Value {
			return record.JSON(hideInReject(row.AppendJSON(nil), secrets))
		})
		hidden = append(append(hidden, line...), '\n')
	}
	return hidden
}
