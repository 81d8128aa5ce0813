package measure

import (
	"strconv"

	"github.com/weir-stream/weir/internal/record"
)

func (v *view) start() record.Number { return v.meter.plan.clock.number(v.meter.window.Start) }
func (v *view) end() record.Number   { return v.meter.plan.clock.number(v.meter.window.End) }

func windowDuration(v *view, _ *Measure) (record.Number, bool) { return v.end().Sub(v.start()), true }

func firstValue(dst []byte, v *view, m *Measure) []byte {
	return m.appendJSON(dst, partOf[*ends](v).first.json)
}

func lastValue(dst []byte, v *view, m *Measure) []byte {
	return m.appendJSON(dst, partOf[*ends](v).last.json)
}

// appendJSON appends a value as it is spelled, unless it is a number and the measure has a precision.
func (m *Measure) appendJSON(dst, json []byte) []byte {
	if m.precision != nil {
		if n, err := record.ParseNumber(json); err == nil {
			return m.appendNumber(dst, n)
		}
	}
	return append(dst, json...)
}

func freshness(v *view, _ *Measure) (record.Number, bool) {
	return v.end().Sub(partOf[*ends](v).last.at), true
}

func valuesInOrder(dst []byte, v *view, _ *Measure) []byte {
	dst = append(dst, '[')
	for _, p := range v.series() {
		dst = p.value.AppendJSON(record.AppendComma(dst))
	}
	return append(dst, ']')
}

// deltas returns the differences between neighbours, which the caller may reorder.
func (v *view) deltas(m *Measure) []record.Number {
	series := v.series()
	v.differences = v.differences[:0]
	before := series[0].number()
	if opening, ok := v.opening(m); ok {
		v.differences = append(v.differences, before.Sub(opening.Value))
	}
	for _, p := range series[1:] {
		n := p.number()
		v.differences, before = append(v.differences, n.Sub(before)), n
	}
	return v.differences
}

func deltaList(dst []byte, v *view, m *Measure) []byte {
	dst = append(dst, '[')
	for _, delta := range v.deltas(m) {
		dst = m.appendNumber(record.AppendComma(dst), delta)
	}
	return append(dst, ']')
}

func overDeltas(summary func([]record.Number) record.Number) statistic {
	return func(v *view, m *Measure) (record.Number, bool) {
		deltas := v.deltas(m)
		if len(deltas) == 0 {
			return record.Number{}, true
		}
		return summary(deltas), true
	}
}

func monotonic(dst []byte, v *view, m *Measure) []byte {
	wanted, holds := 1, true
	if m.direction == "desc" {
		wanted = -1
	}
	for _, p := range v.series() {
		holds = holds && !p.value.IsNil()
	}
	for _, delta := range v.deltas(m) {
		holds = holds && (delta.Sign() == wanted || delta.Sign() == 0 && !m.strict)
	}
	return strconv.AppendBool(dst, holds)
}

func slope(v *view, _ *Measure) (record.Number, bool) {
	p := partOf[*products](v)
	spread := comoment(v.count, &p.x, &p.x, &p.xx)
	if spread.Sign() == 0 {
		return record.Number{}, true
	}
	return comoment(v.count, &p.x, &p.y, &p.xy).Quo(spread), true
}

func timeWeightedMean(v *view, m *Measure) (record.Number, bool) {
	opening, carried := v.opening(m)
	if v.count == 0 {
		return opening.Value, carried
	}
	series := v.series()
	var area record.Sum
	from := series[0].at
	if carried {
		area.AddProduct(opening.Value, from.Sub(v.start()))
		from = v.start()
	}
	span := v.end().Sub(from)
	if span.Sign() == 0 { // a session of one instant
		return series[len(series)-1].number(), true
	}
	for i, p := range series {
		until := v.end()
		if i+1 < len(series) {
			until = series[i+1].at
		}
		area.AddProduct(p.number(), until.Sub(p.at))
	}
	return area.Number().Quo(span), true
}

func longestGap(v *view, m *Measure) (longest record.Number, _ bool) {
	opening, carried := v.opening(m)
	if v.count == 0 {
		return v.end().Sub(opening.At), carried
	}
	series := v.series()
	consider := func(from, to record.Number) {
		if gap := to.Sub(from); gap.Cmp(longest) > 0 {
			longest = gap
		}
	}
	for i, p := range series[1:] {
		consider(series[i].at, p.at)
	}
	if m.edges {
		if !carried {
			opening.At = v.start()
		}
		consider(opening.At, series[0].at)
		consider(series[len(series)-1].at, v.end())
	}
	return longest, true
}
