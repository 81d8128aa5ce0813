package component

import (
	"io"
	"log/slog"

	"github.com/weir-stream/weir/internal/disk"
)

// Env is what a running input or output may use.
type Env struct {
	// Durable says that the run has a state folder, and will be continued.
	Durable bool
	// Once says that a live source ends when it has caught up.
	Once bool
	// StateDir is that folder, and Finish says that the run will seal it.
	StateDir string
	Finish   bool
	// Accepted says that the user has run AcceptCommand since the last run, to go on from outputs as they are.
	Accepted      bool
	AcceptCommand string
	// Restored is empty unless the state has come from a backup, and differs for each time that it has.
	Restored string
	// Notes holds what earlier runs committed. All inputs of one kind share
	// their notes, as do all outputs of one kind, so that renaming one loses nothing.
	Notes Notes
	// FS is for files that are written, so that tests can lose what was not synced.
	FS disk.FS
	// StateFS is FS without the jail, for files of Weir's own in the state folder or a temporary one.
	StateFS disk.FS
	// Jail must be asked about a path that is not opened through FS and did not come from Build.Path.
	Jail   *Jail
	Stdin  io.Reader
	Stdout io.Writer
	Log    *slog.Logger
	// ChunkSize is the number of bytes at which a source should end a chunk.
	ChunkSize int
	// Memory is the process's budget in bytes, or 0 if it has none.
	Memory int64
	// Link takes the health of an input or output that has a server.
	Link *Link
	// Wake tells the engine that a source has something to read.
	Wake func()
	// AddSource gives an input another source while it runs, such as a new partition.
	AddSource func(Source)
	// Hurry asks for a commit as soon as possible, because a sink holds too much.
	Hurry func()
	// Claim reports whether this is the run's first claim to a name, such as a note's key.
	Claim func(name string) bool
	// Count adds to a figure that the summary shows for this input or output.
	Count func(name string, n int64)
	// Warn adds a line to the summary. Repeats are dropped.
	Warn func(format string, args ...any)
}

// A Note is a connector's own committed fact. A nil Value deletes it.
type Note struct {
	Key   string
	Value []byte
}

// Notes reads committed notes. It is safe for any goroutine.
type Notes interface {
	// Get returns nil if there is no such note.
	Get(key string) ([]byte, error)
	// List returns the notes whose keys start with prefix, in order of key.
	List(prefix string) ([]Note, error)
}
