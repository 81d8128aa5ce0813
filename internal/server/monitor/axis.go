package monitor

import (
	"math"
	"time"

	"github.com/weir-stream/weir/internal/record"
)

// An axis divides time into columns of equal width, so that a time with no windows takes its room too.
// It is in nanoseconds, as floats, since two times can be further apart than a Duration holds.
type axis struct {
	// origin is half a unit before the first window's end, so that ends are in the middle of their slots.
	origin, unit       float64
	columns, perColumn int
	latest             record.Time
}

const day = 24 * time.Hour

// usualLengths are those of the periods of a calendar, on average.
var usualLengths = []time.Duration{day, 7 * day, 2_629_746 * time.Second, 7_889_238 * time.Second, 31_556_952 * time.Second}

// averageOf returns the mean length of periods of which the shortest is given.
func averageOf(shortest time.Duration) time.Duration {
	for _, usual := range usualLengths {
		if short := usual - shortest; short == time.Hour || usual > 7*day && short > -day && short < 3*day {
			return usual
		}
	}
	return shortest
}

// axis covers all of the history or, with latestOnly, as much of its end as gives each window a column.
func (h *History) axis(mostColumns int, latestOnly bool) axis {
	a := axis{unit: float64(averageOf(h.Unit)), perColumn: 1, latest: math.MinInt64}
	if len(h.keys) == 0 {
		return a
	}
	earliest := record.Time(math.MaxInt64)
	for _, k := range h.keys {
		earliest, a.latest = min(earliest, k.streaks[0].first), max(a.latest, k.latest().last())
	}
	slots := int(math.Round((float64(a.latest)-float64(earliest))/a.unit)) + 1
	a.origin = float64(earliest) - a.unit/2
	if latestOnly && slots > mostColumns {
		a.origin, slots = a.origin+float64(slots-mostColumns)*a.unit, mostColumns
	}
	a.perColumn = (slots + mostColumns - 1) / mostColumns
	a.columns = (slots + a.perColumn - 1) / a.perColumn
	return a
}

func (a axis) width() float64 { return a.unit * float64(a.perColumn) }

// position counts columns from the axis's start. It is negative before that.
func (a axis) position(at record.Time) float64 { return (float64(at) - a.origin) / a.width() }

func (a axis) column(at record.Time) int { return min(int(math.Floor(a.position(at))), a.columns-1) }

// end returns when a column's last window ends.
func (a axis) end(column int) time.Time {
	return time.UnixMilli(int64(math.Round((a.origin + float64(column+1)*a.width() - a.unit/2) / 1e6))).UTC()
}

// paint visits each column in which a streak has a window.
func (a axis) paint(s streak, visit func(column int)) {
	if float64(s.stride) <= a.width() {
		for column := max(a.column(s.first), 0); column <= a.column(s.last()); column++ {
			visit(column)
		}
		return
	}
	for i := s.count - 1; i >= 0 && a.column(s.at(i)) >= 0; i-- {
		visit(a.column(s.at(i)))
	}
}
