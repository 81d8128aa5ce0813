package file

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/format"
	"github.com/weir-stream/weir/internal/record"
)

// A tree is the sink for a path with placeholders, which stands for many files.
//
// Records go to parts, which are staged in a hidden folder. A part is closed when
// it is complete, and takes its place only after a commit has named it, so nothing
// visible is ever taken back. Which record closes a part depends on content alone,
// unless files are rolled by time.
//
// In a durable run a path with neither {seq} nor {input} is never complete, so
// each commit closes its part, which is then added to the end of the file.
type tree struct {
	*template
	config *outputConfig
	env    *component.Env
	// others tells the files that the rest of the pipeline uses.
	others *component.Files
	// Numbered files are each written once. Otherwise a durable run appends.
	numbers, appends bool

	head            treeNote
	headKey, prefix string
	// stages counts the staged files, whose names begin with run.
	stages int
	run    string
	// folder holds a one-shot run's staging folder, once there is one.
	folder disk.File

	// mu lets Encode look at open, which changes only in turn.
	mu     sync.Mutex
	open   map[string]*part
	closed []*part
	// obsolete lists the staged files that have been written again.
	obsolete []string
	// changed holds the paths that the next commit will store, and committing those of the last.
	changed, committing map[string]*pathNote
	// held is about how many bytes the open parts have in memory.
	held int
	// handles counts the parts whose files are open.
	handles int
	alarm   *time.Timer
	started bool
	// recovered lists the notes of parts that the last run had only to publish.
	recovered []component.Note
}

// rolling says when a file is complete.
type rolling struct {
	size  component.Size
	count int
	every time.Duration
}

func (r *rolling) Settings() []component.Setting {
	return []component.Setting{
		{Name: "size", Into: &r.size, Positive: true, Doc: "End a file with the record that takes it to this size, before compression."},
		{Name: "count", Into: &r.count, Positive: true, Doc: "End a file at this many records."},
		{Name: "every", Into: &r.every, Positive: true, Doc: "End a file this long, by the wall clock, after its first record."},
	}
}

func (t *tree) final(path string) string { return filepath.Join(t.root, filepath.FromSlash(path)) }

// current is for use out of turn, when the part may be closed at any moment.
func (t *tree) current(key string) (*part, *format.Stream) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := t.open[key]; p != nil {
		return p, p.stream
	}
	return nil, nil
}

// begin opens a part for a key's next record. A path that cannot be used is a *record.Fault.
func (t *tree) begin(key string, first *record.Record) (*part, error) {
	if isTooLong([]byte(key)) {
		return nil, record.Faultf(record.BadValue, "the output's path would be too long: %s", record.Text(key).Excerpt())
	}
	past, err := t.pathNote(key)
	if err != nil {
		return nil, err
	}
	p := &part{tree: t, partNote: partNote{Key: key, Opened: time.Now().UnixMilli()}}
	taken, err := t.place(p, past)
	if err != nil {
		return nil, err
	}
	if first.Origin != nil && t.has(inputWord) {
		p.Source = first.Origin.Source
	}
	p.stream = t.config.NewStream(p, true, t.env.Warn)
	if t.appends && (taken || t.committing[key] != nil) {
		if err := p.follow(past); err != nil {
			return nil, err
		}
	}
	if t.stages == 0 {
		t.pointOutNamesakes(first)
		// Only now, when a durable run has committed its name, so that no crash can lose track of it.
		if err := t.makeStagingFolder(); err != nil {
			return nil, writeError(t.root, err)
		}
	}
	t.changed[key], p.Stage = past, t.newStage()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.open[key] = p; len(t.open) == 1 {
		t.setAlarm()
	}
	return p, nil
}

// place gives a part its path, and reports whether a file is there. Only a one-shot run replaces a numbered file.
func (t *tree) place(p *part, past *pathNote) (taken bool, err error) {
	for p.Number = past.Number + 1; ; p.Number++ {
		if !t.numbers {
			p.Number = 1
		}
		path := t.final(p.path())
		info, err := t.env.FS.Stat(path)
		switch taken = err == nil; {
		case taken && !info.Mode().IsRegular(), errors.Is(err, syscall.ENOTDIR), t.isOthers(p.path()):
			return false, record.Faultf(record.BadValue, "the output's path would be %s, which is in use for something else", path)
		case !taken && !errors.Is(err, fs.ErrNotExist):
			return false, writeError(path, err)
		case !t.env.Durable && !t.env.Claim("path "+path):
			return false, component.Usagef("%s would be written twice; make the outputs' paths differ", path)
		case !taken || !t.numbers || !t.env.Durable:
			past.Number = p.Number
			return taken, nil
		}
	}
}

func (t *tree) isOthers(path string) bool {
	for ; path != "."; path = filepath.Dir(path) {
		if t.others.Has(t.final(path)) {
			return true
		}
	}
	return false
}

// pointOutNamesakes warns of a placeholder that may have been meant as a field.
func (t *tree) pointOutNamesakes(r *record.Record) {
	payload := record.JSON(r.Payload(new([]byte)))
	for _, p := range t.pieces {
		isMeant := p.word == groupWord && r.Meta(groupWord).Exists() || timeLayouts[p.word] != "" && t.config.timed
		if p.word != "" && p.word != seqWord && !isMeant && payload.Member(p.word).Exists() {
			t.env.Warn("{%s} in an output's path is not the field of that name; write {.%[1]s} for the field", p.word)
		}
	}
}

// end closes a part.
func (t *tree) end(p *part) error {
	t.mu.Lock()
	delete(t.open, p.Key)
	t.mu.Unlock()
	t.closed, p.Closed = append(t.closed, p), true
	err := p.settle()
	if err == nil && t.config.Converts() {
		err = p.convert()
	}
	t.changed[p.Key] = &pathNote{Number: p.Number}
	if t.appends {
		t.changed[p.Key] = &pathNote{Size: p.Base + p.Size, Columns: p.Columns, Format: t.config.Signature()}
	}
	p.stream = nil
	return err
}

// EndFile implements component.FileEnder.
func (t *tree) EndFile(source string) error {
	if !t.has(inputWord) {
		return nil
	}
	for _, p := range t.open {
		if p.Source == source || p.Source == strings.ToValidUTF8(source, "\ufffd") {
			if err := t.end(p); err != nil {
				return err
			}
		}
	}
	return nil
}

// setAlarm asks for a commit when the oldest part is due to be rolled.
func (t *tree) setAlarm() {
	every := t.config.roll.every
	if every == 0 || len(t.open) == 0 || !t.env.Durable {
		return
	}
	wait := every
	for _, p := range t.open {
		wait = min(wait, time.Until(p.due()))
	}
	if t.alarm == nil {
		t.alarm = time.AfterFunc(wait, t.env.Hurry)
	} else {
		t.alarm.Reset(wait)
	}
}

// hold accounts for text given to a part, and writes all out if there is too much.
func (t *tree) hold(size int) error {
	const mostHeld = 16 << 20
	if t.held += size; t.held < mostHeld {
		return nil
	}
	t.held = 0
	for _, p := range t.open {
		if err := p.flush(); err != nil {
			return err
		}
	}
	return nil
}
