package exchange

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/record"
)

// A moment is the start of a sequence number. Rounds put a record that arrives with an old
// time after those that other partitions have already let go.
type moment struct {
	era   uint64
	clock record.Time
	round uint64
}

func (m moment) before(other moment) bool {
	return cmp.Or(cmp.Compare(m.era, other.era), cmp.Compare(m.clock, other.clock), cmp.Compare(m.round, other.round)) < 0
}

// News is how far a partition's input has got, or the furthest that any has.
//
// Records wait until every partition has gone past them, which one with nothing
// to read never would. So once it has read everything that it had when it heard
// some news, it moves past that news. This asks nothing of the machines' clocks,
// and a partition whose member has died holds the others back as it should.
type News struct {
	// lastRecord is the moment of the last record read.
	lastRecord moment
	// Trusted is the greatest time that may move the watermark, and Suspect a jump
	// that awaits the next record. Idleness is not news: each partition counts its own.
	Trusted, Suspect record.Time
}

var noNews = News{moment{clock: record.BeginningOfTime}, record.BeginningOfTime, record.BeginningOfTime}

func (n *News) merge(other News) {
	if n.lastRecord.before(other.lastRecord) {
		n.lastRecord, n.Suspect = other.lastRecord, other.Suspect
	}
	n.Trusted = max(n.Trusted, other.Trusted)
}

func (m moment) append(dst []byte) []byte {
	return binary.AppendUvarint(binary.AppendVarint(binary.AppendUvarint(dst, m.era), int64(m.clock)), m.round)
}

func readMoment(r *record.Reader) moment { return moment{r.Uint(), r.Time(), r.Uint()} }

func (n News) append(dst []byte) []byte {
	return binary.AppendVarint(binary.AppendVarint(n.lastRecord.append(dst), int64(n.Trusted)), int64(n.Suspect))
}

func readNews(r *record.Reader) News { return News{readMoment(r), r.Time(), r.Time()} }

// A source gives sequence numbers to the records of a partition's inputs.
type source struct {
	partition int
	now       moment
	// count is how many records have had this moment.
	count     uint64
	own       News
	watermark record.Time
	order     Order
}

func (s *source) advance(to moment) {
	if s.now.before(to) {
		s.now, s.count = to, 0
	}
}

func (s *source) next() Sequence {
	rests := appendOrdered(appendOrdered(s.order.rests, s.now.round), uint64(s.partition))
	return s.order.keep(s.now.era, s.now.clock, appendOrdered(rests, s.count))
}

// Stamp begins a batch with its input records, and the times that they leave
// trusted and suspect. Reach must follow.
func (x *Exchange) Stamp(records []*record.Record, trusted, suspect record.Time) {
	s := &x.source
	x.admit()
	s.order.Reset(Sequence{era: s.now.era})
	s.advance(moment{era: x.heard.lastRecord.era, clock: record.BeginningOfTime})
	if len(records) == 0 {
		return
	}
	if x.isMisled(records) {
		s.advance(moment{era: s.now.era + 1, clock: record.BeginningOfTime})
	}
	for _, r := range records {
		if x.layout.setsClock[r.Input] {
			s.advance(moment{era: s.now.era, clock: r.Time})
		}
		// Ticks that are skipped are those of records that could not be read.
		for seq := s.next(); len(s.order.seqs) <= int(r.Tick); {
			s.order.Add(seq)
		}
		s.count++
	}
	s.own = News{s.now, trusted, suspect}
	x.noteTraffic()
}

// isMisled reports that the clock is from a record that was well ahead of these,
// and that every partition is done with. One process would have forgotten it,
// whereas here it would tie all records until their times caught up.
func (x *Exchange) isMisled(records []*record.Record) bool {
	now := x.source.now
	if now.round == 0 || len(x.feeds) == 0 || !x.layout.timed {
		return false
	}
	passed := Sequence{now.era, now.clock, appendOrdered(nil, 1)}
	return x.feeds[0].shuffle.edge.frontier.compare(passed) >= 0 &&
		!slices.ContainsFunc(records, func(r *record.Record) bool { return r.Time >= now.clock.Add(-time.Second) })
}

// Reach takes the watermark after a batch's input, and returns that input's order.
func (x *Exchange) Reach(watermark record.Time) *Order {
	s := &x.source
	// The frontier must pass the sequence numbers of the timers that this fires.
	if watermark > s.watermark {
		s.watermark = watermark
		s.advance(moment{era: s.now.era, clock: watermark.Add(x.layout.lateness)})
	}
	s.order.Frontier = s.next()
	return &s.order
}

// Ahead returns news that this partition is behind, if there is any.
func (x *Exchange) Ahead() (_ News, ok bool) {
	s := &x.source
	hasRecord := x.heard.lastRecord != noNews.lastRecord
	return x.heard, hasRecord && !x.heard.lastRecord.before(s.now) || x.heard.Trusted > s.own.Trusted
}

// Own returns the partition's own news. With nothing more to read, it may pass that without waiting to hear it.
func (x *Exchange) Own() (_ News, ok bool) {
	return x.source.own, x.source.own.lastRecord == x.source.now && x.source.count > 0
}

// Pass moves the partition past news from Ahead or Own. Every record that its
// inputs had when that was called must have been stamped.
func (x *Exchange) Pass(news News) {
	s, last := &x.source, news.lastRecord
	s.advance(moment{last.era, last.clock, last.round + 1})
	s.own.Trusted = max(s.own.Trusted, news.Trusted)
}
