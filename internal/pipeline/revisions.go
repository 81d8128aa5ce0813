package pipeline

import (
	"cmp"
	"slices"

	"github.com/weir-stream/weir/internal/component"
)

// revisedIn describes the revised rows in some streams together.
func (p *Pipeline) revisedIn(from From) component.Revised {
	all := component.Revised{Mixed: len(from.Inputs) > 0, Retimed: true}
	for _, stream := range from.Streams {
		step := &p.Steps[stream.Step]
		each := step.revised
		if step.Revisions != nil && step.Revisions.Side == stream.Side {
			each = component.Revised{Stream: step.revisionsName()}
		}
		all.Stream = cmp.Or(all.Stream, each.Stream)
		all.Mixed = all.Mixed || each.Mixed || each.Stream == ""
		all.Retimed = all.Retimed && (each.Retimed || each.Stream == "")
	}
	if all.Stream == "" {
		return component.Revised{}
	}
	return all
}

func (s *Step) revisionsName() string { return s.Name + "." + s.Sides[s.Revisions.Side-1] }

// unreadRevisions returns the steps whose revised rows reach none of some outputs.
func (p *Pipeline) unreadRevisions(outputs []From) (unread []*Step) {
	var read []Stream
	for _, from := range outputs {
		read = append(read, from.Streams...)
	}
	for i := range slices.Backward(p.Steps) {
		step := &p.Steps[i]
		if !slices.ContainsFunc(read, func(s Stream) bool { return s.Step == i }) {
			continue
		}
		read = append(read, step.From.Streams...)
		if step.Revisions != nil && !slices.Contains(read, Stream{i, step.Revisions.Side}) {
			unread = append(unread, step)
		}
	}
	return unread
}

// checkRevisionsAreRead goes by the file's own outputs, whatever the command line puts in their place.
func (b *builder) checkRevisionsAreRead(outputs []*entry) error {
	if len(outputs) == 0 {
		outputs = []*entry{kindEntry("stdout")}
	}
	var streams []From
	for _, e := range outputs {
		from, err := b.resolveFrom(e)
		if err != nil {
			return err
		}
		streams = append(streams, from)
	}
	if unread := b.pipeline.unreadRevisions(streams); len(unread) > 0 {
		step := unread[0]
		return step.at.Errorf("nothing reads %s, so late records would vanish; add an output with `from: %[1]s`, or remove `corrections` to have them rejected", step.revisionsName())
	}
	return nil
}

func (p *Pipeline) tellUnread() {
	var streams []From
	for _, output := range p.Outputs {
		streams = append(streams, output.From)
	}
	for _, step := range p.unreadRevisions(streams) {
		step.Revisions.Unread()
	}
}
