package engine

import (
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// wiring builds one worker's stages, from the outputs backwards.
type wiring struct {
	engine    *Engine
	auditor   *auditor
	accounts  accounts
	ofInputs  []stage
	consumers map[pipeline.Stream][]stage
	// indexed marks the steps whose records something goes on to read by field.
	indexed map[int]bool
	way
	ceiling int64
}

// A route is the stages that take the inputs' records, and their rejects.
type route struct {
	consumers []stage
	rejects   stage
}

// A way is how a route takes records.
type way struct {
	// resumes says that they may also enter at steps and outputs, which costs time.
	resumes bool
	// standsIn says that each is of every input.
	standsIn bool
}

// wire makes a route.
func wire(e *Engine, auditor *auditor, own accounts, way way) *route {
	plan := e.plan
	w := &wiring{engine: e, auditor: auditor, accounts: own, way: way, consumers: map[pipeline.Stream][]stage{}, indexed: map[int]bool{}, ceiling: ceilingOf(e.options.Memory)}

	// Rejects come in the order of their input records, then of the pipeline.
	var rejectSink stage = fork(w.tapped([]stage{&rejectSampler{e}}, RejectsStream, -1))
	if e.rejects != nil {
		rejectSink = fork{rejectSink, newSinkStage(e.rejects, nil)}
	}
	rejectSink = &numberingStage{&e.book, rejectSink}
	rejectPorts := newUnion(make([]entrance, 1+len(e.steps)+len(e.outputs)), auditor.watchRejects(rejectSink), false, w.ceiling)

	for i, node := range e.outputs {
		output, sink := &plan.Outputs[i], newSinkStage(node, rejectPorts[1+len(e.steps)+i])
		sink.account = own.outputs[i]
		w.connect([]feeding{{output.From, output.Name}}, auditor.watchOutput(sink), output.ReadsFields, w.unite(false))
	}
	for i, node := range slices.Backward(e.steps) {
		step := w.stepStage(i, node, rejectPorts[1+i])
		if sorter := w.newPortSorter(node.Step, step); sorter != nil && !e.peers.spread(i).Shuffle {
			w.ofInputs = append(w.ofInputs, sorter)
			continue
		}
		gather := w.unite(!node.PortsAgree)
		if e.peers.spread(i).Shuffle {
			gather = func(_ []entrance, to stage) []stage { return newShuffle(e.peers.Exchange.Shuffle(i), to, plan.Schema) }
		}
		w.connect(feedingsOf(node.Step), step, true, gather)
	}
	return &route{withSourceStamp(&plan.Timing, plan.Inputs, w.tappedInputs(w.ofInputs)), rejectPorts[0]}
}

func (w *wiring) stepStage(index int, node *stepNode, rejects stage) stage {
	out := &outlets{name: node.Name, timing: &node.Timing, account: w.accounts.steps[index]}
	if w.indexed[index] || node.MovesTime {
		out.schema = w.engine.plan.Schema
	}
	for side := range len(node.Sides) + 1 {
		stream := pipeline.Stream{Step: index, Side: component.Side(side)}
		stages := w.consumers[stream]
		if node.Lag > 0 && w.feedsStep(stream) {
			stages = []stage{&holdBack{lag: node.Lag, sourceLag: node.Sources.Lag, next: stages, arena: record.NewArena(nil)}}
		}
		stages = withSourceStamp(node.Retime, nil, stages)
		if node.MovesTime && len(stages) > 0 {
			stages = []stage{newShownTime(&node.Timing, stages)}
		}
		stages = w.kept(stages, index, component.Side(side))
		out.sides = append(out.sides, w.tapped(stages, node.sideName(component.Side(side)), -1))
	}
	out.sides = append(out.sides, []stage{rejects})
	out.sorted = make([][]*record.Record, len(out.sides))
	return w.auditor.watchStep(index, node, out, w.newStage(index, node, out))
}

// feedsStep is false for a stream that only outputs read, which have no use for its watermark.
func (w *wiring) feedsStep(stream pipeline.Stream) bool {
	return slices.ContainsFunc(w.engine.steps, func(step *stepNode) bool { return slices.Contains(step.From.Streams, stream) })
}

// newPortSorter returns nil unless each input goes straight to one of a step's ports.
func (w *wiring) newPortSorter(step *pipeline.Step, next stage) *portSorter {
	inputs := len(w.engine.plan.Inputs)
	sorter, taken := &portSorter{portOf: make([]uint8, inputs), next: next}, 0
	for port := range step.Ports {
		for _, input := range step.Ports[port].From.Inputs {
			sorter.portOf[input] = uint8(port)
			taken++
		}
	}
	if w.resumes || w.standsIn || len(step.From.Streams) > 0 || taken != inputs || len(step.From.Inputs) != inputs {
		return nil
	}
	return sorter
}

func (w *wiring) newStage(index int, node *stepNode, out *outlets) stage {
	switch {
	case node.Keyed != nil:
		k := newKeyedStage(node, out, w.engine)
		if spread := w.engine.peers.spread(index); spread.Ordered {
			k.renumberer = &renumberer{step: index, lag: spread.Lag, arena: record.NewArena(nil)}
		}
		return &floorStage{plan: w.engine.plan, index: index, node: node, next: withShortcut(k, w.engine), arena: record.NewArena(nil)}
	case node.Retime != nil:
		return &retimeStage{engine: w.engine, index: index, node: node, out: out, emitter: out.newEmitter(), times: newTimeReader(node.Retime)}
	}
	return &transformStage{index: index, transform: node.NewTransform(), promises: node.Sources.Carried, out: out, emitter: out.newEmitter()}
}

// A gatherer returns the stages through which some streams reach one.
type gatherer func(entrances []entrance, to stage) []stage

func (w *wiring) unite(stamps bool) gatherer {
	return func(entrances []entrance, to stage) []stage {
		if len(entrances) == 1 {
			return []stage{to}
		}
		return newUnion(entrances, to, stamps, w.ceiling)
	}
}

// A feeding is the streams that enter by one port, and the name under which mended rejects do.
type feeding struct {
	pipeline.From
	name string
}

func feedingsOf(step *pipeline.Step) (feedings []feeding) {
	for port, from := range step.Feeds() {
		feedings = append(feedings, feeding{from, step.PortName(port)})
	}
	return feedings
}

// connect feeds a stage from its streams.
func (w *wiring) connect(feedings []feeding, to stage, readsFields bool, gather gatherer) {
	var entrances []entrance
	var attach []func(stage)
	for port, f := range feedings {
		usual, mended := entrance{port: uint8(port)}, entrance{port: uint8(port), isMended: true}
		add := func(by entrance, how func(stage)) { entrances, attach = append(entrances, by), append(attach, how) }
		if len(f.Inputs) > 0 {
			add(usual, func(s stage) { w.attachToInputs(s, w.selection(f.Inputs)) })
		}
		if w.resumes {
			add(mended, func(s stage) { w.attachToInputs(s, func(r *record.Record) bool { return r.Origin.Resume == f.name }) })
		}
		for _, stream := range f.SortedStreams() {
			add(usual, func(s stage) { w.consumers[stream] = append(w.consumers[stream], s) })
			w.indexed[stream.Step] = w.indexed[stream.Step] || readsFields
		}
	}
	for i, inlet := range gather(entrances, to) {
		attach[i](inlet)
	}
}

func (w *wiring) attachToInputs(s stage, keep func(*record.Record) bool) {
	if keep != nil {
		s = &selector{keep: keep, next: s}
	}
	w.ofInputs = append(w.ofInputs, s)
}

// selection returns the test for records of some inputs, or nil if all pass.
func (w *wiring) selection(inputs []int) func(*record.Record) bool {
	all := w.standsIn || len(inputs) == len(w.engine.plan.Inputs)
	if all && !w.resumes {
		return nil
	}
	return func(r *record.Record) bool {
		return (all || slices.Contains(inputs, int(r.Input))) && r.Origin.Resume == ""
	}
}
