package record

import (
	"bytes"
	"slices"
	"unsafe"
)

// An Arena makes records out of memory that Reset takes back, so that a steady
// stream allocates nothing. One arena serves one goroutine at a time.
type Arena struct {
	schema  *Schema
	scanner *Scanner
	records slab[Record]
	spans   slab[Span]
	bytes   slab[byte]
	views   slab[view]
	edits   slab[Edit]
	values  slab[Value]
	lists   slab[*Record]
	used    int
	// projected is the last view that a Projection made, which it may use again.
	projected projected
	// lastOrigin is shared by records read back from storage.
	lastOrigin *Origin
}

// NewArena returns an arena whose records have the schema's fields indexed.
// With a nil schema they can be written out but not read by field.
func NewArena(schema *Schema) *Arena { return &Arena{schema: schema} }

// Reset ends the life of every record made so far.
func (a *Arena) Reset() {
	a.records.reset()
	a.spans.reset()
	a.bytes.reset()
	a.views.reset()
	a.edits.reset()
	a.values.reset()
	a.lists.reset()
	a.used, a.projected = 0, projected{}
}

// Used returns the size of the payloads made since Reset, as they will be once they are written.
func (a *Arena) Used() int { return a.used }

// Buffer returns an empty slice to append a payload to, for the next call of Build.
func (a *Arena) Buffer() []byte { return a.bytes.room(2<<10, 64<<10)[:0] }

// Spans returns zeroed spans for one record.
func (a *Arena) Spans() []Span { return a.zeroSpans(len(a.schema.slots)) }

func (a *Arena) zeroSpans(n int) []Span {
	if len(a.spans.free) < n {
		a.moreSpans(n)
	}
	spans := a.spans.free[:n:n]
	a.spans.free = a.spans.free[n:]
	return spans
}

func (a *Arena) cloneSpans(spans []Span) []Span {
	cloned := a.zeroSpans(len(spans))
	copy(cloned, spans)
	return cloned
}

func (a *Arena) moreSpans(n int) {
	const firstBlock, doublings = 512, 3
	a.spans.advance(n, firstBlock<<min(a.spans.next, doublings))
	clear(a.spans.free)
}

func (a *Arena) moreRecords() { a.records.advance(1, 256) }

func (a *Arena) newRecord() *Record {
	if len(a.records.free) == 0 {
		a.moreRecords()
	}
	r := &a.records.free[0]
	a.records.free = a.records.free[1:]
	return r
}

// appendRecords takes records that lie side by side, and appends their addresses. They may still hold what they did before.
func (a *Arena) appendRecords(dst []*Record, count int) ([]*Record, []Record) {
	records := a.records.take(count)
	dst = slices.Grow(dst, count)
	added := dst[len(dst):][:len(records)]
	for i := range records {
		added[i] = &records[i]
	}
	return dst[:len(dst)+count], records
}

// Copy returns a record that shares all of r's content.
func (a *Arena) Copy(r *Record) *Record {
	c := a.newRecord()
	*c = *r
	return c
}

// Indexed returns a record for a JSON object whose spans are known.
func (a *Arena) Indexed(object []byte, spans []Span, origin *Origin, line int64) *Record {
	r := a.newRecord()
	r.body, r.spans, r.Origin, r.Line = object, spans, origin, line
	r.view, r.Extra, r.Fault = nil, nil, nil
	return r
}

// Lines appends a record for each of the first lines of text, for as long as those are an object and a line
// end, and returns where they end. They are numbered from line. The text must end in Padding.
func (a *Arena) Lines(dst []*Record, scanner *Scanner, text []byte, origin *Origin, line int64) (_ []*Record, end int) {
	width := len(a.schema.slots)
	for ; ; line++ {
		if len(a.spans.free) < width {
			a.moreSpans(width)
		}
		if len(a.records.free) == 0 {
			a.moreRecords()
		}
		spans, rest := a.spans.free[:width:width], text[end:]
		a.spans.free = a.spans.free[width:]
		length := scanner.Object(rest, spans)
		if length <= 0 || length > MaxSize {
			return dst, end
		}
		lineFeed := length
		if rest[lineFeed] == '\r' {
			lineFeed++
		}
		if rest[lineFeed] != '\n' {
			return dst, end
		}
		r := &a.records.free[0]
		a.records.free = a.records.free[1:]
		r.body, r.spans, r.view, r.Origin, r.Extra, r.Fault = rest[:length], spans, nil, origin, nil, nil
		r.Line = line
		dst = append(dst, r)
		end += lineFeed + 1
	}
}

// Blank returns a record like base that has no fields, to be edited.
func (a *Arena) Blank(base *Record, schema *Schema) *Record {
	r := a.Copy(base)
	r.body, r.spans, r.view = emptyObject, a.zeroSpans(len(schema.slots)), nil
	return r
}

