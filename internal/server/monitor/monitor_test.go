package monitor

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/record"
)

func rows(count int, row func(i int) string) []*record.Record {
	arena, list := record.NewArena(record.NewSchema()), make([]*record.Record, count)
	for i := range list {
		list[i] = arena.Parse([]byte(row(i)), nil, 0)
	}
	return list
}

// notes stand for a state.
type notes map[string][]byte

func (n notes) Get(key string) ([]byte, error) { return n[key], nil }

func (n notes) List(string) (list []component.Note, _ error) {
	for _, key := range slices.Sorted(maps.Keys(n)) {
		list = append(list, component.Note{Key: key, Value: slices.Clone(n[key])})
	}
	return list, nil
}

func (n notes) commit(h *History) {
	checkpoint, _ := h.Checkpoint(false)
	for _, note := range checkpoint.Notes {
		n[note.Key] = slices.Clone(note.Value)
		if note.Value == nil {
			delete(n, note.Key)
		}
	}
}

func (n notes) open(t *testing.T, checks ...string) *History {
	t.Helper()
	h := &History{step: "w", persists: true, room: leastRoom, keys: map[string]*keyHistory{}, judge: &judge{key: []string{"k"}, regular: true}}
	for _, name := range checks {
		h.judge.checks = append(h.judge.checks, Check{Name: name, Level: "fail"})
	}
	if _, err := h.open(t.Context(), &component.Env{Notes: n}); err != nil {
		t.Fatal(err)
	}
	return h
}

var midnight = time.Date(2026, 3, 11, 0, 0, 0, 0, time.UTC)

func minute(n int) time.Time { return midnight.Add(time.Duration(n) * time.Minute) }

// give adds a window of one key, in which the checks that are named did not hold.
func give(h *History, key string, start, end time.Time, failed ...string) {
	text := fmt.Sprintf(`{"window_start":%q,"window_end":%q,"k":%q,"n":1`, start.Format(time.RFC3339), end.Format(time.RFC3339), key)
	for _, check := range h.judge.checks {
		text += fmt.Sprintf(`,%q:%t`, check.Name, !slices.Contains(failed, check.Name))
	}
	row := rows(1, func(int) string { return text + "}" })
	row[0].Time = record.TimeOf(end) - 1
	h.add(row)
}

func drawn(g Grid) (lines []string) {
	for _, row := range g.Rows {
		lines = append(lines, strings.TrimSpace(wordsOf(string(row.Key)))+" "+row.Cells)
	}
	return lines
}

func TestFailuresOutlivePassingRowsAndRestarts(t *testing.T) {
	state := notes{}
	h := state.open(t, "ok")
	for m := range 24 * 60 {
		for sensor := range 30 {
			switch key := fmt.Sprintf("s%02d", sensor); {
			case sensor == 7 && m >= 180:
			case sensor == 3 && (m == 61 || m == 62), sensor == 9 && m == 24*60-1:
				give(h, key, minute(m), minute(m+1), "ok")
			default:
				give(h, key, minute(m), minute(m+1))
			}
		}
		if m%500 == 499 {
			state.commit(h)
			h = state.open(t, "ok")
		}
	}
	state.commit(h)
	stored := 0
	for _, value := range state {
		stored += len(value)
	}
	h = state.open(t, "ok")
	span := Span{Columns: 12}
	g := h.Grid(GridQuery{Limit: 3, Span: span, FailingNowFirst: true})
	if want := []string{"s09 pppppppppppf", "s07 pp----------", "s03 fppppppppppp"}; !slices.Equal(drawn(g), want) {
		t.Errorf("got %q, want %q", drawn(g), want)
	}
	if g.Windows != 29*1440+180 || g.Failed != 3 || g.FailingKeys != 2 || g.FailingNow != 1 || g.Silent != 1 || g.Truncated || !g.Columns[0].Equal(minute(120)) || stored > leastRoom {
		t.Errorf("%+v, in %d bytes", g, stored)
	}
	s := h.Series(g.Rows[2].ID, span, 24)
	if s.Windows != 1440 || s.Total >= 1440 || len(s.Points) > 24 || s.Points[0].Level != "fail" || !s.Points[0].End.Equal(minute(62)) {
		t.Errorf("%d of %d rows are held, from %+v", s.Total, s.Windows, s.Points[0])
	}
	if latest := h.Grid(GridQuery{Limit: 1, Search: "S09", Span: Span{3, true}}); !slices.Equal(drawn(latest), []string{"s09 ppf"}) {
		t.Errorf("the latest are %q", drawn(latest))
	}
}

