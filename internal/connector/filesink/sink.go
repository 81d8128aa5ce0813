package filesink

import (
	"context"
	"errors"
	"path"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/storage"
)

// A sink writes the files of one template, exactly once.
//
// Records go to parts, which are staged where no reader looks. A part is closed
// when it is complete, and is published only after a commit has named it. So what
// a reader can see is always committed, and nothing visible is ever taken back.
// Which record closes a part depends on content alone, unless files roll by time.
//
// A numbered file is one part, and so is every file of a one-shot run. In a
// durable run any other file is never complete, so commits close its parts,
// and each is added to the end of the file.
//
// The engine calls Checkpoint in turn with writes, and never before the last one
// is published. Publishing runs beside later writes, on copies of the parts' notes.
type sink struct {
	*template
	config *config
	ctx    context.Context
	env    *component.Env
	store  storage.Store
	// appends says that parts are added to files.
	appends bool

	head    headNote
	headKey string
	// stateName is the state folder as the mark names it.
	stateName string
	staging   staging
	marks     marks

	// mu lets Encode look at open, which changes only in turn.
	mu     sync.Mutex
	open   map[string]*part
	closed []partNote
	// unconverted holds complete parts until the next checkpoint gives them to converter, all together.
	unconverted []*part
	converter   codec.Converter
	// changed holds the paths' notes that the next commit will store, and committing those of the last.
	changed, committing map[string]*pathNote
	// unsent holds other notes for the next commit, and obsolete the staged files that are of no use after it.
	unsent   []component.Note
	obsolete []string
	// held is about how many bytes the open parts have in memory.
	held  int
	alarm *time.Timer
	// started is set by the first checkpoint, wrote by the first part, and ended once all is published.
	started, wrote, ended bool
}

// current is for use out of turn, when the part may be closed at any moment.
func (s *sink) current(key string) (*part, *codec.Stream) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p := s.open[key]; p != nil {
		return p, p.stream
	}
	return nil, nil
}

// begin opens a part for a key's next record, if there is one. A path that cannot be used is a *record.Fault.
func (s *sink) begin(key string, first *record.Record) (*part, error) {
	if !s.isPlain() && isTooLong([]byte(key)) {
		return nil, record.Faultf(record.BadValue, "the output's path would be too long: %s", record.Text(key).Excerpt())
	}
	past, err := s.pathNote(key)
	if err != nil {
		return nil, err
	}
	p := &part{sink: s, partNote: partNote{Key: key, Opened: time.Now().UnixMilli()}}
	p.stream, p.totals = s.config.NewStream(p, true, s.env.Warn), make([]record.Sum, len(s.config.totalFields))
	p.passing = !s.env.Durable && (s.config.Converts() || s.config.isFramed())
	there, err := s.name(p, past)
	if err != nil {
		return nil, err
	}
	if s.appends && (there.Size > 0 || s.committing[key] != nil) {
		if err := p.continueFile(past); err != nil {
			return nil, err
		}
	}
	if first != nil && first.Origin != nil && s.has(inputWord) {
		p.Source = first.Origin.Source
	}
	if first != nil && !s.wrote {
		s.pointOutNamesakes(first)
	}
	s.wrote, s.changed[key], p.Stage = true, past, s.staging.newName()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open[key] = p
	if len(s.open) == 1 {
		s.setAlarm()
	}
	return p, nil
}

// name gives a part its number, and returns the file that has its path, if any. Only a one-shot run replaces a numbered file.
func (s *sink) name(p *part, past *pathNote) (there storage.Info, err error) {
	p.Number = 1
	if s.isNumbered() {
		p.Number += past.Number
	}
	for ; ; p.Number++ {
		path := s.final(p.path())
		there, err = s.store.Stat(s.ctx, path)
		taken := err == nil
		switch {
		case !s.isPlain() && (!there.Type.IsRegular() || errors.Is(err, syscall.ENOTDIR) || s.isReserved(p.path())):
			return there, record.Faultf(record.BadValue, "the output's path would be %s, which is in use for something else", path)
		case !taken && !storage.IsAbsent(err):
			return there, writeError(path, err)
		case !s.env.Durable && !s.env.Claim("path "+path):
			return there, component.Usagef("%s would be written twice; make the outputs' paths differ", path)
		case !s.env.Durable:
			err = s.marks.admitGuest(path, there)
		case taken && s.isNumbered():
			continue
		default:
			err = nil
		}
		if s.isNumbered() {
			past.Number = p.Number
		}
		p.mode = there.Permissions
		return there, err
	}
}

