package engine

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/state"
)

// A keyedStage splits a part by key, runs each shard as its turn comes, and
// merges what they emit into the order that one shard would have given.
type keyedStage struct {
	node    *stepNode
	out     *outlets
	runners []*runner
	// pieces has each runner's, and last that of faults, which holds the records that have no route.
	pieces []piece
	faults component.Emitter
	// pieceOf says which has each record's output.
	pieceOf         []uint8
	keys, sourceKey []byte
	routes          []routed
	// combiner may be nil. combined is what it made of the part, or nil if every record is routed.
	combiner component.Combiner
	combined []component.Combined
	// combinedAt has, at the index of each record in combined, its place there.
	combinedAt []int32
	merged     []component.Emission
	// ticks counts the timers that have emitted in a draining batch.
	ticks int32
	// lastTimer is the one whose emissions were merged last.
	lastTimer *timer
	// renumberer is set where a cluster needs the order of the output.
	renumberer *renumberer
	ceiling    int64
}

// A routed is a record's Sub, and where its key ends in keys.
type routed struct {
	sub    component.Sub
	index  int32
	keyEnd int
}

// A timer is a firing's place in the order.
type timer struct {
	due  record.Time
	rank uint64
	key  []byte
	sub  component.Sub
}

func (t *timer) compare(other *timer) int {
	if t.due != other.due {
		return cmp.Compare(t.due, other.due)
	}
	if t.rank != other.rank {
		return cmp.Compare(t.rank, other.rank)
	}
	return cmp.Or(bytes.Compare(t.key, other.key), cmp.Compare(t.sub.Kind, other.sub.Kind), cmp.Compare(t.sub.ID, other.sub.ID))
}

// An emission's SortKey is its position among the part's records, then the number
// of its timer, if any. Timers that fire before a record have the even position before it.
func recordSortKey(index int32) int64       { return int64(2*index+1) << 32 }
func timerSortKey(before, number int) int64 { return int64(2*before)<<32 | int64(number) }
func isTimerSortKey(sortKey int64) bool     { return sortKey>>32&1 == 0 }

func newKeyedStage(node *stepNode, out *outlets, e *Engine) *keyedStage {
	k := &keyedStage{node: node, out: out, pieces: make([]piece, len(node.state.Shards)+1), faults: out.newEmitter()}
	if node.Keyed.NewCombiner != nil && node.Sources.Parts == nil {
		k.combiner = node.Keyed.NewCombiner()
	}
	k.ceiling = ceilingOf(e.options.Memory)
	for i, shard := range node.state.Shards {
		n := &runner{stage: k, committer: &e.committer, shard: shard, turn: node.turns[i], operator: node.operators[i], load: &node.loads[i], piece: &k.pieces[i]}
		n.bySources = node.Sources.Parts != nil
		n.context = component.Context{Emitter: out.newEmitter(), State: shard, Memory: k.ceiling / 3}
		k.runners = append(k.runners, n)
	}
	return k
}

func (k *keyedStage) hasShards() bool { return len(k.runners) > 1 }

func (k *keyedStage) push(b *batch, p part) error {
	k.out.account.in.Add(int64(len(p.records)))
	if err := k.route(p); err != nil {
		return err
	}
	defer func() {
		for _, n := range k.runners {
			_ = n.awaitAhead() // there is one only after another failure
		}
	}()
	draining := b.draining == k.node && p.last
	var bound *timer
	for _, n := range k.runners {
		if err := n.start(b, p, draining, bound); err != nil {
			return err
		}
		if fired := n.piece.timers; draining && bound == nil && len(fired) > 0 {
			bound = new(fired[len(fired)-1])
			bound.key = bytes.Clone(bound.key)
		}
	}
	if draining && bound == nil {
		k.node.drained.Store(true)
	}
	k.ticks = 0
	for {
		// A shard that stopped because its output was full goes on once that is sent.
		stalled := k.merge(draining, p.marks)
		marks, last := p.marks, p.last && stalled == nil
		if k.renumberer != nil {
			marks = k.renumberer.end(marks, last)
		}
		if err := k.out.send(b, k.merged, marks, last); err != nil || stalled == nil {
			return err
		}
		if err := stalled.nextPiece(); err != nil {
			return err
		}
	}
}

