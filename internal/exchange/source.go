package exchange

import (
	"encoding/binary"

	"github.com/weir-stream/weir/internal/record"
)

// A moment is a clock and a round. Rounds put a record that arrives with an old
// time after those that other partitions have already let go.
type moment struct {
	clock record.Time
	round uint64
}

func (m moment) before(other moment) bool {
	return m.clock < other.clock || m.clock == other.clock && m.round < other.round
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
	// Trusted is the greatest time that may move the watermark.
	Trusted record.Time
}

var noNews = News{moment{clock: record.BeginningOfTime}, record.BeginningOfTime}

func (n *News) merge(other News) {
	if n.lastRecord.before(other.lastRecord) {
		n.lastRecord = other.lastRecord
	}
	n.Trusted = max(n.Trusted, other.Trusted)
}

func (m moment) append(dst []byte) []byte {
	return binary.AppendUvarint(binary.AppendVarint(dst, int64(m.clock)), m.round)
}

func readMoment(r *record.Reader) moment { return moment{r.Time(), r.Uint()} }

func (n News) append(dst []byte) []byte {
	return binary.AppendVarint(n.lastRecord.append(dst), int64(n.Trusted))
}

func readNews(r *record.Reader) News { return News{readMoment(r), r.Time()} }

// A source gives places to the records of a partition's inputs.
type source struct {
	partition int
	now       moment
	// count is how many records have had this moment.
	count uint64
	own   News
	order Order
}

func (s *source) advance(to moment) {
	if s.now.before(to) {
		s.now, s.count = to, 0
	}
}

func (s *source) next() Place {
	rests := appendOrdered(appendOrdered(s.order.rests, s.now.round), uint64(s.partition))
	return s.order.keep(s.now.clock, appendOrdered(rests, s.count))
}

// Stamp begins a batch with its input records. Reach must follow.
func (x *Exchange) Stamp(records []*record.Record) {
	s := &x.source
	s.order.Reset()
	for _, r := range records {
		if x.layout.setsClock[r.Input] {
			s.advance(moment{clock: r.Time})
		}
		// Ticks that are skipped are those of records that could not be read.
		for place := s.next(); len(s.order.places) <= int(r.Tick); {
			s.order.Add(place)
		}
		s.count++
		s.own.lastRecord = s.now
	}
	if len(records) > 0 {
		x.noteTraffic()
	}
	x.admit()
}

// Reach takes the times of the partition's clock after a batch's input, and returns that input's order.
func (x *Exchange) Reach(latest, trusted record.Time) *Order {
	s := &x.source
	s.advance(moment{clock: latest})
	s.own.Trusted, s.order.Frontier = trusted, s.next()
	return &s.order
}

// Ahead returns news that this partition is behind, if there is any.
func (x *Exchange) Ahead() (_ News, ok bool) {
	s := &x.source
	hasRecord := x.heard.lastRecord != noNews.lastRecord
	return x.heard, hasRecord && !x.heard.lastRecord.before(s.now) || x.heard.Trusted > s.own.Trusted
}

// Pass moves the partition past news from Ahead. Every record that its inputs
// had when that was called must have been stamped.
func (x *Exchange) Pass(news News) {
	x.source.advance(moment{news.lastRecord.clock, news.lastRecord.round + 1})
}
