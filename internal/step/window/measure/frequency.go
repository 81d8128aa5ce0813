package measure

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

func distinct(v *view, _ *Measure) (record.Number, bool) {
	var values int64
	for _, b := range v.counted {
		values += b.count
	}
	return record.Int(values), true
}

func unique(v *view, _ *Measure) (record.Number, bool) { return record.Int(v.counted.countOf(1)), true }

func uniqueOverDistinct(v *view, m *Measure) (record.Number, bool) {
	once, _ := unique(v, m)
	all, _ := distinct(v, m)
	return once.Quo(all), true
}

func highestCount(all []occurrence) (highest int64) {
	for _, o := range all {
		highest = max(highest, o.count)
	}
	return highest
}

func constancy(v *view, _ *Measure) (record.Number, bool) {
	return record.Int(v.counted[len(v.counted)-1].id), true
}

func modesOf(all []occurrence) (modes []occurrence) {
	highest := highestCount(all)
	for _, o := range all {
		if o.count == highest {
			modes = append(modes, o)
		}
	}
	return modes
}

func matchingModes(v *view, m *Measure) (record.Number, bool) {
	var matches int64
	var in reading
	for _, o := range modesOf(v.occurrences()) {
		in.number, _, _ = o.value().Number()
		if m.accepts(&in, o.value()) {
			matches += o.count
		}
	}
	return record.Int(matches), true
}

func mostFrequent(dst []byte, v *view, _ *Measure) []byte {
	return appendAscending(dst, modesOf(v.occurrences()), false)
}

func frequentEstimate(dst []byte, v *view, _ *Measure) []byte {
	return appendAscending(dst, modesOf(partOf[*frequentSketch](v).counters), false)
}

func sortedValues(dst []byte, v *view, _ *Measure) []byte {
	return appendAscending(dst, slices.Clone(v.occurrences()), true)
}

// appendAscending sorts values, null first and numbers before text, and appends them as a list.
func appendAscending(dst []byte, all []occurrence, repeat bool) []byte {
	slices.SortFunc(all, func(a, b occurrence) int {
		x, y := a.value(), b.value()
		if x.Kind() == record.KindNumber && y.Kind() == record.KindNumber {
			n, _, _ := x.Number()
			m, _, _ := y.Number()
			return n.Cmp(m)
		}
		return cmp.Or(cmp.Compare(x.Kind(), y.Kind()), bytes.Compare(a.identity, b.identity))
	})
	dst = append(dst, '[')
	for _, o := range all {
		if !repeat {
			o.count = 1
		}
		for range o.count {
			dst = o.value().AppendJSON(record.AppendComma(dst))
		}
	}
	return append(dst, ']')
}

func entropy(v *view, _ *Measure) (record.Number, bool) {
	// Summing by count, not by value, keeps the order of arrival out of the last digit.
	total := 0.0
	for _, b := range v.counted {
		share := float64(b.id) / float64(v.count)
		total -= float64(b.count) * share * math.Log2(share)
	}
	return approximately(total)
}

func distinctEstimate(v *view, _ *Measure) (record.Number, bool) {
	return record.Int(min(partOf[*distinctSketch](v).estimate(), v.count)), true
}

func placeholdersSeen(v *view, _ *Measure) (record.Number, bool) {
	seen := *partOf[*buckets](v)
	if seen[0].id == 0 { // the values that are not placeholders
		seen = seen[1:]
	}
	return record.Int(int64(len(seen))), true
}

func exampleList(dst []byte, v *view, m *Measure) []byte {
	kept := partOf[*examples](v).kept
	dst = append(dst, '[')
	for _, json := range kept[:min(m.limit, len(kept))] {
		dst = append(record.AppendComma(dst), json...)
	}
	return append(dst, ']')
}
