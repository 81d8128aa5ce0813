package monitor

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"github.com/weir-stream/weir/internal/expr"
	"github.com/weir-stream/weir/internal/record"
)

// A History is what a window step's rows have been. It holds the verdict on each window, in runs that
// take almost no room, and the rows themselves as far as they fit. Rows that passed are the first to go.
type History struct {
	step string
	// judge is nil if the history is only read.
	judge *judge
	// persists says that changes go into each commit.
	persists bool
	room     int

	mu sync.Mutex
	header
	keys      map[string]*keyHistory
	keysBytes int
	// Once keys of some level have been forgotten, new ones of that level or a better are admitted
	// only now and then. turnedAway counts their rows since the last time.
	leastAdmitted expr.Level
	turnedAway    int
	// shelves hold the pages of rows that passed, and of the others.
	shelves [2]shelf
	unsaved unsaved
}

// The bytes that one history may take.
const (
	leastRoom = 1 << 20
	mostRoom  = 48 << 20
)

// A header is what holds for all of a history's keys.
type header struct {
	// Key names the fields of the keys.
	Key []string `json:"key"`
	// Checks are in the order of their bits in a verdict. One that is no longer in the step keeps its place.
	Checks []string `json:"checks"`
	// Unit is the usual time from one of a key's windows to the next.
	Unit time.Duration `json:"unit"`
	// Regular is false for sessions, whose keys are expected to fall silent.
	Regular bool `json:"regular"`
	Windows int  `json:"windows"`
	Failed  int  `json:"failed"`
	// Truncated says that some keys or verdicts have been forgotten.
	Truncated bool `json:"truncated"`
}

// A verdict is the worst level of a row's checks, with a bit for each that did not hold.
type verdict struct {
	checks uint64
	level  expr.Level
}

// A streak is windows with one verdict, at even intervals. Each time is a window's last instant.
type streak struct {
	first  record.Time
	stride time.Duration
	count  int
	verdict
}

func (s streak) at(i int) record.Time { return s.first + record.Time(i)*record.Time(s.stride) }
func (s streak) last() record.Time    { return s.at(s.count - 1) }

type keyHistory struct {
	// key is a JSON object.
	key     string
	streaks []streak
	// pages are on the shelf of the same index, oldest first.
	pages [2][]*page
	saving
}

func (k *keyHistory) latest() streak { return k.streaks[len(k.streaks)-1] }

// These estimate memory.
const (
	keyOverhead  = 176
	streakSize   = 40
	pageOverhead = 64
)

func (k *keyHistory) size() int { return keyOverhead + len(k.key) + streakSize*len(k.streaks) }

// A page is some rows of one key, each after its time, level and size.
type page struct {
	// owner is nil once the page has been dropped.
	owner *keyHistory
	rows  []byte
	saving
}

const (
	pageSize  = 4 << 10
	rowHeader = 8 + 1 + 4
)

func (p *page) first() record.Time { return record.Time(binary.LittleEndian.Uint64(p.rows)) }
func (p *page) isDropped() bool    { return p.owner == nil }

func (p *page) each(visit func(at record.Time, level expr.Level, row []byte)) {
	for rest := p.rows; len(rest) > 0; {
		end := rowHeader + int(binary.LittleEndian.Uint32(rest[9:]))
		visit(record.Time(binary.LittleEndian.Uint64(rest)), expr.Level(rest[8]), rest[rowHeader:end:end])
		rest = rest[end:]
	}
}

// A shelf is pages in the order in which they were begun.
type shelf struct {
	pages []*page
	bytes int
}

const passed, flagged = 0, 1

func shelfOf(level expr.Level) int {
	if level == expr.Pass {
		return passed
	}
	return flagged
}

// enter adds a row. One that is no later than its key's last is a repeat, from a cluster's transaction that failed.
func (h *History) enter(key, row []byte, at record.Time, v verdict) {
	k := h.keys[string(key)]
	if k != nil && at <= k.latest().last() {
		return
	}
	h.Windows++
	if v.level == expr.Fail {
		h.Failed++
	}
	switch {
	case k == nil && v.level < h.leastAdmitted && h.keysBytes > h.room*7/16:
		h.turnedAway++
		return
	case k == nil:
		k = &keyHistory{key: string(key)}
		h.keys[k.key] = k
		h.keysBytes += k.size()
	}
	h.extend(k, at, v)
	h.shelve(k, row, at, v.level)
	h.noteKey(k)
}

func (h *History) extend(k *keyHistory, at record.Time, v verdict) {
	if len(k.streaks) > 0 {
		s := &k.streaks[len(k.streaks)-1]
		gap := time.Duration(at - s.last())
		if gap > 0 && h.Regular {
			h.Unit = min(h.Unit, gap)
		}
		if s.verdict == v && gap > 0 && (s.count == 1 || s.stride == gap) {
			s.stride = gap
			s.count++
			return
		}
	}
	k.streaks = append(k.streaks, streak{first: at, count: 1, verdict: v})
	h.keysBytes += streakSize
}

