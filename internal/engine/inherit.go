package engine

import (
	"errors"
	"io"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/state"
)

// A reviser is a step that revises its rows, opened on a state that no run is using.
type reviser struct {
	component.Reviser
	*inspectedStep
	store     *state.Store
	state     *state.Step
	context   component.Context
	watermark record.Time
	bySources bool
}

// openReviser returns nil if the step is none.
func (in *Inspector) openReviser(name string) (*reviser, error) {
	if in.manifest.steps[name] == nil {
		return nil, nil
	}
	step, err := in.step(name)
	if err != nil {
		return nil, err
	}
	if _, hasRows := step.keyed.Codec.(component.Spanner); !hasRows {
		return nil, nil
	}
	operator, err := step.keyed.NewOperator()
	if err != nil {
		return nil, err
	}
	r := &reviser{inspectedStep: step, store: in.store}
	if r.Reviser, _ = operator.(component.Reviser); r.Reviser == nil {
		return nil, nil
	}
	if r.watermark, _, err = in.Reached(in.manifest.steps[name].Clock()); err != nil {
		return nil, err
	}
	if r.state, err = in.store.OpenStep(name, step.keyed, 1); err != nil {
		return nil, err
	}
	r.context = component.Context{Emitter: component.Emitter{Arena: record.NewArena(nil)}, State: r.state.Shards[0], Memory: inspectorMemory}
	return r, nil
}

func (r *reviser) close() {
	if r == nil {
		return
	}
	r.state.Shards[0].Release()
	if closer, ok := r.Reviser.(io.Closer); ok {
		_ = closer.Close() // it has sent nothing
	}
}

// at returns the context of a cell.
func (r *reviser) at(cell *state.Stored, watermark record.Time) *component.Context {
	c := &r.context
	c.Key, c.Sub, c.Now, c.Watermark = cell.Key, cell.Sub, watermark, watermark
	return c
}

// A handover is a step in the state that really ran, and in a replay's.
type handover struct{ ran, replayed *reviser }

// eachCell visits the cells of both states. Only the replay's may be changed.
func (h handover) eachCell(visit func(ran, replayed *component.Context) error) (err error) {
	const cellsInMemory = 50_000
	shard, count := h.replayed.state.Shards[0], 0
	each := func(cell *state.Stored) bool {
		if _, isClock := cell.Value.(*state.SourceClock); isClock || cell.Value == nil {
			return true
		}
		watermark := h.replayed.watermark
		if h.replayed.bySources {
			watermark = max(watermark, shard.OpenSource(cell.Key, watermark).Watermark)
		}
		err = visit(h.ran.at(cell, watermark), h.replayed.at(cell, watermark))
		shard.Settle(nil, component.NoTimer, watermark)
		count++
		if err == nil && count%cellsInMemory == 0 {
			err = h.spill()
		}
		return err == nil
	}
	for _, r := range []*reviser{h.replayed, h.ran} {
		if failure := r.Each(nil, nil, each); failure != nil || err != nil {
			return errors.Join(failure, err)
		}
	}
	return h.spill()
}

func (h handover) spill() error {
	r, commit := h.replayed, h.replayed.store.NewCommit()
	r.state.Shards[0].Flush(commit, r.watermark, true)
	err := errors.Join(r.state.Shards[0].Err(), h.ran.state.Shards[0].Err(), commit.Apply())
	r.state.Evict()
	h.ran.state.Evict()
	return err
}

// withHandover calls use if the step revises its rows in either state.
func (r *Replayed) withHandover(stored *Inspector, name string, use func(handover) error) (err error) {
	var h handover
	defer func() {
		h.ran.close()
		h.replayed.close()
	}()
	if h.ran, err = stored.openReviser(name); h.ran == nil {
		return err
	}
	if h.replayed, err = r.openReviser(name); h.replayed == nil || !h.ran.Revises() && !h.replayed.Revises() {
		return err
	}
	for _, node := range r.engine.steps {
		if node.Name == name && node.Sources.Parts != nil {
			h.replayed.bySources = true
			h.replayed.state.GoBySources(node.Sources.Parts, node.Sources.Grace)
		}
	}
	return use(h)
}

// InheritRevisions has a step go on from the rows that a stored state had sent of its closed windows, and send those that it owed.
func (r *Replayed) InheritRevisions(stored *Inspector, name string) error {
	return r.withHandover(stored, name, func(h handover) error {
		return h.eachCell(func(ran, replayed *component.Context) error { return h.replayed.Inherit(replayed, h.ran.Reviser, ran) })
	})
}

// CountOwed counts the revised rows of a step that wait only in a stored state, and those that wait only in the replay's.
func (r *Replayed) CountOwed(stored *Inspector, name string) (there, here int, err error) {
	err = r.withHandover(stored, name, func(h handover) error {
		return h.eachCell(func(ran, replayed *component.Context) error {
			switch was, is := h.ran.Owes(ran), h.replayed.Owes(replayed); {
			case was && !is:
				there++
			case is && !was:
				here++
			}
			return nil
		})
	})
	return there, here, err
}
