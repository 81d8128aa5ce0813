package engine

import (
	"encoding/binary"
	"maps"
	"math/bits"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/record"
)

// A census knows which sources have been heard lately, and which of them are ahead
// of the trusted time. It only has to tell a few from most, so among many sources it
// follows a sample, chosen by hash, and in a long stream it rests for most records.
// What it samples depends on the records alone, never on how they were batched.
type census struct {
	source record.Key
	// level is how many leading zero bits a source's hash needs, to be in the sample.
	level   int
	members map[uint64]member
	ahead   int
	// records counts all that have passed.
	records uint64

	// Lately is this round and the last. A round is long in both time and records.
	round      uint64
	roundBegan record.Time
	roundHeard int

	// onTime has the hashes of some members that were last heard in this round, and were not ahead. It only saves looking them up.
	onTime [4 * mostMembers]uint64
	key    []byte
}

type member struct {
	round uint64
	// ahead is the source's last time if that was a jump, or else unset.
	ahead record.Time
}

const (
	mostMembers = 256
	leastRound  = 64
	// The first records are all heard, and then the first censusShift of each censusCycle, which is prime so as
	// to fit no pattern in them. All are heard while any source is ahead.
	firstHeard  = 8 << 10
	censusShift = 512
	censusCycle = 16381
	// Among few sources one more may turn a vote, so shifts are longer.
	fewSources  = 16
	longShift   = 4 * censusShift
	heardAtOnce = 32
)

func newCensus(source record.Key) census {
	return census{source: source, members: map[uint64]member{}, roundBegan: unset}
}

// hasMajority reports whether there are enough sources for most of them to outvote one.
func (c *census) hasMajority() bool { return len(c.members) > 2 || c.level > 0 }

// hearOnTime takes records that are not ahead.
func (c *census) hearOnTime(records []*record.Record, roundTime time.Duration) {
	for len(c.source) > 0 && len(records) > 0 {
		at, count := c.records%censusCycle, min(len(records), heardAtOnce)
		switch shift := c.shift(); {
		case c.ahead > 0:
			count = 1 // which may end the need to hear all
		case at < shift:
			count = min(count, int(shift-at))
			if shift == longShift {
				count = min(count, fewSources-len(c.members)) // so that the shift ends at the same record in any batch
			}
		default:
			skipped := min(censusCycle-at, uint64(len(records)))
			c.records += skipped
			records = records[skipped:]
			continue
		}
		c.hearAll(records[:count], roundTime)
		records = records[count:]
	}
}

// shift counts the records that are heard in the present cycle.
func (c *census) shift() uint64 {
	switch {
	case c.records < censusCycle:
		return firstHeard
	case len(c.members) < fewSources:
		return longShift
	}
	return censusShift
}

// hearAll makes the keys first, because hashing one just after writing it stalls the processor.
func (c *census) hearAll(records []*record.Record, roundTime time.Duration) {
	var ends [heardAtOnce]int
	keys := c.key[:0]
	for i, r := range records {
		keys = c.source.AppendUnsought(keys, r)
		ends[i] = len(keys)
	}
	c.key = keys
	start := 0
	for i, r := range records {
		if c.roundHeard >= leastRound && r.Time >= c.roundBegan.Add(roundTime) {
			c.beginRound(r.Time)
		}
		c.roundHeard++
		c.hearHash(xxh3.Hash(keys[start:ends[i]]), unset)
		start = ends[i]
	}
}

func (c *census) hear(r *record.Record, ahead record.Time) {
	if len(c.source) > 0 {
		c.key = c.source.AppendUnsought(c.key[:0], r)
		c.hearHash(xxh3.Hash(c.key), ahead)
	}
}

