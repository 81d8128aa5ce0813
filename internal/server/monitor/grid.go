package monitor

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/expr"
	"github.com/weir-stream/weir/internal/record"
)

// A GridQuery picks a page of a window step's keys.
type GridQuery struct {
	Step string
	// Search is text that a part of the key must hold, in any letter case.
	Search        string
	OnlyFailing   bool
	Offset, Limit int
	Columns       int
	// Exact counts every row so far, whatever that costs.
	Exact bool
}

// A Grid is keys by windows, the keys with the most failures first.
type Grid struct {
	Columns   []time.Time `json:"columns" doc:"When each column's last window ends."`
	PerColumn int         `json:"per_column" doc:"How many window ends a column covers."`
	Rows      []GridRow   `json:"rows"`

	Keys        int  `json:"keys"`
	FailingKeys int  `json:"failing_keys"`
	Matching    int  `json:"matching" doc:"How many keys the query matches."`
	Windows     int  `json:"windows"`
	Failed      int  `json:"failed"`
	Truncated   bool `json:"truncated" doc:"Older rows are no longer held."`
}

// A GridRow is one key.
type GridRow struct {
	Key    json.RawMessage `json:"key"`
	ID     string          `json:"id" doc:"Names the key in a request for its series."`
	Cells  string          `json:"cells" doc:"A letter for each column: p passed, w warned, f failed, and - for no window."`
	Failed int             `json:"failed"`
	Warned int             `json:"warned"`

	rows []indexedRow
}

// Grid answers a query.
func (m *Monitor) Grid(q GridQuery) (Grid, error) {
	h, err := find(m, &m.histories, "window step", q.Step)
	if err != nil {
		return Grid{}, err
	}
	index, search := h.current(q.Exact), strings.ToLower(q.Search)
	g := Grid{Columns: []time.Time{}, Rows: []GridRow{}, Keys: len(index.keys), Truncated: index.truncated}
	g.PerColumn = max(1, (len(index.times)+q.Columns-1)/q.Columns)
	var lastTimes []record.Time
	for column := range slices.Chunk(index.times, g.PerColumn) {
		last := column[len(column)-1]
		lastTimes, g.Columns = append(lastTimes, last), append(g.Columns, last.UTC().Round(time.Millisecond))
	}
	for _, k := range index.keys {
		row := k.tally()
		g.Windows, g.Failed, g.FailingKeys = g.Windows+len(k.rows), g.Failed+row.Failed, g.FailingKeys+min(row.Failed, 1)
		if (!q.OnlyFailing || row.Failed+row.Warned > 0) && (search == "" || k.holds(search)) {
			g.Rows = append(g.Rows, row)
		}
	}
	slices.SortStableFunc(g.Rows, func(a, b GridRow) int { return cmp.Or(b.Failed-a.Failed, b.Warned-a.Warned) })
	g.Matching, g.Rows = len(g.Rows), g.Rows[min(q.Offset, len(g.Rows)):]
	g.Rows = g.Rows[:min(q.Limit, len(g.Rows))]
	for i := range g.Rows {
		row := &g.Rows[i]
		row.ID, row.Cells = idOf(row.Key), cells(row.rows, lastTimes)
	}
	return g, nil
}

func idOf(key []byte) string {
	sum := xxh3.Hash128(key).Bytes()
	return hex.EncodeToString(sum[:])
}

func (k *keyRows) tally() GridRow {
	var counts [expr.Fail + 1]int
	for _, row := range k.rows {
		counts[row.level]++
	}
	return GridRow{Key: k.key, Failed: counts[expr.Fail], Warned: counts[expr.Warn], rows: k.rows}
}

func (k *keyRows) holds(text string) bool {
	for _, part := range record.JSON(k.key).Members() {
		if strings.Contains(strings.ToLower(part.String()), text) {
			return true
		}
	}
	return false
}

// cells gives each column the letter of its worst row.
func cells(rows []indexedRow, lastTimes []record.Time) string {
	letters := make([]byte, len(lastTimes))
	for _, row := range rows {
		column, _ := slices.BinarySearch(lastTimes, row.at)
		letters[column] = max(letters[column], byte(row.level)+1)
	}
	for i, rank := range letters {
		letters[i] = "-pwf"[rank]
	}
	return string(letters)
}

// A Series is one key's rows, oldest first.
type Series struct {
	Points []Point `json:"points"`
	Total  int     `json:"total" doc:"How many rows are held for the key. If they are too many, the worst of each stretch stands for it."`
}

// A Point is a window's row.
type Point struct {
	End   time.Time       `json:"end"`
	Level string          `json:"level" enum:"pass,warn,fail"`
	Row   json.RawMessage `json:"row"`
}

// Series returns up to limit rows of the key that has an ID in the Grid.
func (m *Monitor) Series(step, id string, limit int) (Series, error) {
	s := Series{Points: []Point{}}
	h, err := find(m, &m.histories, "window step", step)
	if err != nil {
		return s, err
	}
	keys := h.current(false).keys
	i := slices.IndexFunc(keys, func(k *keyRows) bool { return idOf(k.key) == id })
	if i < 0 {
		return s, nil
	}
	s.Total = len(keys[i].rows)
	for stretch := range slices.Chunk(keys[i].rows, (s.Total+limit-1)/limit) {
		row := slices.MaxFunc(stretch, func(a, b indexedRow) int { return cmp.Compare(a.level, b.level) })
		s.Points = append(s.Points, Point{row.at.UTC().Round(time.Millisecond), row.level.String(), row.text})
	}
	return s, nil
}
