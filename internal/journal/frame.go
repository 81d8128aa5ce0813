package journal

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

// A Kind says what a frame holds.
type Kind uint8

// The kinds of frame. The numbers are part of the state format.
const (
	// OfBatch is one batch.
	OfBatch Kind = 1 + iota
	// OfClosing is a batch that closes a period.
	OfClosing
	// OfFinish says that every step was drained. It has no body.
	OfFinish
	// OfRun describes the run that the batches after it are of.
	OfRun
	// OfTable is a table's rows, or a change to them.
	OfTable
	// ofBatches is several small batches, packed together.
	ofBatches
)

// A frame's header is its kind, its count of records, its body's size, and a checksum of all that and the body.
const (
	checkedHeader = 1 + 4 + 4
	headerSize    = checkedHeader + 4
)

func checksum(header, body []byte) uint32 {
	castagnoli := crc32.MakeTable(crc32.Castagnoli)
	return crc32.Update(crc32.Checksum(header[:checkedHeader], castagnoli), castagnoli, body)
}

// Content is what a frame holds once it is unpacked: bytes of its own kind, and JSON Lines.
type Content struct {
	head, lines []byte
	// starts, unless it is empty, has where each line starts and the last ends, which spares a packer the search.
	starts []uint32
}

func (c *Content) reset()    { *c = Content{c.head[:0], c.lines[:0], c.starts[:0]} }
func (c *Content) size() int { return len(c.head) + len(c.lines) }

func (p *packer) appendFrame(dst []byte, kind Kind, records int, c Content) []byte {
	start := len(dst)
	dst = p.pack(append(dst, make([]byte, headerSize)...), c)
	header, body := dst[start:start+headerSize], dst[start+headerSize:]
	header[0] = byte(kind)
	binary.BigEndian.PutUint32(header[1:], uint32(records))
	binary.BigEndian.PutUint32(header[5:], uint32(len(body)))
	binary.BigEndian.PutUint32(header[checkedHeader:], checksum(header, body))
	return dst
}

// readFrame reads a frame of at most limit bytes, and returns its size.
func readFrame(from io.Reader, limit int64, into *Item) (int64, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(from, header[:]); err != nil {
		return 0, err
	}
	size := int64(binary.BigEndian.Uint32(header[5:]))
	if headerSize+size > limit {
		return 0, record.ErrDamaged
	}
	into.Kind, into.Records = Kind(header[0]), int(binary.BigEndian.Uint32(header[1:]))
	into.packed, into.isPacked = slices.Grow(into.packed[:0], int(size))[:size], true
	if _, err := io.ReadFull(from, into.packed); err != nil {
		return 0, err
	}
	if checksum(header[:], into.packed) != binary.BigEndian.Uint32(header[checkedHeader:]) {
		return 0, record.ErrDamaged
	}
	return headerSize + size, nil
}

// An Item is a frame, or one batch of a frame of several. It is unpacked when it is first used, by
// whichever goroutine uses it, and its memory serves for the next item.
type Item struct {
	Kind Kind
	// Records counts its records, and First those of the journal before it.
	Records int
	First   int64

	packed   []byte
	isPacked bool
	content  Content
	unpacker unpacker
	// origin is the last that was read, from storedOrigin.
	origin       *record.Origin
	storedOrigin []byte
}

func (it *Item) unpack() error {
	if !it.isPacked {
		return nil
	}
	it.isPacked = false
	it.content.reset()
	if err := it.unpacker.unpack(it.packed, &it.content); err != nil {
		return errDamaged("a frame", err)
	}
	return nil
}

// A bundle gathers small batches, which would not compress alone.
type bundle struct {
	Content
	records int
}

func (b *bundle) add(records int, c Content) {
	b.head = binary.AppendUvarint(binary.AppendUvarint(b.head, uint64(records)), uint64(len(c.lines)))
	b.head, b.lines = record.AppendBytes(b.head, c.head), append(b.lines, c.lines...)
	b.records += records
}

// takeBundled moves the first batch of a bundle's content into an item.
func (c *Content) takeBundled(into *Item) error {
	head := record.NewReader(c.head)
	records, size, own := head.Uint(), head.Uint(), head.Bytes()
	if head.Err() != nil || size > uint64(len(c.lines)) {
		return record.ErrDamaged
	}
	into.Kind, into.Records, into.isPacked = OfBatch, int(records), false
	into.content = Content{head: append(into.content.head[:0], own...), lines: append(into.content.lines[:0], c.lines[:size]...)}
	c.head, c.lines = head.Rest(), c.lines[size:]
	return nil
}
