package monitor

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/expr"
	"github.com/weir-stream/weir/internal/record"
)

// A GridQuery picks a page of a window step's keys.
type GridQuery struct {
	// Search is words that the key must hold.
	Search      string
	OnlyFailing bool
	// Check, if set, is the only one that counts, and must have failed or warned for the key.
	Check string
	// FailingNowFirst orders keys by their latest windows before their counts.
	FailingNowFirst bool
	Offset, Limit   int
	Span
}

// A Span is the columns of a grid.
type Span struct {
	Columns int
	// LatestOnly gives each window a column, and leaves out those that do not fit.
	LatestOnly bool
}

// A Grid is keys by windows.
type Grid struct {
	Columns     []time.Time `json:"columns" doc:"When each column's last window ends. Columns are of equal width, so for a calendar these are near the true ends."`
	PerColumn   int         `json:"per_column" doc:"How many window ends a column covers."`
	UnitSeconds float64     `json:"unit_seconds" doc:"The time from one window's end to the next."`
	Sessions    bool        `json:"sessions,omitempty" doc:"Windows end at any time, so the unit is only a measure of time."`
	Rows        []GridRow   `json:"rows"`

	Keys        int  `json:"keys"`
	FailingKeys int  `json:"failing_keys" doc:"Keys with a window that failed."`
	FailingNow  int  `json:"failing_now" doc:"Keys whose latest window failed."`
	Silent      int  `json:"silent" doc:"Keys that have no window as recent as the others'."`
	Matching    int  `json:"matching" doc:"How many keys the query matches."`
	Windows     int  `json:"windows"`
	Failed      int  `json:"failed"`
	Truncated   bool `json:"truncated" doc:"Some keys or older windows are no longer held. The counts of windows include them."`
}

// A GridRow is one key.
type GridRow struct {
	Key    json.RawMessage `json:"key"`
	ID     string          `json:"id" doc:"Names the key in a request for its series."`
	Cells  string          `json:"cells" doc:"A letter for each column: p passed, w warned, f failed, and - for no window."`
	Failed int             `json:"failed"`
	Warned int             `json:"warned"`
	Now    string          `json:"now" enum:"pass,warn,fail" doc:"The level of its latest window."`
	Silent bool            `json:"silent,omitempty" doc:"It has no window as recent as the others'."`
}

// A standing is how a key has done.
type standing struct {
	*keyHistory
	failed, warned int
	now            expr.Level
	silent         bool
}

// urgency puts a key that is failing first, and then one that has stopped.
func (s standing) urgency() int {
	switch {
	case s.now == expr.Fail:
		return 3
	case s.silent:
		return 2
	}
	return int(s.now)
}

// levelBy returns a streak's level by some checks, or by all if there are none.
func (s streak) levelBy(checks uint64) expr.Level {
	if checks != 0 && s.checks&checks == 0 {
		return expr.Pass
	}
	return s.level
}

// Grid answers a query.
func (h *History) Grid(q GridQuery) Grid {
	g, a, checks, keys := h.survey(q)
	if search := engine.NewSearch(q.Search); len(search) > 0 {
		keys = slices.DeleteFunc(keys, func(s standing) bool { return !search.Finds(wordsOf(s.key)) })
	}
	slices.SortFunc(keys, func(a, b standing) int {
		if q.FailingNowFirst && a.urgency() != b.urgency() {
			return b.urgency() - a.urgency()
		}
		if order := cmp.Or(b.failed-a.failed, b.warned-a.warned); order != 0 {
			return order
		}
		return strings.Compare(a.key, b.key)
	})
	g.Matching, keys = len(keys), keys[min(q.Offset, len(keys)):]

	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range keys[:min(q.Limit, len(keys))] {
		g.Rows = append(g.Rows, GridRow{
			Key: json.RawMessage(s.key), ID: idOf(s.key), Cells: cells(s.streaks, a, checks),
			Failed: s.failed, Warned: s.warned, Now: s.now.String(), Silent: s.silent,
		})
	}
	return g
}

// survey does the part of a query that needs the lock.
func (h *History) survey(q GridQuery) (g Grid, a axis, checks uint64, keys []standing) {
	h.mu.Lock()
	defer h.mu.Unlock()
	a, checks = h.axis(q.Columns, q.LatestOnly), h.bitOf(q.Check)
	g = Grid{
		Columns: make([]time.Time, a.columns), PerColumn: a.perColumn, UnitSeconds: a.unit / 1e9, Sessions: !h.Regular, Rows: []GridRow{},
		Keys: len(h.keys), Windows: h.Windows, Failed: h.Failed, Truncated: h.Truncated,
	}
	for i := range g.Columns {
		g.Columns[i] = a.end(i)
	}
	for _, k := range h.keys {
		whole := standingOf(k, 0)
		g.FailingKeys += min(whole.failed, 1)
		if whole.now == expr.Fail {
			g.FailingNow++
		}
		s := standingOf(k, checks)
		// The latest windows may still be coming out, so one missed is not yet silence.
		s.silent = h.Regular && len(h.Checks) > 0 && float64(a.latest)-float64(k.latest().last()) > 1.5*a.unit
		if s.silent {
			g.Silent++
		}
		isFlagged := s.failed+s.warned > 0
		if q.Check != "" && checks != 0 && isFlagged || q.Check == "" && (isFlagged || !q.OnlyFailing) {
			keys = append(keys, s)
		}
	}
	return g, a, checks, keys
}

func standingOf(k *keyHistory, checks uint64) standing {
	var counts [expr.Fail + 1]int
	for _, s := range k.streaks {
		counts[s.levelBy(checks)] += s.count
	}
	return standing{keyHistory: k, failed: counts[expr.Fail], warned: counts[expr.Warn], now: k.latest().levelBy(checks)}
}

func idOf(key string) string {
	sum := xxh3.HashString128(key).Bytes()
	return hex.EncodeToString(sum[:])
}

func wordsOf(key string) string {
	var words []byte
	for _, part := range record.JSON([]byte(key)).Members() {
		if part.IsNil() {
			part = record.Text("null")
		}
		words = append(append(words, part.String()...), ' ')
	}
	return string(words)
}

// cells gives each column the letter of its worst window.
func cells(streaks []streak, a axis, checks uint64) string {
	letters := make([]byte, a.columns)
	for _, s := range streaks {
		a.paint(s, func(column int) { letters[column] = max(letters[column], byte(s.levelBy(checks))+1) })
	}
	for i, rank := range letters {
		letters[i] = "-pwf"[rank]
	}
	return string(letters)
}
