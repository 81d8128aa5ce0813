package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/state"
)

// The queue's notes, among those about rejects.
const (
	queueNote = "queue"
	openNote  = "open/"  // a reason, a slash and a serial number: the row
	placeNote = "place/" // a reject's first id: its row's size and the name of that note
)

// roomPerReason bounds the queue's rows, in bytes, so that a flood of one reason hides no other.
const roomPerReason = 256 << 20

// A Backlog is the queue's rejects of one reason.
type Backlog struct {
	Open  int64 `json:"open"`
	Bytes int64 `json:"bytes"`
	// LeftOut is forgotten once none of the reason's are open.
	LeftOut int64 `json:"left_out,omitempty" doc:"Rejects for which there was no room. They are only in the pipeline's place for rejects."`
}

// A rejectQueue keeps the rows of open rejects in the state, from the commit that rejects
// them until the one that takes them back or dismisses them. Once a state has a queue, every run keeps it.
type rejectQueue struct {
	store *state.Store
	// note has the next commit store a note.
	note     func(key string, value []byte)
	backlogs map[string]Backlog
	changed  bool
	// places holds the place notes of rejects that may be taken out again before those notes are committed. It may be nil.
	places map[string][]byte
}

// readBacklogs returns nil if the state has no queue.
func readBacklogs(store *state.Store) (backlogs map[string]Backlog, _ error) {
	stored, err := store.Notes(rejectNotes).Get(queueNote)
	if stored == nil {
		return nil, err
	}
	if err := json.Unmarshal(stored, &backlogs); err != nil {
		return nil, fmt.Errorf("the queue of rejects is damaged: %w", err)
	}
	return backlogs, nil
}

func openKey(reason string, serial uint64) string {
	return fmt.Sprintf("%s%s/%016x", openNote, reason, serial)
}

const serialDigits = 16

func serialOf(key string) uint64 {
	serial, _ := strconv.ParseUint(key[len(key)-serialDigits:], 16, 64) // openKey wrote it
	return serial
}

// add queues a row if there is room. There always is for a reject that has been taken out and refused again.
func (q *rejectQueue) add(row []byte, id, reason string, serial uint64) {
	backlog, first := q.backlogs[reason], FirstID(id)
	if backlog.Bytes < roomPerReason || first != id {
		key := openKey(reason, serial)
		q.note(key, bytes.Clone(row))
		q.setPlace(first, append(binary.AppendUvarint(nil, uint64(len(row))), key...), first != id)
		backlog.Open++
		backlog.Bytes += int64(len(row))
	} else {
		backlog.LeftOut++
	}
	q.backlogs[reason], q.changed = backlog, true
}

func (q *rejectQueue) setPlace(id string, place []byte, mayRecur bool) {
	q.note(placeNote+id, place)
	if mayRecur && q.places != nil {
		q.places[id] = place
	}
}

// remove takes a reject out, if it is there.
func (q *rejectQueue) remove(id string) (err error) {
	place, known := q.places[id]
	if !known {
		place, err = q.store.Notes(rejectNotes).Get(placeNote + id)
	}
	if place == nil {
		return err
	}
	size, n := binary.Uvarint(place)
	key := string(place[n:])
	q.note(key, nil)
	q.setPlace(id, nil, true)

	reason := key[len(openNote) : len(key)-len("/")-serialDigits]
	backlog := q.backlogs[reason]
	backlog.Open--
	backlog.Bytes -= int64(size)
	q.backlogs[reason], q.changed = backlog, true
	if backlog.Open == 0 {
		delete(q.backlogs, reason)
	}
	return nil
}

// seal is called before the notes go to a commit.
func (q *rejectQueue) seal() {
	if q.changed {
		stored, _ := json.Marshal(q.backlogs) // it holds only text and numbers
		q.note(queueNote, stored)
		q.changed = false
	}
}

// A RejectFilter picks open rejects. The zero value picks all.
type RejectFilter struct {
	Reason string `json:"reason,omitempty"`
	Step   string `json:"step,omitempty"`
	// Serial numbers count a state's rejects, from 1.
	Through uint64 `json:"through,omitempty" doc:"Leave out those that came after the page that gave this."`
}

// A RejectQuery picks a page of them.
type RejectQuery struct {
	RejectFilter
	OldestFirst bool
	// Cursor is the Next of the page before.
	Cursor uint64
	Limit  int
}

// A RejectPage is rows as a rejects file has them.
type RejectPage struct {
	Rows    []json.RawMessage  `json:"rows"`
	Next    uint64             `json:"next,omitempty" doc:"The cursor of the next page, if there is one."`
	Through uint64             `json:"through" doc:"Stands for the rejects so far, so that a request about all of them spares later ones."`
	Reasons map[string]Backlog `json:"reasons" doc:"The whole queue, by reason."`
}

