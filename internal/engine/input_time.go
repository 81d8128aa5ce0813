package engine

import (
	"encoding/binary"
	"time"

	"github.com/weir-stream/weir/internal/record"
)

// An inputTime is how far one input's times can be believed. A time more than
// `max_jump` past the trusted one may come from a wrong clock. It is believed once
// half of the sources heard lately have jumped too or, among fewer than three
// sources, once the next record has.
type inputTime struct {
	name string
	// holds says that the watermark waits for this input.
	holds bool
	// suspect is the last record's time if that was a jump, or else unset.
	trusted, suspect record.Time
	census           census
	// alone is when the records began that have all been jumps, up to the last. It means nothing without suspect.
	alone record.Time
}

// Sources that are ahead are believed, and the others taken for gone, once only they
// have been heard for this many times the length of their jump.
const outlasting = 10

// reach is the time up to which the input lets the watermark go.
func (in *inputTime) reach() record.Time {
	if in.trusted == unset {
		return in.suspect
	}
	return in.trusted
}

func (in *inputTime) observe(r *record.Record, now record.Time, maxJump time.Duration) {
	t, census := r.Time, &in.census
	isJump := func() bool { return in.trusted == unset || t > in.trusted.Add(maxJump) }
	if !isJump() {
		census.hearOnTime([]*record.Record{r}, maxJump)
		in.trusted, in.suspect = max(in.trusted, t), unset
		return
	}
	census.hear(r, t)
	if in.suspect == unset {
		in.alone = t
	}
	believed := min(in.suspect, t)
	switch voted, carried := census.vote(); {
	case !census.hasMajority() || in.trusted == unset:
	case carried:
		believed = voted
	case in.hasOutlasted(believed, now):
		census.forgetSilent()
	default:
		believed = unset
	}
	if believed > in.trusted {
		in.trusted, in.alone = census.catchUp(believed, maxJump), t
	}
	in.suspect = t
	if !isJump() {
		in.trusted, in.suspect = max(in.trusted, t), unset
	}
}

// hasOutlasted reports whether nothing but jumps has come for so long, by a time that two of them agree on, that no others will.
func (in *inputTime) hasOutlasted(t, now record.Time) bool {
	if t <= in.alone {
		return false
	}
	lasted := time.Duration(t - in.alone)
	isCurrent := t >= now.Add(-currentWithin) && lasted >= brokerIdle
	return isCurrent || lasted/outlasting > time.Duration(in.alone-in.trusted)
}

func (in *inputTime) append(dst []byte) []byte {
	for _, t := range []record.Time{in.trusted, in.suspect, in.alone} {
		dst = binary.AppendVarint(dst, int64(t))
	}
	return in.census.append(dst)
}

func (in *inputTime) read(stored []byte) error {
	r := record.NewReader(stored)
	in.trusted, in.suspect, in.alone = r.Time(), r.Time(), r.Time()
	in.census.read(r)
	return r.Err()
}
