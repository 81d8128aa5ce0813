package state

import (
	"bytes"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A loader reads a batch's cells together: each run's in order, so that no page is read twice.
type loader struct {
	// wanted has the cells that no run has settled yet, and candidates some positions in it.
	wanted     []lookup
	candidates []int
	// loose has those that are in no run.
	loose        []*Entry
	keys, stored []byte
	page         pageReader
}

// A lookup is a cell and its key in a run. The entry is nil once it is settled.
type lookup struct {
	entry *Entry
	key   []byte
	hash  uint64
	probe probe
}

// loadMissing reads new entries from the store.
func (s *Shard) loadMissing() {
	missing := s.missing
	s.missing = missing[:0]
	if len(missing) == 0 {
		return
	}
	store := s.step.store
	defer store.readers.release(store.readers.hold())
	var err error
	if runs := s.step.runs.runs(); len(runs) > 0 {
		missing, err = s.loadPacked(runs, missing)
	}
	if err == nil && len(missing) > 0 && s.step.hasLoose.Load() {
		err = s.loadLoose(missing)
	}
	if err != nil {
		s.fail(store.explain(err))
	}
}

// loadPacked returns the entries that are in no run.
func (s *Shard) loadPacked(runs []*cellRun, missing []*Entry) ([]*Entry, error) {
	l := &s.loader
	l.wanted, l.keys, l.loose = l.wanted[:0], l.keys[:0], l.loose[:0]
	for _, e := range missing {
		start := len(l.keys)
		l.keys = appendAddress(append(l.keys, cellTable), e.Key(), e.subkey())
		l.wanted = append(l.wanted, lookup{entry: e, key: l.keys[start:]})
	}
	for i := range l.wanted {
		w := &l.wanted[i]
		w.hash = Hash(w.key)
		w.probe = probeOf(w.hash)
	}
	for _, r := range slices.Backward(runs) {
		l.candidates = l.candidates[:0]
		for i := range l.wanted {
			if w := &l.wanted[i]; w.entry != nil && r.filter.mayHave(w.hash, w.probe) {
				l.candidates = append(l.candidates, i)
			}
		}
		if err := s.loadFromRun(r); err != nil {
			return nil, err
		}
	}
	for i := range l.wanted {
		if e := l.wanted[i].entry; e != nil {
			l.loose = append(l.loose, e)
		}
	}
	return l.loose, nil
}

// loadFromRun settles those of the loader's candidates that a run has.
func (s *Shard) loadFromRun(r *cellRun) error {
	l := &s.loader
	slices.SortFunc(l.candidates, func(a, b int) int { return bytes.Compare(l.wanted[a].key, l.wanted[b].key) })
	page := 0
	for n, i := range l.candidates {
		w := &l.wanted[i]
		if its := r.pageOf(w.key, page); its != page || n == 0 {
			if err := l.readPage(r, its); err != nil {
				return err
			}
			page = its
		}
		if bytes.Compare(l.page.key, w.key) < 0 && !l.page.seek(w.key) && l.page.damaged {
			return record.ErrDamaged
		}
		switch {
		case !bytes.Equal(l.page.key, w.key):
			continue
		case l.page.value == nil:
			l.loose = append(l.loose, w.entry)
		default:
			if err := s.restore(w.entry, l.page.value); err != nil {
				return err
			}
			w.entry.flags |= packed
		}
		w.entry = nil
	}
	return nil
}

func (l *loader) readPage(r *cellRun, number int) (err error) {
	if l.stored, err = r.read(l.stored, r.startOf(number), r.pages[number].end); err != nil {
		return err
	}
	page, err := checked(l.stored)
	l.page.reset(page)
	return err
}

func (s *Shard) loadLoose(missing []*Entry) error {
	iter, err := s.step.store.db.NewIter(&pebble.IterOptions{UseL6Filters: true})
	if err != nil {
		return err
	}
	slices.SortFunc(missing, (*Entry).compare)
	for _, e := range missing {
		if iter.SeekPrefixGE(s.cellKey(e.Key(), e.subkey())) {
			err = s.restore(e, iter.Value())
		}
		if err != nil || iter.Error() != nil {
			break
		}
	}
	return errors.Join(err, iter.Close())
}

func (s *Shard) restore(e *Entry, data []byte) error {
	value, due, err := s.step.decode(e.subkey(), data)
	if err != nil {
		return err
	}
	e.Value, e.Due, e.storedDue = value, due, due
	e.storedRank = s.RankOf(e)
	e.flags |= live | stored
	s.scheduleRanked(e, component.NoTimer, 0)
	return nil
}