// route deals the records to the shards. Keys are hashed in a pass of their own,
// because reading one back just after writing it stalls the processor.
func (k *keyedStage) route(p part) error {
	records := p.records
	shards, route, pieceOf := k.runners, k.node.Keyed.Routes[0], slices.Grow(k.pieceOf[:0], len(records))[:len(records)]
	restart(&k.faults)
	keys, routes := k.keys[:0], slices.Grow(k.routes[:0], len(records))
	count := len(records)
	k.combined = nil
	if k.combiner != nil && count > 0 {
		k.combined = k.combiner.Combine(records)
	}
	if k.combined != nil {
		count = len(k.combined)
		k.combinedAt = slices.Grow(k.combinedAt[:0], len(records))[:len(records)]
		for at, c := range k.combined {
			k.combinedAt[c.Index] = int32(at)
		}
	}
	for i := range count {
		if k.combined != nil {
			i = int(k.combined[i].Index)
		}
		r := records[i]
		if p.ports != nil {
			route = k.node.Keyed.Routes[p.ports[i]]
		}
		extended, sub, err := route(keys, r)
		if err == nil {
			keys, routes = extended, append(routes, routed{sub, int32(i), len(extended)})
			continue
		}
		e := &k.faults
		e.SortKey, pieceOf[i] = recordSortKey(int32(i)), uint8(len(shards))
		if err := k.out.refuse(e, len(e.Emitted), r, err); err != nil {
			return err
		}
	}
	k.keys, k.routes, k.pieceOf = keys, routes, pieceOf
	k.pieces[len(shards)] = piece{emitted: k.faults.Emitted, last: true}

	k.deal(records)
	return nil
}

// deal gives each shard its items.
func (k *keyedStage) deal(records []*record.Record) {
	shards, step, keys, pieceOf := k.runners, k.node.state, k.keys, k.pieceOf
	var items [maxShards][]state.Item
	var counts [maxShards]int
	for i, n := range shards {
		items[i] = slices.Grow(n.items[:0], len(k.routes))[:len(k.routes)]
	}
	start, bySources := 0, k.node.Sources.Parts != nil
	for i := range k.routes {
		r := &k.routes[i]
		key := keys[start:r.keyEnd]
		start = r.keyEnd
		hash := state.Hash(key)
		shardingHash := hash
		if bySources {
			shardingHash = step.ShardingHash(key, hash, &k.sourceKey)
		}
		shard := uint(state.ShardOf(shardingHash, len(shards))) % maxShards
		pieceOf[r.index] = uint8(shard)
		items[shard][counts[shard]].Set(records[r.index], r.index, key, hash, r.sub)
		counts[shard]++
	}
	for i, n := range shards {
		n.items = items[i][:counts[i]]
	}
}

// othersOf returns what was combined with the record at an index.
func (k *keyedStage) othersOf(index int32) any { return k.combined[k.combinedAt[index]].Others }

// merge takes emissions in order until all are taken, or it returns a runner
// that has more to do and nothing left to take.
func (k *keyedStage) merge(draining bool, in *marks) (stalled *runner) {
	k.merged, k.lastTimer = k.merged[:0], nil
	if k.renumberer != nil {
		k.renumberer.begin(in)
	} else if k.followsRecords() {
		k.mergeByRecord()
		return nil
	}
	for {
		var first *piece
		var head *component.Emission
		for i := range k.pieces {
			p := &k.pieces[i]
			if p.taken == len(p.emitted) {
				if !p.last {
					return k.runners[i]
				}
				continue
			}
			if e := &p.emitted[p.taken]; first == nil || e.SortKey>>32 < head.SortKey>>32 ||
				e.SortKey>>32 == head.SortKey>>32 && p.timerOf(e).compare(first.timerOf(head)) < 0 {
				first, head = p, e
			}
		}
		if first == nil {
			return nil
		}
		first.taken++
		if k.renumberer != nil {
			var t *timer
			if isTimerSortKey(head.SortKey) {
				t = first.timerOf(head)
			}
			k.renumberer.assign(head, t, in)
		}
		k.merged = append(k.merged, *head)
		if draining {
			// With no input to count, each timer is a tick, so a later union does not
			// depend on how many timers a batch holds.
			if t := first.timerOf(head); t != k.lastTimer {
				k.lastTimer = t
				k.ticks++
			}
			head.Record.Tick = k.ticks
		}
	}
}

// followsRecords reports whether all the output is of records, and most records have some.
func (k *keyedStage) followsRecords() bool {
	emitted := 0
	for i := range k.pieces {
		p := &k.pieces[i]
		emitted += len(p.emitted)
		if !p.last || len(p.timers) > 0 {
			return false
		}
	}
	return 2*emitted > len(k.pieceOf)
}

// mergeByRecord compares no sort keys, which the processor could only guess at.
func (k *keyedStage) mergeByRecord() {
	merged := k.merged
	for i, number := range k.pieceOf {
		for p := &k.pieces[number]; p.taken < len(p.emitted) && p.emitted[p.taken].SortKey == recordSortKey(int32(i)); p.taken++ {
			merged = append(merged, p.emitted[p.taken])
		}
	}
	k.merged = merged
}
