package script

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/cpu"
	"github.com/weir-stream/weir/internal/js/value"
	"github.com/weir-stream/weir/internal/record"
)

// The kinds of cell.
const (
	sessionKind = iota
	storeKind
	stateKind
)

// A session is what is kept for a key. Its cell's timer is the deadline or,
// if there is none, the end of the run.
type session struct {
	progress
	data, meta value.Value
}

// progress is the part of a session that Weir maintains. Its times are in milliseconds.
type progress struct {
	count, first, last, deadline int64
	// unsent says that the data has changed since it was last pushed.
	unsent bool
}

const noDeadline = math.MinInt64

// The flags that start a stored session.
const (
	unsentFlag = 1 << iota
	deadlineFlag
)

func (s *session) AppendState(dst []byte) []byte {
	flags := len(dst)
	dst = binary.AppendVarint(append(dst, 0), s.count)
	dst = binary.AppendVarint(binary.AppendVarint(dst, s.first), s.last-s.first)
	if s.unsent {
		dst[flags] |= unsentFlag
	}
	if s.deadline != noDeadline {
		dst[flags] |= deadlineFlag
		dst = binary.AppendVarint(dst, s.deadline-s.last)
	}
	return s.meta.AppendStored(s.data.AppendStored(dst))
}

// A shared is one value of `store`, or all of `state`.
type shared struct{ value.Value }

func (s *shared) AppendState(dst []byte) []byte { return s.AppendStored(dst) }

// The trees that one call can have open.
const (
	dataTree = value.FirstTree + iota
	metaTree
	stateTree
	storeTree
)

type codec struct{ shapes *value.Shapes }

func (c codec) Decode(sub component.Sub, r *record.Reader) (_ component.Value, err error) {
	if sub.Kind != sessionKind {
		tree := stateTree
		if sub.Kind == storeKind {
			tree = storeTree
		}
		v, err := c.shapes.ReadStored(r, tree)
		return &shared{v}, err
	}
	flags := r.Uint()
	s := &session{progress: progress{count: r.Int(), first: r.Int(), deadline: noDeadline, unsent: flags&unsentFlag != 0}}
	s.last = s.first + r.Int()
	if flags&deadlineFlag != 0 {
		s.deadline = s.last + r.Int()
	}
	if s.data, err = c.shapes.ReadStored(r, dataTree); err == nil {
		s.meta, err = c.shapes.ReadStored(r, metaTree)
	}
	return s, err
}

// Locate implements component.Locator.
func (codec) Locate(v component.Value, depth int) (toRead, alsoToRead, toChange uintptr) {
	// An object with its slots is about three cache lines, and the first object is the most likely to be changed.
	const line = 64
	var w value.Whereabouts
	v.(*session).data.Locate(&w, depth)
	for i := 1; i < w.Count; i++ {
		cpu.Prefetch(w.Objects[i], w.Objects[i]+line, w.Objects[0])
	}
	if w.Count == 0 {
		return w.Other, w.Other, 0
	}
	return w.Other, w.Objects[0] + 2*line, w.Objects[0]
}

func (codec) Describe(dst, _ []byte, sub component.Sub, v component.Value) []byte {
	switch sub.Kind {
	case storeKind:
		return describe(record.AppendName(dst, "store"), v.(*shared).Value)
	case stateKind:
		return describe(record.AppendName(dst, "state"), v.(*shared).Value)
	}
	s := v.(*session)
	dst = describe(record.AppendName(dst, "data"), s.data)
	dst = s.appendMembers(append(record.AppendName(dst, "meta"), '{'))
	for name, member := range record.JSON(describe(nil, s.meta)).Members() {
		dst = record.AppendMember(dst, name, member)
	}
	return append(dst, '}')
}

// describe appends a tree as JSON, with text for what JSON cannot hold.
func describe(dst []byte, v value.Value) []byte {
	w := value.Writer{Lenient: true}
	w.Start(dst, "")
	w.Value(v)
	return w.Buffer
}

// appendMembers appends the metadata that every session has to an unfinished object.
func (p *progress) appendMembers(dst []byte) []byte {
	dst = strconv.AppendInt(record.AppendName(dst, "count"), p.count, 10)
	dst = value.AppendISO(append(dst, `,"firstEvent":"`...), p.first)
	dst = value.AppendISO(append(dst, `","lastEvent":"`...), p.last)
	return append(dst, '"')
}

// due returns the time for the session's timer.
func (p *progress) due() record.Time {
	const perMilli, farthest = 1_000_000, math.MaxInt64/1_000_000 - 1
	if p.deadline == noDeadline {
		return component.AtFinish
	}
	return record.Time(min(max(p.deadline, -farthest), farthest) * perMilli)
}
