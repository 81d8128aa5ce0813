package engine

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// A sinkNode is the part of an output that all workers share.
type sinkNode struct {
	*pipeline.Output
	sink component.Sink
	turn *turn
	// written is kept, with the turn, only for rejects that have no named place. It includes those of runs that did not end.
	written *int64
}

func outputNamespace(kind string) string { return "output/" + kind }

func (n *sinkNode) namespace() string { return outputNamespace(n.Kind) }

func (e *Engine) openSinks(ctx context.Context) error {
	open := func(output *pipeline.Output, account *account) (node *sinkNode, err error) {
		node = &sinkNode{Output: output, turn: e.turns.new()}
		if node.sink, err = output.Open(ctx, e.env(node.namespace(), output.Name, account)); err != nil {
			return nil, err
		}
		return node, nil
	}
	for i := range e.plan.Outputs {
		node, err := open(&e.plan.Outputs[i], e.ledger.outputs[i])
		if err != nil {
			return err
		}
		if late, ok := node.sink.(component.LateRejecter); ok {
			e.feed.deliverFirst = e.durable()
			late.AllowLateRejects(func(notes []component.Note) error {
				commit := e.store.NewCommit()
				commit.SetNotes(node.namespace(), notes...)
				return commit.Apply()
			})
		}
		e.outputs = append(e.outputs, node)
	}
	var err error
	if e.plan.Rejects != nil {
		if e.rejects, err = open(e.plan.Rejects, new(account)); err == nil {
			err = e.recallRejects()
		}
	}
	if e.plan.Statistics != nil && err == nil {
		e.statistics, err = open(e.plan.Statistics, new(account))
	}
	if err != nil {
		return err
	}
	for _, keeper := range e.options.Keepers {
		node, err := open(&pipeline.Output{Name: keeperKind, Kind: keeperKind, Output: keeper.Output}, new(account))
		if err != nil {
			return err
		}
		e.keepers = append(e.keepers, node)
	}
	return nil
}

// recallRejects finds those that a run committed and then did not live to report.
func (e *Engine) recallRejects() error {
	if !e.durable() || e.plan.RejectsNamed {
		return nil
	}
	stored, err := e.store.Notes(engineNotes).Get(unreportedNote)
	earlier, _ := binary.Varint(stored)
	e.ledger.rejectedEarlier.Store(earlier)
	e.rejects.written = &earlier
	return err
}

// forgetRejects is called when the run is about to report them, and any files with unread records.
func (e *Engine) forgetRejects() error {
	if (e.rejects == nil || e.rejects.written == nil || *e.rejects.written == 0) && e.book.unread.count == 0 {
		return nil
	}
	commit := e.store.NewCommit()
	commit.SetNotes(rejectNotes, component.Note{Key: unreadNote})
	commit.SetNotes(engineNotes, component.Note{Key: unreportedNote})
	return commit.Apply()
}

// sinks returns the outputs, the places for rejects and statistics, and the keepers.
func (e *Engine) sinks() []*sinkNode {
	all := slices.Concat(e.outputs, []*sinkNode{e.rejects, e.statistics}, e.keepers)
	return slices.DeleteFunc(all, func(n *sinkNode) bool { return n == nil })
}

// A sinkStage encodes in parallel and writes in turn.
type sinkStage struct {
	node   *sinkNode
	writer component.Writer
	// account is the worker's own.
	account *account
	// rejects is nil for the stage that writes the rejects or the statistics.
	rejects stage
	emitter component.Emitter
	passing []*record.Record
	rows    []*record.Record
	hasTurn bool
}

func newSinkStage(node *sinkNode, rejects stage) *sinkStage {
	return &sinkStage{node: node, writer: node.sink.NewWriter(), account: new(account), rejects: rejects, emitter: component.Emitter{Arena: record.NewArena(nil)}}
}

func (s *sinkStage) push(b *batch, p part) error {
	node, e := s.node, &s.emitter
	restart(e)
	s.account.in.Add(int64(len(p.records)))
	records := s.filter(p.records)
	refusedEarlier := len(e.Emitted)
	if len(records) > 0 {
		s.writer.Encode(records)
	}
	if !s.hasTurn {
		if err := node.turn.take(b.number); err != nil {
			return err
		}
	}
	if len(records) > 0 {
		if err := s.writer.Write(s.reject); err != nil {
			return err
		}
	}
	if node.written != nil {
		*node.written += int64(len(records))
	}
	checkpoints := b.commit != nil && b.commit.coversSinks
	if late, ok := node.sink.(component.LateRejecter); ok && p.last {
		if err := late.LateRejects(checkpoints, s.rejectLate); err != nil {
			return err
		}
	}
	if s.rejects == nil && len(e.Emitted) > 0 {
		return fmt.Errorf("a reject or a statistics record could not be written: %w", e.Emitted[0].Record.Fault)
	}
	s.hasTurn = !p.last
	if p.last {
		if ender, ok := node.sink.(component.FileEnder); ok && b.endedFile != "" {
			if err := ender.EndFile(b.endedFile); err != nil {
				return err
			}
		}
		if checkpoints && node.written != nil && *node.written > 0 {
			b.commit.SetNotes(engineNotes, component.Note{Key: unreportedNote, Value: binary.AppendVarint(nil, *node.written)})
		}
		if checkpoints {
			if err := b.commit.addCheckpoint(node); err != nil {
				return err
			}
		}
		node.turn.pass()
	}

	s.rows = s.rows[:0]
	for _, emission := range e.Emitted {
		s.rows = append(s.rows, emission.Record)
	}
	s.account.add(len(records)-(len(s.rows)-refusedEarlier), nil, s.rows, e)
	if s.rejects == nil {
		return nil
	}
	return s.rejects.push(b, part{records: s.rows, marks: p.marks, last: p.last})
}

func (s *sinkStage) reject(r *record.Record, fault *record.Fault) {
	reject(&s.emitter, 0, r, fault, s.node.Name, &s.node.Timing)
}

// rejectLate takes a record of an earlier batch, whose place and time are no longer known.
func (s *sinkStage) rejectLate(r *record.Record, fault *record.Fault) {
	if earlier := s.emitter.Emitted; len(earlier) > 0 {
		r.Tick = earlier[len(earlier)-1].Record.Tick
	}
	reject(&s.emitter, 0, r, fault, s.node.Name, nil)
}

func (s *sinkStage) filter(records []*record.Record) []*record.Record {
	if s.node.When == nil {
		return records
	}
	s.passing = s.passing[:0]
	for _, r := range records {
		holds, err := s.node.When.Test(r)
		if fault, ok := errors.AsType[*record.Fault](err); ok {
			s.reject(r, fault)
		} else if holds {
			s.passing = append(s.passing, r)
		} else {
			s.emitter.Drop("filtered")
		}
	}
	return s.passing
}
