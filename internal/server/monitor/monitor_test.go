package monitor

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/record"
)

func rows(count int, row func(i int) string) []*record.Record {
	arena, list := record.NewArena(record.NewSchema()), make([]*record.Record, count)
	for i := range list {
		list[i] = arena.Parse([]byte(row(i)), nil, 0)
		list[i].Time = record.Time(i)
	}
	return list
}

func TestAHistoryForgetsItsOldestRows(t *testing.T) {
	const count, size = 400, 100 << 10
	h := &history{keyNames: []string{"k"}}
	h.add(rows(count, func(i int) string {
		return fmt.Sprintf(`{"window_start":%d,"window_end":0,"k":"a","wide":"%s"}`, i, strings.Repeat("x", size))
	}), historySize)
	index := h.current(true)
	held := index.keys[0].rows
	if !index.truncated || len(held)*size > historySize || len(held)*size < historySize*9/10 || held[len(held)-1].at != count-1 {
		t.Errorf("it holds %d rows, up to %d", len(held), held[len(held)-1].at)
	}
}

func TestAFloodOfOneReasonDoesNotHideAnother(t *testing.T) {
	const count = 5 * keptPerReason
	rejects := rows(count, func(i int) string { return fmt.Sprintf(`{"line":%d}`, i) })
	for _, r := range rejects {
		r.Fault = &record.Fault{Reason: record.Late}
	}
	rejects[0].Fault.Reason = record.Malformed
	var m Monitor
	m.rejects.add(rejects)
	got := m.Rejects("", "", count)
	if len(got) != keptPerReason+1 || string(got[0]) != fmt.Sprintf(`{"line":%d}`, count-1) || string(got[keptPerReason]) != `{"line":0}` {
		t.Errorf("%d rejects, from %s to %s", len(got), got[0], got[len(got)-1])
	}
}

func TestATailIsWantedOnlyWhileSomebodyListens(t *testing.T) {
	stream := new(tail)
	m := Monitor{tails: map[string]*tail{"s": stream}}
	listener, err := m.Listen("s")
	if err != nil || !stream.Wanted() {
		t.Fatalf("not wanted: %v", err)
	}
	stream.Take(rows(maxHeldRecords+7, func(int) string { return "{}" }))
	if lines := string(listener.Drain(nil)); strings.Count(lines, "\n") != maxHeldRecords+1 || !strings.HasSuffix(lines, `{"skipped":7}`+"\n") {
		t.Errorf("drained:\n%s", lines)
	}
	if listener.Close(); stream.Wanted() {
		t.Error("still wanted")
	}
}
