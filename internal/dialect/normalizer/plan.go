// Package normalizer translates the plans of Wizzie's Normalizer.
package normalizer

import (
	"maps"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/dialect/draft"
)

// recordKey stands for the record's key where a plan names a field.
const recordKey = "__KEY"

// Recognises reports whether a file is meant as a plan.
func Recognises(root *draft.Node) bool {
	return root.Get("streams") != nil
}

type stream struct {
	*draft.Object
	name  string
	sinks []*draft.Object
	// feed is what reaches it so far, and waiting counts the sinks that have yet to join that.
	feed    draft.Flow
	waiting int
	done    bool
	// origins are the topics whose records reach it.
	origins map[string]bool
}

type plan struct {
	draft.Draft
	streams map[string]*stream
	order   []*stream
	// topics holds what is written to each, in the order of topicNames.
	topics     map[string]*draft.Flow
	topicNames []string
	// upstream holds, for each topic that is written, every topic whose records reach it.
	upstream map[string]map[string]bool
}

// Translate turns a plan into a pipeline.
func Translate(root *draft.Node) (*draft.Translation, error) {
	p := &plan{streams: map[string]*stream{}, topics: map[string]*draft.Flow{}, upstream: map[string]map[string]bool{}}
	top := p.Read(root, draft.Object{Noun: "key"})
	top.Required("inputs")
	top.Required("streams")
	p.readStreams(top.Child("streams"))
	p.readInputs(top.Child("inputs"))
	p.translateStreams()
	for _, topic := range p.topicNames {
		flow := p.topics[topic]
		flow.Name = "all for " + topic
		flow.Join()
		flow.Name = "to " + topic
		flow.Output("kafka", draft.Pairs{"topic", topic})
	}
	t, err := p.Finish(root.At)
	if err == nil {
		t.SinkTopics = p.topicNames
	}
	return t, err
}

func (p *plan) readStreams(streams *draft.Object) {
	for _, e := range streams.Rest() {
		s := &stream{Object: p.Read(e.Value, *streams), name: e.Name, origins: map[string]bool{}}
		s.Value("funcs")
		s.Value("timestamper")
		if s.sinks = s.Objects("sinks"); len(s.sinks) == 0 {
			s.Errorf(s.At, "the stream %q has no sinks", s.name)
		}
		p.streams[e.Name], p.order = s, append(p.order, s)
	}
	if len(p.order) == 0 {
		streams.Errorf(streams.At, "the plan has no streams")
	}
	for _, s := range p.order {
		for _, sink := range s.sinks {
			sink.Value("partitionBy")
			sink.Value("filter")
			if target := p.target(sink); target != nil {
				target.waiting++
			}
		}
	}
}

// target returns the stream that a sink feeds, or nil for a topic.
func (p *plan) target(sink *draft.Object) *stream {
	name := sink.Text("topic")
	if sink.Choice("type", "kafka", "kafka", "stream") == "kafka" {
		return nil
	}
	return p.stream(name, sink.Where("topic"))
}

func (p *plan) stream(name string, at component.Position) *stream {
	if p.streams[name] == nil {
		p.Fail(at.Unknown("stream", name, slices.Sorted(maps.Keys(p.streams))))
	}
	return p.streams[name]
}

func (p *plan) readInputs(inputs *draft.Object) {
	for _, e := range inputs.Rest() {
		flow := p.Input(e.Name, e.At, "kafka", draft.Pairs{"topic", e.Name})
		names := inputs.List(e.Name)
		isRead := slices.ContainsFunc(names, func(name *draft.Node) bool { return p.streams[name.Text] != nil })
		for _, name := range names {
			if isRead && p.streams[name.Text] == nil {
				p.Note(name.At, "the plan does not define the stream %q, so the topic %q feeds only its other streams", name.Text, e.Name)
			} else if s := p.stream(name.Text, name.At); s != nil {
				s.feed.Merge(flow)
				s.origins[e.Name] = true
			}
		}
	}
}

