package live

import (
	"context"
	"io"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A Destination is a server that takes a stream of messages, numbered from 0.
// But for Append, one method runs at a time.
type Destination interface {
	// Append appends a record's message, in any form that Send understands. That
	// form is stored, so it is part of the state format.
	Append(dst []byte, r *record.Record) ([]byte, *record.Fault)
	// Connect starts afresh, abandoning what was sent and not committed. It
	// returns how many of the stream's messages the server has had.
	Connect(ctx context.Context, stream Stream) (delivered uint64, err error)
	// Send sends messages, whose bytes stay unchanged. Those that the server will
	// never take go to refuse, and count as delivered.
	Send(ctx context.Context, first uint64, messages [][]byte, refuse func(Refusal)) error
	// Commit makes what was sent final, which may be nothing. A destination that
	// stores delivered in the same transaction gets each message exactly once.
	Commit(ctx context.Context, delivered uint64) error
	io.Closer
}

// A Stream is what an outbox knows of its messages when it connects.
type Stream struct {
	ID string
	// The first Settled messages were delivered, so a server that has had fewer has lost some.
	Settled uint64
	// The first Inherited messages are from earlier runs, which may have sent them.
	Inherited uint64
}

// A Screener is a transactional Destination that may refuse single messages.
// They are sent as they are written, while they can still become rejects.
type Screener interface {
	// Screen is Send for those that the server takes. faults is nil, or has a place for each message.
	Screen(ctx context.Context, messages [][]byte) (faults []*record.Fault, err error)
}

// A Pinger is a Destination that can tell, without sending a message, whether its connection still works.
type Pinger interface {
	Ping(ctx context.Context) error
}

// A Route says where an outbox delivers.
type Route struct {
	Destination
	// Name is the output's. Target tells its destination from others, and Server names it in messages.
	Name, Target, Server string
	// Forget says how a user makes the destination forget its position.
	Forget func(stream string) string
	Loss
}

// Loss is what to do when a destination no longer has all that it had committed.
// Outputs that can tell embed it in their settings.
type Loss struct{ lost string }

// Settings declares `lost`.
func (l *Loss) Settings() []component.Setting {
	return []component.Setting{{Name: "lost", Into: &l.lost, Default: "stop", OneOf: []string{"stop", "skip"},
		Doc: "What to do when the server has lost records that it had committed, as after a restore from a backup: stop, or go on without them."}}
}
