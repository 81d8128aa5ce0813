package filesink

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/filenote"
	"github.com/weir-stream/weir/internal/storage"
)

func openSink(ctx context.Context, env *component.Env, c *config, t *template) (component.Sink, error) {
	s := &sink{
		template: t, config: c, ctx: ctx, env: env, store: c.others.Store(t.root, env, env.FS), appends: env.Durable && !t.isNumbered(),
		open: map[string]*part{}, changed: map[string]*pathNote{},
	}
	s.marks = marks{ctx: ctx, store: s.store, own: markPath(t.root, "output", t.text), found: map[string][]foundMark{}, guests: map[string]string{}}
	open := s.resume
	if !env.Durable {
		open = s.start
	}
	if err := open(); err != nil {
		return nil, errors.Join(writeError(t.final(t.text), err), s.Close())
	}
	return s, nil
}

// start begins a one-shot run. A plain file that cannot be written is refused before any input is read.
func (s *sink) start() error {
	s.staging = newStaging(s.env, s.root, "")
	if !s.isPlain() {
		return nil
	}
	if _, err := s.begin(s.text, nil); err != nil {
		return err
	}
	return s.staging.make()
}

// resume goes on from the last commit.
func (s *sink) resume() error {
	index, err := filenote.Load(s.env.Notes, headNotes)
	if err != nil {
		return err
	}
	here := filenote.Locate(s.env, s.final(s.text))
	key, known := index.Find(here, &s.head)
	s.headKey = key
	var old *format1File
	if !known {
		s.head.Tag = randomTag()
		if old, err = s.findFormat1File(here); err != nil {
			return err
		}
	}
	s.env.Claim(s.head.prefix())
	s.staging, s.stateName = newStaging(s.env, s.root, s.head.Tag), component.RealPath(s.env.StateDir)
	if err := s.recover(); err != nil {
		return err
	}
	if old != nil {
		if err := s.adopt(old); err != nil {
			return err
		}
	}
	if s.head.Format != s.config.Signature() {
		s.head.Converted = nil
	}
	s.head.Location, s.head.Format = here, s.config.Signature()
	if s.isPlain() {
		return s.checkPlainFile()
	}
	return nil
}

// checkPlainFile refuses, before any input is read, a file that could not be added to.
func (s *sink) checkPlainFile() error {
	path := s.final(s.text)
	past, err := s.pathNote(s.text)
	if err != nil {
		return err
	}
	file, err := examine(s.env.FS, path)
	if err != nil {
		return err
	}
	defer file.close()
	base, err := s.claim(path, file, past)
	if err == nil && base.Size > 0 {
		trial := &part{sink: s, partNote: partNote{Key: s.text, Number: 1}, stream: s.config.NewStream(nil, true, s.env.Warn)}
		err = trial.continueFile(past)
	}
	if err != nil || file.exists() || !s.config.live {
		return err
	}
	return s.createEmpty(path)
}

// recover publishes the parts that were committed as closed, cuts the open ones back
// to what was committed, and removes whatever else is staged.
func (s *sink) recover() error {
	found, err := s.marks.readOwn(s.head.Tag)
	if err != nil {
		return err
	}
	wentBack := found.Begun > s.head.Serial
	if wentBack {
		if err := s.wentBack(); err != nil {
			return err
		}
	}
	closed, err := s.reopenParts(wentBack)
	if err != nil {
		return err
	}
	// A server's mark is as durable as its files, and may be taken with them, so there its absence proves nothing.
	unbegun := found.Begun < s.head.Serial && (found.Tag != "" || !storage.IsRemote(s.root))
	job := publication{sink: s, parts: closed, serial: s.head.Serial, afterCrash: true, unbegun: unbegun}
	if len(closed) > 0 && (found.Tag == "" || found.Done < s.head.Serial) && !wentBack {
		if err := job.run(); err != nil {
			return err
		}
	}
	s.head.Serial = max(s.head.Serial, found.Begun)
	return s.retireLeftovers(wentBack)
}

// reopenParts reopens those that are unfinished, and returns those that are closed.
func (s *sink) reopenParts(wentBack bool) (closed []partNote, _ error) {
	notes, err := s.env.Notes.List(s.head.prefix() + partNotes)
	if err != nil {
		return nil, err
	}
	for _, note := range notes {
		p := &part{sink: s, staged: true}
		if err := filenote.Decode(note, &p.partNote); err != nil {
			return nil, err
		}
		if !p.Closed {
			if err := s.reopen(p, wentBack); err != nil {
				return nil, p.failure(err)
			}
			continue
		}
		s.unsent = append(s.unsent, component.Note{Key: note.Key})
		if s.upgradePart(&p.partNote) {
			closed = append(closed, p.partNote)
		}
	}
	slices.SortFunc(closed, func(a, b partNote) int { return cmp.Compare(a.Number, b.Number) })
	return closed, nil
}

func (s *sink) reopen(p *part, wentBack bool) error {
	found, err := standingOf(s.staging.files, p.stagedPath(), p.extent)
	if err != nil {
		return err
	}
	if found != intact && found != longer {
		s.unsent = append(s.unsent, component.Note{Key: s.partKey(p.Stage)})
		if wentBack || p.Size == 0 {
			return nil // the later state has published it
		}
		return s.lost(&p.partNote)
	}
	p.stream = s.config.NewStream(p, true, s.env.Warn)
	if s.head.Format != s.config.Signature() || p.stream.Continue(p.Columns) != nil || !p.restoreTotals() {
		return component.Usagef("%s was left unfinished with other settings; run once more with those, and then change them", s.final(p.path()))
	}
	s.open[p.Key], s.wrote = p, true
	if found == intact {
		return nil
	}
	if wentBack {
		if err := s.setAside(p.Stage, p.Size); err != nil {
			return err
		}
	}
	return cut(s.staging.files, p.stagedPath(), p.Size)
}

// retireLeftovers has the first commit remove the staged files of no open part. Those of a later state are kept.
func (s *sink) retireLeftovers(wentBack bool) error {
	names, err := s.staging.files.List(s.staging.dir)
	if err := unlessAbsent(err); err != nil {
		return err
	}
	inUse := map[string]bool{}
	for _, p := range s.open {
		inUse[p.Stage] = true
	}
	s.obsolete = slices.DeleteFunc(names, func(name string) bool { return inUse[name] })
	for i := 0; wentBack && i < len(s.obsolete); i++ {
		if err := s.setAside(s.obsolete[i], 0); err != nil {
			return err
		}
	}
	return nil
}

func (s *sink) setAside(stage string, offset int64) error {
	aside, err := copyAside(s.staging.files, s.staging.path(stage), offset, filepath.Dir(s.staging.dir))
	if err == nil {
		s.env.Warn("records that the later state had staged for %s are kept in %s", s.final(s.text), aside)
	}
	return err
}

// refuseOrphans is called once all outputs are open. Committed records must not stay hidden because a path was changed.
func refuseOrphans(env *component.Env) error {
	notes, err := env.Notes.List(headNotes)
	for _, note := range notes {
		var head headNote
		if err := filenote.Decode(note, &head); err != nil {
			return err
		}
		if !env.Claim(head.prefix()) {
			continue
		}
		if parts, err := env.Notes.List(head.prefix() + partNotes); err != nil {
			return err
		} else if len(parts) > 0 {
			return component.Usagef("the last run left unfinished files for %s; run once more with that output, and then change it", head.Absolute)
		}
	}
	return err
}