// HasRejectQueue reports whether the state keeps its open rejects.
func (in *Inspector) HasRejectQueue() (bool, error) {
	backlogs, err := readBacklogs(in.store)
	return backlogs != nil, err
}

// Rejects answers a query.
func (in *Inspector) Rejects(ctx context.Context, q RejectQuery) (RejectPage, error) {
	return pageOfRejects(ctx, in.store, q)
}

func readRejectCount(store *state.Store) (uint64, error) {
	stored, err := store.Notes(rejectNotes).Get(countNote)
	count, _ := binary.Uvarint(stored)
	return count, err
}

func pageOfRejects(ctx context.Context, store *state.Store, q RejectQuery) (RejectPage, error) {
	page := RejectPage{Rows: []json.RawMessage{}, Reasons: map[string]Backlog{}}
	count, err := readRejectCount(store)
	if err != nil {
		return page, err
	}
	backlogs, err := readBacklogs(store)
	if err != nil {
		return page, err
	}
	maps.Copy(page.Reasons, backlogs)
	page.Through = cmp.Or(min(q.Through, count), count)
	from, to := uint64(0), page.Through+1
	if q.OldestFirst {
		from = q.Cursor + 1
	} else if q.Cursor > 0 {
		to = min(to, q.Cursor)
	}

	var keys []string
	for reason := range backlogs {
		if q.Reason != "" && q.Reason != reason || from >= to {
			continue
		}
		room := q.Limit + 1
		err := store.ScanNotes(rejectNotes, openKey(reason, from), openKey(reason, to), !q.OldestFirst, func(key, row []byte) bool {
			if q.Step == "" || record.JSON(row).Member("step").String() == q.Step {
				keys = append(keys, string(key))
				room--
			}
			return room > 0 && ctx.Err() == nil
		})
		if err := errors.Join(err, ctx.Err()); err != nil {
			return page, err
		}
	}
	slices.SortFunc(keys, func(a, b string) int { return cmp.Compare(serialOf(a), serialOf(b)) })
	if !q.OldestFirst {
		slices.Reverse(keys)
	}

	size := 0
	for i, key := range keys {
		if i == q.Limit || size >= maxPageBytes {
			page.Next = serialOf(keys[i-1])
			break
		}
		row, err := store.Notes(rejectNotes).Get(key)
		if err != nil {
			return page, err
		}
		// A commit may have taken it out since.
		if row != nil {
			page.Rows, size = append(page.Rows, row), size+len(row)
		}
	}
	return page, nil
}

// Reject returns the row of an open reject, or nil. The id may be that of an earlier row for it.
func (in *Inspector) Reject(id string) ([]byte, error) { return findReject(in.store, id) }

func findReject(store *state.Store, id string) ([]byte, error) {
	notes := store.Notes(rejectNotes)
	place, err := notes.Get(placeNote + FirstID(id))
	if place == nil {
		return nil, err
	}
	_, n := binary.Uvarint(place)
	return notes.Get(string(place[n:]))
}

// editQueue changes the queue of a state that no run is using, in one commit.
func (in *Inspector) editQueue(edit func(*rejectQueue) error) error {
	backlogs, err := readBacklogs(in.store)
	if err != nil {
		return err
	}
	commit := in.store.NewCommit()
	q := &rejectQueue{store: in.store, backlogs: map[string]Backlog{}, changed: true}
	q.note = func(key string, value []byte) { commit.SetNotes(rejectNotes, component.Note{Key: key, Value: value}) }
	maps.Copy(q.backlogs, backlogs)
	if err := edit(q); err != nil {
		return err
	}
	q.seal()
	return commit.Apply()
}

// StartRejectQueue gives a state a queue, of rows from before it had one. Those with no id are given one.
func (in *Inspector) StartRejectQueue(next func() (row []byte, _ error)) error {
	count, err := readRejectCount(in.store)
	if err != nil {
		return err
	}
	return in.editQueue(func(q *rejectQueue) error {
		for {
			row, err := next()
			if row == nil {
				q.note(countNote, binary.AppendUvarint(nil, count))
				return err
			}
			count++
			id := idOf(row)
			if id == "" {
				id = string(appendID(nil, row, count))
				row = append(record.AppendQuoted(record.AppendName(row[:len(row)-1], "id"), []byte(id)), '}')
			}
			settled, err := isSettled(in.store, FirstID(id))
			if err != nil {
				return err
			}
			// A later row for the same reject stands for nothing new.
			if !settled && id == FirstID(id) {
				q.add(row, id, record.JSON(row).Member("reason").String(), count)
			}
		}
	})
}

func idOf(row []byte) string {
	if id := record.JSON(row).Member("id"); id.Kind() == record.KindText {
		return id.String()
	}
	return ""
}
