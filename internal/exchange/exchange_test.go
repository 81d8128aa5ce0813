package exchange

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

const lateness = 20

// twoShuffles is a pipeline of steps keyed by a and then by b.
func twoShuffles(partitions int) *Layout {
	timing := component.Timing{Field: new(record.Field), Lateness: new(time.Duration(lateness))}
	keyedBy := func(name string, from pipeline.From) pipeline.Step {
		route := func(dst []byte, r *record.Record) ([]byte, component.Sub, error) {
			return record.AppendKeyPart(dst, record.JSON(r.AppendPayload(nil)).Member(name)), component.Sub{}, nil
		}
		return pipeline.Step{Name: name, From: from, Step: component.Step{Keyed: &component.Keyed{Routes: []component.Route{route}}}}
	}
	layout, _ := NewLayout(&pipeline.Pipeline{Timing: timing, Inputs: []pipeline.Input{{Timing: timing}}, Steps: []pipeline.Step{
		keyedBy("a", pipeline.From{Inputs: []int{0}}), keyedBy("b", pipeline.From{Streams: []pipeline.Stream{{Step: 0}}}),
	}}, partitions)
	return layout
}

type event struct {
	time    record.Time
	payload string
}

// A progress is what a partition has done, or has committed.
type progress struct {
	read     int
	latest   record.Time
	released []string
}

// A node is a partition's loop, without steps.
type node struct {
	*Exchange
	number   int
	input    []event
	arrivals chan []Message
	fetched  int64

	progress
	committed progress
	stored    []byte
}

type simulation struct {
	t      *testing.T
	random *rand.Rand
	layout *Layout
	arena  *record.Arena
	nodes  []*node
	logs   [][]Message
}

const window, batchSize = 600, 200

func fixedWindow() int { return window }

func (s *simulation) open(n *node) {
	n.arrivals, n.progress = make(chan []Message, 1), n.committed
	n.released = slices.Clone(n.released)
	var err error
	if n.Exchange, err = Open(Options{Layout: s.layout, Partition: n.number, Window: fixedWindow, BatchSize: batchSize, Arrivals: n.arrivals}, n.stored); err != nil {
		s.t.Fatal(err)
	}
	n.fetched = n.Resume()
}

func (s *simulation) batch(n *node) {
	arena := s.arena
	arena.Reset()
	var records []*record.Record
	for count := s.random.IntN(8); count > 0 && n.read < len(n.input) && !n.HoldsInput(); count-- {
		e := n.input[n.read]
		n.read, n.latest = n.read+1, max(n.latest, e.time)
		r := arena.Indexed([]byte(e.payload), nil, &record.Origin{Source: fmt.Sprint(n.number)}, int64(n.read))
		r.Time, r.Watermark, r.Tick = e.time, n.latest-lateness, int32(len(records)+1)
		records = append(records, r)
	}
	n.Stamp(records, n.latest, record.BeginningOfTime)
	if news, ok := n.Ahead(); ok && n.read == len(n.input) {
		n.Pass(news)
		n.latest = max(n.latest, news.Trusted)
	}
	order, watermark := n.Reach(n.latest-lateness), n.latest-lateness
	for step := range 2 {
		shuffle := n.Shuffle(step)
		shuffle.Ports[0].Send(records, order)
		shuffle.Ports[0].Advance(order.Frontier, watermark)
		var err error
		if records, order, err = shuffle.Release(arena); err != nil || n.Err() != nil {
			s.t.Fatal(err, n.Err())
		}
		watermark = shuffle.Watermark()
	}
	for _, r := range records {
		n.released = append(n.released, describe(event{r.Time, string(r.AppendPayload(nil))}, r.Origin.Source, r.Watermark))
	}
}

func describe(e event, source string, watermark record.Time) string {
	return fmt.Sprintf("%s at %d from %s under %d", e.payload, int64(e.time), source, int64(watermark))
}

