package measure

import (
	"slices"
	"sort"
	"strconv"

	"github.com/weir-stream/weir/internal/record"
)

func count(v *view, _ *Measure) (record.Number, bool)    { return record.Int(v.count), true }
func sum(v *view, _ *Measure) (record.Number, bool)      { return v.sum.Number(), true }
func least(v *view, _ *Measure) (record.Number, bool)    { return v.bounds[0], true }
func greatest(v *view, _ *Measure) (record.Number, bool) { return v.bounds[1], true }

func mean(v *view, _ *Measure) (record.Number, bool) {
	return v.sum.Number().Quo(record.Int(v.count)), true
}

func availability(dst []byte, v *view, m *Measure) []byte {
	return strconv.AppendBool(dst, v.count >= int64(m.minSamples))
}

func frozen(dst []byte, v *view, m *Measure) []byte {
	return strconv.AppendBool(dst, v.count >= int64(m.minSamples) && v.bounds[1].Sub(v.bounds[0]).Cmp(m.epsilon.Abs()) <= 0)
}

// comoment is n² times a covariance. It subtracts exactly, so large values that lie close together lose nothing.
func comoment(n int64, x, y, xy *record.Sum) record.Number {
	return record.Int(n).Mul(xy.Number()).Sub(x.Number().Mul(y.Number()))
}

// variance divides by the count less a correction.
func variance(correction int64) statistic {
	return func(v *view, _ *Measure) (record.Number, bool) {
		if v.count <= correction {
			return record.Number{}, false
		}
		return comoment(v.count, &v.sum, &v.sum, &v.squares).Quo(record.Int(v.count).Mul(record.Int(v.count - correction))), true
	}
}

func rootOf(square statistic) statistic {
	return func(v *view, m *Measure) (record.Number, bool) {
		n, ok := square(v, m)
		return n.Sqrt(), ok
	}
}

func aboveMean(v *view, _ *Measure) (record.Number, bool) {
	total := v.sum.Number()
	first := sort.Search(int(v.count), func(i int) bool { return v.sortedAt(int64(i)).Mul(record.Int(v.count)).Cmp(total) > 0 })
	return record.Int(v.count - int64(first)), true
}

// A ranking returns the reading that has a rank, from 0.
type ranking func(v *view, rank int64) record.Number

func bucketAt(v *view, rank int64) record.Number  { return record.Int(partOf[*buckets](v).at(rank)) }
func roundedAt(v *view, rank int64) record.Number { return roundedNumber(partOf[*buckets](v).at(rank)) }

var half = record.Scaled(5, -1)

func medianBy(at ranking) statistic {
	return func(v *view, _ *Measure) (record.Number, bool) {
		return at(v, (v.count-1)/2).Add(at(v, v.count/2)).Mul(half), true
	}
}

func percentilesBy(at ranking) writer {
	return func(dst []byte, v *view, m *Measure) []byte {
		dst = append(dst, '{')
		for _, percentile := range m.ranks {
			position := percentile.Mul(record.Scaled(v.count-1, -2))
			whole := position.Round(0, record.Floor)
			rank, _ := whole.Int64()
			below, above := at(v, rank), at(v, min(rank+1, v.count-1))
			dst = append(percentile.Append(append(record.AppendComma(dst), '"')), `":`...)
			dst = m.appendNumber(dst, below.Add(above.Sub(below).Mul(position.Sub(whole))))
		}
		return append(dst, '}')
	}
}

func histogram(dst []byte, v *view, m *Measure) []byte {
	dst = append(dst, '[')
	for bucket := range int64(len(m.bounds) + 1) {
		dst = strconv.AppendInt(record.AppendComma(dst), partOf[*buckets](v).countOf(bucket), 10)
	}
	return append(dst, ']')
}

func digitFrequencies(dst []byte, v *view, m *Measure) []byte {
	dst = append(dst, '{')
	for digit := range 10 {
		n := record.Int(partOf[*buckets](v).countOf(int64(digit)))
		dst = n.Append(append(record.AppendName(dst, strconv.Itoa(digit)), '['))
		dst = append(m.appendNumber(append(dst, ','), n.Quo(record.Int(v.count))), ']')
	}
	return append(dst, '}')
}

func leastOf(numbers []record.Number) record.Number {
	return slices.MinFunc(numbers, record.Number.Cmp)
}

func greatestOf(numbers []record.Number) record.Number {
	return slices.MaxFunc(numbers, record.Number.Cmp)
}

func meanOf(numbers []record.Number) record.Number {
	var total record.Sum
	for _, n := range numbers {
		total.Add(n)
	}
	return total.Number().Quo(record.Int(int64(len(numbers))))
}

// medianOf sorts the numbers.
func medianOf(numbers []record.Number) record.Number {
	slices.SortFunc(numbers, record.Number.Cmp)
	return numbers[(len(numbers)-1)/2].Add(numbers[len(numbers)/2]).Mul(half)
}

// approximately turns a result that was computed in floating point into one that is not NaN.
func approximately(f float64) (record.Number, bool) {
	const digits = 12
	return record.FloatDigits(f, digits)
}
