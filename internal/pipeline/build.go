package pipeline

import (
	"cmp"
	"log/slog"
	"os"
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

type builder struct {
	Options
	pipeline *Pipeline
	files    component.Files
	names    []named
	claims   []string
	// replacedNames are inputs that the command line's files stand for.
	replacedNames []string
	// replacedBroker is the one input that they stand for, if it reads topics.
	replacedBroker *entry
	// The timing of each input's stream, and of each step's.
	inputTimes, stepTimes []streamTime
	// merged is for each step's streams.
	merged []component.Merged
}

// Build checks a parsed pipeline file and builds its components. Every mistake
// in it is a *component.UsageError.
func Build(root *component.Node, options Options) (*Pipeline, error) {
	if options.LookupEnv == nil {
		options.LookupEnv = os.LookupEnv
	}
	if options.Log == nil {
		options.Log = slog.New(slog.DiscardHandler)
	}
	root, err := expandEnv(root, options.LookupEnv)
	if err != nil {
		return nil, err
	}
	b := &builder{Options: options, pipeline: &Pipeline{Schema: record.NewSchema(), foreign: root.Foreign}}
	b.files.Jail, b.pipeline.Files, b.pipeline.Registry = options.Jail, &b.files, options.Registry
	for _, path := range options.Reads {
		b.files.Reads(path, commandLine)
	}
	for _, path := range options.Writes {
		b.files.Writes(path, commandLine)
	}
	if root.Kind == component.ScalarNode || root.Kind == component.ListNode {
		return nil, root.At.Errorf("this is not a pipeline, which has `inputs`, `steps` and `outputs`; `weir init FILE` writes one for a file of data")
	}
	doc := newDocument(options.Registry)
	if err := component.Decode(root, doc, nil); err != nil {
		return nil, err
	}
	b.pipeline.Journal = doc.journal
	if options.Replay {
		doc.rejects, doc.statistics = nil, nil
	}
	for _, build := range []func(*document) error{b.buildStorage, b.buildInputs, b.buildSteps, b.buildOutputs, b.buildRejects, b.buildStatistics} {
		if err := build(doc); err != nil {
			return nil, err
		}
	}
	b.pipeline.traceNeeds()
	return b.pipeline, cmp.Or(b.pipeline.checkFields(), b.files.Check())
}

// buildComponent decodes an entry's settings and builds it.
func buildComponent[T any](spec component.Spec[T], e *entry, context *component.Build) (built T, config component.Config, err error) {
	builder, settings := spec.New(), e.settings
	if envelope := e.common.Get("envelope"); envelope != nil {
		settings = with(expand(settings, builder), "envelope", envelope)
	}
	if err = component.Decode(settings, builder, context.Schema); err == nil {
		built, err = builder.Build(context)
	}
	return built, builder, cmp.Or(context.Files.Refusal(), err)
}

func (b *builder) context(e *entry, timing component.Timing) *component.Build {
	return &component.Build{
		Name: e.name(), At: e.at, Schema: b.pipeline.Schema, Timing: timing, Live: b.pipeline.Live,
		Dir: e.dir, Home: b.Dir, Files: &b.files, Claim: b.claim, Log: b.Log.With("component", e.name()),
		Journaled: b.pipeline.KeepsJournal(), PastTable: b.Tables,
	}
}

func (b *builder) claim(name string) bool {
	taken := slices.Contains(b.claims, name)
	b.claims = append(b.claims, name)
	return !taken
}

func (b *builder) buildInputs(doc *document) error {
	entries, err := parseEntries(doc.inputs, "input", b.Registry.Inputs, inputWords, b.Dir)
	if err != nil {
		return err
	}
	if entries, err = b.replaceInputs(entries); err != nil {
		return err
	}
	for i, e := range entries {
		input := Input{Kind: e.kind}
		mark := b.pipeline.Schema.Mark()
		own, err := b.decodeTime(doc.time, e.common.Get("time"))
		if err != nil {
			return err
		}
		if own.Field == nil {
			own.untimed = e.name()
		}
		input.Timing, b.inputTimes = own.Timing, append(b.inputTimes, own)
		var config component.Config
		build, plan := b.context(e, own.Timing), b.pipeline
		build.NeedsWhole = func() bool { return plan.Inputs[i].Needs.Whole || plan.KeepsJournal() }
		if input.Input, config, err = buildComponent(specOf(b.Registry.Inputs, e.kind), e, build); err != nil {
			return err
		}
		input.Settings = expand(e.settings, config)
		input.Needs.Fields, input.Needs.Whole = b.pipeline.Schema.Since(mark)
		input.known = input.known.After(component.Flow{Sets: component.DeclaredTypes(config)})
		if input.Name, err = b.register(e, named{index: i}); err != nil {
			return err
		}
		if err := b.standInForBroker(&input); err != nil {
			return err
		}
		b.pipeline.Inputs = append(b.pipeline.Inputs, input)
		b.pipeline.Live = b.pipeline.Live || input.Live
	}
	b.pipeline.Timing = sharedTime(b.inputTimes).Timing
	return nil
}

func (b *builder) buildSteps(doc *document) error {
	entries, err := parseEntries(doc.steps, "step", b.Registry.Steps, stepWords, b.Dir)
	if err != nil {
		return err
	}
	for i, e := range entries {
		spec := specOf(b.Registry.Steps, e.kind)
		step := Step{Kind: e.kind, Sides: spec.Sides, at: e.at}
		if err := b.resolveFeeds(&step, spec.Ports, e); err != nil {
			return err
		}
		time := b.timeOf(step.Feeds()[0])
		step.Timing = time.Timing
		e.settings = inheritZone(e, spec.New(), time)
		config, err := b.buildStep(&step, spec, e)
		if err != nil {
			return err
		}
		if step.Name, err = b.register(e, named{isStep: true, index: i, holdsKeys: step.Keyed != nil}); err != nil {
			return err
		}
		if step.Keyed != nil {
			if err := b.checkWaiting(&step); err != nil {
				return err
			}
			step.Saved = save(e, config, step.Keyed, time)
		}
		step.Digest = b.digest(&step, e, config, time)
		b.noteSource(&step, time.clock)
		sources := b.followSources(&step, time)
		time = b.timeAfter(&step, e, time)
		time.sources = sources
		merged := b.mergedIn(step.From)
		if step.Merges {
			merged = component.Merged{Groups: step.Name, Files: step.Name}
		} else if step.Groups {
			merged.Groups = ""
		}
		b.merged = append(b.merged, merged)
		b.pipeline.Steps, b.stepTimes = append(b.pipeline.Steps, step), append(b.stepTimes, time)
	}
	return nil
}

// checkWaiting refuses a step that waits on time where its watermark would not come.
func (b *builder) checkWaiting(step *Step) error {
	for _, from := range step.Feeds() {
		switch time := b.timeOf(from); {
		case !step.Keyed.WaitsOnTime() || time.Field == nil:
		case b.pipeline.Live && time.Lateness == nil:
			return step.at.Errorf("%s would wait for ever on a live input; set `time.lateness`, such as 5s", step.Name)
		case !b.pipeline.Live && time.untimed != "":
			return step.at.Errorf("%s needs every record's time, and the input %s has none; give it `time`", step.Name, time.untimed)
		}
	}
	return nil
}

// buildStep builds a step's component, and notes what it does with fields.
func (b *builder) buildStep(step *Step, spec component.Spec[component.Step], e *entry) (config component.Config, err error) {
	context, schema := b.context(e, step.Timing), b.pipeline.Schema
	context.Known, context.Revised = b.pipeline.knownOf(step.Feeds()[0]), b.pipeline.revisedIn(step.From)
	for _, port := range step.Ports {
		context.Ports = append(context.Ports, port.Port)
	}
	mark := schema.Mark()
	if step.Step, config, err = buildComponent(spec, e, context); err != nil {
		return nil, err
	}
	if err := applyWhen(&step.Step, e, context); err != nil {
		return nil, err
	}
	step.Reads.Fields, step.Reads.Whole = schema.Since(mark)
	step.before, step.after = b.pipeline.knownOf(step.From), context.Known.After(step.Flow)
	if e.common.Get("when") != nil {
		step.conditional, step.after = true, step.after.Or(step.before)
	}
	if !step.Merges {
		step.revised = context.Revised
		step.revised.Retimed = step.revised.Retimed || step.Retime != nil
	}
	for name := range step.Flow.Sets {
		schema.Make(name)
	}
	if step.Bounds == nil {
		return config, nil
	}
	return config, b.pipeline.tellBounds(step.Bounds, step.From, map[int]bool{})
}

func (b *builder) mergedIn(from From) (merged component.Merged) {
	for _, stream := range from.Streams {
		of := b.merged[stream.Step]
		merged = component.Merged{Groups: cmp.Or(merged.Groups, of.Groups), Files: cmp.Or(merged.Files, of.Files)}
	}
	return merged
}

func (b *builder) buildOutputs(doc *document) error {
	entries, err := parseEntries(doc.outputs, "output", b.Registry.Outputs, outputWords, b.Dir)
	if err != nil {
		return err
	}
	if err := b.checkRevisionsAreRead(entries); err != nil {
		return err
	}
	for _, e := range b.replaceOutputs(entries) {
		from, err := b.resolveFrom(e)
		if err != nil {
			return err
		}
		output, err := b.buildOutput(e, b.timeOf(from).Timing, from)
		if err != nil {
			return err
		}
		b.pipeline.Outputs = append(b.pipeline.Outputs, *output)
	}
	b.pipeline.tellUnread()
	return nil
}

func (b *builder) buildOutput(e *entry, timing component.Timing, from From) (*Output, error) {
	output, context := &Output{Name: e.name(), Kind: e.kind, Timing: timing, From: from}, b.context(e, timing)
	context.Merged, context.Known = b.mergedIn(from), b.pipeline.knownOf(from)
	mark := context.Schema.Mark()
	var err error
	if output.When, err = compileWhen(e, context); err != nil {
		return nil, err
	}
	var config component.Config
	output.Output, config, err = buildComponent(specOf(b.Registry.Outputs, e.kind), e, context)
	output.Settings = expand(e.settings, config)
	if err == nil && output.Publication != nil && b.Topics != "" {
		err = b.writeTopicFile(output, timing)
	}
	fields, _ := context.Schema.Since(mark)
	output.ReadsFields = len(fields) > 0
	return output, err
}

func (b *builder) buildRejects(doc *document) error {
	var named []*component.Node
	if doc.rejects != nil {
		if named = doc.rejects.List(); len(named) > 1 {
			return named[1].At.Errorf("rejects go to one output")
		}
	}
	entries, err := parseEntries(named, "output", b.Registry.Outputs, rejectsWords, b.Dir)
	if err != nil {
		return err
	}
	if e := b.replaceRejects(entries); e != nil {
		b.pipeline.Rejects, err = b.buildOutput(e, b.pipeline.Timing, From{})
	}
	return err
}

func (b *builder) buildStatistics(doc *document) error {
	if doc.statistics == nil {
		return nil
	}
	entries, err := parseEntries(doc.statistics.List(), "output", b.Registry.Outputs, rejectsWords, b.Dir)
	if err != nil {
		return err
	} else if len(entries) != 1 {
		return doc.statistics.At.Errorf("statistics go to one output")
	}
	b.pipeline.Statistics, err = b.buildOutput(entries[0], component.Timing{}, From{})
	return err
}
