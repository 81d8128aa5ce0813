package component

import (
	"context"
	"errors"

	"github.com/weir-stream/weir/internal/record"
)

// An Input is somewhere that records come from.
type Input struct {
	// Open returns the input's sources, such as one for each partition. Sources
	// are merged by time. ctx ends when the run is asked to stop.
	Open func(ctx context.Context, env *Env) ([]Source, error)
	// Live marks an input that never ends, which makes a run durable.
	Live bool
	// Broker marks an input for which `time.idle` is on by default.
	Broker bool
	// Resumes marks an input whose records name, in Origin.Resume, the step to enter at.
	Resumes bool
	// Subscription is set by an input that reads a broker's topics.
	Subscription *Subscription
	// Partitioning is what the user has declared of those topics, if anything.
	Partitioning *Partitioning
	// Shared is set by an input that a cluster can share out.
	Shared SharedInput
}

// A SharedInput is an input as the members of a cluster use it, a partition at a time.
type SharedInput interface {
	// Topics returns the topics that it names, and HasPatterns whether it also reads others.
	Topics() []string
	HasPatterns() bool
	// Open is Input.Open for one partition of some of its topics.
	Open(ctx context.Context, env *Env, topics []string, partition int32, group string) ([]Source, error)
}

// A Source yields records in order, a chunk at a time.
type Source interface {
	// Read fills an empty chunk, or returns io.EOF, ErrCaughtUp or ErrNotYet.
	// It never waits for new data; it calls Env.Wake when there is some.
	Read(c *Chunk) error
	Close() error
}

// A Prober is a Source that a cluster can use.
type Prober interface {
	// Probe begins finding out where the source ends now, and calls Env.Wake when it
	// has. The result reports whether everything up to there has been read.
	Probe() (reached func() bool)
}

// What Source.Read returns when it has nothing now.
var (
	// ErrCaughtUp means that everything has been read, so other sources may go ahead.
	ErrCaughtUp = errors.New("caught up")
	// ErrNotYet means that there may be unread records, so the merge must wait.
	ErrNotYet = errors.New("nothing has arrived yet")
)

// A Chunk is undecoded input. It counts as consumed as a whole.
type Chunk struct {
	// Data is a buffer that the source may fill and grow. It is reused.
	Data []byte
	// Decode runs later, on any worker, alongside other chunks. It may be nil.
	Decode func(data []byte, into *Decoded)
	// Release, if set, is called once nothing uses the chunk's records. A run that fails may leave it uncalled.
	Release func()
	// Notes say how far the source has got. They are stored by the commit that
	// covers this chunk, and come back in Env.Notes.
	Notes []Note
	// NotesAfter is set, on every chunk, by a source that can also go on from within one. It returns
	// notes for reading on after the records with some Line, or else after the chunk. It may run alongside Read.
	NotesAfter func(line int64) []Note
	// Committed, if set, is called after that commit, in order, from another
	// goroutine: the place to acknowledge.
	Committed func() error
	// Urgent asks for a commit as soon as possible, because a sender is waiting.
	// Committed then does not wait for the outputs to be published.
	Urgent bool
	// Done and Total are the source's progress in bytes. Total is 0 if unknown.
	Done, Total int64
	// File is set by a source of files, for their statistics.
	File FilePart
}

// A FilePart says which file a chunk is of.
type FilePart struct {
	// Source is that of the records' Origin.
	Source string
	// Key tells the file from the input's others, wherever the project is and whatever folder it is run from.
	Key string
	// Facts is a JSON object that begins the file's statistics. Only its last chunk has it.
	Facts []byte
	// Skipped says that this run found nothing new in the file.
	Skipped bool
	// Unread says, in its last chunk, that the file may have records that no run will count.
	Unread bool
}

// Decoded receives a chunk's records. Input that cannot be read goes in as
// records with a Fault.
type Decoded struct {
	Arena *record.Arena
	// Lines is a scanner for JSON Lines.
	Lines   *record.Scanner
	Records []*record.Record
	// Counted has figures for the summary, such as of what holds no records and is passed over.
	Counted Tally
}

// Add appends a record.
func (d *Decoded) Add(r *record.Record) { d.Records = append(d.Records, r) }
