package engine

import (
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A runner's output comes in pieces. Mostly there is one, which the worker makes itself. When
// many windows close at once there are more, and every later batch waits for them. So each
// shard then makes its next piece on a goroutine of its own, while the worker sends the last.

// A piece is what one shard has emitted, on its way to being merged.
type piece struct {
	emitted []component.Emission
	timers  []timer
	// taken counts the emissions that have been merged.
	taken int
	last  bool
}

func (p *piece) timerOf(e *component.Emission) *timer { return &p.timers[uint32(e.SortKey)] }

// A pieceMemory is where the piece that is not being made lies.
type pieceMemory struct {
	arena     *record.Arena
	emitted   []component.Emission
	timers    []timer
	timerKeys []byte
}

// runAhead begins the next piece, and leaves the last one whole.
func (n *runner) runAhead() {
	c, spare := &n.context, n.spare
	if spare.arena == nil {
		spare.arena = record.NewArena(n.stage.out.schema)
	}
	n.spare = pieceMemory{c.Arena, c.Emitted, n.timers, n.timerKeys}
	c.Arena, c.Emitted, n.timers, n.timerKeys = spare.arena, spare.emitted, spare.timers, spare.timerKeys
	result := make(chan error, 1)
	n.ahead = result
	go func() { result <- recovering(n.run) }()
}

// awaitAhead returns the result of runAhead, if that was called.
func (n *runner) awaitAhead() (err error) {
	if n.ahead != nil {
		err, n.ahead = <-n.ahead, nil
	}
	return err
}

// nextPiece replaces the runner's piece, of which nothing may still be in use.
func (n *runner) nextPiece() (err error) {
	if n.ahead != nil {
		err = n.awaitAhead()
	} else {
		err = n.run()
	}
	if err != nil {
		return err
	}
	if len(n.timers) > 0 {
		n.batch.eventful = true
	}
	*n.piece = (piece{emitted: n.context.Emitted, timers: n.timers, last: n.done})
	if n.done {
		return n.finishPart()
	}
	if n.stage.hasShards() {
		n.runAhead()
	}
	return nil
}
