package component

import (
	"context"
	"errors"
	"fmt"

	"github.com/weir-stream/weir/internal/record"
)

// An Output is somewhere that records go.
type Output struct {
	// Open first repairs whatever the last run left undone, by its notes. ctx
	// ends only when the run fails or has overstayed a request to stop.
	Open func(ctx context.Context, env *Env) (Sink, error)
	// Publication is set by an output that writes a broker's topic.
	Publication *Publication
	// Shared is set by an output that can join a cluster's commits.
	Shared SharedOutput
}

// A SharedOutput is an output as the members of a cluster use it.
type SharedOutput interface {
	// IsTransactional reports whether what it writes can stand or fall with a partition's commit.
	IsTransactional() bool
}

// A FencedOutput is a SharedOutput with transactions of its own, in which it shuts out a partition's earlier owners.
type FencedOutput interface {
	// Open is Output.Open for a partition, whose later owners have greater epochs.
	Open(ctx context.Context, env *Env, epoch int64) (Sink, error)
}

// A Sink takes records in order and makes them final at checkpoints.
type Sink interface {
	// NewWriter is called once for each worker.
	NewWriter() Writer
	// Checkpoint covers everything written so far. It is called between writes,
	// never before the previous checkpoint is published. A durable run makes one
	// before any write; a one-shot run makes only the last.
	Checkpoint(last bool) (Checkpoint, error)
	// Close releases the sink. What no checkpoint covered must not count.
	Close() error
}

// A FileEnder is a Sink that is told, between writes, when an input file has
// ended. That is known only in a pipeline with a single source.
type FileEnder interface {
	EndFile(source string) error
}

// A LateRejecter is a Sink that delivers records some time after they are
// written, and so may learn only then that its destination refuses one.
type LateRejecter interface {
	// AllowLateRejects is called after Open, unless the sink's records cannot be
	// rejected. Publish may call store, which makes notes durable at once.
	AllowLateRejects(store func([]Note) error)
	// LateRejects hands over what has been refused. It is called between writes,
	// and beforeCheckpoint says that the next call is to Checkpoint.
	LateRejects(beforeCheckpoint bool, reject func(*record.Record, *record.Fault)) error
}

// Figures for Env.Count, from a Sink that delivers records some time after they are written.
const (
	// Delivered replaces the number written, once it has been counted, if only as 0.
	Delivered = "delivered"
	// CarriedOver counts the records that earlier runs left undelivered.
	CarriedOver = "carried over"
)

// A Writer is one worker's way into a Sink.
type Writer interface {
	// Encode prepares records. It runs alongside other workers' calls.
	Encode(records []*record.Record)
	// Write sends what Encode prepared. Only one call runs at a time, in order.
	// Records that the destination cannot take go to reject, in order.
	Write(reject func(*record.Record, *record.Fault)) error
}

// A Checkpoint is a sink's part in a commit: Sync, then Notes are stored with
// all other state, then Publish. The functions may be nil, and run while later
// records are being written.
type Checkpoint struct {
	Sync    func() error
	Notes   []Note
	Publish func() error
	// Spent is called after Publish, and returns the keys of notes to delete at once.
	Spent func() []string
}

// ErrReaderGone means that whoever was reading the output has stopped, as
// `head` does. The run ends quietly.
var ErrReaderGone = errors.New("the output's reader has gone")

// ErrStdoutGone is the ErrReaderGone of standard output.
var ErrStdoutGone = fmt.Errorf("standard output: %w", ErrReaderGone)
