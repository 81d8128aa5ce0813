package weir

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"sync"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A Feed takes a [Source]'s records into the pipeline. It is safe for several
// goroutines, until Read returns.
type Feed struct {
	ctx   context.Context
	env   *component.Env
	start []byte

	mu sync.Mutex
	// changed is signalled when there is room, a commit, or an end.
	changed sync.Cond
	// pending holds the records that the engine has not taken: each is a length, the text and a line feed.
	pending  []byte
	position []byte
	moved    bool
	// ripe says that pending has waited long enough for company.
	ripe   bool
	linger *time.Timer
	// sent counts records, and taken those that the engine has.
	sent, taken int64
	// These count calls of Sync: made, passed to the engine, and covered by a commit.
	syncsAsked, syncsTaken, syncsDone int64

	returned, stopping, closed bool
	err                        error
}

const (
	lengthSize = 4
	lingerFor  = 2 * time.Millisecond
)

var errInputOver = errors.New("the input has ended")

// Send copies a record, which is a JSON object, into the pipeline. It waits while
// the pipeline is behind, and fails only once the run is stopping. Text that
// is not an object becomes a `malformed` reject.
func (f *Feed) Send(object []byte) error { return f.send(object, nil, false) }

// SendAt is Send for an input that can be read again. The position, which says
// where to go on after this record, is committed together with its effects. A
// Read that starts from [Feed.Start] so has each record count exactly once.
func (f *Feed) SendAt(object, position []byte) error { return f.send(object, position, true) }

// Start returns the last position that an earlier run committed, or nil.
func (f *Feed) Start() []byte { return bytes.Clone(f.start) }

// Once reports whether a live source is to return when it has caught up.
func (f *Feed) Once() bool { return f.env.Once }

// Sync waits until all that was sent is committed, after which it can be
// acknowledged to its sender. It needs a durable run.
func (f *Feed) Sync() error {
	if !f.env.Durable {
		return errors.New("Feed.Sync needs a run with a state folder")
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.syncsAsked++
	f.env.Wake()
	for mine := f.syncsAsked; f.syncsDone < mine; f.changed.Wait() {
		if f.closed {
			return f.ctx.Err()
		}
	}
	return nil
}

func (f *Feed) send(object, position []byte, moves bool) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for f.isFull() && !f.stopping {
		f.changed.Wait()
	}
	switch {
	case f.stopping:
		return f.ctx.Err()
	case f.returned:
		return errInputOver
	case len(f.pending) == 0:
		f.linger.Reset(lingerFor)
	}
	object = object[:min(len(object), record.MaxSize+1)]
	f.pending = append(append(binary.LittleEndian.AppendUint32(f.pending, uint32(len(object))), object...), '\n')
	f.sent++
	if moves {
		f.position, f.moved = append(f.position[:0], position...), true
	}
	if f.isFull() {
		f.env.Wake()
	}
	return nil
}

func (f *Feed) isFull() bool { return len(f.pending) >= f.env.ChunkSize }

// update changes the feed from another goroutine, and tells whoever may be waiting.
func (f *Feed) update(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	f.changed.Broadcast()
	f.env.Wake()
}
