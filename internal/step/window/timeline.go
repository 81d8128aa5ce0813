package window

import (
	"encoding/binary"
	"iter"
	"slices"
	"sort"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/step/window/measure"
)

// A point is a reading that outlives its window.
type point struct {
	measure.Mark
	// owner is what a zone or an anchor adds to the reading's key.
	owner    string
	spelling record.Spelling
	// unknown stands for whatever the value was before its measure was added.
	unknown bool
}

// A track is one source's points under one key, in order of time, one to a time. All but
// the latest lie in pages, which are cells of their own, so that a commit writes only what changed.
type track struct {
	id     uint64
	pages  []pageEntry
	latest page
}

type pageEntry struct {
	first  record.Time
	number int64
}

// A page is the value of a pageCell.
type page struct{ points []point }

const pageSize = 128

// A timeline is the value of a carryCell or a levelCell.
type timeline struct {
	tracks    []*track
	pagesMade int64
}

// A cursor reaches one track while an event is handled.
type cursor struct {
	*track
	timeline *timeline
	state    component.State
	key      []byte
	kind     uint8
}

// peekTrack returns a cursor only to be read.
func peekTrack(c *component.Context, key []byte, kind uint8, id uint64) cursor {
	line, _ := c.State.Peek(key, component.Sub{Kind: kind}).(*timeline)
	k := cursor{timeline: line, state: c.State, key: key, kind: kind}
	if line != nil {
		if i := slices.IndexFunc(line.tracks, func(t *track) bool { return t.id == id }); i >= 0 {
			k.track = line.tracks[i]
			return k
		}
	}
	k.track = &track{id: id}
	return k
}

// editTrack returns a cursor that may make changes, and the cell of its timeline.
func editTrack(c *component.Context, key []byte, kind uint8, id uint64) (cursor, *component.Cell) {
	k, cell := peekTrack(c, key, kind, id), c.State.Cell(key, component.Sub{Kind: kind})
	if k.timeline == nil {
		k.timeline = new(timeline)
		cell.Value = k.timeline
	}
	if !slices.Contains(k.timeline.tracks, k.track) {
		k.timeline.tracks = append(k.timeline.tracks, k.track)
	}
	return k, cell
}

// pageSub keeps the pages of a key's two timelines apart.
func (k cursor) pageSub(number int64) component.Sub {
	return component.Sub{Kind: pageCell, ID: number<<8 | int64(k.kind)}
}

// page returns the points of the ith page. The latest ones come after the last.
func (k cursor) page(i int) []point {
	if i == len(k.pages) {
		return k.latest.points
	}
	if p, ok := k.state.Peek(k.key, k.pageSub(k.pages[i].number)).(*page); ok {
		return p.points
	}
	return nil // storage has failed, which stops the run
}

// pageAt returns the page in which a point at t belongs.
func (k cursor) pageAt(t record.Time) int {
	if len(k.pages) == 0 || len(k.latest.points) > 0 && k.latest.points[0].Time <= t {
		return len(k.pages)
	}
	return max(sort.Search(len(k.pages), func(i int) bool { return k.pages[i].first > t })-1, 0)
}

func firstFrom(points []point, t record.Time) int {
	if n := len(points); n > 0 && points[n-1].Time < t { // as for readings that come in order
		return n
	}
	return sort.Search(len(points), func(i int) bool { return points[i].Time >= t })
}

// before returns the last point before t.
func (k cursor) before(t record.Time) (point, bool) {
	points := k.page(k.pageAt(t - 1))
	if i := firstFrom(points, t); i > 0 {
		return points[i-1], true
	}
	return point{}, false
}

// from yields the points from t on.
func (k cursor) from(t record.Time) iter.Seq[*point] {
	return func(yield func(*point) bool) {
		for i := k.pageAt(t); i <= len(k.pages); i++ {
			points := k.page(i)
			for j := firstFrom(points, t); j < len(points); j++ {
				if !yield(&points[j]) {
					return
				}
			}
		}
	}
}

// nextAfter returns the time of the first point after t, or the end of time.
func (k cursor) nextAfter(t record.Time) record.Time {
	for p := range k.from(t + 1) {
		return p.Time
	}
	return record.EndOfTime
}

