package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/server/fleet"
	"github.com/weir-stream/weir/internal/tester"
)

// A Trial is a pipeline and records to try it on.
type Trial struct {
	Pipeline  string `json:"pipeline"`
	Records   string `json:"records" maxLength:"1048576" doc:"JSON Lines, or text in the first input's format."`
	Envelopes bool   `json:"envelopes,omitempty" doc:"Each record is {key, meta, payload}."`
	Advance   string `json:"advance,omitempty" doc:"How much time then passes, such as 15m."`
	Finish    bool   `json:"finish,omitempty" doc:"The run then finishes."`
}

// A Result is what came of a Trial.
type Result struct {
	Stages  []tester.Stage `json:"stages"`
	Log     string         `json:"log,omitempty"`
	Problem *Problem       `json:"problem,omitempty"`
}

// A Problem is a mistake in the pipeline, or what stopped its run.
type Problem struct {
	Message string `json:"message"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
}

const (
	trialName   = "pipeline"
	maxTrialLog = 64 << 10
)

func (a *api) addPlayground() {
	op := operation(http.MethodPost, playgroundPath, "try", "Try a pipeline on sample records, with stand-ins for its inputs and outputs")
	trialTimeout := a.timeout / 3
	add(a, op, func(ctx context.Context, r *struct{ Body Trial }) (*reply[Result], error) {
		ctx, cancel := context.WithTimeout(ctx, trialTimeout)
		defer cancel()
		select {
		case a.trials <- struct{}{}:
		case <-ctx.Done():
			return nil, huma.Error429TooManyRequests("the playground is busy; try again")
		}
		// A trial keeps its place until it has really ended, which may be after the answer.
		done := make(chan Result, 1)
		go func() {
			defer func() { <-a.trials }()
			done <- a.try(ctx, r.Body)
		}()
		select {
		case result := <-done:
			if ctx.Err() == nil {
				return answer(result, nil)
			}
		case <-ctx.Done():
		}
		return answer(Result{Stages: []tester.Stage{}, Problem: &Problem{Message: fmt.Sprintf("it took over %s; try fewer records", trialTimeout)}}, nil)
	})
}

func (a *api) try(ctx context.Context, t Trial) Result {
	secrets, log := new(fleet.Secrets), new(trialLog)
	stages, err := a.preview(ctx, t, secrets, log)
	result := Result{Stages: append([]tester.Stage{}, stages...), Log: secrets.Hide(log.String())}
	if err = fleet.Explain(err, secrets); err != nil {
		result.Problem = &Problem{Message: err.Error()}
	}
	if usage, ok := errors.AsType[*component.UsageError](err); ok && usage.At.File == trialName {
		result.Problem = &Problem{usage.Message, usage.At.Line, usage.At.Column}
	}
	return result
}

func (a *api) preview(ctx context.Context, t Trial, secrets *fleet.Secrets, log *trialLog) (_ []tester.Stage, err error) {
	defer fleet.Catch(&err)
	sample := tester.Sample{Records: t.Records, Envelopes: t.Envelopes, Finish: t.Finish}
	if t.Advance != "" {
		if sample.Advance, err = component.ParseDuration(t.Advance); err != nil || sample.Advance < 0 {
			return nil, component.Usagef("the time that passes is a duration such as 90s, 1h30m or 7d, not %q", t.Advance)
		}
	}
	root, err := fleet.Parse(trialName, t.Pipeline)
	if err != nil {
		return nil, err
	}
	translation, err := a.fleet.Translate(root, fleet.Definition{})
	if err != nil {
		return nil, err
	}
	options := a.fleet.Confined(secrets)
	options.Log = log.logger()
	rig := tester.Tester{Registry: options.Registry, Load: func(_ string, asked pipeline.Options) (*pipeline.Pipeline, error) {
		options.Registry = asked.Registry
		return pipeline.Build(translation.Pipeline, options)
	}}
	return rig.Preview(ctx, sample)
}

// A trialLog keeps the start of what scripts log.
type trialLog struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *trialLog) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(l, &slog.HandlerOptions{Level: slog.LevelDebug, ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return attr
	}}))
}

func (l *trialLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.text.Len() < maxTrialLog {
		l.text.Write(line)
	}
	return len(line), nil
}

func (l *trialLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