// isReserved reports whether a path under the root is, or is inside, another of the pipeline's files or any state folder.
func (s *sink) isReserved(under string) bool {
	for ; under != "."; under = path.Dir(under) {
		if s.config.others.Has(s.final(under)) || s.isStateFolder(s.final(path.Dir(under))) {
			return true
		}
	}
	return false
}

func (s *sink) isStateFolder(dir string) bool {
	return !storage.IsRemote(dir) && component.IsStateFolder(s.env.FS, dir)
}

// pointOutNamesakes warns of a placeholder that may have been meant as a field.
func (s *sink) pointOutNamesakes(r *record.Record) {
	payload := record.JSON(r.Payload(new([]byte)))
	for _, p := range s.pieces {
		isMeant := p.word == groupWord && r.Meta(groupWord).Exists() || timeLayouts[p.word] != "" && s.config.timed
		if p.word != "" && p.word != seqWord && !isMeant && payload.Member(p.word).Exists() {
			s.env.Warn("{%s} in an output's path is not the field of that name; write {.%[1]s} for the field", p.word)
		}
	}
}

// end closes a part that is a whole file.
func (s *sink) end(p *part) error {
	s.forget(p)
	if p.Records == 0 && !s.isPlain() {
		// All its records were rejected, so there is no file, and a durable run leaves no gap in the numbers.
		s.retire(p.Stage)
		if s.env.Durable {
			s.changed[p.Key] = &pathNote{Number: p.Number - 1}
		}
		return p.closeFile()
	}
	if err := p.complete(); err != nil {
		return p.failure(err)
	}
	s.changed[p.Key] = &pathNote{Number: p.Number}
	if s.config.Converts() {
		s.unconverted = append(s.unconverted, p)
	} else {
		s.close(p)
	}
	return nil
}

func (s *sink) close(p *part) {
	p.stream, p.Closed = nil, true
	s.closed = append(s.closed, p.partNote)
}

func (s *sink) forget(p *part) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.open, p.Key)
}

// EndFile implements component.FileEnder.
func (s *sink) EndFile(source string) error {
	if !s.has(inputWord) {
		return nil
	}
	for _, p := range s.open {
		if p.Source == source || p.Source == strings.ToValidUTF8(source, "\ufffd") {
			if err := s.end(p); err != nil {
				return err
			}
		}
	}
	return nil
}

// lifetime is how long a part may stay open, or 0 if there is no limit.
func (s *sink) lifetime() time.Duration {
	// Adding a part to a file copies it, which a short run over files is spared.
	const beforeAdding = 5 * time.Second
	if s.appends && !s.config.live {
		return beforeAdding
	}
	return s.config.roll.every
}

// setAlarm asks for a commit when the oldest part is due to be closed.
func (s *sink) setAlarm() {
	if s.lifetime() == 0 || len(s.open) == 0 || !s.env.Durable {
		return
	}
	wait := s.lifetime()
	for _, p := range s.open {
		wait = min(wait, time.Until(p.due()))
	}
	s.commitIn(wait)
}

func (s *sink) commitIn(wait time.Duration) {
	if s.alarm == nil {
		s.alarm = time.AfterFunc(wait, s.env.Hurry)
	} else {
		s.alarm.Reset(wait)
	}
}

// hold accounts for text given to a part, and writes all out if there is too much.
func (s *sink) hold(size int) error {
	const mostHeld = 16 << 20
	s.held += size
	if s.held < mostHeld || s.isPlain() {
		return nil
	}
	s.held = 0
	for _, p := range s.open {
		if err := p.flush(); err != nil {
			return p.failure(err)
		}
	}
	return nil
}

func (s *sink) Close() error {
	if s.alarm != nil {
		s.alarm.Stop()
	}
	for _, p := range s.open {
		_ = p.closeFile() // no commit covers what it holds
	}
	if s.env.Durable && !s.ended {
		return nil
	}
	return writeError(s.root, s.staging.removeAll())
}
