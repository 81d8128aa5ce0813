package monitor

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"sync"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/record"
)

// Rejects are kept by reason, so that a flood of one does not hide the others.
const (
	keptPerReason = 200
	maxRejectSize = 8 << 10
)

// A RejectLog holds the latest rejects of a run that has no queue of them.
type RejectLog struct {
	mu       sync.Mutex
	serial   uint64
	byReason map[record.Reason]*rejectRing
}

type rejectRing struct {
	slots [keptPerReason]keptReject
	added int
}

type keptReject struct {
	serial uint64
	row    []byte
}

func (l *RejectLog) add(rows []*record.Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byReason == nil {
		l.byReason = map[record.Reason]*rejectRing{}
	}
	for _, r := range rows {
		ring := l.byReason[r.Fault.Reason]
		if ring == nil {
			ring = new(rejectRing)
			l.byReason[r.Fault.Reason] = ring
		}
		l.serial++
		slot := &ring.slots[ring.added%keptPerReason]
		slot.serial, slot.row = l.serial, r.AppendPayload(slot.row[:0])
		if len(slot.row) > maxRejectSize {
			slot.row = shorten(slot.row)
		}
		ring.added++
	}
}

// shorten cuts a reject's long values, and those of its record, so that the short ones can still be read.
// It has no id, as it must not be taken for the reject.
func shorten(row []byte) []byte {
	short := []byte(`{"truncated":true`)
	for name, value := range record.JSON(row).Members() {
		switch {
		case name.String() == "id":
		case name.String() == "record" && value.Kind() == record.KindObject:
			short = record.AppendMember(short, name, shortenMembers(value))
		default:
			short = record.AppendMember(short, name, shortenValue(value, 1<<10))
		}
	}
	return append(short, '}')
}

func shortenMembers(object record.Value) record.Value {
	short := []byte{'{'}
	for name, value := range object.Members() {
		if len(short) > 4*maxRejectSize {
			break
		}
		short = record.AppendMember(short, shortenValue(name, 200), shortenValue(value, 200))
	}
	return record.JSON(append(short, '}'))
}

func shortenValue(value record.Value, longest int) record.Value {
	if text := value.String(); len(text) > longest {
		return record.TextBytes(append(bytes.ToValidUTF8([]byte(text[:longest]), nil), "…"...))
	}
	return value
}

// Page answers a query as a queue would. Those that are no longer held count as left out.
func (l *RejectLog) Page(q engine.RejectQuery) engine.RejectPage {
	l.mu.Lock()
	defer l.mu.Unlock()
	page := engine.RejectPage{Rows: []json.RawMessage{}, Through: cmp.Or(q.Through, l.serial), Reasons: map[string]engine.Backlog{}}
	var found []keptReject
	for reason, ring := range l.byReason {
		held := min(ring.added, keptPerReason)
		page.Reasons[string(reason)] = engine.Backlog{Open: int64(held), LeftOut: int64(ring.added - held)}
		if q.Reason != "" && q.Reason != string(reason) {
			continue
		}
		for _, slot := range ring.slots[:held] {
			isAhead := q.Cursor == 0 || slot.serial != q.Cursor && q.OldestFirst == (slot.serial > q.Cursor)
			if isAhead && slot.serial <= page.Through && (q.Step == "" || record.JSON(slot.row).Member("step").String() == q.Step) {
				found = append(found, slot)
			}
		}
	}
	slices.SortFunc(found, func(a, b keptReject) int { return cmp.Compare(a.serial, b.serial) })
	if !q.OldestFirst {
		slices.Reverse(found)
	}
	if len(found) > q.Limit {
		found, page.Next = found[:q.Limit], found[q.Limit-1].serial
	}
	for _, slot := range found {
		page.Rows = append(page.Rows, bytes.Clone(slot.row))
	}
	return page
}
