package host

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/dialect/draft"
	"github.com/weir-stream/weir/internal/dialect/normalizer"
	"github.com/weir-stream/weir/internal/dialect/streamdaq"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/server/monitor"
)

// A Definition is a pipeline as it was sent.
type Definition struct {
	Source string `json:"source"`
	// TaskVersion counts, from 1, the times that a streamdaq task was sent. It is 0 for any other pipeline.
	TaskVersion int `json:"task_version,omitempty"`
}

// IsTask reports whether it came through streamdaq's routes.
func (d Definition) IsTask() bool { return d.TaskVersion > 0 }

// An Outline is what a server needs to know of a plan.
type Outline struct {
	// Failure says why there is no plan. There may be Secrets all the same.
	Failure      *Failure
	Secrets      *Secrets
	Nodes        []monitor.Node
	Live         bool
	KeepsJournal bool
	// Written holds the files that it writes, and Takes those that it moves out of folders.
	Written []string
	Takes   []Intake
}

// Load builds the plan that Start will run.
var Load = define("load", func(h *Host, _ context.Context, d Definition) (Outline, error) {
	secrets := new(Secrets)
	plan, err := h.build(d, secrets, nil)
	if err != nil {
		failure := failureOf(secrets.explain(err))
		_, unparsed := parse(h.config.Name, d.Source)
		failure.Malformed = unparsed != nil || streamdaq.IsMalformed(err)
		return Outline{Failure: failure, Secrets: secrets}, nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.plan, h.secrets = plan, secrets
	o := Outline{Secrets: secrets, Nodes: monitor.Nodes(plan), Live: plan.Live, KeepsJournal: plan.KeepsJournal(), Takes: intakesOf(plan, h.config.Root)}
	for _, file := range plan.Files.Written() {
		o.Written = append(o.Written, file.Value)
	}
	return o, nil
})

// build makes a plan. The values that it must keep out of messages are added to secrets. tables is for a replay.
func (h *Host) build(d Definition, secrets *Secrets, tables func(source string) ([]byte, bool)) (_ *pipeline.Pipeline, err error) {
	defer catch(&err)
	written, err := parse(h.config.Name, d.Source)
	if err != nil {
		return nil, err
	}
	if err := secrets.gather(written); err != nil {
		return nil, err
	}
	translation, err := h.translate(written, d)
	if err != nil {
		return nil, err
	}
	for _, note := range translation.Notes {
		h.log.Info(secrets.Hide(note))
	}
	root, options := translation.Pipeline, h.confined(secrets, h.log)
	options.Jail.Own, options.Tables = filepath.Dir(h.rejectsFile()), tables
	options.DefaultRejects = func(bool) string { return h.rejectsFile() }
	if outputs := root.Get("outputs"); outputs == nil || len(outputs.List()) == 0 {
		root = withDefaultOutput(root, h.config.Name)
	}
	plan, err := pipeline.Build(root, options)
	if err != nil {
		return nil, err
	}
	return plan, refuseStandardStreams(plan)
}

// confined returns the options that keep a pipeline to the root and to the allowed
// environment. Values that it takes from there are added to secrets.
func (h *Host) confined(secrets *Secrets, log *slog.Logger) pipeline.Options {
	return pipeline.Options{
		Registry: h.registry, Dir: h.config.Root, Jail: h.config.jail(), Log: log,
		LookupEnv: secrets.Recording(func(name string) (string, bool) {
			if !h.config.allows(name) {
				return "", false
			}
			return os.LookupEnv(name)
		}),
	}
}

func (c Config) jail() *component.Jail {
	return &component.Jail{Root: c.Root, Modules: c.Extensions, Lent: c.AllowCredentials}
}

// LoadExtensions loads the operator's modules for streamdaq tasks.
func (c Config) LoadExtensions() (*streamdaq.Extensions, error) {
	return streamdaq.LoadJailed(c.jail(), c.Extensions...)
}

// TokenVariable holds the server's token, which no pipeline may read.
const TokenVariable = "WEIR_TOKEN"

func (c Config) allows(name string) bool {
	return !strings.EqualFold(name, TokenVariable) && slices.ContainsFunc(c.AllowEnv, func(allowed string) bool {
		prefix, wild := strings.CutSuffix(allowed, "*")
		return name == allowed || wild && strings.HasPrefix(name, prefix)
	})
}

// DefaultOutput is the file, from the root, of a pipeline that names no output.
// A pipeline's name cannot have a brace or a dollar, which a path would take for something else.
func DefaultOutput(name string) string { return filepath.Join("output", name+".jsonl") }

// withDefaultOutput gives a pipeline a file that nobody need be watching, so that is rotated.
func withDefaultOutput(root *component.Node, name string) *component.Node {
	const rotateAt = "100MB"
	output, _ := json.Marshal(map[string]any{"file": map[string]string{"path": DefaultOutput(name), "rotate": rotateAt}}) // it holds only text
	with := *root
	with.Entries = slices.DeleteFunc(slices.Clone(root.Entries), func(e component.Entry[*component.Node]) bool { return e.Name == "outputs" })
	with.Entries = append(with.Entries, component.Entry[*component.Node]{Name: "outputs", At: root.At, Value: component.NodeOf(record.JSON(output), root.At)})
	if with.Kind == component.NullNode {
		with.Kind = component.MapNode
	}
	return &with
}

// translate returns the pipeline that a parsed definition holds or stands for.
func (h *Host) translate(written *component.Node, d Definition) (*draft.Translation, error) {
	switch {
	case d.IsTask() || streamdaq.Recognises(written):
		extensions, err := h.config.LoadExtensions()
		if err != nil {
			return nil, err
		}
		return streamdaq.Translate(written, streamdaq.Options{Dir: h.config.Root, Extensions: extensions, Version: d.TaskVersion})
	case normalizer.Recognises(written):
		return normalizer.Translate(written)
	}
	return &draft.Translation{Pipeline: written}, nil
}

func refuseStandardStreams(plan *pipeline.Pipeline) error {
	if slices.ContainsFunc(plan.Inputs, func(input pipeline.Input) bool { return input.Kind == "stdin" }) {
		return component.Usagef("a server has no standard input; give the pipeline `inputs`, such as a file, folder, http, kafka or mqtt")
	}
	outputs := []*pipeline.Output{plan.Rejects, plan.Statistics}
	for i := range plan.Outputs {
		outputs = append(outputs, &plan.Outputs[i])
	}
	if slices.ContainsFunc(outputs, func(output *pipeline.Output) bool { return output != nil && output.Kind == "stdout" }) {
		return component.Usagef("a server has no standard output; write to a file, or tail the step")
	}
	return nil
}
