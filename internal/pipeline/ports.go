package pipeline

import (
	"slices"

	"github.com/weir-stream/weir/internal/component"
)

// A Port is a named way into a step, and the streams that take it.
type Port struct {
	component.Port
	From From
}

// Feeds returns the streams of each port. A step that names none has one.
func (s *Step) Feeds() []From {
	if s.Ports == nil {
		return []From{s.From}
	}
	feeds := make([]From, len(s.Ports))
	for i, port := range s.Ports {
		feeds[i] = port.From
	}
	return feeds
}

// PortName is the name under which mended rejects re-enter by one of Feeds.
func (s *Step) PortName(port int) string {
	if s.Ports == nil {
		return s.Name
	}
	return s.Name + "." + s.Ports[port].Name
}

// resolveFeeds finds what feeds a step: the stream that each port's setting names, or else `from`.
func (b *builder) resolveFeeds(step *Step, ports []string, e *entry) (err error) {
	if len(ports) == 0 {
		step.From, err = b.resolveFrom(e)
		return err
	}
	if from := e.common.Get("from"); from != nil {
		return from.At.Errorf("%s takes no `from`; it reads the stream that `%s` names", e.kind, ports[0])
	}
	for _, name := range ports {
		port, err := b.resolvePort(name, e)
		if err != nil {
			return err
		}
		step.Ports = append(step.Ports, port)
		step.From.Inputs = appendNew(step.From.Inputs, port.From.Inputs)
		step.From.Streams = appendNew(step.From.Streams, port.From.Streams)
	}
	slices.Sort(step.From.Inputs)
	step.PortsAgree = b.keepsInputsClock(step.From)
	return nil
}

func appendNew[T comparable](list, more []T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func (b *builder) resolvePort(name string, e *entry) (port Port, err error) {
	ref := e.settings.Get(name)
	if ref == nil || ref.Kind != component.ScalarNode {
		return port, e.at.Errorf("%s needs `%s`, with the name of one input or earlier step", e.kind, name)
	}
	if len(b.Files) > 0 && !b.Mended && len(b.replacedNames) > 1 {
		return port, ref.At.Errorf("files on the command line take the place of all the inputs, and %s must tell them apart; name the files in `inputs`", e.kind)
	}
	if err := b.resolve(ref, &port.From); err != nil {
		return port, err
	}
	port.Port = component.Port{Name: name, Stream: ref.Text, Timing: b.timeOf(port.From).Timing, Known: b.pipeline.knownOf(port.From)}
	return port, nil
}

// keepsInputsClock reports whether every record of some streams has the tick and the watermark that its input record had.
func (b *builder) keepsInputsClock(from From) bool {
	return !slices.ContainsFunc(from.Streams, func(stream Stream) bool {
		step := &b.pipeline.Steps[stream.Step]
		united := len(step.From.Streams)+min(len(step.From.Inputs), 1) > 1
		return united || step.NewTransform == nil || step.Lag > 0 || !b.keepsInputsClock(step.From)
	})
}

// timeOfStream returns the timing of one of a step's streams.
func (b *builder) timeOfStream(stream Stream) streamTime {
	step := &b.pipeline.Steps[stream.Step]
	if port, forwards := step.Forwards[stream.Side]; forwards {
		return b.timeOf(step.Ports[port].From)
	}
	return b.stepTimes[stream.Step]
}

// knownOn returns what is known of the records on one of a step's streams.
func (s *Step) knownOn(side component.Side) component.Facts {
	if port, forwards := s.Forwards[side]; forwards {
		return s.Ports[port].Known
	}
	return s.after
}