func (h *History) shelve(k *keyHistory, row []byte, at record.Time, level expr.Level) {
	s, pages := &h.shelves[shelfOf(level)], &k.pages[shelfOf(level)]
	if len(*pages) == 0 || len((*pages)[len(*pages)-1].rows)+rowHeader+len(row) > pageSize {
		*pages = append(*pages, &page{owner: k})
		s.pages = append(s.pages, (*pages)[len(*pages)-1])
		s.bytes += pageOverhead
	}
	p := (*pages)[len(*pages)-1]
	p.rows = append(binary.LittleEndian.AppendUint64(p.rows, uint64(at)), byte(level))
	p.rows = append(binary.LittleEndian.AppendUint32(p.rows, uint32(len(row))), row...)
	s.bytes += rowHeader + len(row)
	h.notePage(p)
}

// makeRoom gives verdicts up to a half, and rows that did not pass up to three eighths.
func (h *History) makeRoom() {
	const turnedAwayPerKey = 16 // so that a flood of keys costs little more than counting them
	if h.keysBytes > h.room/2 || h.turnedAway > turnedAwayPerKey*len(h.keys) {
		h.forgetVerdicts(h.room * 3 / 8)
	}
	for h.shelves[flagged].bytes > h.room*3/8 {
		h.dropOldestPage(flagged)
	}
	for h.shelves[passed].bytes > max(h.room-h.keysBytes-h.shelves[flagged].bytes, 0) {
		h.dropOldestPage(passed)
	}
}

func (h *History) dropOldestPage(which int) {
	s := &h.shelves[which]
	p := s.pages[0]
	s.pages[0], s.pages = nil, s.pages[1:]
	p.owner.pages[which] = slices.Delete(p.owner.pages[which], 0, 1)
	h.drop(p, s)
}

func (h *History) drop(p *page, from *shelf) {
	if p.stored {
		h.unsaved.gone = append(h.unsaved.gone, pageNote(h.step, p))
	}
	from.bytes -= pageOverhead + len(p.rows)
	p.owner, p.rows = nil, nil
}

// forgetVerdicts shortens long timelines, and then forgets keys: first those that never failed, and the longest silent.
func (h *History) forgetVerdicts(target int) {
	h.Truncated, h.leastAdmitted, h.turnedAway = true, expr.Pass, 0
	type ranked struct {
		*keyHistory
		flagged int
		last    record.Time
	}
	mostStreaks := max(target/2/streakSize/len(h.keys), 8)
	keys := make([]ranked, 0, len(h.keys))
	for _, k := range h.keys {
		if excess := len(k.streaks) - mostStreaks; excess > 0 {
			k.streaks = withoutOldest(k.streaks, excess)
			h.keysBytes -= excess * streakSize
			h.noteKey(k)
		}
		entry := ranked{keyHistory: k, last: k.latest().last()}
		for _, s := range k.streaks {
			entry.flagged = max(entry.flagged, int(s.level))
		}
		keys = append(keys, entry)
	}
	slices.SortFunc(keys, func(a, b ranked) int { return cmp.Or(a.flagged-b.flagged, cmp.Compare(a.last, b.last)) })
	for ; h.keysBytes > target; keys = keys[1:] {
		h.forgetKey(keys[0].keyHistory)
		h.leastAdmitted = expr.Level(keys[0].flagged) + 1
	}
	for i := range h.shelves {
		h.shelves[i].pages = slices.DeleteFunc(h.shelves[i].pages, (*page).isDropped)
	}
	h.unsaved.pages = slices.DeleteFunc(h.unsaved.pages, (*page).isDropped)
	h.unsaved.keys = slices.DeleteFunc(h.unsaved.keys, func(k *keyHistory) bool { return k.streaks == nil })
}

// withoutOldest leaves out n streaks, those that passed before any other. The latest stays.
func withoutOldest(streaks []streak, n int) []streak {
	kept := make([]streak, 0, len(streaks)-n)
	for i, s := range streaks {
		if n > 0 && s.level == expr.Pass && i < len(streaks)-1 {
			n--
		} else {
			kept = append(kept, s)
		}
	}
	return slices.Clone(kept[n:])
}

func (h *History) forgetKey(k *keyHistory) {
	for which, pages := range k.pages {
		for _, p := range pages {
			h.drop(p, &h.shelves[which])
		}
	}
	if k.stored {
		h.unsaved.gone = append(h.unsaved.gone, keyNote(h.step, k.key))
	}
	h.keysBytes -= k.size()
	delete(h.keys, k.key)
	k.streaks, k.pages = nil, [2][]*page{}
}
