package host

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/tester"
)

// A Trial is a pipeline and records to try it on.
type Trial struct {
	Pipeline  string            `json:"pipeline"`
	Records   string            `json:"records" maxLength:"1048576" doc:"For the first input: JSON Lines, or text in its format."`
	Others    map[string]string `json:"others,omitempty" doc:"The same for other inputs, by name."`
	Envelopes bool              `json:"envelopes,omitempty" doc:"Each record is {key, meta, payload}."`
	Advance   string            `json:"advance,omitempty" doc:"How much time then passes, such as 15m."`
	Finish    bool              `json:"finish,omitempty" doc:"The run then finishes."`
}

// A Result is what came of a Trial.
type Result struct {
	Inputs     []string       `json:"inputs,omitempty" doc:"The names of the pipeline's inputs."`
	Stages     []tester.Stage `json:"stages"`
	Log        string         `json:"log,omitempty"`
	LogLeftOut int            `json:"log_left_out,omitempty" doc:"How many lines came after those."`
	Problem    *Problem       `json:"problem,omitempty"`
}

// A Problem is a mistake in the pipeline, or what stopped its run.
type Problem struct {
	Message string `json:"message"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
}

// TrialName stands for the pipeline's file in a trial's messages.
const TrialName = "pipeline"

// Try runs a trial, with stand-ins for the inputs and outputs.
var Try = define("try", func(h *Host, ctx context.Context, t Trial) (Result, error) {
	secrets, log, result := new(Secrets), new(trialLog), Result{Stages: []tester.Stage{}}
	err := secrets.explain(h.preview(ctx, t, h.confined(secrets, log.logger()), &result))
	if ctx.Err() != nil {
		return result, ctx.Err()
	}
	result.Log, result.LogLeftOut = secrets.Hide(log.text.String()), log.leftOut
	if usage, ok := errors.AsType[*component.UsageError](err); ok && usage.At.File == TrialName {
		result.Problem = &Problem{usage.Message, usage.At.Line, usage.At.Column}
	} else if err != nil {
		result.Problem = &Problem{Message: err.Error()}
	}
	return result, nil
})

func (h *Host) preview(ctx context.Context, t Trial, options pipeline.Options, result *Result) (err error) {
	defer catch(&err)
	sample := tester.Sample{Records: t.Records, Others: t.Others, Envelopes: t.Envelopes, Finish: t.Finish}
	if t.Advance != "" {
		if sample.Advance, err = component.ParseDuration(t.Advance); err != nil || sample.Advance < 0 {
			return component.Usagef("the time that passes is a duration such as 90s, 1h30m or 7d, not %q", t.Advance)
		}
	}
	root, err := parse(TrialName, t.Pipeline)
	if err != nil {
		return err
	}
	translation, err := h.translate(root, Definition{})
	if err != nil {
		return err
	}
	rig := tester.Tester{Registry: options.Registry, Load: func(_ string, asked pipeline.Options) (*pipeline.Pipeline, error) {
		options.Registry = asked.Registry
		plan, err := pipeline.Build(translation.Pipeline, options)
		if err == nil && result.Inputs == nil {
			for _, input := range plan.Inputs {
				result.Inputs = append(result.Inputs, input.Name)
			}
		}
		return plan, err
	}}
	stages, err := rig.Preview(ctx, sample)
	result.Stages = append(result.Stages, stages...)
	return err
}

// A trialLog keeps the start of what scripts log.
type trialLog struct {
	mu      sync.Mutex
	text    strings.Builder
	leftOut int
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
	const most = 64 << 10
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.text.Len() < most {
		l.text.Write(line)
	} else {
		l.leftOut++
	}
	return len(line), nil
}