func (s *simulation) commit(n *node) {
	c := n.Checkpoint()
	for _, m := range c.Messages {
		m.Offset = int64(len(s.logs[m.Partition]))
		s.logs[m.Partition] = append(s.logs[m.Partition], m)
	}
	n.committed, n.stored = n.progress, c.Stored
	// What is trimmed must never be needed again.
	for i := range c.Resume {
		s.logs[n.number][i].Data = nil
	}
}

func (s *simulation) fetch(n *node) {
	if rest := s.logs[n.number][n.fetched:]; len(rest) > 0 && len(n.arrivals) == 0 {
		some := slices.Clone(rest[:1+s.random.IntN(len(rest))])
		n.arrivals <- some
		n.fetched += int64(len(some))
	}
}

// merged is the order of one process: always the partition whose next record is earliest.
func (s *simulation) merged() (byPartition [][]string, total int) {
	byPartition = make([][]string, len(s.nodes))
	next, latest := make([]int, len(s.nodes)), record.Time(0)
	for ; ; total++ {
		waiting := slices.DeleteFunc(slices.Clone(s.nodes), func(n *node) bool { return next[n.number] == len(n.input) })
		if len(waiting) == 0 {
			return byPartition, total
		}
		n := slices.MinFunc(waiting, func(a, b *node) int { return cmp.Compare(a.input[next[a.number]].time, b.input[next[b.number]].time) })
		e := n.input[next[n.number]]
		next[n.number], latest = next[n.number]+1, max(latest, e.time)
		to := s.layout.PartitionOf(record.AppendKeyPart(nil, record.JSON([]byte(e.payload)).Member("b")))
		byPartition[to] = append(byPartition[to], describe(e, fmt.Sprint(n.number), latest-lateness))
	}
}

func newSimulation(t *testing.T, seed uint64, records int) *simulation {
	random := rand.New(rand.NewPCG(seed, 0))
	partitions := 1 + random.IntN(5)
	s := &simulation{t: t, random: random, layout: twoShuffles(partitions), arena: record.NewArena(nil), logs: make([][]Message, partitions)}
	for number := range partitions {
		s.nodes = append(s.nodes, &node{number: number})
		s.open(s.nodes[number])
	}
	for i := range records {
		// Times stray and repeat, and the last partitions have few records or none.
		n := s.nodes[random.IntN(1+random.IntN(partitions))]
		n.input = append(n.input, event{record.Time(100 + i/2 + random.IntN(10)), fmt.Sprintf(`{"n":%d,"a":%d,"b":%d}`, i, random.IntN(9), random.IntN(9))})
	}
	return s
}

func (s *simulation) committedCount() (count int) {
	for _, n := range s.nodes {
		count += len(n.committed.released)
	}
	return count
}

// runUntil has batches, commits, arrivals and crashes come at random until so many records have been released.
func (s *simulation) runUntil(count int) {
	for events := 0; s.committedCount() < count; events++ {
		if events > 200_000 {
			s.t.Fatalf("stuck with %d of %d released", s.committedCount(), count)
		}
		switch n, choice := s.nodes[s.random.IntN(len(s.nodes))], s.random.IntN(100); {
		case choice < 50:
			s.batch(n)
		case choice < 80:
			s.fetch(n)
		case choice < 98:
			s.batch(n)
			s.commit(n)
		default:
			s.open(n)
		}
	}
}

func (s *simulation) finish() {
	want, total := s.merged()
	s.runUntil(total)
	for _, n := range s.nodes {
		for i, got := range n.committed.released {
			if got != want[n.number][i] {
				s.t.Fatalf("partition %d: record %d is %s, want %s", n.number, i, got, want[n.number][i])
			}
		}
	}
}

func TestRecordsComeInOneProcessesOrderThroughDelaysAndCrashes(t *testing.T) {
	for seed := range uint64(200) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { newSimulation(t, seed, 400).finish() })
	}
}

