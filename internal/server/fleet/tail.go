package fleet

import (
	"context"

	"github.com/weir-stream/weir/internal/server/host"
	"github.com/weir-stream/weir/internal/server/monitor"
)

// A Tail follows a stream, from one run to the next, until it is closed.
type Tail struct {
	pipeline *Pipeline
	host.Tail
}

// Listen starts to follow a stream.
func (p *Pipeline) Listen(ctx context.Context, stream string) (*Tail, error) {
	if err := monitor.Among(monitor.Streams(p.Nodes()), "stream", stream); err != nil {
		return nil, err
	}
	p.mu.Lock()
	p.lastTail++
	t := &Tail{p, host.Tail{ID: p.lastTail, Stream: stream}}
	p.tails[t.ID] = stream
	p.mu.Unlock()
	if peer := p.listenedTo(); peer != nil {
		ctx, cancel := context.WithTimeout(ctx, answerLimit)
		defer cancel()
		_, _ = host.Listen.Ask(ctx, peer, t.Tail) // if it cannot hear, Drain asks again
	}
	return t, nil
}

func (p *Pipeline) openTails() (tails []host.Tail) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for id, stream := range p.tails {
		tails = append(tails, host.Tail{ID: id, Stream: stream})
	}
	return tails
}

// listenedTo starts no process, as one with no run would have nothing to give.
func (p *Pipeline) listenedTo() host.Peer {
	if p.watched != nil {
		return p.watched
	}
	if process := p.presentProcess(); process != nil {
		return process
	}
	return nil
}

// Drain returns what has come, as JSON Lines: envelopes, then {"skipped": N} if there were too many.
func (t *Tail) Drain(ctx context.Context) (lines []byte) {
	if peer := t.pipeline.listenedTo(); peer != nil {
		lines, _ = host.Drain.Ask(ctx, peer, t.Tail) // the pipeline's status tells of a process that has gone
	}
	return lines
}

// IsOrphaned reports whether the stream, or its pipeline, is no longer there.
func (t *Tail) IsOrphaned() bool {
	p := t.pipeline
	now, _ := p.fleet.Get(p.Name)
	return now != p || monitor.Among(monitor.Streams(p.Nodes()), "stream", t.Stream) != nil
}

// Close stops following.
func (t *Tail) Close() {
	p := t.pipeline
	p.mu.Lock()
	delete(p.tails, t.ID)
	p.mu.Unlock()
	if peer := p.listenedTo(); peer != nil {
		ctx, cancel := context.WithTimeout(context.Background(), answerLimit)
		defer cancel()
		_, _ = host.Unlisten.Ask(ctx, peer, t.Tail) // it ends with the process in any case
	}
}
