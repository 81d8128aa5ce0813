package files

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/filenote"
)

// A file is a copy if all its text is what was read of another. It is that other file
// under a new name, and grown, if it starts with that text and the other is no longer
// as it was read. Two files that merely start alike, and both stay, are two files.

// A head identifies the start of a text, so that nearly every new file is known to be new without reading it twice.
type head struct {
	Size int    `json:"size,omitempty"`
	Hash uint64 `json:"hash,omitempty"`

	// start is kept only for the file being read.
	start string
}

const headSize = 4096

func headOf(start []byte) head { return head{len(start), xxh3.Hash(start), string(start)} }

// texts finds what has been read by its content. A nil one has nothing.
type texts struct {
	byEnd  map[codec.Position]*consumed
	byHead map[head][]*consumed
	sizes  map[int]bool
	// headless says that some text has no head, so any file might be a copy of it.
	headless bool
}

func (t *texts) add(c consumed) {
	if t == nil || c.Offset == 0 || c.Head != nil && c.Head.Size == 0 {
		return
	}
	if t.byEnd[c.Position] == nil {
		t.byEnd[c.Position] = &c
	}
	if c.Head == nil {
		t.headless = true
		return
	}
	c.Head = &head{Size: c.Head.Size, Hash: c.Head.Hash}
	t.byHead[*c.Head], t.sizes[c.Head.Size] = append(t.byHead[*c.Head], &c), true
}

// loadTexts leaves out those of the pipeline's other inputs, to which the same text means something else.
func (h *history) loadTexts() error {
	isAlone := h.ordinal == 1 && h.env.Claim(fmt.Sprint("input number ", 2))
	h.texts = &texts{byEnd: map[codec.Position]*consumed{}, byHead: map[head][]*consumed{}, sizes: map[int]bool{}}
	for _, note := range h.index.All {
		c := consumed{key: note.Key}
		if err := filenote.Decode(note, &c); err != nil {
			return err
		}
		if isAlone || c.Input == h.input {
			h.texts.add(c)
		}
	}
	return nil
}

// sameTexts returns the texts of other files that a file may start with, and leaves the file at its start.
func (h *history) sameTexts(f *file) ([]*consumed, error) {
	if f.source.config.copies == "read" {
		return nil, nil
	}
	if h.texts == nil {
		if err := h.loadTexts(); err != nil {
			return nil, err
		}
	}
	var alike []*consumed
	for size := range h.texts.sizes {
		if size <= f.head.Size {
			alike = append(alike, h.texts.byHead[head{Size: size, Hash: xxh3.HashString(f.head.start[:size])}]...)
		}
	}
	isOwn := func(c *consumed) bool { return c.key == f.past.key || f.past.known && c.Position == f.past.Position }
	if !h.texts.headless && !slices.ContainsFunc(alike, func(c *consumed) bool { return !isOwn(c) }) {
		return nil, nil
	}
	end, err := f.measure()
	if err != nil {
		return nil, err
	}
	if same := h.texts.byEnd[end]; same != nil && !isOwn(same) {
		return []*consumed{same}, nil
	}
	// Each costs another reading, and files with a very long header all start alike.
	const mostTried = 4
	alike = slices.DeleteFunc(alike, func(c *consumed) bool { return isOwn(c) || c.Offset >= end.Offset })
	slices.SortStableFunc(alike, furthestFirst)
	return slices.DeleteFunc(alike[:min(len(alike), mostTried)], f.source.isAsRead), nil
}

func furthestFirst(a, b *consumed) int { return cmp.Compare(b.Offset, a.Offset) }

// measure returns the position at the end of a file's records. Any flaw is left to be met when it is read.
func (f *file) measure() (codec.Position, error) {
	s := f.source
	var end codec.Position
	for chunk := new(component.Chunk); s.ctx.Err() == nil; *chunk = (component.Chunk{Data: chunk.Data[:0]}) {
		err := f.reader.Next(chunk)
		if errors.Is(err, component.ErrNotYet) && f.unfinished != nil && !f.unfinished.released {
			f.unfinished.released = true
			continue
		}
		if err == nil || errors.Is(err, io.EOF) {
			end = f.reader.Position()
		}
		if err != nil {
			return end, f.rewind()
		}
	}
	return end, s.ctx.Err()
}

// isAsRead reports whether a file is still there, at the size at which it was read.
func (s *source) isAsRead(c *consumed) bool {
	return c.Was == "" && slices.ContainsFunc(c.Paths(s.env), func(path string) bool {
		if !s.config.files.Reaches(path) {
			return true // it cannot be shown to have gone
		}
		info, err := s.store(path).Stat(s.ctx, path)
		return err == nil && info.Size == c.Size
	})
}

func (c *consumed) path() string { return cmp.Or(c.Was, c.Absolute) }
