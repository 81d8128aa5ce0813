package replay

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/filesink"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/journal"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// Forgotten counts what was removed.
type Forgotten struct {
	State     int64    `json:"state" doc:"Windows, keys and held records."`
	Records   int64    `json:"records" doc:"Records in the journal."`
	TableRows int64    `json:"table_rows" doc:"Rows in the journal's tables, once for each version."`
	Rejects   int64    `json:"rejects"`
	Warnings  []string `json:"warnings,omitempty"`
}

// Forget removes a key from every step, and its records and table rows from the journal and the kept rejects,
// down to the bytes on disk. The pipeline must be stopped. If it is cut short, calling it again completes it.
func Forget(ctx context.Context, stateDir string, registry *component.Registry, field, value string) (_ Forgotten, err error) {
	who, err := newSubject(field, value)
	if err != nil {
		return Forgotten{}, err
	}
	stored, err := engine.Inspect(stateDir, registry)
	if err != nil {
		return Forgotten{}, err
	}
	defer func() { err = errors.Join(err, stored.Close()) }()
	f := &forgetting{subject: who, dir: stateDir, stored: stored, mentions: map[string]bool{}, times: map[string]*subject{}}
	if f.erasure, err = stored.Erase(who); err != nil {
		return Forgotten{}, err
	}
	replaceRejects, err := f.copyRejects()
	if err != nil {
		return Forgotten{}, err
	}
	replaceJournal, err := f.copyJournal(ctx)
	if err != nil {
		return Forgotten{}, err
	}
	for _, step := range []func() error{f.erasure.Commit, replaceRejects, replaceJournal, stored.Scrub, f.warnOfRemains} {
		if err := step(); err != nil {
			return Forgotten{}, err
		}
	}
	return f.Forgotten, nil
}

type forgetting struct {
	Forgotten
	*subject
	dir     string
	stored  *engine.Inspector
	erasure *engine.Erasure
	// mentions has the files that still have the value, under other fields.
	mentions map[string]bool
	// times reads each time field that the journal names.
	times map[string]*subject
}

const inJournal, inRejects = "the journal", "the kept rejects"

func nothingToDo() error { return nil }

// copyRejects writes the state folder's file of rejects anew, and returns what puts that in its place.
func (f *forgetting) copyRejects() (replace func() error, err error) {
	f.State, f.Rejects = f.erasure.Pieces, f.erasure.Rejects
	path := pipeline.KeptRejects(f.dir)
	old, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nothingToDo, nil
	} else if err != nil {
		return nil, err
	}
	defer old.Close()
	draft, err := os.OpenFile(path+".new", os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, draft.Close()) }()
	size, err := f.filterRejects(draft, old)
	if err := errors.Join(err, draft.Sync()); err != nil {
		return nil, err
	}
	notes, err := filesink.Refit(f.stored.OutputNotes("file"), f.dir, path, io.NewSectionReader(draft, 0, size))
	f.erasure.SetOutputNotes("file", notes)
	return func() error { return disk.Rename(disk.OS, draft.Name(), path) }, err
}

func (f *forgetting) filterRejects(to io.Writer, from io.Reader) (size int64, _ error) {
	rows, kept := bufio.NewReader(from), bufio.NewWriter(to)
	var removed int64
	for {
		row, err := rows.ReadBytes('\n')
		if len(row) > 0 && f.HasReject(row) {
			removed++
		} else {
			f.noteMention(inRejects, row)
			n, _ := kept.Write(row) // Flush reports a failure
			size += int64(n)
		}
		if errors.Is(err, io.EOF) {
			f.Rejects = max(f.Rejects, removed) // an open one is in the queue too
			return size, kept.Flush()
		} else if err != nil {
			return 0, err
		}
	}
}

// copyJournal writes the journal anew, and returns what removes the old one.
func (f *forgetting) copyJournal(ctx context.Context) (replace func() error, _ error) {
	j, err := f.stored.Journal()
	if j == nil {
		return nothingToDo, err
	}
	defer j.Close()
	dir := journal.In(disk.OS, f.dir)
	index, err := dir.Rewrite(ctx, j, f)
	if err != nil {
		return nil, errors.Join(err, dir.Settle(j.Index))
	}
	f.erasure.SetJournal(index)
	return func() error { return dir.Settle(index) }, nil
}

// Record implements journal.Censor. It leaves a record's time, so that the watermark moves in a replay as it did.
func (f *forgetting) Record(r *record.Record, input *journal.Input) *record.Record {
	if r.Origin == journal.Forgotten {
		return r
	}
	if !f.has(r) {
		f.noteMention(inJournal, r.Payload(nil))
		return r
	}
	f.Records++
	payload := []byte{'{'}
	if at := f.timeOf(r, input); at.Exists() {
		payload = record.AppendMember(payload, record.Text(input.Time), at)
	}
	stub := *f.arena.Indexed(append(payload, '}'), nil, journal.Forgotten, r.Line)
	stub.Time, stub.Input = r.Time, r.Input
	return &stub
}

func (f *forgetting) timeOf(r *record.Record, input *journal.Input) record.Value {
	if r.Fault != nil || journal.KeepsTime(r, input) || input.Time == f.field.Name() {
		return record.Value{}
	}
	if f.times[input.Time] == nil {
		f.times[input.Time], _ = newSubject(input.Time, "any") // it has a name
	}
	time := f.times[input.Time]
	row, _ := reread(r, time.arena) // it has no fault
	return time.field.Peek(row)
}

// Table implements journal.Censor.
func (f *forgetting) Table(t *journal.Table) {
	columns := []string{f.field.Label()}
	if column, ok := t.Columns[f.field.Name()]; ok {
		columns = append(columns, column)
	}
	censor := func(rows []byte) (kept []byte, removed int64) {
		for line := range bytes.Lines(rows) {
			row := record.JSON(bytes.TrimSpace(line))
			if f.is(row.Member(columns[0])) || f.is(row.Member(columns[len(columns)-1])) {
				removed++
				continue
			}
			f.noteMention(inJournal, line)
			kept = append(kept, line...)
		}
		return kept, removed
	}
	var removed int64
	t.Rows, removed = censor(t.Rows)
	t.Removed, _ = censor(t.Removed)
	f.TableRows += removed
}

// Snapshot implements journal.Censor.
func (f *forgetting) Snapshot(to io.Writer, from io.Reader) error {
	return f.stored.EraseFromSnapshot(to, from, f.subject)
}

func (f *forgetting) noteMention(place string, text []byte) {
	if f.isDistinctive() && f.isMentionedIn(text) {
		f.mentions[place] = true
	}
}

// warnOfRemains names the places that have the value under some other field, where it may mean something else.
func (f *forgetting) warnOfRemains() error {
	if f.State+f.Records+f.TableRows+f.Rejects == 0 {
		f.Warnings = append(f.Warnings, fmt.Sprintf("nothing in the state had %s=%s", f.field.Name(), f.value))
	}
	if !f.isDistinctive() {
		return nil
	}
	steps, namespaces, err := f.stored.Search(f.isMentionedIn)
	var places []string
	for _, step := range steps {
		places = append(places, "the step "+step)
	}
	for _, namespace := range namespaces {
		places = append(places, "the notes of "+namespace)
	}
	for _, place := range []string{inJournal, inRejects} {
		if f.mentions[place] {
			places = append(places, place)
		}
	}
	if places != nil {
		f.Warnings = append(f.Warnings, fmt.Sprintf("%s is still in %s, though not as %s; if another field means the same, forget it under that name too",
			f.value, strings.Join(places, ", "), f.field.Name()))
	}
	return err
}
