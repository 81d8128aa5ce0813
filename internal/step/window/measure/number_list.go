package measure

import (
	"math"
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

// A numberList holds numbers as counts of one unit for as long as they fit,
// which takes a third of the memory and sorts several times as fast.
type numberList struct {
	units []int64
	exp   int32
	// decimals takes over from units once a number does not fit.
	decimals []record.Number
}

func (l *numberList) reset(size int) {
	*l = numberList{units: slices.Grow(l.units[:0], size), exp: math.MaxInt16}
}

// addStored reports false if it needs decimals, and mayWiden refuses them.
func (l *numberList) addStored(chunk []byte, mayWiden func() bool) bool {
	for r := record.NewReader(chunk); r.More(); {
		n := r.Number()
		if l.decimals == nil {
			if l.addUnits(n) {
				continue
			} else if !mayWiden() {
				return false
			}
			l.widen()
		}
		l.decimals = append(l.decimals, n)
	}
	return true
}

func (l *numberList) widen() {
	l.decimals = make([]record.Number, 0, len(l.units)+1)
	for _, units := range l.units {
		l.decimals = append(l.decimals, record.Scaled(units, l.exp))
	}
	l.units = l.units[:0]
}

func (l *numberList) addUnits(n record.Number) bool {
	if exp := n.Exponent(); exp < l.exp && !l.rescale(exp) {
		return false
	}
	units, fits := n.InUnits(l.exp)
	if fits {
		l.units = append(l.units, units)
	}
	return fits
}

// rescale moves to a smaller unit, if all the numbers fit it.
func (l *numberList) rescale(exp int32) bool {
	for _, units := range l.units {
		if _, fits := record.Scaled(units, l.exp).InUnits(exp); !fits {
			return false
		}
	}
	for i, units := range l.units {
		l.units[i], _ = record.Scaled(units, l.exp).InUnits(exp)
	}
	l.exp = exp
	return true
}

func (l *numberList) sort() {
	sortUnits(l.units)
	slices.SortFunc(l.decimals, record.Number.Cmp)
}

func (l *numberList) at(rank int64) record.Number {
	if l.decimals != nil {
		return l.decimals[rank]
	}
	return record.Scaled(l.units[rank], l.exp)
}

// sortUnits counts each value, where they lie in a narrow range, as most readings do.
func sortUnits(units []int64) {
	const few, widest = 32, 1 << 20
	if len(units) <= few || len(units) > math.MaxInt32 {
		slices.Sort(units)
		return
	}
	least, greatest := slices.Min(units), slices.Max(units)
	if uint64(greatest-least) >= uint64(min(16*len(units), widest)) {
		slices.Sort(units)
		return
	}
	counts := make([]int32, greatest-least+1)
	for _, n := range units {
		counts[n-least]++
	}
	sorted := units[:0]
	for offset, count := range counts {
		for range count {
			sorted = append(sorted, least+int64(offset))
		}
	}
}
