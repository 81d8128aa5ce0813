package exchange

import (
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
)

// A Layout says where in a pipeline records change partition.
type Layout struct {
	Partitions int
	Steps      []Step
	// shuffles lists the steps that have one.
	shuffles []int
	// setsClock says, by input, that its records' times order the merge.
	setsClock []bool
	// sharesTime says that the partitions need each other's news, and idles that quiet may fire timers.
	timed, sharesTime, idles bool
	lateness                 time.Duration
}

// A Step is how one of the pipeline's steps is spread over the partitions.
type Step struct {
	Name string
	// Shuffle says that its records pass through the exchange first. Each stream
	// that feeds it is then a port: for each of the step's own, the inputs, if any, and then the steps' in order.
	Shuffle bool
	// Declared is set for a keyed step that needs no shuffle, because of how the
	// input is partitioned. Part is that field's place in its key.
	Declared *component.Partitioning
	Part     int
	// Ordered says that a later shuffle needs the sequence numbers of what it emits.
	Ordered bool
	// Lag is how far its watermark is behind the clock of its records' sequence numbers.
	Lag time.Duration

	keyed   *component.Keyed
	sources pipeline.SourceClocks
	// feeders has one for each of its shuffle's ports.
	feeders []feeder
	// followsInput says that its shuffle's one stream has the inputs' times, and has met no keyed step.
	followsInput bool
}

// A feeder is a stream that enters a shuffle.
type feeder struct {
	// shuffle is the step whose shuffle it comes from, or fromInputs.
	shuffle int
	// port is the step's port that it leads to.
	port int
}

const fromInputs = -1

// A flow is what is known of a stream.
type flow struct {
	// feeder is the step of the last shuffle, and ticks the last step that gave new ticks.
	feeder, ticks int
	declared      *component.Partitioning
	lag           time.Duration
	retimedBy     string
}

// NewLayout plans the shuffles of a pipeline, or says why it cannot be spread.
func NewLayout(plan *pipeline.Pipeline, partitions int) (*Layout, error) {
	l := &Layout{Partitions: partitions, Steps: make([]Step, len(plan.Steps)), timed: plan.Timing.Field != nil}
	if plan.Timing.Lateness != nil {
		l.lateness = plan.Timing.Delay()
	}
	waits := slices.ContainsFunc(plan.Steps, func(s pipeline.Step) bool { return s.Keyed != nil && s.Keyed.WaitsOnTime() })
	l.idles = l.timed && waits && (plan.Timing.Idle == nil || *plan.Timing.Idle > 0)
	for _, input := range plan.Inputs {
		l.setsClock = append(l.setsClock, input.Timing.Field != nil || !l.timed)
	}
	reachesKeys := upstreamOf(plan, func(i int) bool { return plan.Steps[i].Keyed != nil })
	flows := make([]flow, len(plan.Steps))
	for i := range plan.Steps {
		step, s := &plan.Steps[i], &l.Steps[i]
		var ports []flow
		var feeders []feeder
		for port, from := range step.Feeds() {
			for _, stream := range l.portsOf(plan, from, flows) {
				ports, feeders = append(ports, stream), append(feeders, feeder{stream.feeder, port})
			}
		}
		out, together := united(ports)
		if err := checkDivisible(step, out); err != nil {
			return nil, err
		}
		s.Name, s.keyed, s.sources, s.Lag = step.Name, step.Keyed, step.Sources, out.lag
		switch {
		case step.Keyed == nil:
			s.Shuffle = !together && reachesKeys[i]
		case together && out.declared != nil && slices.Contains(s.dividingNames(), out.declared.Field):
			s.Declared, s.Part = out.declared, slices.Index(step.Keyed.KeyNames, out.declared.Field)
		default:
			s.Shuffle = true
		}
		if s.Shuffle {
			s.feeders = feeders
			s.followsInput = l.timed && len(ports) == 1 && out.ticks == fromInputs
			l.shuffles, out.feeder, out.declared = append(l.shuffles, i), i, nil
		}
		if s.Shuffle || step.Keyed != nil {
			out.ticks = i
		}
		out.lag += step.Lag
		if step.Retime != nil {
			out.retimedBy = step.Name
		}
		flows[i] = out
	}
	l.sharesTime = waits || len(l.shuffles) > 0
	for i, ordered := range upstreamOf(plan, func(i int) bool { return l.Steps[i].Shuffle }) {
		l.Steps[i].Ordered = ordered
	}
	return l, nil
}

// dividingNames returns the parts of a keyed step's key by which it is divided. A source's keys stay with its clock.
func (s *Step) dividingNames() (names []string) {
	if s.sources.Parts == nil {
		return s.keyed.KeyNames
	}
	for _, part := range s.sources.Parts {
		names = append(names, s.keyed.KeyNames[part])
	}
	return names
}

func checkDivisible(step *pipeline.Step, in flow) error {
	switch {
	case step.Keyed == nil:
	case step.Keyed.Scope == component.AnyKey:
		return component.Usagef("step %s cannot run on a cluster: all its keys share state (a script's `store` or `state`, or a window's `expect`, "+
			"or its `integral` with `zone_field` or `anchor_field`), and each member has only some keys", step.Name)
	case step.Keyed.WaitsOnTime() && in.retimedBy != "":
		return component.Usagef("step %s cannot run on a cluster: it waits on times that step %s sets, and partitions are merged by the times "+
			"of their input; set `time` at the top of the pipeline, or on the input", step.Name, in.retimedBy)
	}
	return nil
}

func (l *Layout) portsOf(plan *pipeline.Pipeline, from pipeline.From, flows []flow) (ports []flow) {
	if len(from.Inputs) > 0 {
		var inputs []flow
		for _, i := range from.Inputs {
			inputs = append(inputs, flow{feeder: fromInputs, ticks: fromInputs, declared: plan.Inputs[i].Partitioning})
		}
		all, _ := united(inputs)
		all.lag = l.lateness
		ports = append(ports, all)
	}
	for _, stream := range from.SortedStreams() {
		ports = append(ports, flows[stream.Step])
	}
	return ports
}

// united returns what holds for several streams, and whether their ticks can order them.
func united(flows []flow) (all flow, together bool) {
	all, together = flows[0], true
	for _, f := range flows[1:] {
		together, all.lag = together && f.ticks == all.ticks, max(all.lag, f.lag)
		if f.declared == nil || all.declared != nil && f.declared.String() != all.declared.String() {
			all.declared = nil
		}
		if all.retimedBy == "" {
			all.retimedBy = f.retimedBy
		}
	}
	return all, together
}

// upstreamOf marks the steps whose records go on to a step that is wanted.
func upstreamOf(plan *pipeline.Pipeline, wanted func(step int) bool) []bool {
	marked := make([]bool, len(plan.Steps))
	for i, step := range slices.Backward(plan.Steps) {
		for _, stream := range step.From.Streams {
			marked[stream.Step] = marked[stream.Step] || marked[i] || wanted(i)
		}
	}
	return marked
}
