// Package state keeps keyed state: working state in flat tables, one set for
// each shard, and committed state in Pebble and in sorted runs. docs/state-format.md describes
// what is stored.
//
// The store only ever holds what a commit put there. Memory holds everything that
// has changed since the last eviction, so a key that is not in memory can be
// read from the store whether or not a commit is in flight.
package state

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/record"
)

// Options says how to open a Store.
type Options struct {
	FS disk.FS
	// Memory is the budget from which Pebble's buffers and the set's filters take shares.
	Memory int64
	// Frequent says that commits will be many and small, which large write buffers would not help.
	Frequent bool
	// MustExist refuses to make a new folder.
	MustExist bool
	// Changelog, if set, makes the folder a cache.
	Changelog Changelog
}

// A Store is a state folder, or a temporary one that is made only if state spills.
type Store struct {
	options   Options
	dir       string
	temporary bool
	// hasNotes is false for a temporary store whose database may not exist.
	hasNotes     bool
	lock         io.Closer
	db           *pebble.DB
	commitMarker disk.File
	// serial numbers commits, and a set's log entries and runs.
	serial atomic.Uint64
	// deleted estimates the bytes deleted since opening.
	deleted atomic.Int64
	// spare is the memory of an earlier commit, or nil.
	spare atomic.Pointer[[]byte]

	tableOptions sstable.WriterOptions

	runSetsMu sync.Mutex
	runSets   map[string]*runSet
	readers   epochs
	// listMu is held from when a step's next list of runs is made until it is in use.
	listMu sync.Mutex
	// merged is signalled when a merge has ended.
	merged sync.Cond

	upgradeMu sync.Mutex
	// outdated says that the folder is still marked with an older format.
	outdated bool

	failOnce sync.Once
	failed   chan struct{}
	failure  error
}

var spillName = regexp.MustCompile(`^weir-spill-[A-Z2-7]{26}$`)

// Temporary returns a store that lasts until Close, and removes those of killed runs.
func Temporary(options Options) *Store {
	disk.RemoveLeftovers(disk.OS, os.TempDir(), spillName)
	return &Store{options: options, temporary: true, failed: make(chan struct{})}
}

// Scratch returns a temporary store that can be loaded with a snapshot, and read as a state folder can.
func Scratch(options Options) (*Store, error) {
	s := Temporary(options)
	s.hasNotes = true
	return s, s.ensureDatabase()
}

// Open opens a state folder for this process alone.
func Open(dir string, options Options) (*Store, error) {
	s := &Store{options: options, dir: dir, hasNotes: true, failed: make(chan struct{})}
	if err := s.open(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Store) openDatabase(readOnly bool) error {
	// Pebble takes its two memtables out of the cache.
	memtable := min(max(s.options.Memory/32, 1<<20), 32<<20)
	if s.options.Frequent {
		memtable = min(memtable, 8<<20)
	}
	options := &pebble.Options{
		FS:                  vfs.OnDiskFull(markersLast{s.options.FS}, func() { s.halt(syscall.ENOSPC) }),
		FormatMajorVersion:  pebble.FormatTableFormatV6,
		ReadOnly:            readOnly,
		DisableWAL:          s.temporary || s.isCache(),
		MemTableSize:        uint64(memtable),
		CacheSize:           2*memtable + min(max(s.options.Memory/16, 1<<20), 512<<20),
		MaxManifestFileSize: 4 << 20, // the default lets a long run's grow to 128 MiB
		Logger:              pebbleLogger{s},
		EventListener: &pebble.EventListener{
			BackgroundError: s.fail,
			DataCorruption:  func(info pebble.DataCorruptionInfo) { s.fail(info.Details) },
		},
	}
	// The usual scheduler wakes ten times a second to see whether the limit on compactions has changed. Here it never does.
	options.Experimental.CompactionScheduler = pebble.NewConcurrencyLimitSchedulerWithNoPeriodicGrantingForTest()
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	options.Experimental.DisableIngestAsFlushable = func() bool { return true }
	var db *pebble.DB
	err := s.guard(func() (err error) {
		db, err = pebble.Open(filepath.Join(s.dir, databaseDir), options)
		return err
	})
	if err == nil {
		options.EnsureDefaults()
		s.db, s.tableOptions = db, options.MakeWriterOptions(0, db.TableFormat())
	}
	return err
}

// ensureDatabase makes a temporary store's folder at its first spill.
func (s *Store) ensureDatabase() error {
	if s.db != nil {
		return nil
	}
	dir := filepath.Join(os.TempDir(), "weir-spill-"+rand.Text())
	held, err := disk.MakeHeldDir(disk.OS, dir, 0o700)
	if err != nil {
		return fmt.Errorf("state is over the memory budget and cannot spill (set TMPDIR or raise --memory): %w", err)
	}
	s.dir, s.lock = dir, held
	return s.openDatabase(false)
}

// Dir returns the state folder.
func (s *Store) Dir() string { return s.dir }

// Tidy moves the log into tables, where damage is always detected, and gives
// back the disk of deleted state if that is much of the whole.
func (s *Store) Tidy(compact bool) error {
	if compact {
		s.reclaimRuns()
	}
	return s.guard(func() error {
		if err := s.db.Flush(); err != nil || !compact {
			return err
		}
		if uint64(s.deleted.Load()) < s.db.Metrics().Table.Local.LiveSize/4+64<<10 {
			return nil
		}
		return s.db.Compact(context.Background(), []byte{0}, []byte{0xff}, false)
	})
}

// Close closes the store and removes a temporary one.
func (s *Store) Close() error {
	err := s.closeRuns(everyStep)
	if s.db != nil && s.Err() == nil {
		if s.isCache() {
			err = s.guard(s.db.Flush) // it has no log
		} else if !s.temporary {
			err = cmp.Or(err, s.sweepRunFiles())
		}
		err = cmp.Or(err, s.guard(s.db.Close))
	}
	if s.commitMarker != nil {
		err = errors.Join(err, s.commitMarker.Close())
	}
	if s.lock != nil {
		err = errors.Join(err, s.lock.Close())
	}
	if s.temporary && s.dir != "" {
		err = errors.Join(err, s.options.FS.RemoveAll(s.dir))
	}
	return err
}

// get returns a copy of a stored value, or nil.
func (s *Store) get(key []byte) ([]byte, error) {
	if s.db == nil {
		return nil, nil
	}
	value, closer, err := s.db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, s.explain(err)
	}
	return append([]byte{}, value...), closer.Close()
}

// scan visits, in order, the keys with a prefix that are not before from, until
// visit returns false or an error.
func (s *Store) scan(prefix, from []byte, visit func(key, value []byte) (bool, error)) error {
	if s.db == nil {
		return nil
	}
	if bytes.Compare(from, prefix) < 0 {
		from = prefix
	}
	iter, err := s.db.NewIter(&pebble.IterOptions{LowerBound: from, UpperBound: after(prefix)})
	if err != nil {
		return s.explain(err)
	}
	for more := iter.First(); more; more = more && iter.Next() {
		if more, err = visit(iter.Key(), iter.Value()); err != nil {
			break
		}
	}
	if closeErr := iter.Close(); closeErr != nil || errors.Is(err, record.ErrDamaged) {
		return s.explain(errors.Join(closeErr, err))
	}
	return err
}
