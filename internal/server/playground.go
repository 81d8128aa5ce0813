package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weir-stream/weir/internal/server/host"
	"github.com/weir-stream/weir/internal/tester"
)

func (a *api) addPlayground() {
	op := operation(http.MethodPost, playgroundPath, "try", "Try a pipeline on sample records, with stand-ins for its inputs and outputs")
	add(a, op, func(ctx context.Context, r *struct{ Body host.Trial }) (*reply[host.Result], error) {
		limit := a.timeout / 3
		select {
		case a.trials <- struct{}{}:
			defer func() { <-a.trials }()
		case <-time.After(limit):
			return nil, huma.Error429TooManyRequests("the playground is busy; try again")
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		result, err := a.fleet.Try(ctx, r.Body)
		switch {
		case errors.Is(err, context.DeadlineExceeded):
			return answer(problem("it took over %s; try fewer records", limit), nil)
		case is[host.Crash](err):
			return answer(problem("it crashed: %v", err), nil)
		}
		return answer(result, err)
	})
}

func problem(format string, args ...any) host.Result {
	return host.Result{Stages: []tester.Stage{}, Problem: &host.Problem{Message: fmt.Sprintf(format, args...)}}
}
