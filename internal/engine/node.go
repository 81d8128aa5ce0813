package engine

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/state"
)

// A stepNode is the part of a step that all workers share.
type stepNode struct {
	*pipeline.Step
	account *account
	// turns has one for each shard, or one for the clock.
	turns []*turn

	state     *state.Step
	operators []component.Operator
	shortcut  *shortcut // may be nil
	loads     []shardLoad
	drained   atomic.Bool
	// floor is the least watermark that closings have left it.
	floor record.Time
	// open is what it last added to its account.
	open map[string]int64

	clock *clock
}

// A shardLoad is what a shard last held and had to commit.
type shardLoad struct{ held, changed atomic.Int64 }

func (e *Engine) openSteps(m *manifest) (err error) {
	for i := range e.plan.Steps {
		node := &stepNode{Step: &e.plan.Steps[i], account: e.ledger.steps[i], floor: m.floorOf(e.plan.Steps[i].Name)}
		e.steps = append(e.steps, node)
		switch {
		case node.Keyed != nil:
			if err = node.resume(m, e.store); err == nil {
				err = node.openShards(e)
			}
			if err == nil {
				err = node.openSources(m.steps[node.Name])
				node.shortcut = newShortcut(node, e)
			}
		case node.Retime != nil:
			node.turns = []*turn{e.turns.new()}
			inputs, _ := e.inputsBehind(node.From)
			node.clock, err = e.newClock(node.Name, node.Retime, inputs, m)
			if err == nil {
				err = node.clock.inherit(node.Name, m)
			}
		}
		if err != nil {
			return fmt.Errorf("step %s: %w", node.Name, err)
		}
	}
	return nil
}

func (n *stepNode) openShards(e *Engine) (err error) {
	shards := min(e.options.Workers, maxShards)
	if n.Keyed.Scope != component.OwnKey {
		shards = 1
	}
	for range shards {
		operator, err := n.Keyed.NewOperator()
		if err != nil {
			return err
		}
		n.operators, n.turns = append(n.operators, operator), append(n.turns, e.turns.new())
	}
	n.loads = make([]shardLoad, shards)
	if n.state, err = e.store.OpenStep(n.Name, n.Keyed, shards); err == nil && n.Keyed.Codec == nil {
		for _, earlier := range e.steps {
			n.state.Expect(earlier.Expected, e.options.Memory/32)
		}
	}
	return err
}

// openSources gives a step's sources their clocks, if it goes by them. saved may be nil.
func (n *stepNode) openSources(saved *pipeline.Saved) error {
	if n.Sources.Parts == nil {
		return nil
	}
	n.state.GoBySources(n.Sources.Parts, n.Sources.Grace)
	if saved == nil || saved.GoesBySources() {
		return nil
	}
	return n.state.IndexSources()
}

func (n *stepNode) close() error {
	var errs []error
	for _, operator := range n.operators {
		if closer, ok := operator.(io.Closer); ok {
			errs = append(errs, closer.Close())
		}
	}
	if n.state != nil {
		for _, shard := range n.state.Shards {
			shard.Release()
		}
	}
	return errors.Join(errs...)
}
