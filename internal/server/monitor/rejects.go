package monitor

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"sync"

	"github.com/weir-stream/weir/internal/record"
)

// Rejects are kept by reason, so that a flood of one does not hide the others.
const (
	keptPerReason = 200
	maxRejectSize = 8 << 10
)

type rejectLog struct {
	mu       sync.Mutex
	serial   int
	byReason map[record.Reason]*rejectRing
}

type rejectRing struct {
	slots [keptPerReason]keptReject
	added int
}

type keptReject struct {
	serial int
	row    []byte
}

func (l *rejectLog) add(rows []*record.Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range rows {
		l.keep(r.Fault.Reason, r.AppendPayload)
	}
}

func (l *rejectLog) keep(reason record.Reason, appendRow func([]byte) []byte) {
	if l.byReason == nil {
		l.byReason = map[record.Reason]*rejectRing{}
	}
	ring := l.byReason[reason]
	if ring == nil {
		ring = new(rejectRing)
		l.byReason[reason] = ring
	}
	slot := &ring.slots[ring.added%keptPerReason]
	if slot.row = appendRow(slot.row[:0]); len(slot.row) > maxRejectSize {
		slot.row = shorten(slot.row)
	}
	ring.added, l.serial, slot.serial = ring.added+1, l.serial+1, l.serial
}

// RecallRejects takes part of a file of rejects that an earlier process wrote. It skips lines that are cut short.
func (m *Monitor) RecallRejects(lines []byte) {
	const mostReasons = 32
	l := &m.rejects
	l.mu.Lock()
	defer l.mu.Unlock()
	for line := range bytes.Lines(lines) {
		var row struct{ Reason record.Reason }
		if json.Unmarshal(line, &row) == nil && row.Reason != "" && len(l.byReason) < mostReasons {
			l.keep(row.Reason, func(dst []byte) []byte { return append(dst, bytes.TrimSpace(line)...) })
		}
	}
}

// shorten cuts a reject's long values down to the start of their text.
func shorten(row []byte) []byte {
	const longest = 1 << 10
	short := []byte(`{"truncated":true`)
	for name, value := range record.JSON(row).Members() {
		if text := value.String(); len(text) > longest {
			value = record.TextBytes(bytes.ToValidUTF8([]byte(text[:longest]), nil))
		}
		short = record.AppendMember(short, name, value)
	}
	return append(short, '}')
}

// Rejects returns the latest rejects, newest first. An empty reason or step stands for any.
func (m *Monitor) Rejects(reason, step string, limit int) []json.RawMessage {
	l := &m.rejects
	l.mu.Lock()
	defer l.mu.Unlock()
	var found []keptReject
	for kept, ring := range l.byReason {
		if reason != "" && reason != string(kept) {
			continue
		}
		for _, slot := range ring.slots[:min(ring.added, keptPerReason)] {
			if step == "" || record.JSON(slot.row).Member("step").String() == step {
				found = append(found, slot)
			}
		}
	}
	slices.SortFunc(found, func(a, b keptReject) int { return cmp.Compare(b.serial, a.serial) })
	rows := make([]json.RawMessage, min(len(found), limit))
	for i := range rows {
		rows[i] = bytes.Clone(found[i].row)
	}
	return rows
}
