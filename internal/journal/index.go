// Package journal keeps a state's input in files, so that a stretch of it can be run again.
//
// A journal is a row of segments. Each is a log of frames, and a snapshot of the steps' state
// at its start. The index says how much of each log is committed. It is stored with every commit,
// and copied to a file for readers that cannot open the state. docs/state-format.md has the format.
package journal

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/record"
)

// Folder is the journal's, within a state folder.
const Folder = "journal"

// The note, in the state, that holds the index.
const (
	Namespace = "journal"
	IndexNote = "index"
)

const (
	indexFile = "INDEX"
	private   = 0o600
)

// An Index describes what is committed of a journal.
type Index struct {
	// Ended says that the state has since been run without a journal.
	Ended    bool      `json:"ended,omitempty"`
	Segments []Segment `json:"segments"`
	// Tables says where each step's table was last written whole.
	Tables []TableExtent `json:"tables,omitempty"`
}

// A Segment is a log and a snapshot, whose files have its number.
type Segment struct {
	Number  int   `json:"number"`
	Size    int64 `json:"size"`
	Records int64 `json:"records"`
	// Rejects says that steps refused records in it, and Mended that it has mended rejects.
	Rejects bool `json:"rejects,omitempty"`
	Mended  bool `json:"mended,omitempty"`
	// Snapshot is that file's size, or 0 if there is none.
	Snapshot int64 `json:"snapshot"`
	// Before is the greatest time of any earlier record, or record.BeginningOfTime.
	Before record.Time `json:"before"`
	// From and To are the stream's time at its first and last records.
	From record.Time `json:"from"`
	To   record.Time `json:"to"`
}

// A TableExtent is where a whole table lies in a segment's log.
type TableExtent struct {
	TableName
	Segment int   `json:"segment"`
	Offset  int64 `json:"offset"`
	// Hash is that of the table's latest rows, with any changes since.
	Hash uint64 `json:"hash"`
}

func (s *Segment) logName() string      { return fmt.Sprintf("%06d.log", s.Number) }
func (s *Segment) snapshotName() string { return fmt.Sprintf("%06d.state", s.Number) }

// ParseIndex reads a stored index. It returns nil for none.
func ParseIndex(stored []byte) (*Index, error) {
	if stored == nil {
		return nil, nil
	}
	x := new(Index)
	if err := json.Unmarshal(stored, x); err != nil || len(x.Segments) == 0 {
		return nil, errDamaged("its index", record.ErrDamaged)
	}
	return x, nil
}

func errDamaged(part string, cause error) error {
	return fmt.Errorf("the journal is damaged (%s: %w); restore the state from a backup, or discard the journal by running once with `journal: 0s`", part, cause)
}

// Encode returns the stored form.
func (x *Index) Encode() []byte {
	stored, _ := json.Marshal(x) // it holds only text and numbers
	return stored
}

func (x *Index) clone() *Index {
	return &Index{x.Ended, slices.Clone(x.Segments), slices.Clone(x.Tables)}
}

func (x *Index) last() *Segment { return &x.Segments[len(x.Segments)-1] }

// Before is the greatest time of the records that came before the journal, or record.BeginningOfTime.
func (x *Index) Before() record.Time { return x.Segments[0].Before }

// Records counts those in the journal.
func (x *Index) Records() (count int64) {
	for _, s := range x.Segments {
		count += s.Records
	}
	return count
}

// expire drops the segments that ended over keep ago, as far as a later one has a snapshot to begin from.
func (x *Index) expire(keep time.Duration) (dropped bool) {
	horizon, first := x.last().To.Add(-keep), 0
	for i := 1; i < len(x.Segments) && x.Segments[i-1].To < horizon; i++ {
		if x.Segments[i].Snapshot > 0 {
			first = i
		}
	}
	x.Segments = x.Segments[first:]
	x.Tables = slices.DeleteFunc(x.Tables, func(t TableExtent) bool { return t.Segment < x.Segments[0].Number })
	return first > 0
}

// A File is the committed part of one of a journal's files.
type File struct {
	Name string
	Size int64
}

// Files lists the logs and snapshots.
func (x *Index) Files() (files []File) {
	for _, s := range x.Segments {
		if s.Size > 0 {
			files = append(files, File{s.logName(), s.Size})
		}
		if s.Snapshot > 0 {
			files = append(files, File{s.snapshotName(), s.Snapshot})
		}
	}
	return files
}

// A Dir is a journal's folder.
type Dir struct {
	fs   disk.FS
	path string
}

// In returns the folder for a state's journal.
func In(files disk.FS, stateDir string) Dir { return Dir{files, filepath.Join(stateDir, Folder)} }

func (d Dir) pathOf(name string) string { return filepath.Join(d.path, name) }

// Open opens one of the files to be read.
func (d Dir) Open(name string) (disk.File, error) { return d.fs.Open(d.pathOf(name)) }

// Create makes a file that only its owner can read, whose name survives a power cut.
func (d Dir) Create(name string) (disk.File, error) {
	if err := disk.MakeDir(d.fs, d.path, 0o700); err != nil {
		return nil, err
	}
	file, err := d.create(name)
	if err != nil {
		return nil, err
	}
	if err := disk.SyncDir(d.fs, d.path); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (d Dir) create(name string) (disk.File, error) {
	file, err := d.fs.Create(d.pathOf(name), disk.Category)
	if err != nil {
		return nil, err
	}
	if err := d.fs.Chmod(d.pathOf(name), private); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// write makes a file that survives a power cut, and returns its size.
func (d Dir) write(name string, content func(io.Writer) error) (size int64, _ error) {
	file, err := d.Create(name)
	if err != nil {
		return 0, err
	}
	counted := &countingWriter{Writer: file}
	if err = content(counted); err == nil {
		err = file.Sync()
	}
	return counted.size, errors.Join(err, file.Close())
}

type countingWriter struct {
	io.Writer
	size int64
}

func (c *countingWriter) Write(p []byte) (int, error) {
	n, err := c.Writer.Write(p)
	c.size += int64(n)
	return n, err
}

// Publish shows readers an index that has been committed. The copy is not synced, since the state has the truth.
func (d Dir) Publish(x *Index) error {
	const draft = indexFile + ".new"
	if err := disk.MakeDir(d.fs, d.path, 0o700); err != nil {
		return err
	}
	file, err := d.create(draft)
	if err != nil {
		return err
	}
	_, err = file.Write(x.Encode())
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return d.fs.Rename(d.pathOf(draft), d.pathOf(indexFile))
}

// Published returns the index that readers are shown, or nil if there is none that can be read.
func (d Dir) Published() *Index {
	file, err := d.Open(indexFile)
	if err != nil {
		return nil
	}
	defer file.Close()
	stored, _ := io.ReadAll(file) // what is cut short does not parse
	x, _ := ParseIndex(stored)
	return x
}

// Settle publishes an index, and removes every file that it does not name. With no index it removes the folder.
func (d Dir) Settle(x *Index) error {
	if x == nil {
		return d.fs.RemoveAll(d.path)
	}
	if err := d.Publish(x); err != nil {
		return err
	}
	names, err := d.fs.List(d.path)
	for _, name := range names {
		isNamed := func(s Segment) bool { return name == s.logName() || name == s.snapshotName() }
		if name == indexFile || slices.ContainsFunc(x.Segments, isNamed) {
			continue
		}
		if removeErr := d.fs.Remove(d.pathOf(name)); !errors.Is(removeErr, fs.ErrNotExist) {
			err = errors.Join(err, removeErr)
		}
	}
	return err
}