func (c *census) hearHash(hash uint64, ahead record.Time) {
	c.records++
	if bits.LeadingZeros64(hash) < c.level {
		return
	}
	recent := &c.onTime[hash%uint64(len(c.onTime))]
	if ahead == unset && *recent == hash && hash != 0 {
		return
	}
	*recent = 0
	if ahead == unset {
		*recent = hash
	}
	now := member{c.round, ahead}
	was, known := c.members[hash]
	if known && was == now {
		return
	}
	c.members[hash] = now
	if known && was.ahead != unset {
		c.ahead--
	}
	if ahead != unset {
		c.ahead++
	}
	if len(c.members) > mostMembers {
		c.level++
		c.drop(func(hash uint64, _ member) bool { return bits.LeadingZeros64(hash) < c.level })
	}
}

func (c *census) beginRound(at record.Time) {
	c.drop(func(_ uint64, m member) bool { return m.round < c.round })
	c.round++
	c.roundBegan, c.roundHeard = at, 0
	if c.level > 0 && len(c.members) < mostMembers/8 {
		c.level--
	}
}

func (c *census) drop(unwanted func(hash uint64, m member) bool) {
	maps.DeleteFunc(c.members, unwanted)
	clear(c.onTime[:])
	c.countAhead()
}

func (c *census) countAhead() {
	c.ahead = 0
	for _, m := range c.members {
		if m.ahead != unset {
			c.ahead++
		}
	}
}

// vote returns the time that half of the sources have reached, if that many are ahead.
func (c *census) vote() (reached record.Time, carried bool) {
	half := (len(c.members) + 1) / 2
	if c.ahead < max(half, 2) {
		return unset, false
	}
	times := c.timesAhead()
	return times[len(times)-max(half, 2)], true
}

func (c *census) timesAhead() []record.Time {
	var times []record.Time
	for _, m := range c.members {
		if m.ahead != unset {
			times = append(times, m.ahead)
		}
	}
	slices.Sort(times)
	return times
}

// catchUp takes a newly trusted time, and forgets that the sources near it were ahead. Where they cannot outvote
// each other it returns the greatest of their times. Otherwise one may be a wrong clock, heard a while ago, so its next record decides.
func (c *census) catchUp(trusted record.Time, maxJump time.Duration) record.Time {
	if c.ahead == 0 {
		return trusted
	}
	if !c.hasMajority() {
		for _, t := range c.timesAhead() {
			if t <= trusted.Add(maxJump) {
				trusted = max(trusted, t)
			}
		}
	}
	for hash, m := range c.members {
		if m.ahead <= trusted.Add(maxJump) {
			c.members[hash] = member{m.round, unset}
		}
	}
	c.countAhead()
	return trusted
}

// forgetSilent leaves only the sources that are ahead.
func (c *census) forgetSilent() {
	c.drop(func(_ uint64, m member) bool { return m.ahead == unset })
	if len(c.members) < mostMembers/8 {
		c.level = 0
	}
}

func (c *census) append(dst []byte) []byte {
	for _, n := range []uint64{uint64(c.level), c.records, c.round, uint64(c.roundHeard), uint64(len(c.members))} {
		dst = binary.AppendUvarint(dst, n)
	}
	dst = binary.AppendVarint(dst, int64(c.roundBegan))
	for _, hash := range slices.Sorted(maps.Keys(c.members)) {
		m := c.members[hash]
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, hash), c.round-m.round)
		dst = record.AppendBool(dst, m.ahead != unset)
		if m.ahead != unset {
			dst = binary.AppendVarint(dst, int64(m.ahead))
		}
	}
	return dst
}

func (c *census) read(r *record.Reader) {
	clear(c.onTime[:])
	c.level, c.records, c.round, c.roundHeard = int(r.Uint()), r.Uint(), r.Uint(), int(r.Uint())
	count := min(r.Uint(), 2*mostMembers)
	c.roundBegan = r.Time()
	for range count {
		hash, m := r.Uint(), member{c.round - r.Uint(), unset}
		if r.Bool() {
			m.ahead = r.Time()
		}
		c.members[hash] = m
	}
	if len(c.source) == 0 {
		*c = newCensus(nil)
	}
	c.countAhead()
}
