package monitor

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/expr"
	"github.com/weir-stream/weir/internal/record"
)

// A history is stored as a note for its header, one for each key's streaks, and one for each page, in that order.

func headerNote(step string) string   { return engine.KeptFor(step) }
func keyNote(step, key string) string { return engine.KeptFor(step) + key }

// pageNote sorts a key's pages by time.
func pageNote(step string, p *page) string {
	return string(binary.BigEndian.AppendUint64([]byte(keyNote(step, p.owner.key)+"\x00"), uint64(p.first())^1<<63))
}

// saving says whether a key or page has a note, and whether that is out of date.
type saving struct{ stored, unsaved bool }

// unsaved is what has changed since the last checkpoint.
type unsaved struct {
	keys  []*keyHistory
	pages []*page
	gone  []string
}

func (h *History) noteKey(k *keyHistory) {
	if h.persists && !k.unsaved {
		k.unsaved, h.unsaved.keys = true, append(h.unsaved.keys, k)
	}
}

func (h *History) notePage(p *page) {
	if h.persists && !p.unsaved {
		p.unsaved, h.unsaved.pages = true, append(h.unsaved.pages, p)
	}
}

// Checkpoint implements component.Sink.
func (h *History) Checkpoint(bool) (component.Checkpoint, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	// A key may have been forgotten and then have come back, so the later value of a name counts.
	values := map[string][]byte{}
	for _, name := range h.unsaved.gone {
		values[name] = nil
	}
	for _, k := range h.unsaved.keys {
		values[keyNote(h.step, k.key)] = encodeStreaks(k.streaks)
		k.unsaved, k.stored = false, true
	}
	for _, p := range h.unsaved.pages {
		if !p.isDropped() {
			values[pageNote(h.step, p)] = slices.Clip(p.rows) // later rows leave these bytes alone
		}
		p.unsaved, p.stored = false, true
	}
	h.unsaved = unsaved{}
	var checkpoint component.Checkpoint
	if len(values) > 0 {
		values[headerNote(h.step)], _ = json.Marshal(h.header) // it holds only text and numbers
	}
	for name, value := range values {
		checkpoint.Notes = append(checkpoint.Notes, component.Note{Key: name, Value: value})
	}
	return checkpoint, nil
}

// Close implements component.Sink.
func (*History) Close() error { return nil }

func (h *History) open(_ context.Context, env *component.Env) (component.Sink, error) {
	if !h.persists {
		return h, nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	err := h.recall(env.Notes)
	// A step can be rebuilt with another key.
	if !slices.Equal(h.Key, h.judge.key) {
		for _, k := range h.keys {
			h.forgetKey(k)
		}
		h.header, h.shelves = header{}, [2]shelf{}
	}
	h.numberChecks()
	return h, err
}

// ReadHistory returns a step's history as it was committed.
func ReadHistory(in *engine.Inspector, step string) (*History, error) {
	h := &History{step: step, keys: map[string]*keyHistory{}}
	return h, h.recall(in.KeeperNotes())
}

func (h *History) recall(stored component.Notes) error {
	notes, err := stored.List(engine.KeptFor(h.step))
	if err != nil {
		return err
	}
	for _, note := range notes {
		key, _, isPage := strings.Cut(strings.TrimPrefix(note.Key, engine.KeptFor(h.step)), "\x00")
		switch k := h.keys[key]; {
		case key == "":
			err = json.Unmarshal(note.Value, &h.header)
		case !isPage:
			k = &keyHistory{key: key, streaks: decodeStreaks(note.Value), saving: saving{stored: true}}
			h.keys[key] = k
			h.keysBytes += k.size()
		case k != nil:
			p := &page{owner: k, rows: note.Value, saving: saving{stored: true}}
			which := shelfOf(expr.Level(p.rows[8]))
			k.pages[which], h.shelves[which].pages = append(k.pages[which], p), append(h.shelves[which].pages, p)
			h.shelves[which].bytes += pageOverhead + len(p.rows)
		}
		if err != nil {
			return fmt.Errorf("the history of %s is damaged: %w", h.step, err)
		}
	}
	for _, s := range h.shelves {
		slices.SortFunc(s.pages, func(a, b *page) int { return cmp.Compare(a.first(), b.first()) })
	}
	return nil
}

func encodeStreaks(streaks []streak) (data []byte) {
	for _, s := range streaks {
		for _, n := range [...]int64{int64(s.first), int64(s.stride), int64(s.count), int64(s.checks), int64(s.level)} {
			data = binary.AppendVarint(data, n)
		}
	}
	return data
}

func decodeStreaks(data []byte) (streaks []streak) {
	next := func() int64 {
		n, size := binary.Varint(data)
		data = data[max(size, min(len(data), 1)):]
		return n
	}
	for len(data) > 0 {
		streaks = append(streaks, streak{record.Time(next()), time.Duration(next()), int(next()), verdict{uint64(next()), expr.Level(next())}})
	}
	return streaks
}