// insert adds a point, in place of any at the same time.
func (k cursor) insert(p point) {
	i, into := k.pageAt(p.Time), &k.latest
	if i < len(k.pages) {
		var ok bool
		if into, ok = k.state.Cell(k.key, k.pageSub(k.pages[i].number)).Value.(*page); !ok {
			return
		}
		k.pages[i].first = min(k.pages[i].first, p.Time)
	}
	at := firstFrom(into.points, p.Time)
	if at < len(into.points) && into.points[at].Time == p.Time {
		into.points[at] = p
		return
	}
	into.points = slices.Insert(into.points, at, p)
	if len(into.points) < pageSize {
		return
	}
	// The earlier half moves to a page of its own.
	earlier := &page{slices.Clone(into.points[:pageSize/2])}
	into.points = slices.Delete(into.points, 0, pageSize/2)
	if i < len(k.pages) {
		k.pages[i].first = into.points[0].Time
	}
	k.timeline.pagesMade++
	k.pages = slices.Insert(k.pages, i, pageEntry{earlier.points[0].Time, k.timeline.pagesMade})
	k.state.Cell(k.key, k.pageSub(k.timeline.pagesMade)).Value = earlier
}

// prune forgets points that no window from t on needs.
func (k cursor) prune(t record.Time) {
	k.dropPages(k.pageAt(t.Add(-1)))
	if needed := firstFrom(k.latest.points, t) - 1; needed > 0 {
		k.latest.points = slices.Delete(k.latest.points, 0, needed)
	}
}

func (k cursor) dropPages(count int) {
	for _, entry := range k.pages[:count] {
		k.state.Cell(k.key, k.pageSub(entry.number)).Value = nil
	}
	k.pages = k.pages[count:]
}

// dropTracks forgets the tracks of a timeline's cell for which isSpent is true.
func dropTracks(c *component.Context, key []byte, kind uint8, cell *component.Cell, isSpent func(cursor) bool) {
	line := cell.Value.(*timeline)
	line.tracks = slices.DeleteFunc(line.tracks, func(t *track) bool {
		k := cursor{t, line, c.State, key, kind}
		if !isSpent(k) {
			return false
		}
		k.dropPages(len(t.pages))
		return true
	})
	if len(line.tracks) == 0 {
		cell.Value = nil
	}
}

func (t *timeline) AppendState(dst []byte) []byte {
	dst = binary.AppendUvarint(binary.AppendVarint(dst, t.pagesMade), uint64(len(t.tracks)))
	for _, track := range t.tracks {
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, track.id), uint64(len(track.pages)))
		for _, entry := range track.pages {
			dst = binary.AppendVarint(binary.AppendVarint(dst, int64(entry.first)), entry.number)
		}
		dst = track.latest.AppendState(dst)
	}
	return dst
}

func decodeTimeline(r *record.Reader) *timeline {
	line := &timeline{pagesMade: r.Int()}
	for n := r.Uint(); n > 0 && r.Err() == nil; n-- {
		t := &track{id: r.Uint()}
		for pages := r.Uint(); pages > 0 && r.Err() == nil; pages-- {
			t.pages = append(t.pages, pageEntry{r.Time(), r.Int()})
		}
		t.latest = *decodePage(r)
		line.tracks = append(line.tracks, t)
	}
	return line
}

func (p *page) AppendState(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(p.points)))
	for i := range p.points {
		each := &p.points[i]
		dst = each.Value.AppendBinary(each.At.AppendBinary(binary.AppendVarint(dst, int64(each.Time))))
		dst = binary.AppendUvarint(record.AppendBytes(dst, []byte(each.owner)), uint64(each.spelling))
		dst = record.AppendBool(dst, each.unknown)
	}
	return dst
}

func decodePage(r *record.Reader) *page {
	p := new(page)
	for n := r.Uint(); n > 0 && r.Err() == nil; n-- {
		mark := measure.Mark{Time: r.Time(), At: r.Number(), Value: r.Number()}
		p.points = append(p.points, point{mark, string(r.Bytes()), record.Spelling(r.Uint()), r.Bool()})
	}
	return p
}

// describe shows each track's last value.
func (t *timeline) describe(dst []byte, format record.TimeFormat) []byte {
	dst = append(record.AppendName(dst, "carried"), '[')
	for _, track := range t.tracks {
		if points := track.latest.points; len(points) > 0 && !points[len(points)-1].unknown {
			last := points[len(points)-1]
			dst = last.Value.Append(record.AppendName(append(record.AppendComma(dst), '{'), "value"))
			dst = append(format.Append(record.AppendName(dst, "at"), last.Time), '}')
		}
	}
	return append(dst, ']')
}
