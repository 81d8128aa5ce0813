package journal

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/weir-stream/weir/internal/disk"
)

// A Journal is one that is open to be read, as of one commit. It stays so while the pipeline runs on.
type Journal struct {
	*Index
	files map[string]disk.File
}

// Read opens the files that an index names.
func (d Dir) Read(x *Index) (*Journal, error) {
	j := &Journal{x, map[string]disk.File{}}
	for _, f := range x.Files() {
		file, err := d.Open(f.Name)
		if err != nil {
			return nil, errors.Join(errDamaged(f.Name, err), j.Close())
		}
		j.files[f.Name] = file
	}
	return j, nil
}

// Close releases the files.
func (j *Journal) Close() (err error) {
	for _, file := range j.files {
		err = errors.Join(err, file.Close())
	}
	return err
}

// Content returns the committed part of one of the index's files.
func (j *Journal) Content(f File) *io.SectionReader {
	return io.NewSectionReader(j.files[f.Name], 0, f.Size)
}

// Snapshot returns the state at the journal's start.
func (j *Journal) Snapshot() io.Reader { return j.snapshotOf(&j.Segments[0]) }

func (j *Journal) snapshotOf(s *Segment) io.Reader {
	return j.Content(File{s.snapshotName(), s.Snapshot})
}

// Size is that of the logs together.
func (j *Journal) Size() (size int64) {
	for _, s := range j.Segments {
		size += s.Size
	}
	return size
}

// LastTable returns a table's rows as they were last written whole.
func (j *Journal) LastTable(place TableExtent) ([]byte, error) {
	s := &j.Segments[slices.IndexFunc(j.Segments, func(s Segment) bool { return s.Number == place.Segment })]
	var it Item
	size := s.Size - place.Offset
	if _, err := readFrame(io.NewSectionReader(j.files[s.logName()], place.Offset, size), size, &it); err != nil {
		return nil, errDamaged(s.logName(), err)
	}
	t, err := it.Table()
	if err != nil {
		return nil, err
	}
	return t.Rows, nil
}

// A Reader goes through a journal's items in order.
type Reader struct {
	journal *Journal
	// segments are those that have not been begun.
	segments []Segment
	segment  Segment
	log      *bufio.Reader
	offset   int64

	bundle Item
	// bundled is what is left of that.
	bundled Content
	records int64
	// Done counts the bytes that have been read.
	Done int64
}

// NewReader begins at the start.
func (j *Journal) NewReader() *Reader { return j.readerOf(j.Segments) }

// NewReaderOf goes through the segments from the first that is picked to the last. Records keep their numbers.
func (j *Journal) NewReaderOf(picks func(Segment) bool) *Reader {
	segments, skipped := j.Segments, int64(0)
	for len(segments) > 0 && !picks(segments[0]) {
		segments, skipped = segments[1:], skipped+segments[0].Records
	}
	for len(segments) > 0 && !picks(segments[len(segments)-1]) {
		segments = segments[:len(segments)-1]
	}
	r := j.readerOf(segments)
	r.records = skipped
	return r
}

func (j *Journal) readerOf(segments []Segment) *Reader {
	return &Reader{journal: j, segments: segments, log: bufio.NewReaderSize(nil, 16<<10)}
}

// Next fills in an item, or returns io.EOF.
func (r *Reader) Next(into *Item) error {
	err := r.next(into)
	if err == nil {
		into.First = r.records
		r.records += int64(into.Records)
	}
	return err
}

func (r *Reader) next(into *Item) error {
	if len(r.bundled.head) > 0 {
		return r.explain(r.bundled.takeBundled(into))
	}
	for r.offset == r.segment.Size {
		if len(r.segments) == 0 {
			return io.EOF
		}
		r.segment, r.segments, r.offset = r.segments[0], r.segments[1:], 0
		r.log.Reset(r.journal.Content(File{r.segment.logName(), r.segment.Size}))
	}
	size, err := readFrame(r.log, r.segment.Size-r.offset, into)
	r.offset, r.Done = r.offset+size, r.Done+size
	if err != nil || into.Kind != ofBatches {
		return r.explain(err)
	}
	r.bundle.packed, r.bundle.isPacked = append(r.bundle.packed[:0], into.packed...), true
	if err := r.bundle.unpack(); err != nil {
		return err
	}
	r.bundled = r.bundle.content
	return r.explain(r.bundled.takeBundled(into))
}

func (r *Reader) explain(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return errDamaged(fmt.Sprintf("%s, at byte %d", r.segment.logName(), r.offset), err)
}