// A saved is one partition of a simulation that was stopped half way.
type saved struct {
	Read     int
	Latest   record.Time
	Released []string
	Stored   []byte
	Log      []Message
}

// The file holds newSimulation(3, 120) as it was after 30 records.
func TestAnExchangeOfFormat1GoesOn(t *testing.T) {
	const path = "testdata/format-1.json"
	s := newSimulation(t, 3, 120)
	var partitions []saved
	text, err := os.ReadFile(path)
	if err = errors.Join(err, json.Unmarshal(text, &partitions)); err != nil {
		t.Fatal(err)
	}
	for i, p := range partitions {
		s.nodes[i].committed, s.nodes[i].stored, s.logs[i] = progress{p.Read, p.Latest, p.Released}, p.Stored, p.Log
		s.open(s.nodes[i])
	}
	s.finish()
}

func TestAStoppedPartitionHoldsTheOthersWithinTheirWindows(t *testing.T) {
	s := newSimulation(t, 3, 5000)
	if len(s.nodes) < 2 {
		t.Fatal("the seed gives one partition")
	}
	for range 500 {
		for _, n := range s.nodes[:len(s.nodes)-1] {
			s.fetch(n)
			s.batch(n)
			s.commit(n)
		}
	}
	if first := s.nodes[0]; first.read == 0 || first.read > window/10 || s.committedCount() > 0 {
		t.Errorf("a partition read %d of its %d records, and %d were released", first.read, len(first.input), s.committedCount())
	}
}

func TestAPartitionReadsNoInputUntilItHasHeardWhatItMissed(t *testing.T) {
	s := newSimulation(t, 3, 40)
	for _, n := range s.nodes {
		s.batch(n)
		s.commit(n)
	}
	n := s.nodes[0]
	s.logs[0] = append(s.logs[0], Message{Offset: int64(len(s.logs[0]))})
	s.open(n)
	n.backlog = int64(len(s.logs[0]))
	for read := n.read; n.fetched < int64(len(s.logs[0])); s.fetch(n) {
		s.batch(n)
		if n.read != read || !n.HoldsInput() {
			t.Fatalf("it reads with %d of %d messages heard", n.fetched, len(s.logs[0]))
		}
	}
	s.finish()
}

func TestOrderedNumbersSortAsBytes(t *testing.T) {
	numbers := []uint64{0, 1, 0xef, 0xf0, 0xff, 0x100, 0xffff, 0x10000, 1 << 40, 1<<64 - 1}
	for i, n := range numbers[1:] {
		if a, b := appendOrdered(nil, numbers[i]), appendOrdered(nil, n); string(a) >= string(b) || b[0] == timerMark {
			t.Errorf("%d is %x and %d is %x", numbers[i], a, n, b)
		}
	}
}

// A cluster's state is found only where its keys were sent.
func TestKeysKeepTheirPartitions(t *testing.T) {
	var got []int
	for _, key := range []string{"", "a\x02", "user_17\x02meter_3\x02", "\x01"} {
		got = append(got, (&Layout{Partitions: 1000}).PartitionOf([]byte(key)))
	}
	if want := []int{216, 209, 227, 899}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func FuzzMessages(f *testing.F) {
	s := newSimulation(nil, 3, 40)
	s.batch(s.nodes[0])
	s.batch(s.nodes[0])
	for _, m := range s.nodes[0].Checkpoint().Messages {
		f.Add(m.Data)
	}
	f.Fuzz(func(_ *testing.T, data []byte) {
		arrivals := make(chan []Message, 1)
		arrivals <- []Message{{Data: data}}
		x, _ := Open(Options{Layout: twoShuffles(1), Window: fixedWindow, BatchSize: batchSize, Arrivals: arrivals}, nil)
		for err := error(nil); err == nil && x.Ready() && x.Err() == nil; {
			if _, _, err = x.Shuffle(0).Release(record.NewArena(record.NewSchema())); err == nil {
				_, _, err = x.Shuffle(1).Release(record.NewArena(nil))
			}
		}
	})
}
