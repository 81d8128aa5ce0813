package monitor

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/expr"
	"github.com/weir-stream/weir/internal/record"
)

// A Series is one key's rows, oldest first.
type Series struct {
	Points  []Point `json:"points"`
	Total   int     `json:"total" doc:"How many rows are held for the key. If they are too many, the worst of each stretch stands for it, and no stretch spans two of the grid's columns."`
	Windows int     `json:"windows" doc:"How many windows the key has had in that time, including those whose rows are no longer held."`
}

// A Point is a window's row.
type Point struct {
	End   time.Time       `json:"end"`
	Level string          `json:"level" enum:"pass,warn,fail"`
	Row   json.RawMessage `json:"row"`
}

type heldRow struct {
	at    record.Time
	level expr.Level
	text  []byte
}

// Series returns up to limit rows of the key that has an ID in a Grid.
func (h *History) Series(id string, span Span, limit int) Series {
	h.mu.Lock()
	defer h.mu.Unlock()
	s, a := Series{Points: []Point{}}, h.axis(min(span.Columns, limit), span.LatestOnly)
	var rows []heldRow
	for key, k := range h.keys {
		if idOf(key) != id {
			continue
		}
		for _, p := range slices.Concat(k.pages[:]...) {
			p.each(func(at record.Time, level expr.Level, text []byte) {
				if !span.LatestOnly || a.column(at) >= 0 {
					rows = append(rows, heldRow{at, level, text})
				}
			})
		}
		for _, streak := range k.streaks {
			if span.LatestOnly {
				a.paint(streak, func(int) { s.Windows++ })
			} else {
				s.Windows += streak.count
			}
		}
		break
	}
	slices.SortFunc(rows, func(a, b heldRow) int { return cmp.Compare(a.at, b.at) })
	s.Total, s.Windows = len(rows), max(s.Windows, len(rows))
	if len(rows) > limit {
		rows = worstOfStretches(rows, a, limit/a.columns)
	}
	for _, row := range rows {
		s.Points = append(s.Points, Point{row.at.UTC().Round(time.Millisecond), row.level.String(), row.text})
	}
	return s
}

func worstOfStretches(rows []heldRow, a axis, perColumn int) (worst []heldRow) {
	stretch := func(row heldRow) float64 { return max(math.Floor(a.position(row.at)*float64(perColumn)), 0) }
	for _, row := range rows {
		switch n := len(worst); {
		case n == 0 || stretch(worst[n-1]) != stretch(row):
			worst = append(worst, row)
		case row.level > worst[n-1].level:
			worst[n-1] = row
		}
	}
	return worst
}
