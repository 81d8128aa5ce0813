package measure

import (
	"cmp"
	"encoding/binary"
	"unsafe"

	"github.com/weir-stream/weir/internal/record"
)

// A Pane sums up some of one key's records. The zero Pane is empty. With one
// source, all that a record updates lies in its first two cache lines.
type Pane struct {
	Records int64
	first   totals
	rest    []totals
	// provenance is set along with the first record.
	provenance *provenance
}

// totalsOf returns a source's totals.
func (p *Pane) totalsOf(index, sources int) *totals {
	if index == 0 {
		return &p.first
	}
	if p.rest == nil {
		p.rest = make([]totals, sources-1)
	}
	return &p.rest[index-1]
}

// IsScattered reports whether a pane keeps some of what each record changes apart from itself.
func (p *Plan) IsScattered() bool {
	return len(p.sources) > 1 || len(p.sources) == 1 && p.sources[0].needs&(needsRange|needsExtras) != 0
}

// Locate returns the addresses of such parts, as a component.Locator does.
func (p *Pane) Locate(depth int) (toRead, alsoToRead, toChange uintptr) {
	switch {
	case depth == 0 && len(p.rest) > 0:
		last := uintptr(unsafe.Pointer(&p.rest[len(p.rest)-1]))
		return last, cmp.Or(p.first.apart(), last), uintptr(unsafe.Pointer(&p.rest[0]))
	case depth == 0:
		return p.first.apart(), p.first.apart(), p.first.apart()
	case depth == 1 && len(p.rest) > 0:
		return p.rest[0].apart(), p.rest[0].apart(), p.rest[len(p.rest)-1].apart()
	}
	return 0, 0, 0
}

func (t *totals) apart() uintptr {
	if t.bounds != nil {
		return uintptr(unsafe.Pointer(t.bounds))
	}
	return uintptr(unsafe.Pointer(t.extras))
}

// Reset empties a pane that shares nothing with another, but keeps its memory.
func (p *Pane) Reset() {
	clear(p.rest)
	p.Records, p.provenance = 0, nil
	p.first = totals{}
}

// needs says what a source's measures use. Its order is part of the state format.
type needs uint16

const (
	needsSum needs = 1 << iota
	needsSquares
	needsRange
	needsHeld
	needsBuckets
	needsEnds
	needsProducts
	needsDistinct
	needsFrequent
	needsExamples
	// These two are kept by key, outside the pane.
	needsCarry
	needsLevels

	// needsExtras is all that totals keep behind a pointer.
	needsExtras = (needsCarry - 1) &^ (needsHeld - 1)
	// needsCount is never set for a source, since all have a count.
	needsCount needs = 1 << 15
)

var needNames = []string{"sum", "squares", "range", "values", "buckets", "ends", "products", "distinct sketch", "frequent sketch", "examples", "carry", "levels"}

func (n needs) String() string {
	text := "count"
	for i, name := range needNames {
		if n&(1<<i) != 0 {
			text += ", " + name
		}
	}
	return text
}

// totals sums up one source's readings, exactly.
type totals struct {
	count        int64
	sum, squares record.Sum
	bounds       *[2]record.Number
	*extras
}

// extras is what the less common measures keep.
type extras struct {
	held  held
	parts []accumulator
}

// An accumulator is a summary of bounded size. What it holds must depend only on
// what it was given, never on when it was stored.
type accumulator interface {
	add(in *reading)
	// merge adds what another of its type has, and keeps none of that one's memory.
	merge(other accumulator)
	appendState(dst []byte) []byte
	decode(r *record.Reader)
}

func newExtras(all needs, mostExamples int) *extras {
	x := new(extras)
	for need := needsBuckets; need <= all; need <<= 1 {
		switch all & need {
		case needsBuckets:
			x.parts = append(x.parts, new(buckets))
		case needsEnds:
			x.parts = append(x.parts, new(ends))
		case needsProducts:
			x.parts = append(x.parts, new(products))
		case needsDistinct:
			x.parts = append(x.parts, new(distinctSketch))
		case needsFrequent:
			x.parts = append(x.parts, new(frequentSketch))
		case needsExamples:
			x.parts = append(x.parts, &examples{limit: mostExamples})
		}
	}
	return x
}

// partOf returns the accumulator of a type that the measure's kind needs.
func partOf[T accumulator](v *view) (part T) {
	for _, a := range v.parts {
		if part, ok := a.(T); ok {
			return part
		}
	}
	return part
}

