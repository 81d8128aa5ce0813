package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"

	"github.com/weir-stream/weir/internal/disk"
)

// A batch reaches the disk three times or more: in Pebble's log, in a table, and in each
// compaction. So a commit that is mostly a set's log is written as tables, which
// Pebble adopts together or not at all. That log's keys only rise, so a table
// that holds nothing else overlaps no other and is never written again.

// isBulky reports whether a commit is of many large values.
func (s *Store) isBulky(data []byte, changes []change) bool {
	const largeValue = 512
	return int64(len(data)) >= min(s.options.Memory/256, 2<<20) && len(data) >= largeValue*len(changes)
}

// ingest is a synced write.
func (s *Store) ingest(data []byte, changes []change) error {
	sortChanges(data, changes)
	var paths []string
	for len(changes) > 0 {
		space := keySpace(changes[0].key(data))
		count := slices.IndexFunc(changes, func(ch change) bool { return !bytes.Equal(keySpace(ch.key(data)), space) })
		if count < 0 {
			count = len(changes)
		}
		// Pebble removes a file with such a name when it opens.
		paths = append(paths, filepath.Join(s.dir, databaseDir, fmt.Sprintf("temporary.%06d.dbtmp", len(paths))))
		if err := s.writeTable(paths[len(paths)-1], data, changes[:count]); err != nil {
			return err
		}
		changes = changes[count:]
	}
	// The commit may name pages that were written ahead of it.
	if err := s.db.LogData(nil, pebble.Sync); err != nil {
		return err
	}
	return s.db.Ingest(context.Background(), paths)
}

// keySpace returns the prefix of a key's step and table, or nil if it is no step's.
func keySpace(key []byte) []byte {
	if key[0] != stepSpace {
		return nil
	}
	return key[:bytes.IndexByte(key, 0)+2]
}

func (s *Store) writeTable(path string, data []byte, changes []change) error {
	file, err := s.options.FS.Create(path, disk.Category)
	if err != nil {
		return err
	}
	table := sstable.NewWriter(objstorageprovider.NewFileWritable(file), s.tableOptions)
	for i := 0; i < len(changes) && err == nil; i++ {
		switch ch := changes[i]; {
		case i+1 < len(changes) && bytes.Equal(ch.key(data), changes[i+1].key(data)):
		case ch.deletes:
			err = table.Delete(ch.key(data))
		default:
			err = table.Set(ch.key(data), data[ch.keyEnd:ch.end])
		}
	}
	return errors.Join(err, table.Close()) // closing syncs it
}
