package window

import (
	"encoding/binary"
	"strconv"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/step/window/measure"
)

// The kinds of cell, with what their Sub.ID is. The numbers are part of the state
// format, and order the timers of one key that are due together.
const (
	windowCell  uint8 = iota // a row to come, by its end
	paneCell                 // records that sliding windows share, by their start
	sessionCell              // a key's latest session
	cutCell                  // a session that reached its greatest length, by its first time
	sliceCell                // records that are yet to join a session, by their end
	memoryCell               // a key's history and alarms
	rollCell                 // marks that the expected keys have a window, by its start
	blockCell                // merged panes, by their start; this and the few kinds after it are each one size of block
)

// The kinds of cell that leave room for the blocks.
const (
	revisionCell uint8 = 32 + iota // a revised row that is yet to be sent, by its window's end
	carryCell                      // the values that a key carries into its windows
	levelCell                      // the readings of a key's integrals
	pageCell                       // some of the earlier points of those two, by number
	sentCell                       // the measures that were last sent of a closed window that a rebuild has changed, by its end
)

// A window is the value of a windowCell, paneCell, rollCell or blockCell. A sliding
// window's own cell has no records: they are in its panes.
type window struct {
	measure.Pane
	spelling record.Spelling
	// silence counts the windows since the key last had a record, should this one stay empty.
	silence int32
	// reported says that the row has gone out, and the window is kept only to be corrected.
	reported bool
	// partial says that the window had been let go, and has only the records that came since.
	partial bool
}

// The flags in a stored window.
const (
	reportedFlag = 1 << iota
	partialFlag
)

func (w *window) AppendState(dst []byte) []byte {
	dst = binary.AppendVarint(binary.AppendUvarint(dst, uint64(w.spelling)), int64(w.silence))
	var flags byte
	if w.reported {
		flags |= reportedFlag
	}
	if w.partial {
		flags |= partialFlag
	}
	return w.Pane.AppendState(append(dst, flags))
}

func (c *config) decodeWindow(w *window, r *record.Reader) error {
	w.spelling, w.silence = record.Spelling(r.Uint()), int32(r.Int())
	flags := r.Uint()
	w.reported, w.partial = flags&reportedFlag != 0, flags&partialFlag != 0
	return c.plan.Decode(&w.Pane, r)
}

// locating is the codec of a step whose panes are scattered.
type locating struct{ *config }

func (locating) Locate(v component.Value, depth int) (toRead, alsoToRead, toChange uintptr) {
	if w, ok := v.(*window); ok {
		return w.Locate(depth)
	}
	return 0, 0, 0
}

func (c *config) codec() component.Codec {
	if c.plan.IsScattered() {
		return locating{c}
	}
	return c
}

func (c *config) Decode(sub component.Sub, r *record.Reader) (component.Value, error) {
	switch sub.Kind {
	case sessionCell, cutCell, sliceCell:
		s := &session{first: r.Time(), last: r.Time(), floor: r.Time()}
		return s, c.decodeWindow(&s.window, r)
	case memoryCell:
		return decodeMemory(r), nil
	case revisionCell, sentCell:
		return decodeRevision(r), nil
	case carryCell, levelCell:
		return decodeTimeline(r), nil
	case pageCell:
		return decodePage(r), nil
	}
	w := new(window)
	return w, c.decodeWindow(w, r)
}

func (c *config) Describe(dst, key []byte, sub component.Sub, v component.Value) []byte {
	at := record.Time(sub.ID)
	switch v := v.(type) {
	case *memory:
		return v.describe(dst)
	case *revision:
		dst = c.appendBounds(dst, c.grid.startOf(key, at), at)
		return record.Bool(v.previous != nil && sub.Kind == revisionCell).AppendJSON(record.AppendName(dst, "revision_waiting"))
	case *timeline:
		return v.describe(dst, c.format)
	case *page:
		return strconv.AppendInt(record.AppendName(dst, "earlier_readings"), int64(len(v.points)), 10)
	case *session:
		if v.Records == 0 || sub.Kind == sliceCell && c.session.longest > 0 {
			return strconv.AppendInt(record.AppendName(dst, "waiting_records"), v.Records, 10)
		}
		return c.describeMeasures(c.appendBounds(dst, v.first, v.last), &v.Pane, v.first, v.last)
	case *window:
		switch {
		case sub.Kind == rollCell:
			return c.format.Append(record.AppendName(dst, "expecting_from"), at)
		case sub.Kind >= blockCell:
			return c.format.Append(record.AppendName(dst, "merged_panes_from"), at)
		case sub.Kind == paneCell:
			end := c.grid.(steady).paneAfter(at)
			dst = c.format.Append(record.AppendName(c.format.Append(record.AppendName(dst, "pane_start"), at), "pane_end"), end)
			return c.describeMeasures(dst, &v.Pane, at, end)
		case v.reported:
			dst = record.Bool(true).AppendJSON(record.AppendName(dst, "reported"))
		}
		if v.partial {
			dst = record.Bool(true).AppendJSON(record.AppendName(dst, "partial"))
		}
		start := c.grid.startOf(key, at)
		dst = c.appendBounds(dst, start, at)
		if c.sliding == nil {
			dst = c.describeMeasures(dst, &v.Pane, start, at)
		}
	}
	return dst
}

func (c *config) describeMeasures(dst []byte, p *measure.Pane, start, end record.Time) []byte {
	meter := c.plan.NewMeter()
	_ = meter.Evaluate(&measure.Window{Pane: p, Start: start, End: end}) // nothing that can fail runs without a context
	return append(c.appendMeasures(append(record.AppendName(dst, "measures"), '{'), meter, measure.Always), '}')
}

var startName, endName = record.NameOf("window_start"), record.NameOf("window_end")

func (c *config) appendBounds(dst []byte, start, end record.Time) []byte {
	dst = c.format.Append(startName.Append(dst), start)
	return c.format.Append(endName.Append(dst), end)
}

func (c *config) appendMeasures(dst []byte, meter *measure.Meter, show measure.Show) []byte {
	for _, i := range c.shown[show] {
		if value := meter.Values[i]; value != nil {
			dst = record.AppendShort(c.measureNames[i].Append(dst), value)
		}
	}
	return dst
}
