package codec

import (
	"context"
	"errors"
	"io"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A Position is how much of a file has been consumed. A connector stores it as JSON and gives it back to Resume.
// It may use Lines in a message, and Hash at the end of a file as the identity of its content.
type Position = format.Position

// ErrChanged means that a file no longer starts with what was consumed of it.
var ErrChanged = format.ErrChanged

// FileOrigin returns the origin of a file's records.
func FileOrigin(path string) *record.Origin { return format.FileOrigin(path) }

// A Reader cuts a file of any format into chunks of whole records. Its source may
// return component.ErrNotYet, which the Reader passes on when it has no whole record.
type Reader struct {
	reading *Reading
	input   *format.Input
	// isMember says that the file is in a zip.
	isMember bool
	// filter is nil once it has been applied.
	filter func(io.Reader) io.Reader
	// chosen is the file's format, or nil for a zip of other files.
	chosen *fileReader
	// chunks is nil until enough has arrived to open the file.
	chunks format.Chunks
}

// NewReader returns a reader of what Unpack gives. It must be closed.
func (r *Reading) NewReader(unpacked io.Reader, origin *record.Origin, chunkSize int) *Reader {
	extension, _ := extensions(origin.Source)
	return &Reader{reading: r, input: &format.Input{Source: unpacked, Origin: origin, Extension: extension, ChunkSize: chunkSize}}
}

// Track makes positions carry a hash, so that a later run can Resume from one. Call it first.
func (r *Reader) Track() { r.input.Tracked = true }

// FilterText has the file's text pass through a filter, such as one that keeps back a trailer. Call it first.
// A file is then refused unless it is one text, which may be in a zip.
func (r *Reader) FilterText(filter func(io.Reader) io.Reader) { r.filter = filter }

var errNotOneText = errors.New("it is not a single text, so it has no last line to be a `trailer`")

// A Lease keeps a file open for the chunks that may still read it.
type Lease = format.Lease

// NewLease returns a lease that the caller holds. It calls end when nobody does.
func NewLease(end func()) *Lease { return format.NewLease(end) }

// Lend lets chunks read the file after Next has returned, which spares reading what they may never need. Call it first.
func (r *Reader) Lend(lease *Lease) { r.input.Lease = lease }

func (r *Reader) open() error {
	if r.chunks != nil {
		return nil
	}
	if err := r.choose(); err != nil {
		return err
	}
	chunks, err := r.openChosen()
	if err == nil {
		r.chunks = chunks
	}
	return err
}

// choose looks again each time that more has arrived, for as long as the start is there to be seen.
func (r *Reader) choose() error {
	if r.input.IsSpooled() {
		return nil
	}
	head, marked, err := peekAtMagic(r.input)
	if err != nil {
		return err
	}
	if r.filter != nil && marked == nil {
		r.input, r.filter = r.input.With(r.filter(r.input.Rest())), nil
	}
	r.chosen, err = r.reading.choose(r.input, head, marked)
	return err
}

func (r *Reader) openChosen() (format.Chunks, error) {
	switch {
	case r.chosen == nil && r.isMember:
		return nil, errors.New("it is a zip inside a zip; unpack the outer one")
	case r.chosen == nil:
		return r.reading.openArchive(r.input, r.filter)
	case r.filter != nil:
		return nil, errNotOneText
	}
	return r.chosen.config.Open(r.input)
}

// Next fills in a chunk's Data and Decode, or returns io.EOF.
func (r *Reader) Next(c *component.Chunk) error {
	if err := r.open(); err != nil {
		return err
	}
	return r.chunks.Next(c)
}

// Position returns the position after the last chunk.
func (r *Reader) Position() Position {
	if r.chunks == nil {
		return Position{}
	}
	return r.chunks.Position()
}

// Resume moves past what an earlier run consumed, checking that it is the same.
// That may take long, so it gives up when ctx ends. After any error the reader can only be closed.
func (r *Reader) Resume(ctx context.Context, at Position) error {
	r.Track()
	if err := r.open(); err != nil {
		return err
	}
	return r.chunks.Resume(ctx, at)
}

// Close releases what the reader holds, but not its source.
func (r *Reader) Close() (err error) {
	if closer, ok := r.chunks.(io.Closer); ok {
		err = closer.Close()
	}
	return errors.Join(err, r.input.Close())
}
