package measure

import (
	"math"
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

func correlation(m *Measure) *kind {
	switch m.method {
	case "spearman":
		return &kind{reads: numericValues, needs: needsHeld, number: spearman}
	case "kendall":
		return &kind{reads: numericValues, needs: needsHeld, number: kendall}
	case "cramer":
		return &kind{reads: values, needs: needsHeld, number: cramer}
	}
	return &kind{reads: numericValues, needs: needsProducts, number: func(v *view, _ *Measure) (record.Number, bool) {
		return partOf[*products](v).pearson(v.count)
	}}
}

func (p *products) pearson(n int64) (record.Number, bool) {
	return overRoot(comoment(n, &p.x, &p.y, &p.xy), comoment(n, &p.x, &p.x, &p.xx).Mul(comoment(n, &p.y, &p.y, &p.yy)))
}

// overRoot returns a ÷ √b, and false if b is zero. Only its last step is inexact, so it never passes 1.
func overRoot(a, b record.Number) (record.Number, bool) {
	if b.Sign() == 0 {
		return record.Number{}, false
	}
	return a.Mul(a).Quo(b).Sqrt().Mul(record.Int(int64(a.Sign()))), true
}

// ranks returns twice the rank of each number, from 1, with ties sharing their mean rank.
func ranks(numbers []record.Number) []int64 {
	order := make([]int, len(numbers))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return numbers[a].Cmp(numbers[b]) })
	doubled := make([]int64, len(numbers))
	for start, end := 0, 0; start < len(order); start = end {
		for end < len(order) && numbers[order[end]].Cmp(numbers[order[start]]) == 0 {
			end++
		}
		for _, i := range order[start:end] {
			doubled[i] = int64(start + end + 1)
		}
	}
	return doubled
}

// rankedPairs returns the ranks of both halves of the pairs. x is ascending.
func (v *view) rankedPairs() (x, y []int64) {
	series := v.series()
	xs, ys := make([]record.Number, len(series)), make([]record.Number, len(series))
	for i, p := range series {
		xs[i], ys[i] = p.at, p.number()
	}
	return ranks(xs), ranks(ys)
}

func spearman(v *view, _ *Measure) (record.Number, bool) {
	var p products
	x, y := v.rankedPairs()
	for i := range x {
		p.addPair(record.Int(x[i]), record.Int(y[i]))
	}
	return p.pearson(v.count)
}

// kendall is tau-b. Each pair is compared with all those of a lower x at once, through a Fenwick tree over y.
func kendall(v *view, _ *Measure) (record.Number, bool) {
	x, y := v.rankedPairs()
	tree := make([]int64, 2*len(y)+1)
	upTo := func(rank int64) (n int64) {
		for ; rank > 0; rank &= rank - 1 {
			n += tree[rank]
		}
		return n
	}
	var balance, untiedX, untiedY int64
	for start, end := 0, 0; start < len(x); start = end {
		for ; end < len(x) && x[end] == x[start]; end++ {
			balance += upTo(y[end]-1) - (int64(start) - upTo(y[end]))
			untiedX += int64(start)
		}
		for _, rank := range y[start:end] {
			for ; rank < int64(len(tree)); rank += rank & -rank {
				tree[rank]++
			}
		}
	}
	for _, rank := range y {
		untiedY += upTo(rank - 1)
	}
	return overRoot(record.Int(balance), record.Int(untiedX).Mul(record.Int(untiedY)))
}

// cramer is Cramér's V over the table of how often each pair of values occurs.
func cramer(v *view, _ *Measure) (record.Number, bool) {
	rows, columns := map[string]int64{}, map[string]int64{}
	for _, o := range v.occurrences() {
		rows[o.value().Index(0).String()] += o.count
		columns[o.value().Index(1).String()] += o.count
	}
	freedom := min(len(rows), len(columns)) - 1
	if freedom == 0 {
		return record.Number{}, false
	}
	var total record.Sum
	for _, o := range v.occurrences() {
		observed := record.Int(o.count)
		margins := record.Int(rows[o.value().Index(0).String()]).Mul(record.Int(columns[o.value().Index(1).String()]))
		total.Add(observed.Mul(observed).Quo(margins))
	}
	const clearOfRounding = 24
	phiSquared := total.Number().Sub(record.Int(1)).Round(clearOfRounding, record.HalfEven)
	return approximately(math.Sqrt(phiSquared.Float64() / float64(freedom)))
}
