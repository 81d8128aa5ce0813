package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/remote"
	"github.com/weir-stream/weir/internal/state"
)

// A bookmark says how much of which changelog a cache has.
type bookmark struct {
	Changelog string `json:"changelog"`
	Next      int64  `json:"next"`
	// Since is when it last had everything, or else began to be filled.
	Since time.Time `json:"since"`
}

func (b bookmark) encode() []byte {
	text, _ := json.Marshal(b) // it holds only text, a number and a time of this age
	return text
}

// claimKey is that of the message with which a member takes a partition. No key of the state is a lone letter c.
const claimKey = "c"

func (m *Member) cacheDir(partition int32) string {
	return filepath.Join(m.dir, strconv.Itoa(int(partition)))
}

// isStale is true of a cache that may have keys whose deletions the changelog has forgotten.
func (m *Member) isStale(since time.Time) bool { return time.Since(since) > m.topics.tombstonesKept/2 }

// openCache opens the partition's folder, or an empty one in place of one that cannot be trusted.
func (t *task) openCache(l *link) (store *state.Store, mark bookmark, err error) {
	m, dir := t.member, t.member.cacheDir(t.number)
	changelog := m.topics.found[m.names.changelog].ID
	options := state.Options{FS: disk.OS, Memory: m.Memory / int64(m.topics.partitions), Frequent: true, Changelog: func(changes state.Changes) ([]byte, error) {
		err := l.commit(changes)
		return bookmark{changelog, l.logged, time.Now()}.encode(), err
	}}
	if store, err = state.Open(dir, options); err == nil {
		var stored []byte
		if stored, err = store.Bookmark(); stored == nil && err == nil {
			return store, bookmark{changelog, 0, time.Now()}, nil
		}
		switch err = errors.Join(err, json.Unmarshal(stored, &mark)); {
		case err != nil:
		case mark.Changelog != changelog:
			return nil, mark, errors.Join(remote.Permanentf("%s was deleted and made again, or these are other brokers, so the cluster would read its input "+
				"again from the start. If that is what you want, delete %s", m.names.changelog, m.dir), store.Close())
		case m.isStale(mark.Since):
			err = errors.New("it is older than the changelog's memory of deletions")
		default:
			return store, mark, nil
		}
		_ = store.Close() // it is about to be deleted
	}
	t.log.Warn("the cache will be made again", "why", err)
	if err := os.RemoveAll(dir); err != nil {
		return nil, mark, err
	}
	store, err = state.Open(dir, options)
	return store, bookmark{changelog, 0, time.Now()}, err
}

// restore takes the partition, and brings its cache up to the last commit of whoever had it before.
func (t *task) restore(ctx context.Context, l *link, store *state.Store, mark bookmark) error {
	if err := l.claim(t.member.label); err != nil {
		return err
	}
	from, end, began, count := mark.Next, l.logged, time.Now(), 0
	if from >= end {
		return remote.Permanentf("the brokers have lost commits from %s that this member made, and may have lost output with them. "+
			"To go on from what they have, delete %s", l.names.changelog, store.Dir())
	}
	// Pebble takes large sorted pieces fastest.
	pieceSize := int(min(max(t.member.Memory/8/int64(t.member.topics.partitions), 4<<20), 32<<20))
	replay := store.Replay()
	t.update(func(s *Partition) { *s = Partition{Number: s.Number, Phase: Restoring, ToRestore: end - from} })
	err := l.read(ctx, l.names.changelog, from, func(f *kgo.FetchPartition) (bool, error) {
		for _, m := range f.Records {
			if m.Offset >= end {
				return false, interruption{errors.New("another member has taken the partition")}
			} else if string(m.Key) != claimKey {
				replay.Add(m.Key, m.Value)
				count++
			}
		}
		mark.Next = f.Records[len(f.Records)-1].Offset + 1
		t.update(func(s *Partition) { s.Restored = mark.Next - from })
		if mark.Next == end {
			mark.Since = time.Now()
		} else if replay.Size() < pieceSize {
			return true, nil
		}
		return mark.Next < end, replay.Store(mark.encode())
	})
	if err == nil {
		t.log.Info("restored", "changes", count, "took", time.Since(began).Round(time.Millisecond))
	}
	return err
}

// sweepCaches deletes those of other members' partitions that are too old to be of use.
func (m *Member) sweepCaches() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for number := range int32(m.topics.partitions) {
		// Pebble's folder changes whenever it is opened or closed.
		if info, err := os.Stat(filepath.Join(m.cacheDir(number), "db")); err == nil && m.tasks[number] == nil && m.isStale(info.ModTime()) {
			_ = os.RemoveAll(m.cacheDir(number)) // what is left is tried again
		}
	}
}
