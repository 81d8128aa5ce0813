package measure

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/record"
)

// A History is what measures remember of one key's earlier windows. It is found
// by the measure's name and definition, so an edited measure starts afresh.
type History struct{ trails []trail }

// A trail is one measure's summaries of earlier windows, oldest first.
type trail struct {
	id      uint64
	entries [][]byte
}

// recall returns a measure's earlier summaries and adds this window's. It
// reports false while there are too few to judge by.
func (v *view) recall(m *Measure, summary []byte) ([][]byte, bool) {
	h := v.meter.window.History
	if h == nil {
		return nil, false
	}
	i := slices.IndexFunc(h.trails, func(t trail) bool { return t.id == m.trailID })
	if i < 0 {
		i, h.trails = len(h.trails), append(h.trails, trail{id: m.trailID})
	}
	t := &h.trails[i]
	earlier := t.entries[max(0, len(t.entries)-max(m.history, 1)):]
	t.entries = append(earlier, summary)
	v.meter.learnt[m.index] = true
	return earlier, len(earlier) >= max(m.warmUp, 1)
}

// Unlearn takes the window that was last evaluated out of the ith measure's history, because it failed a check on it.
// A null result does not count, or a check that fails during the warm-up would make that last for ever.
func (m *Meter) Unlearn(i int) {
	measure := m.plan.measures[i]
	if !m.learnt[i] || measure.learn != "passed" || string(m.Values[i]) == "null" {
		return
	}
	m.learnt[i] = false
	trails := m.window.History.trails
	t := &trails[slices.IndexFunc(trails, func(t trail) bool { return t.id == measure.trailID })]
	t.entries = t.entries[:len(t.entries)-1]
}

// keepOnly forgets the trails of measures that are gone.
func (h *History) keepOnly(measures []*Measure) {
	h.trails = slices.DeleteFunc(h.trails, func(t trail) bool {
		return !slices.ContainsFunc(measures, func(m *Measure) bool { return m.trailID == t.id })
	})
}

// IsEmpty reports whether there is nothing to store.
func (h *History) IsEmpty() bool { return len(h.trails) == 0 }

// AppendState appends the stored form.
func (h *History) AppendState(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(h.trails)))
	for _, t := range h.trails {
		dst = appendByteLists(binary.AppendUvarint(dst, t.id), t.entries)
	}
	return dst
}

// Decode reverses AppendState.
func (h *History) Decode(r *record.Reader) {
	decodeEach(r, func() { h.trails = append(h.trails, trail{r.Uint(), decodeByteLists(r)}) })
}

func previous(dst []byte, v *view, m *Measure) []byte {
	earlier, known := v.recall(m, bytes.Clone(v.meter.Values[m.of.index]))
	if !known {
		return append(dst, "null"...)
	}
	return m.appendJSON(dst, earlier[0])
}

// highestScore stands for a departure from a history that never varied.
var highestScore = record.Int(1_000_000)

// anomalyScore leaves the window out of its own baseline, which would otherwise cap the score.
func anomalyScore(v *view, m *Measure) (record.Number, bool) {
	n, err := record.ParseNumber(v.meter.Values[m.of.index])
	if err != nil {
		return n, false
	}
	earlier, known := v.recall(m, n.AppendBinary(nil))
	if !known || len(earlier) < 2 {
		return n, false
	}
	baseline := view{totals: &totals{count: int64(len(earlier))}}
	for _, entry := range earlier {
		past := record.NewReader(entry).Number()
		baseline.sum.Add(past)
		baseline.squares.AddProduct(past, past)
	}
	size := record.Int(baseline.count)
	distance := n.Mul(size).Sub(baseline.sum.Number()).Abs().Quo(size)
	spread, _ := variance(1)(&baseline, m)
	if distance.Sign() == 0 {
		return distance, true
	}
	if score, ok := overRoot(distance, spread); ok && score.Cmp(highestScore) < 0 {
		return score, true
	}
	return highestScore, true
}

// A mass is the share of a window's values that lie at one place. A window is
// remembered as at most mostMasses of them, and one for all the rest.
type mass struct{ place, share float64 }

const mostMasses = 100

func numberDrift(v *view, m *Measure) (record.Number, bool) {
	size := min(v.count, mostMasses)
	masses := make([]mass, size)
	for i := range size {
		masses[i] = mass{v.sortedAt((2*i + 1) * v.count / (2 * size)).Float64(), 1 / float64(size)}
	}
	differences, known := v.compare(m, masses)
	widest, running := 0.0, 0.0
	for _, difference := range differences {
		running += difference
		widest = max(widest, math.Abs(running))
	}
	return distanceOf(widest), known
}

func categoryDrift(v *view, m *Measure) (record.Number, bool) {
	byFrequency := slices.SortedFunc(slices.Values(v.occurrences()), func(a, b occurrence) int {
		return cmp.Or(cmp.Compare(b.count, a.count), bytes.Compare(a.identity, b.identity))
	})
	var masses []mass
	rest := v.count
	for _, o := range byFrequency[:min(len(byFrequency), mostMasses)] {
		masses, rest = append(masses, mass{float64(xxh3.Hash(o.identity)), float64(o.count) / float64(v.count)}), rest-o.count
	}
	differences, known := v.compare(m, append(masses, mass{-1, float64(rest) / float64(v.count)}))
	total := 0.0
	for _, difference := range differences {
		total += math.Abs(difference)
	}
	return distanceOf(total / 2), known
}

func distanceOf(f float64) record.Number { return record.Scaled(int64(math.Round(f*1e9)), -9) }

// compare returns, for each place in ascending order, this window's share less the mean share in earlier ones.
func (v *view) compare(m *Measure, masses []mass) (differences []float64, known bool) {
	const massSize = 16
	summary := make([]byte, 0, massSize*len(masses))
	for _, each := range masses {
		summary = binary.LittleEndian.AppendUint64(summary, math.Float64bits(each.place))
		summary = binary.LittleEndian.AppendUint64(summary, math.Float64bits(each.share))
	}
	earlier, known := v.recall(m, summary)
	for _, entry := range earlier {
		for ; len(entry) >= massSize; entry = entry[massSize:] {
			place, share := binary.LittleEndian.Uint64(entry), binary.LittleEndian.Uint64(entry[8:])
			masses = append(masses, mass{math.Float64frombits(place), -math.Float64frombits(share) / float64(len(earlier))})
		}
	}
	slices.SortFunc(masses, func(a, b mass) int { return cmp.Compare(a.place, b.place) })
	for i, each := range masses {
		if i == 0 || each.place != masses[i-1].place {
			differences = append(differences, 0)
		}
		differences[len(differences)-1] += each.share
	}
	return differences, known
}
