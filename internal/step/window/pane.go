package window

import (
	"encoding/binary"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A pane is one key's state in one window.
type pane struct {
	records int64
	totals  []totals
	// only holds the usual single source, to save an allocation and a cache miss.
	only     [1]totals
	spelling record.Spelling
}

func newPane(sources int) *pane {
	p := new(pane)
	if p.totals = p.only[:min(sources, 1)]; sources > 1 {
		p.totals = make([]totals, sources)
	}
	return p
}

// needs says which totals a field's measures use.
type needs uint8

const (
	needsSum needs = 1 << iota
	needsSquares
	needsRange
)

func (n needs) String() string {
	text := "count"
	for i, name := range []string{"sum", "squares", "range"} {
		if n&(1<<i) != 0 {
			text += ", " + name
		}
	}
	return text
}

// totals sums up one field's values, exactly.
type totals struct {
	count        int64
	sum, squares record.Sum
	bounds       *[2]record.Number
}

func (t *totals) add(n record.Number, needs needs) {
	t.count++
	if needs&needsSum != 0 {
		t.sum.Add(n)
	}
	if needs&needsSquares != 0 {
		t.squares.AddProduct(n, n)
	}
	switch {
	case needs&needsRange == 0:
	case t.bounds == nil:
		t.bounds = &[2]record.Number{n, n}
	case n.Cmp(t.bounds[0]) < 0:
		t.bounds[0] = n
	case n.Cmp(t.bounds[1]) > 0:
		t.bounds[1] = n
	}
}

// variance subtracts exactly, so large values that lie close together lose nothing.
func (t *totals) variance(divisor int64) record.Number {
	n, sum := record.Int(t.count), t.sum.Number()
	return n.Mul(t.squares.Number()).Sub(sum.Mul(sum)).Quo(n.Mul(record.Int(divisor)))
}

func (p *pane) AppendState(dst []byte) []byte {
	dst = binary.AppendUvarint(binary.AppendVarint(dst, p.records), uint64(p.spelling))
	for i := range p.totals {
		t := &p.totals[i]
		dst = t.squares.Number().AppendBinary(t.sum.Number().AppendBinary(binary.AppendVarint(dst, t.count)))
		if dst = record.AppendBool(dst, t.bounds != nil); t.bounds != nil {
			dst = t.bounds[1].AppendBinary(t.bounds[0].AppendBinary(dst))
		}
	}
	return dst
}

func (c *config) Decode(_ component.Sub, r *record.Reader) (component.Value, error) {
	p := newPane(len(c.sources))
	p.records, p.spelling = r.Int(), record.Spelling(r.Uint())
	for i := range p.totals {
		t := &p.totals[i]
		t.count = r.Int()
		t.sum.Add(r.Number())
		t.squares.Add(r.Number())
		if r.Bool() {
			t.bounds = &[2]record.Number{r.Number(), r.Number()}
		}
	}
	return p, nil
}
