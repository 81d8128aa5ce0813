package state

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A Stored is one committed piece of a step's state: a cell, a list's page or a member of the set.
type Stored struct {
	Key []byte
	Sub component.Sub
	// Cell.Value is nil unless this is a cell.
	component.Cell
	// ListItems counts the items of a list's page.
	ListItems int
	// Member marks a member of the set, which was added at Time.
	Member bool
	Time   record.Time
}

// A View reads and edits a step's committed state. Reading is safe while the step runs.
type View struct{ step *Step }

// View returns the view of a step.
func (s *Store) View(name string, keyed *component.Keyed) *View {
	return &View{s.newStep(name, keyed)}
}

// Counts returns the number of cells of each kind.
func (v *View) Counts() ([256]int64, error) {
	step := Step{store: v.step.store, prefix: v.step.prefix}
	err := step.loadCounts()
	return step.counts, err
}

// Each visits the state whose encoded key starts with prefix and is not before
// from, until visit returns false. Cells come in order of key; members of the
// set come after them, in no order.
func (v *View) Each(prefix, from []byte, visit func(*Stored) bool) error {
	st, more := v.step, true
	err := st.store.scanTable(st.prefix, cellTable, prefix, from, func(cell tableRow) (bool, error) {
		stored, _, err := st.stored(cell.key, cell.value)
		more = err == nil && visit(stored)
		return more, err
	})
	if err != nil || !more {
		return err
	}
	return v.eachMemberPage(func(_, page []byte, horizon record.Time) (bool, error) {
		if !bytes.Contains(page, prefix) {
			return true, nil
		}
		err := eachMember(page, func(key []byte, at record.Time) bool {
			if at >= horizon && bytes.HasPrefix(key, prefix) && bytes.Compare(key, from) >= 0 {
				more = visit(&Stored{Key: key, Member: true, Time: at, Cell: component.Cell{Due: component.NoTimer}})
			}
			return more
		})
		return more, err
	})
}

func (st *Step) stored(address, data []byte) (*Stored, subkey, error) {
	key, sk, err := splitAddress(address)
	if err != nil {
		return nil, sk, err
	}
	stored := &Stored{Key: key, Sub: sk.sub()}
	stored.Value, stored.Due, err = st.decode(sk, data)
	if page, ok := stored.Value.(*listPage); ok {
		stored.Value = nil
		for r := record.NewReader(page.items); r.More(); r.Bytes() {
			stored.ListItems++
		}
	}
	return stored, sk, err
}

// eachMemberPage visits the log's entries and the pages of complete runs.
func (v *View) eachMemberPage(visit func(key, page []byte, horizon record.Time) (bool, error)) error {
	st, horizon, more := v.step, record.BeginningOfTime, true
	saved, err := st.store.get(st.key(horizonTable))
	if err != nil {
		return err
	}
	if saved != nil {
		horizon = record.NewReader(saved).Time()
	}
	each := func(key, page []byte) (_ bool, err error) {
		more, err = visit(key, page, horizon)
		return more, err
	}
	if err := st.store.scan(st.key(logTable), nil, each); err != nil || !more {
		return err
	}
	return st.store.scan(st.key(runTable), nil, func(key, _ []byte) (bool, error) {
		err := st.store.scan(st.serialKey(pageTable, binary.BigEndian.Uint64(key[len(key)-8:])), nil, each)
		return more, err
	})
}

// GreatestID returns that of a step's committed cells of one kind, or math.MinInt64 if it has none.
func (s *Store) GreatestID(step string, kind uint8) (int64, error) {
	greatest := int64(math.MinInt64)
	err := s.scanTable(stepPrefix(step), cellTable, nil, nil, func(cell tableRow) (bool, error) {
		_, sk, err := splitAddress(cell.key)
		if err == nil && sk.page == cellPage && sk.kind == kind {
			greatest = max(greatest, sk.id)
		}
		return true, err
	})
	return greatest, err
}
