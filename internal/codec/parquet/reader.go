package parquet

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// chunks cuts a file into chunks of typed rows. A row's number is its line.
//
// A tracked position is the length and hash that the rows have as JSON Lines, so it
// holds for a file that is written again with more rows or another compression.
type chunks struct {
	*reader
	in   *format.Input
	file *io.SectionReader

	ahead *readAhead
	table *record.Table
	// slots has that of each of the cursor's columns, or -1.
	slots []int
	// partial is nil if the cursor has all columns.
	partial *partialRows
	// leads has `"name":` for each column, and overhead is their length.
	leads    [][]byte
	overhead int
	// hasRepeats says that two columns have one name, and isRespelled that state format 1 spelled some types otherwise.
	hasRepeats, isRespelled bool

	// current is the slab that is being cut.
	current *slab

	position format.Position
	hash     *xxh3.Hasher
	text     []byte
}

// open reads the file's footer, and starts at its first row.
func (c *chunks) open(asFormat1 bool) (err error) {
	defer explain(&err)
	if err := c.Close(); err != nil {
		return err
	}
	f, err := openFile(c.file)
	if err != nil {
		return err
	}
	*c = chunks{reader: c.reader, in: c.in, file: c.file}
	tree, takesAll := treeBuilder{asFormat1: asFormat1}, c.takesAllColumns()
	var names []string
	var read, others []*column
	var isRead []bool
	for _, field := range f.Root().Columns() {
		column := &column{node: tree.newNode(field), name: strings.ToValidUTF8(field.Name(), "\ufffd")}
		if field.Leaf() {
			column.decode = decoderOf(field.Type())
		}
		slot := c.schema.SlotOf(column.name)
		if slot >= 0 || takesAll {
			read, c.slots = append(read, column), append(c.slots, slot)
		} else {
			others = append(others, column)
		}
		names, isRead = append(names, column.name), append(isRead, slot >= 0)
		c.leads, c.overhead = append(c.leads, column.lead), c.overhead+len(column.lead)
	}
	c.hasRepeats = len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names)
	c.isRespelled, c.ahead = tree.isRespelled, newReadAhead(newCursor(c.file, f, read))
	if !slices.ContainsFunc(slices.Concat(read, others), func(c *column) bool { return len(c.leaves) > 0 }) {
		c.ahead.cursor.groups = nil
	}
	var rows record.Rows = wholeRows{}
	if len(others) > 0 {
		c.partial = &partialRows{isRead: isRead, others: newCursor(c.file, f, others)}
		rows = c.partial
	}
	c.table = record.NewTable(c.schema, names, rows)
	if c.in.Tracked {
		c.hash = xxh3.New()
	}
	return nil
}

func (c *chunks) takesAllColumns() bool {
	return c.in.Tracked || !c.in.IsLent() || c.needsWhole == nil || c.needsWhole() || c.lines.HasEnvelopes()
}

// advance makes sure that the current slab has rows left.
func (c *chunks) advance() error {
	if c.current != nil && c.position.Lines < c.current.end() {
		return nil
	}
	next, err := c.ahead.next()
	if err != nil {
		return err
	}
	if c.current != nil {
		c.release(c.current)
	}
	c.current = next
	c.current.users.Store(1)
	if c.partial != nil {
		return c.partial.add(c.current)
	}
	return nil
}

func (c *chunks) release(s *slab) {
	if s.users.Add(-1) > 0 {
		return
	}
	if c.partial != nil {
		c.partial.remove(s)
	}
	s.clear()
	spareSlabs.Put(s)
}