var emptyObject = []byte("{}")

// Unparsed returns a record that stands for text that could not be read.
func (a *Arena) Unparsed(text []byte, fault *Fault, origin *Origin, line int64) *Record {
	const keptOfOversized = 1 << 10
	if len(text) > MaxSize {
		text = text[:keptOfOversized]
	}
	r := a.Indexed(text, nil, origin, line)
	fault.Unparsed = true
	r.Fault = fault
	return r
}

// Keep takes text that was appended to Buffer, so that the next Buffer starts after it.
func (a *Arena) Keep(text []byte) {
	a.used += len(text)
	if unsafe.SliceData(text) == unsafe.SliceData(a.bytes.free) {
		a.bytes.free = a.bytes.free[len(text):]
	}
}

// Build returns a record like base with another payload: a JSON object on one
// line, appended to Buffer.
func (a *Arena) Build(payload []byte, base *Record) (*Record, error) {
	if len(payload) > MaxSize {
		return nil, Oversized()
	}
	return a.build(payload, base, a.schema)
}

func (a *Arena) build(payload []byte, base *Record, schema *Schema) (*Record, error) {
	var spans []Span
	if schema != nil {
		padded := Pad(payload)
		payload, spans = padded[:len(payload)], a.zeroSpans(len(schema.slots))
		if a.scanner == nil || a.scanner.schema != schema {
			a.scanner = NewScanner(schema, false)
		}
		if end := a.scanner.Object(padded, spans); end != len(payload) {
			if end >= 0 {
				a.scanner.Trailing(end)
			}
			fault := a.scanner.Fault(payload)
			fault.Unparsed = false
			return nil, fault
		}
	}
	a.Keep(payload)
	r := a.Copy(base)
	r.body, r.spans, r.view = payload, spans, nil
	return r, nil
}

// Parse returns a record for JSON text from outside, which it copies. If the
// text is not one valid object, the record has a Fault.
func (a *Arena) Parse(text []byte, origin *Origin, line int64) *Record {
	if len(text) > MaxSize {
		return a.Unparsed(text, Oversized(), origin, line)
	}
	r, err := a.Build(append(a.Buffer(), bytes.Trim(text, " \t\r\n")...), &Record{Origin: origin, Line: line})
	if err != nil {
		return a.Unparsed(text, a.scanner.Fault(bytes.Trim(text, " \t\r\n")), origin, line)
	}
	// In valid JSON a line break is only ever space, and outputs write one line a record.
	if bytes.IndexByte(r.body, '\n') >= 0 {
		for i, c := range r.body {
			if c == '\n' || c == '\r' {
				r.body[i] = ' '
			}
		}
	}
	return r
}

// Clone returns a copy of r that lives until this arena's Reset.
func (a *Arena) Clone(r *Record) *Record {
	var c *Record
	if r.view != nil {
		c, _ = a.build(r.AppendPayload(a.Buffer()), r, r.view.schema) // a view is within the limit on depth
	} else {
		c = a.Copy(r)
		c.body, c.spans = append(a.Buffer(), r.body...), slices.Clone(r.spans)
		a.Keep(c.body)
	}
	if r.Extra != nil {
		c.Extra = &Extra{Key: bytes.Clone(r.Extra.Key), Meta: bytes.Clone(r.Extra.Meta)}
	}
	return c
}

// A slab hands out pieces of blocks that it keeps for reuse.
type slab[T any] struct {
	free   []T
	blocks [][]T
	next   int
}

// keptBlocks bounds what a slab holds on to after a burst.
const keptBlocks = 64

func (s *slab[T]) reset() {
	s.free, s.next = nil, 0
	if len(s.blocks) > keptBlocks {
		clear(s.blocks[keptBlocks:])
		s.blocks = s.blocks[:keptBlocks]
	}
}

func (s *slab[T]) room(n, blockSize int) []T {
	if len(s.free) < n {
		s.advance(n, blockSize)
	}
	return s.free
}

// clone returns a copy of items, which has no spare capacity.
func (s *slab[T]) clone(items []T) []T {
	c := s.take(len(items))
	copy(c, items)
	return c
}

// take returns items that may still hold what they held before the last reset.
func (s *slab[T]) take(n int) []T {
	taken := s.room(n, 512)[:n:n]
	s.free = s.free[n:]
	return taken
}

func (s *slab[T]) advance(n, blockSize int) {
	if s.next == len(s.blocks) {
		s.blocks = append(s.blocks, nil)
	}
	if len(s.blocks[s.next]) < n {
		s.blocks[s.next] = make([]T, max(n, blockSize))
	}
	s.free = s.blocks[s.next]
	s.next++
}