func TestAnEditedCheckKeepsTheHistory(t *testing.T) {
	state := notes{}
	h := state.open(t, "old", "kept")
	give(h, "Café", minute(0), minute(1), "old")
	give(h, "b", minute(0), minute(1), "kept")
	state.commit(h)
	h = state.open(t, "new", "kept")
	// Nothing at all came for three minutes.
	give(h, "Café", minute(4), minute(5), "new")
	for q, want := range map[GridQuery][]string{
		{}: {"Café f---f", "b f----"}, {Check: "new"}: {"Café p---f"}, {Check: "kept"}: {"b f----"}, {Check: "other"}: nil, {Search: " cafe "}: {"Café f---f"},
	} {
		q.Limit, q.Columns = 10, 10
		if got := drawn(h.Grid(q)); !slices.Equal(got, want) {
			t.Errorf("%+v: got %q, want %q", q, got, want)
		}
	}
}

func TestEachMonthHasAColumn(t *testing.T) {
	h := notes{}.open(t)
	first := time.Date(2020, 2, 1, 0, 0, 0, 0, time.UTC)
	for month := range 50 {
		give(h, "a", first.AddDate(0, month, 0), first.AddDate(0, month+1, 0))
	}
	if got := drawn(h.Grid(GridQuery{Limit: 1, Span: Span{Columns: 60}})); got[0] != "a "+strings.Repeat("p", 50) {
		t.Errorf("got %q", got)
	}
}

func TestAFloodOfKeysForgetsThoseThatPassed(t *testing.T) {
	state := notes{}
	h := state.open(t, "ok")
	give(h, "bad", minute(0), minute(1), "ok")
	for i := range 10_000 {
		give(h, fmt.Sprint("k", i), minute(1), minute(2))
		if i%3000 == 0 {
			state.commit(h)
		}
	}
	give(h, "worse", minute(1), minute(2), "ok")
	state.commit(h)
	q := GridQuery{Limit: 2, Span: Span{Columns: 2}}
	held, g := h.Grid(q), state.open(t, "ok").Grid(q)
	if !g.Truncated || g.Keys != held.Keys || g.Keys > leastRoom/2/keyOverhead || g.Windows != 10_002 || !slices.Equal(drawn(g), []string{"bad f-", "worse -f"}) || len(state) > 2*g.Keys+1 {
		t.Errorf("%+v, in %d notes", g, len(state))
	}
}

func TestAFloodOfOneReasonDoesNotHideAnother(t *testing.T) {
	const count = 5 * keptPerReason
	rejects := rows(count, func(i int) string {
		return fmt.Sprintf(`{"line":%d,"record":{"long":%q,"bad":"x"},"id":"i"}`, i, strings.Repeat("é", (1-min(i, 1))<<20))
	})
	for _, r := range rejects {
		r.Fault = &record.Fault{Reason: record.Late}
	}
	rejects[0].Fault.Reason = record.Malformed
	var log RejectLog
	log.add(rejects)
	first := log.Page(engine.RejectQuery{Limit: keptPerReason})
	second := log.Page(engine.RejectQuery{Limit: keptPerReason, Cursor: first.Next})
	if first.Reasons["late"].LeftOut != count-1-keptPerReason || len(second.Rows) != 1 || second.Next != 0 {
		t.Fatalf("%+v, and then %d rows", first.Reasons, len(second.Rows))
	}
	if row := string(second.Rows[0]); len(row) > 1<<10 || !strings.HasPrefix(row, `{"truncated":true,"line":0,`) || !strings.HasSuffix(row, `é…","bad":"x"}}`) {
		t.Errorf("a large one is held as %s", row)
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
	listener.Close()
	if stream.Wanted() {
		t.Error("still wanted")
	}
}