// cut consumes up to so many rows of the current slab, and returns them.
func (c *chunks) cut(most int64) (columns []record.Column, rows int) {
	const usualRow = 64
	s := c.current
	fitting := min(c.in.ChunkSize/usualRow, format.DecodedChunk/2/(s.widest+c.overhead+1))
	rows = int(min(most, s.end()-c.position.Lines, int64(max(fitting, 1))))
	from := int(c.position.Lines - s.first)
	columns = s.columns(from, from+rows)
	c.position.Lines += int64(rows)
	if c.hash == nil {
		c.position.Offset = c.position.Lines
		return columns, rows
	}
	c.text = c.text[:0]
	for row := range rows {
		c.text = c.appendLine(c.text, columns, row)
	}
	c.position.Offset += int64(len(c.text))
	_, _ = c.hash.Write(c.text) // it cannot fail
	return columns, rows
}

func (c *chunks) appendLine(dst []byte, columns []record.Column, row int) []byte {
	dst = append(dst, '{')
	for i := range columns {
		dst = append(columns[i].At(row).AppendJSON(record.AppendShort(dst, c.leads[i])), ',')
	}
	return append(dst[:len(dst)-1], '}', '\n')
}

// Next implements format.Chunks.
func (c *chunks) Next(chunk *component.Chunk) error {
	if err := c.advance(); err != nil {
		return err
	}
	s, line := c.current, c.position.Lines+1
	columns, rows := c.cut(record.MostTypedRows)
	ahead := c.ahead
	s.users.Add(1)
	c.in.Lease.Hold()
	chunk.Release = func() {
		c.release(s)
		ahead.help()
		c.in.Lease.Release()
	}
	const mostGrowth = len(`\u0000`)
	isChecked := s.isOdd || c.hasRepeats || s.widest*mostGrowth+c.overhead > record.MaxSize
	chunk.Decode = func(_ []byte, into *component.Decoded) {
		before := len(into.Records)
		into.Records = into.Arena.TypedRows(into.Records, c.table, columns, c.slots, rows, c.in.Origin, line)
		if isChecked || c.lines.HasEnvelopes() {
			c.readAsText(into.Records[before:], into.Arena)
		}
	}
	return nil
}

func (c *chunks) readAsText(records []*record.Record, arena *record.Arena) {
	var text []byte
	for i, r := range records {
		parsed := arena.Parse(r.Payload(&text), r.Origin, r.Line)
		if parsed.Fault != nil {
			parsed = arena.Parse(bytes.Clone(text), r.Origin, r.Line) // a reject borrows its text
		}
		records[i] = c.lines.Envelopes.Open(parsed, arena)
	}
}

// Position implements format.Chunks.
func (c *chunks) Position() format.Position {
	if c.hash != nil {
		sum := c.hash.Sum128()
		c.position.Hash = [2]uint64{sum.Hi, sum.Lo}
	}
	return c.position
}

// Resume also takes a position from state format 1, when a few types were spelled otherwise.
func (c *chunks) Resume(ctx context.Context, at format.Position) error {
	if at.Offset == 0 {
		return nil
	}
	err := c.findPosition(ctx, at)
	if !errors.Is(err, format.ErrChanged) || !c.isRespelled {
		return err
	}
	if err := c.open(true); err != nil {
		return err
	}
	if err := c.findPosition(ctx, at); err != nil {
		return err
	}
	if err := c.open(false); err != nil {
		return err
	}
	return c.skipTo(ctx, at.Lines)
}

func (c *chunks) findPosition(ctx context.Context, at format.Position) error {
	err := c.skipTo(ctx, at.Lines)
	if errors.Is(err, io.EOF) || err == nil && c.Position() != at {
		return format.ErrChanged
	}
	return err
}

func (c *chunks) skipTo(ctx context.Context, line int64) error {
	for c.position.Lines < line {
		if err := cmp.Or(ctx.Err(), c.advance()); err != nil {
			return err
		}
		c.cut(line - c.position.Lines)
	}
	return nil
}

// Close releases the reader's buffers, but not the file, or the slabs that chunks still use.
func (c *chunks) Close() error {
	if c.current != nil {
		c.release(c.current)
	}
	ahead := c.ahead
	c.current, c.ahead = nil, nil
	if ahead == nil {
		return nil
	}
	return ahead.close()
}
