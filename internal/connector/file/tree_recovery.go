package file

import (
	"cmp"
	"crypto/rand"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/disk"
)

// The kinds of note that a tree has. The last two follow its prefix.
const (
	treeNotes = "tree/"
	partNotes = "part/"
	pathNotes = "path/"
)

// A treeNote finds a tree's other notes, and its staged files, by its template.
type treeNote struct {
	place
	Tag    string `json:"tag"`
	Format string `json:"format"`
}

func (n *treeNote) prefix() string { return "of/" + n.Tag + "/" }

// A pathNote is what has been written under one key.
type pathNote struct {
	// Number is that of its latest file.
	Number int64 `json:"number,omitempty"`
	// The rest describes a file that is added to.
	Size    int64    `json:"size,omitempty"`
	Columns []string `json:"columns,omitempty"`
	Format  string   `json:"format,omitempty"`
}

func randomTag() string { return strings.ToLower(rand.Text()[:10]) }

func (t *tree) staged(stage string) string { return filepath.Join(t.root, ".weir-"+t.head.Tag, stage) }

func (t *tree) makeStagingFolder() (err error) {
	files, dir := t.env.FS, t.staged("")
	if t.env.Durable {
		return disk.MakeDir(files, dir, 0o777)
	}
	if err = disk.MakeDir(files, t.root, 0o777); err == nil {
		t.folder, err = disk.MakeHeldDir(files, dir, 0o777)
	}
	return err
}

func (t *tree) newStage() string {
	t.stages++
	return t.run + strconv.Itoa(t.stages)
}

func (t *tree) pathNote(key string) (*pathNote, error) {
	past := new(pathNote)
	if known := cmp.Or(t.changed[key], t.committing[key]); known != nil {
		*past = *known
		return past, nil
	}
	value, err := t.env.Notes.Get(t.prefix + pathNotes + key)
	if value == nil || err != nil {
		return past, err
	}
	return past, decodeNote(component.Note{Key: key, Value: value}, past)
}

func openTree(env *component.Env, config *outputConfig, template *template, b *component.Build) (component.Sink, error) {
	t := &tree{
		template: template, config: config, env: env, others: b.Files, run: randomTag(),
		open: map[string]*part{}, changed: map[string]*pathNote{}, numbers: template.has(seqWord) || template.has(inputWord),
	}
	t.appends = env.Durable && !t.numbers
	index, err := indexNotes(env.Notes, treeNotes)
	if err != nil {
		return nil, err
	}
	here := placeOf(t.env, t.final(t.text))
	var known bool
	t.headKey, known = index.find(here, &t.head)
	if !env.Durable {
		t.head.Tag = rand.Text()
		disk.RemoveLeftovers(env.FS, t.root, oneShotName)
	} else if !known {
		t.head.Tag = randomTag()
	}
	t.prefix = t.head.prefix()
	env.Claim(t.prefix)
	if err := t.recover(); err != nil {
		return nil, err
	}
	t.head.place, t.head.Format = here, config.Signature()
	return t, nil
}

// recover publishes the parts that were committed as closed, cuts the open ones back
// to what was committed, and removes whatever else is staged.
func (t *tree) recover() error {
	notes, err := t.env.Notes.List(t.prefix + partNotes)
	if err != nil {
		return err
	}
	var closed []partNote
	kept := map[string]bool{}
	for _, note := range notes {
		p := &part{tree: t}
		if err := decodeNote(note, &p.partNote); err != nil {
			return err
		}
		if p.Closed {
			closed, t.recovered = append(closed, p.partNote), append(t.recovered, component.Note{Key: note.Key})
		} else if err := t.reopen(p); err != nil {
			return err
		}
		kept[p.Stage] = !p.Closed
	}
	slices.SortFunc(closed, func(a, b partNote) int { return cmp.Compare(a.Number, b.Number) })
	if err := t.publish(closed, true); err != nil {
		return err
	}
	stages, err := t.env.FS.List(t.staged(""))
	if err := unlessAbsent(err); err != nil {
		return writeError(t.root, err)
	}
	return t.discard(slices.DeleteFunc(stages, func(stage string) bool { return kept[stage] }), false)
}

func (t *tree) reopen(p *part) error {
	files, path := t.env.FS, t.staged(p.Stage)
	p.stream = t.config.NewStream(p, true, t.env.Warn)
	if t.head.Format != t.config.Signature() || p.stream.Continue(p.Columns) != nil {
		return component.Usagef("%s was left unfinished with other settings; run once more with those, and then change them", t.final(p.path()))
	}
	info, err := files.Stat(path)
	if err == nil && info.Size() < p.Size {
		err = errors.New("it has been cut short")
	}
	if err != nil {
		return component.Usagef("the unfinished %s was kept as %s, which cannot be used (%v); restore it", t.final(p.path()), path, err)
	}
	if t.open[p.Key] = p; info.Size() == p.Size {
		return nil
	}
	// The next commit must sync the cut, even if nothing is added.
	p.dirty = true
	return p.failure(files.Truncate(path, p.Size))
}

// refuseOrphans is called once all outputs are open. Committed records must not stay hidden because a path was changed.
func refuseOrphans(env *component.Env) error {
	notes, err := env.Notes.List(treeNotes)
	for _, note := range notes {
		var head treeNote
		if err := decodeNote(note, &head); err != nil {
			return err
		}
		if !env.Claim(head.prefix()) {
			continue
		}
		if parts, err := env.Notes.List(head.prefix() + partNotes); err != nil {
			return err
		} else if len(parts) > 0 {
			return component.Usagef("the last run left unfinished files for %s; run once more with that output, and then change it", head.Relative)
		}
	}
	return err
}