// add takes a reading, but for what it adds to the extras.
func (t *totals) add(n record.Number, wanted needs) {
	t.count++
	if wanted&needsSum != 0 {
		t.sum.Add(n)
	}
	if wanted&needsSquares != 0 {
		t.squares.AddProduct(n, n)
	}
	if wanted&needsRange != 0 && (t.bounds == nil || !n.IsSurelyWithin(t.bounds)) {
		t.widen(n)
	}
}

func (t *totals) widen(n record.Number) {
	switch {
	case t.bounds == nil:
		t.bounds = &[2]record.Number{n, n}
	case n.Cmp(t.bounds[0]) < 0:
		t.bounds[0] = n
	case n.Cmp(t.bounds[1]) > 0:
		t.bounds[1] = n
	}
}

func (t *totals) merge(other *totals, s *source) {
	t.count += other.count
	t.sum.Merge(&other.sum)
	t.squares.Merge(&other.squares)
	if other.bounds != nil {
		t.widen(other.bounds[0])
		t.widen(other.bounds[1])
	}
	if other.extras == nil {
		return
	}
	if t.extras == nil {
		t.extras = newExtras(s.needs, s.examples)
	}
	t.held.merge(&other.held)
	for i, part := range t.parts {
		part.merge(other.parts[i])
	}
}

// AppendState appends the pane's stored form.
func (p *Pane) AppendState(dst []byte) []byte {
	dst = binary.AppendVarint(dst, p.Records)
	if p.provenance != nil {
		dst = p.provenance.appendState(append(dst, 0)) // the count of totals is never 0
	}
	dst = p.first.appendState(binary.AppendUvarint(dst, uint64(1+len(p.rest))))
	for i := range p.rest {
		dst = p.rest[i].appendState(dst)
	}
	return dst
}

func (t *totals) appendState(dst []byte) []byte {
	dst = binary.AppendVarint(dst, t.count)
	if t.count == 0 {
		return dst
	}
	dst = appendSums(dst, &t.sum, &t.squares)
	dst = record.AppendBool(dst, t.bounds != nil)
	if t.bounds != nil {
		dst = t.bounds[1].AppendBinary(t.bounds[0].AppendBinary(dst))
	}
	if t.extras != nil {
		dst = t.held.appendState(dst)
		for _, part := range t.parts {
			dst = part.appendState(dst)
		}
	}
	return dst
}

func appendSums(dst []byte, sums ...*record.Sum) []byte {
	for _, sum := range sums {
		dst = sum.Number().AppendBinary(dst)
	}
	return dst
}

func decodeSums(r *record.Reader, sums ...*record.Sum) {
	for _, sum := range sums {
		sum.Add(r.Number())
	}
}

// Decode reads what AppendState wrote into an empty pane.
func (p *Plan) Decode(into *Pane, r *record.Reader) error {
	into.Records = r.Int()
	stored, number := r.Uint(), 0
	if stored == 0 {
		into.provenance = decodeProvenance(r)
		stored, number = r.Uint(), into.provenance.layout
	}
	if number >= len(p.layouts) {
		return record.ErrDamaged
	}
	from, isPresent := p.layouts[number], number == len(p.layouts)-1
	if stored > uint64(max(len(from), 1)) || into.provenance != nil && len(into.provenance.lacks) != 0 && len(into.provenance.lacks) != len(from) {
		return record.ErrDamaged
	}
	for i := range int(stored) {
		t := into.totalsOf(i, len(from))
		t.count = r.Int()
		switch {
		case t.count == 0:
		case len(from) == 0:
			return record.ErrDamaged
		case isPresent:
			t.decode(r, from[i].needs, p.sources[i].examples)
		default:
			t.decode(r, from[i].needs, 0)
		}
	}
	if into.Records == 0 {
		*into = Pane{}
	} else if !isPresent {
		*into = p.convert(into, from)
	}
	return nil
}

func (t *totals) decode(r *record.Reader, all needs, mostExamples int) {
	decodeSums(r, &t.sum, &t.squares)
	if r.Bool() {
		t.bounds = &[2]record.Number{r.Number(), r.Number()}
	}
	if all&needsExtras != 0 {
		t.extras = newExtras(all, mostExamples)
		t.held.decode(r)
		for _, part := range t.parts {
			part.decode(r)
		}
	}
}

// decodeEach calls read as many times as a stored count says, or until the bytes run out.
func decodeEach(r *record.Reader, read func()) {
	for n := r.Uint(); n > 0 && r.Err() == nil; n-- {
		read()
	}
}
