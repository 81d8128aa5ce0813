package files

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/filenote"
	"github.com/weir-stream/weir/internal/connector/filetext"
	"github.com/weir-stream/weir/internal/storage"
)

// A history is what a state has consumed of files.
type history struct {
	env   *component.Env
	index filenote.Index
	// input tells this input from the pipeline's other `file` inputs, and ordinal is its place among them.
	input   string
	ordinal int
	// texts is loaded when it is first needed.
	texts *texts
	// unsent holds notes for the next chunk.
	unsent []component.Note
}

// consumed is one file's note.
type consumed struct {
	filenote.Location
	codec.Position
	// Size is set once the file has been read to its end, and Changed and Version if they would then show any change.
	Size    int64  `json:"size,omitempty"`
	Changed int64  `json:"changed,omitempty"`
	Version string `json:"version,omitempty"`
	// Head is nil if it was never noted, and empty if no record has been read.
	Head  *head  `json:"head,omitempty"`
	Input string `json:"input,omitempty"`
	// Was is the file's path, in the note of a text that has since been replaced there. That note has no location.
	Was string `json:"was,omitempty"`

	key   string
	known bool
}

// formerNotes hold the texts that files had before they were replaced.
const formerNotes = "former/"

func openHistory(env *component.Env, name string) (*history, error) {
	h := &history{env: env, input: name, ordinal: 1}
	for !env.Claim(fmt.Sprint("input number ", h.ordinal)) {
		h.ordinal++
	}
	for !env.Claim("input named " + h.input) {
		h.input += "+"
	}
	var err error
	h.index, err = filenote.Load(env.Notes, "")
	return h, err
}

// claim returns the note of a file that this run will read.
func (h *history) claim(path string) (*consumed, error) {
	c, here := new(consumed), filenote.Locate(h.env, path)
	c.key, c.known = h.index.Find(here, c)
	if c.Location != here {
		c.Changed = 0 // so that it is noted again: after a second move, neither old name would find it
	}
	c.Location = here
	if !h.env.Claim(c.key) {
		return nil, filetext.ErrReadTwice(path)
	}
	return c, nil
}

// isSurelySame spares reading a finished file again just to find that it has not changed.
func (c *consumed) isSurelySame(info storage.Info) bool {
	return c != nil && c.Changed != 0 && c.Size == info.Size && c.Changed == info.Changed.UnixNano() && c.Version == info.Version
}

var errReplaced = fmt.Errorf("%w, so reading it again could count records twice; restore the file, "+
	"or set `replaced: new` on the input if this is a different file", codec.ErrChanged)

// findPlace moves a file's reader past the text that has been read, under its own name or another.
func (h *history) findPlace(f *file) error {
	own := *f.past
	others, err := h.sameTexts(f)
	if err != nil {
		return err
	}
	if own.known {
		others = append(others, &own)
	}
	slices.SortStableFunc(others, furthestFirst)
	from, err := h.resumeFromFirst(f, others)
	if err != nil {
		return err
	}
	if from == nil && own.known {
		if f.source.config.replaced != "new" {
			return errReplaced
		}
		h.env.Count("files replaced", 1)
	}
	if from != &own && own.known && own.Offset > 0 {
		h.keepFormer(own)
	}
	if from != nil {
		f.resumed, f.position = true, from.Position
		f.hadRecords = from.Head == nil || from.Head.Size > 0
	}
	if from != nil && from != &own {
		h.env.Count("files read before under another name", 1)
		h.env.Warn("%s has the text that was read from %s, which was skipped; `copies: read` on the input would read it again", f.info.Path, from.path())
	}
	return nil
}

// resumeFromFirst returns the first text that the file starts with. If there is none, the file is at its start.
func (h *history) resumeFromFirst(f *file, texts []*consumed) (*consumed, error) {
	for _, text := range texts {
		err := f.explain(f.reader.Resume(f.source.ctx, text.Position))
		if !errors.Is(err, codec.ErrChanged) {
			return text, err
		}
		if err := f.rewind(); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// keepFormer remembers what was read of a file whose note is about to be for another text, as after a rotation.
func (h *history) keepFormer(c consumed) {
	c.key, c.Was, c.Location = fmt.Sprintf("%s%016x%016x", formerNotes, c.Hash[0], c.Hash[1]), c.Absolute, filenote.Location{}
	h.unsent = append(h.unsent, filenote.Encode(c.key, c))
	h.texts.add(c)
}

// advance returns the notes for a file's latest chunk.
func (h *history) advance(f *file, ended bool) []component.Note {
	notes := h.unsent
	h.unsent = nil
	if f.untouched {
		return notes
	}
	c := f.past
	c.Position, c.Input, c.Head = f.position, h.input, new(head)
	if f.hasNew || f.hadRecords {
		c.Head = new(f.head)
	}
	c.Size, c.Changed, c.Version = 0, 0, ""
	if ended && !f.partial {
		c.Size = f.info.Size
		// A change soon after the last one might not move a coarse file clock.
		const clockResolution = 2 * time.Second
		if f.info.Version != "" || f.opened.Sub(f.info.Changed) > clockResolution {
			c.Changed, c.Version = f.info.Changed.UnixNano(), f.info.Version
		}
	}
	if ended {
		h.texts.add(*c)
	}
	return append(notes, filenote.Encode(c.key, c))
}
