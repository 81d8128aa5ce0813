package fleet

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/dialect/draft"
	"github.com/weir-stream/weir/internal/dialect/normalizer"
	"github.com/weir-stream/weir/internal/dialect/streamdaq"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// A Definition is a pipeline as it was sent.
type Definition struct {
	Source string `json:"source"`
	// TaskVersion counts, from 1, the times that a streamdaq task was sent. It is 0 for any other pipeline.
	TaskVersion int `json:"task_version,omitempty"`
}

// IsTask reports whether it came through streamdaq's routes.
func (d Definition) IsTask() bool { return d.TaskVersion > 0 }

// A stored is the content of definition.json.
type stored struct {
	Definition
	// Wanted is Running, Paused or Finished.
	Wanted Status `json:"wanted"`
}

// defaultOutputs is the folder, under the root, for pipelines that name no output.
const defaultOutputs = "output"

const definitionFile = "definition.json"

var errNoDefinition = errors.New("it has no definition")

func (p *Pipeline) load() (s stored, err error) {
	text, err := os.ReadFile(filepath.Join(p.dir, definitionFile))
	if errors.Is(err, fs.ErrNotExist) {
		return s, errNoDefinition
	} else if err != nil {
		return s, err
	}
	if err := json.Unmarshal(text, &s); err != nil {
		return s, fmt.Errorf("its stored definition is damaged (%w); send it again", err)
	}
	return s, nil
}

func (p *Pipeline) save(s stored) error {
	text, _ := json.MarshalIndent(s, "", "  ") // it holds only text
	err := disk.MakeDir(disk.OS, p.dir, 0o700)
	if err == nil {
		err = disk.WriteFile(disk.OS, filepath.Join(p.dir, definitionFile), text)
	}
	if err == nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.stored = s
	}
	return err
}

// finishedFile marks a finish that ran to its end, so that its inputs are never opened again.
const finishedFile = "FINISHED"

func (p *Pipeline) hasFinished() bool {
	_, err := os.Stat(filepath.Join(p.dir, finishedFile))
	return err == nil
}

func (p *Pipeline) markFinished(finished bool) error {
	path := filepath.Join(p.dir, finishedFile)
	if finished {
		return disk.WriteFile(disk.OS, path, nil)
	}
	return os.RemoveAll(path)
}

// Confined returns the options that keep a pipeline to the root and to the allowed
// environment. Values that it takes from there are added to secrets.
func (f *Fleet) Confined(secrets *Secrets) pipeline.Options {
	return pipeline.Options{
		Registry: f.options.Registry, Dir: f.options.Root, Fence: f.fence(),
		LookupEnv: secrets.Recording(func(name string) (string, bool) {
			if !f.allows(name) {
				return "", false
			}
			return os.LookupEnv(name)
		}),
	}
}

func (f *Fleet) fence() *component.Fence {
	return &component.Fence{Root: f.options.Root, Modules: f.options.Extensions, Lent: f.options.AllowCredentials}
}

// TokenVariable holds the server's token, which no pipeline may read.
const TokenVariable = "WEIR_TOKEN"

func (f *Fleet) allows(name string) bool {
	return !strings.EqualFold(name, TokenVariable) && slices.ContainsFunc(f.options.AllowEnv, func(allowed string) bool {
		prefix, wild := strings.CutSuffix(allowed, "*")
		return name == allowed || wild && strings.HasPrefix(name, prefix)
	})
}

// Explain hides secrets in a mistake's message, and adds what a server's user needs to know.
func Explain(err error, secrets *Secrets) error {
	usage, ok := errors.AsType[*component.UsageError](err)
	if !ok {
		return secrets.HideIn(err)
	}
	message := secrets.Hide(usage.Message)
	if strings.HasPrefix(message, "the environment variable ") {
		message += ", or the server was not started with --allow-env for it"
	}
	return usage.At.Errorf("%s", message)
}

// Parse refuses a source whose size or depth could exhaust a parser's stack or the memory, which would end the whole process.
func Parse(name, source string) (*component.Node, error) {
	const largest, deepest, longest = 256 << 10, 500, 1 << 10
	if len(source) > largest {
		return nil, component.Usagef("a pipeline on a server is up to %d KiB; put long scripts and tables in files under the root", largest>>10)
	}
	if !utf8.ValidString(source) {
		return nil, component.Usagef("a pipeline on a server must be in UTF-8")
	}
	depth := 0
	for _, c := range source {
		switch c {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth = max(depth-1, 0)
		}
		if depth > deepest {
			return nil, component.Usagef("the pipeline's brackets are nested over %d deep", deepest)
		}
	}
	if longestPath(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source)) > longest {
		return nil, component.Usagef("the pipeline's settings are nested too deep, or their names are too long")
	}
	return pipeline.ParseYAML(name, []byte(source))
}

// build makes the plan for one run.
func (p *Pipeline) build(d Definition) (plan *pipeline.Pipeline, secrets *Secrets, err error) {
	secrets = new(Secrets)
	defer func() { err = Explain(err, secrets) }()
	defer Catch(&err)
	written, err := Parse(p.Name, d.Source)
	if err != nil {
		return nil, secrets, err
	}
	if err := secrets.Gather(written); err != nil {
		return nil, secrets, err
	}
	options := p.fleet.Confined(secrets)
	translation, err := p.fleet.Translate(written, d)
	if err != nil {
		return nil, secrets, err
	}
	for _, note := range translation.Notes {
		p.log.Info(secrets.Hide(note))
	}
	root := translation.Pipeline
	options.Log, options.Fence.Own = p.log, filepath.Dir(p.rejectsFile())
	options.DefaultRejects = func(bool) string { return p.rejectsFile() }
	if outputs := root.Get("outputs"); outputs == nil || len(outputs.List()) == 0 {
		root = p.withDefaultOutput(root)
	}
	if plan, err = pipeline.Build(root, options); err != nil {
		return nil, secrets, err
	}
	return plan, secrets, refuseStandardStreams(plan)
}

// withDefaultOutput gives a pipeline a file that nobody need be watching, so that is rotated.
func (p *Pipeline) withDefaultOutput(root *component.Node) *component.Node {
	const rotateAt = "100MB"
	// A pipeline's name cannot have a brace or a dollar, which a path would take for something else.
	path := filepath.Join(defaultOutputs, p.Name+".jsonl")
	output, _ := json.Marshal(map[string]any{"file": map[string]string{"path": path, "rotate": rotateAt}}) // it holds only text
	with := *root
	with.Entries = slices.DeleteFunc(slices.Clone(root.Entries), func(e component.Entry[*component.Node]) bool { return e.Name == "outputs" })
	with.Entries = append(with.Entries, component.Entry[*component.Node]{Name: "outputs", At: root.At, Value: component.NodeOf(record.JSON(output), root.At)})
	if with.Kind == component.NullNode {
		with.Kind = component.MapNode
	}
	return &with
}

// Translate returns the pipeline that a parsed definition holds or stands for.
func (f *Fleet) Translate(written *component.Node, d Definition) (*draft.Translation, error) {
	switch {
	case d.IsTask() || streamdaq.Recognises(written):
		return streamdaq.Translate(written, streamdaq.Options{Dir: f.options.Root, Extensions: f.extensions, Version: d.TaskVersion})
	case normalizer.Recognises(written):
		return normalizer.Translate(written)
	}
	return &draft.Translation{Pipeline: written}, nil
}

// TaskOptions lists what streamdaq tasks can use.
func (f *Fleet) TaskOptions() streamdaq.Names { return streamdaq.Known(f.extensions) }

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