// translateStreams takes each stream once all that feed it are done.
func (p *plan) translateStreams() {
	for !p.Failed() {
		next := slices.IndexFunc(p.order, func(s *stream) bool { return !s.done && s.waiting == 0 })
		if next < 0 {
			break
		}
		p.translateStream(p.order[next])
	}
	for _, s := range p.order {
		if !s.done {
			s.Errorf(s.At, "the stream %q is in a loop, or fed by one; streams cannot feed themselves", s.name)
		}
	}
}

func (p *plan) translateStream(s *stream) {
	s.done = true
	if s.feed.IsEmpty() {
		s.Errorf(s.At, "nothing feeds the stream %q; list it under an input, or give another stream a sink of type stream", s.name)
		return
	}
	flow := s.feed
	if s.Value("timestamper") != nil {
		flow.Name, flow.At = s.name+" timestamper", s.Where("timestamper")
		timestamper(&flow, s.Child("timestamper"))
	}
	for _, function := range draft.Optional(s.Object, "funcs", s.Objects) {
		translateFunction(&flow, s.name, function)
	}
	for _, sink := range s.sinks {
		p.translateSink(flow, s, sink)
	}
}

func (p *plan) translateSink(flow draft.Flow, s *stream, sink *draft.Object) {
	topic := sink.Text("topic")
	flow.Name, flow.At = s.name+" to "+topic, sink.At
	if field := sink.TextOr("partitionBy", recordKey); field != recordKey {
		flow.StepWhen(present(field), "set", draft.Pairs{"$key", "string(" + draft.Ref(field) + ")"})
	}
	if sink.Value("filter") != nil {
		flow.Step("filter", condition(sink.Child("filter")))
	}
	if target := p.target(sink); target != nil {
		target.feed.Merge(flow)
		maps.Copy(target.origins, s.origins)
		target.waiting--
		return
	}
	if p.topics[topic] == nil {
		p.topics[topic], p.topicNames = new(draft.Flow), append(p.topicNames, topic)
		p.upstream[topic] = map[string]bool{}
	}
	p.topics[topic].Merge(flow)
	p.link(s.origins, topic)
	if p.upstream[topic][topic] {
		sink.Errorf(sink.Where("topic"), "the topic %q is in a loop: what is written to it would be read and written to it again, for ever", topic)
	}
}

// link records that the origins' records reach a topic, and so all that it feeds.
func (p *plan) link(origins map[string]bool, topic string) {
	reaching := maps.Clone(origins)
	for origin := range origins {
		maps.Copy(reaching, p.upstream[origin])
	}
	for name, upstream := range p.upstream {
		if name == topic || upstream[topic] {
			maps.Copy(upstream, reaching)
		}
	}
}

// open returns a function's class, without its package, and its properties.
func open(function *draft.Object, known []string, noun string) (class string, properties *draft.Object) {
	class = function.Text("className")
	class = class[strings.LastIndexByte(class, '.')+1:]
	function.Value("name")
	for _, store := range draft.Optional(function, "stores", function.Texts) {
		if class != "DiffCounterStoreMapper" || store != "counter-store" {
			function.Note(function.Where("stores"), "the store %q has no effect: each step keeps its own state", store)
		}
	}
	properties = function.Child("properties")
	properties.Noun, properties.Loose = "property", true
	if !slices.Contains(known, class) {
		function.Fail(function.Where("className").Unknown(noun, class, known))
		properties.Rest()
	}
	return class, properties
}

func translateFunction(flow *draft.Flow, streamName string, function *draft.Object) {
	class, properties := open(function, slices.Concat(slices.Sorted(maps.Keys(mappers)), filterClasses), "class")
	flow.Name, flow.At = streamName+" "+function.TextOr("name", class), function.At
	if translate := mappers[class]; translate != nil {
		translate(flow, properties)
	} else {
		flow.Step("filter", matching(class, properties))
	}
}
