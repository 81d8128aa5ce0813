package engine

import (
	"encoding/binary"
	"slices"
)

const (
	// unreadNote is among the notes about rejects.
	unreadNote = "unread"
	// unreadFigure is among an input's counts.
	unreadFigure = "files with unread records"
)

// unreadFiles counts the files that were set aside with records in them, until a run has lived to report that.
type unreadFiles struct {
	ledger *ledger
	count  uint64
}

func (u *unreadFiles) open(e *Engine) error {
	stored, err := e.store.Notes(rejectNotes).Get(unreadNote)
	u.ledger = e.ledger
	u.count, _ = binary.Uvarint(stored)
	if u.count > 0 {
		e.ledger.inputs[0].count(unreadFigure, int64(u.count))
		e.ledger.warn("an earlier run, which crashed or failed, set files with unread records aside: %d", u.count)
	}
	return err
}

// add counts a file of an input, and returns the note.
func (u *unreadFiles) add(input int) []byte {
	u.count++
	u.ledger.inputs[input].count(unreadFigure, 1)
	return binary.AppendUvarint(nil, u.count)
}

// LeftRecordsUnread reports whether some file may have records that are neither counted nor among the rejects.
func (s Summary) LeftRecordsUnread() bool {
	return slices.ContainsFunc(s.Inputs, func(f Figures) bool { return f.Counts[unreadFigure] > 0 })
}
