// Package exchange carries records between the partitions of a cluster, so that
// each keyed step sees its keys' records in the order, and under the watermarks,
// that one process would have given them. It knows nothing of Kafka: it makes
// messages for commits to carry, and takes those that were committed.
package exchange

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/record"
)

// A Message goes to, or came to, one partition of the exchange's log.
type Message struct {
	Partition int
	// Offset is set on arrival.
	Offset int64
	Data   []byte
}

// Options says how to open an Exchange.
type Options struct {
	Layout    *Layout
	Partition int
	// Cluster tells this cluster's messages from those of an earlier one of the same name.
	Cluster uint64
	// Window gives how many bytes a port may send ahead of the slowest partition.
	Window func() int
	// BatchSize is how many bytes a shuffle releases at a time.
	BatchSize int
	// Arrivals gives the partition's messages, in order, from Resume on.
	Arrivals <-chan []Message
	// Backlog is the offset after an empty message that was added when the partition was taken, or 0.
	Backlog int64
}

// An Exchange is one partition's side. Only the partition's loop may use it.
type Exchange struct {
	layout    *Layout
	cluster   uint64
	window    func() int
	batchSize int
	arrivals  <-chan []Message

	source source
	// heard is the furthest news from any partition, this one included.
	heard    News
	shuffles []*Shuffle
	ports    []*Port
	feeds    []*Port // those that the inputs reach
	origins  origins

	// next is the offset after the last arrival, and queued the bytes that wait in lanes.
	next   int64
	queued int
	err    error
	// backlog is 0 once all that came while the partition had no owner has been acted on.
	backlog int64

	outgoing []Message
	// changed says that there is something to store, moved that there is an edge to announce,
	// and traffic that some partition has handled a record since IsQuiet.
	changed, moved, traffic           bool
	announced                         News
	lastTraffic, lastCommit, lastSent time.Time
	// heardAt is when each partition's last message came.
	heardAt []time.Time
}

// Open returns an exchange that goes on from what Checkpoint stored, which is nil at first.
func Open(options Options, stored []byte) (*Exchange, error) {
	x := &Exchange{
		layout: options.Layout, cluster: options.Cluster, window: options.Window, batchSize: options.BatchSize, arrivals: options.Arrivals,
		source:  source{partition: options.Partition, now: noNews.lastRecord, own: noNews, watermark: record.BeginningOfTime},
		heardAt: make([]time.Time, options.Layout.Partitions), heard: noNews, announced: noNews, origins: origins{}, backlog: options.Backlog,
	}
	for _, step := range x.layout.shuffles {
		x.addShuffle(&x.layout.Steps[step])
	}
	if stored == nil {
		return x, nil
	}
	return x, x.restore(record.NewReader(stored))
}

func (x *Exchange) addShuffle(step *Step) {
	h := &Shuffle{exchange: x, step: step, number: len(x.shuffles), edge: noEdge}
	for index, feeder := range step.feeders {
		port := &Port{shuffle: h, number: len(x.ports), index: index, packers: make([]packer, x.layout.Partitions), edge: noEdge, last: nowhere}
		h.Ports, x.ports = append(h.Ports, port), append(x.ports, port)
		if feeder.shuffle == fromInputs {
			x.feeds = append(x.feeds, port)
		} else {
			x.Shuffle(feeder.shuffle).feeds = append(x.Shuffle(feeder.shuffle).feeds, port)
		}
		for range x.layout.Partitions {
			h.lanes = append(h.lanes, &lane{number: len(h.lanes), position: position{edge: noEdge}, at: nowhere, watermark: record.BeginningOfTime})
		}
	}
	h.queue, x.shuffles = slices.Clone(h.lanes), append(x.shuffles, h)
}

// Layout returns the layout that it was opened with.
func (x *Exchange) Layout() *Layout { return x.layout }

// Shuffle returns a step's shuffle, which it must have.
func (x *Exchange) Shuffle(step int) *Shuffle {
	return x.shuffles[slices.Index(x.layout.shuffles, step)]
}

// HoldsInput reports whether the inputs must wait: for slower partitions, or to
// learn what the others did while this one was away, on which sequence numbers depend.
func (x *Exchange) HoldsInput() bool {
	if x.backlog > 0 && len(x.feeds) > 0 {
		x.admit()
		if x.next < x.backlog || x.feeds[0].shuffle.canRelease() {
			return true
		}
		x.backlog = 0
	}
	return slices.ContainsFunc(x.feeds, (*Port).isFull)
}

// Ready reports whether a batch would release something, or meet an error.
func (x *Exchange) Ready() bool {
	x.admit()
	return x.err != nil || x.canRelease()
}

// Err returns what was wrong with a message that arrived.
func (x *Exchange) Err() error { return x.err }

func (x *Exchange) canRelease() bool { return slices.ContainsFunc(x.shuffles, (*Shuffle).canRelease) }

// admit takes arrivals, unless there is plenty to be going on with.
func (x *Exchange) admit() {
	for x.err == nil && (x.queued < x.window() || !x.canRelease()) {
		select {
		case messages := <-x.arrivals:
			for _, m := range messages {
				if err := x.receive(m); err != nil {
					x.err = fmt.Errorf("message %d of the exchange's partition %d: %w", m.Offset, x.source.partition, err)
					return
				}
			}
		default:
			return
		}
	}
}

// ErrOtherCluster means that a message is from before the changelog was made.
var ErrOtherCluster = errors.New("it belongs with another changelog")

const messageFormat = 1

func (x *Exchange) newMessage(size int) []byte {
	message := binary.BigEndian.AppendUint64(append(make([]byte, 0, size+64*(1+len(x.ports))), messageFormat), x.cluster)
	return x.source.own.append(binary.AppendUvarint(message, uint64(x.source.partition)))
}

func (x *Exchange) receive(m Message) error {
	const headSize = 9
	switch {
	case len(m.Data) == 0:
		x.next = m.Offset + 1
		return nil
	case len(m.Data) < headSize || m.Data[0] != messageFormat:
		return errors.New("it was not written by this version of Weir")
	case binary.BigEndian.Uint64(m.Data[1:]) != x.cluster:
		return ErrOtherCluster
	}
	r, before := record.NewReader(m.Data[headSize:]), x.heard.lastRecord
	from := r.Uint()
	if from >= uint64(x.layout.Partitions) {
		return record.ErrDamaged
	}
	x.heardAt[from] = time.Now()
	x.heard.merge(readNews(r))
	if x.heard.lastRecord != before {
		x.noteTraffic()
	}
	for r.More() {
		number, s := r.Uint(), section{offset: m.Offset, records: r.Bytes()}
		if r.Bool() {
			s.edge = new(readEdge(r))
		}
		if r.Err() != nil || number >= uint64(len(x.ports)) {
			return record.ErrDamaged
		}
		port := x.ports[number]
		port.shuffle.stale = true
		if err := port.shuffle.lanes[port.index*x.layout.Partitions+int(from)].add(s, x); err != nil {
			return err
		}
	}
	x.next = m.Offset + 1
	return r.Err()
}
