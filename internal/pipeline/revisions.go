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
		if step.Revisions != component.Main && step.Revisions == stream.Side {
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

// PassesRevisions reports whether some of a step's records may be an earlier step's revised rows.
func (s *Step) PassesRevisions() bool { return s.revised.Stream != "" }

// Known returns what is known of the records that leave a step.
func (s *Step) Known() component.Facts { return s.after }

func (s *Step) revisionsName() string { return s.Name + "." + s.Sides[s.Revisions-1] }

// unreadSides returns the side streams that reach none of some outputs, of the steps that reach any.
func (p *Pipeline) unreadSides(outputs []From) (unread []Stream) {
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
		for number := range step.Sides {
			if side := (Stream{i, component.Side(number + 1)}); !slices.Contains(read, side) {
				unread = append(unread, side)
			}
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
	for _, unread := range b.pipeline.unreadSides(streams) {
		step := &b.pipeline.Steps[unread.Step]
		if unread.Side != step.Revisions {
			continue
		}
		return step.at.Errorf("nothing reads %s, so late records would vanish; add an output with `from: %[1]s`, or remove `corrections` to have them rejected", step.revisionsName())
	}
	return nil
}

func (p *Pipeline) tellUnread() {
	var streams []From
	for _, output := range p.Outputs {
		streams = append(streams, output.From)
	}
	for _, unread := range p.unreadSides(streams) {
		if tell := p.Steps[unread.Step].Unread; tell != nil {
			tell(unread.Side)
		}
	}
}
