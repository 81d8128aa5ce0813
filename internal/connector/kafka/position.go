package kafka

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/remote"
)

// A position is the note "position/TOPIC/PARTITION".
type position struct {
	// next is the offset to read next.
	next int64
	// ordinal keeps a partition's place among the input's sources when others are added.
	ordinal uint64
	topicID kadm.TopicID
	// within counts the entries that have been read of the next message, which is a long one. It is stored only if there are some.
	within int
}

func (p position) encode() []byte {
	stored := record.AppendBytes(binary.AppendUvarint(binary.AppendVarint(nil, p.next), p.ordinal), p.topicID[:])
	if p.within > 0 {
		stored = binary.AppendUvarint(stored, uint64(p.within))
	}
	return stored
}

func decodePosition(stored []byte) (position, error) {
	r := record.NewReader(stored)
	p := position{next: r.Int(), ordinal: r.Uint()}
	copy(p.topicID[:], r.Bytes())
	if r.More() {
		p.within = int(r.Uint())
	}
	return p, r.Err()
}

const positionPrefix = "position/"

const lostAdvice = "records may have been lost. To go on from what the topic has, run once with `lost: skip`"

// discover notes where each partition ends, and begins reading those that are new.
func (c *consumer) discover(ctx context.Context, start string) ([]component.Source, error) {
	names, topics, err := c.listTopics(ctx)
	if err != nil || len(names) == 0 {
		return nil, err
	}
	var found []*partition
	for _, name := range names {
		for _, detail := range topics[name].Partitions.Sorted() {
			// Only this function adds partitions, so it may look without the lock.
			id := partitionID{name, detail.Partition}
			if p := c.partitions[id]; !c.config.shares(id.number) {
				continue
			} else if p == nil {
				found = append(found, newPartition(c, id, topics[name].ID))
			} else if isRecreated(p.topicID, topics[name].ID) {
				return nil, recreatedError(name)
			}
		}
	}
	ends, err := c.admin.ListCommittedOffsets(ctx, names...)
	if err = cmp.Or(err, ends.Error()); err != nil {
		return nil, err
	}
	if err := c.place(ctx, names, found, start, ends); err != nil {
		return nil, err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	var sources []component.Source
	for _, p := range found {
		p.ordinal, p.fetched = uint64(len(c.partitions)), p.next
		c.partitions[p.partitionID], sources = p, append(sources, p)
		c.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{p.topic: {p.number: kgo.NoResetOffset().At(p.next)}})
	}
	ends.Each(func(end kadm.ListedOffset) {
		if p := c.partitions[partitionID{end.Topic, end.Partition}]; p != nil {
			p.end, p.inDoubt = max(p.end, end.Offset), false
		}
	})
	return sources, nil
}

func isRecreated(was, is kadm.TopicID) bool {
	return was != is && was != kadm.TopicID{} && is != kadm.TopicID{}
}

func recreatedError(topic string) error {
	return remote.Permanentf("%s is not the topic that this state folder has been reading: it was deleted and made again, or this is another cluster; %s", topic, lostAdvice)
}

// place decides where to start reading partitions, and puts them in their lasting order.
func (c *consumer) place(ctx context.Context, names []string, found []*partition, start string, ends kadm.ListedOffsets) error {
	if len(found) == 0 {
		return nil
	}
	firsts, err := c.admin.ListStartOffsets(ctx, names...)
	if err = cmp.Or(err, firsts.Error()); err != nil {
		return err
	}
	lasts, err := c.admin.ListEndOffsets(ctx, names...)
	if err = cmp.Or(err, lasts.Error()); err != nil {
		return err
	}
	chosen, err := c.chosenStarts(ctx, names, start)
	if err != nil {
		return err
	}
	begun, err := c.hasBegun()
	if err != nil {
		return remote.Permanentf("%w", err)
	}
	known := map[string]bool{}
	for _, p := range found {
		first, hasFirst := firsts.Lookup(p.topic, p.number)
		last, hasLast := lasts.Lookup(p.topic, p.number)
		end, hasEnd := ends.Lookup(p.topic, p.number)
		if !hasFirst || !hasLast || !hasEnd {
			return fmt.Errorf("partition %d of %s has no leader", p.number, p.topic)
		}
		stored, err := c.env.Notes.Get(p.noteKey)
		if err != nil {
			return remote.Permanentf("%w", err)
		}
		p.next, p.ordinal = first.Offset, math.MaxUint64
		switch wanted, ok := chosen.Lookup(p.topic, p.number); {
		case stored != nil:
			known[p.topic] = true
			if err := p.resume(stored, first.Offset); err != nil {
				return err
			}
		case known[p.topic]: // a partition that was added while Weir was stopped is read whole
		case begun && !slices.Contains(c.config.names, p.topic): // as is a topic that has come to match a pattern
		case ok && wanted.At >= 0:
			p.next = wanted.At
		case start == "latest" || start == "group_or_latest":
			p.next = end.Offset
		}
		if nearest := min(max(p.next, first.Offset), last.Offset); nearest != p.next {
			problem := fmt.Sprintf("partition %d of %s was to be read from offset %d, but now runs from %d to %d", p.number, p.topic, p.next, first.Offset, last.Offset)
			if c.config.lost == "stop" {
				return remote.Permanentf("%s; %s", problem, lostAdvice)
			}
			c.env.Warn("%s; went on from %d", problem, nearest)
			p.next, p.within = nearest, 0
		}
	}
	slices.SortStableFunc(found, func(a, b *partition) int { return cmp.Compare(a.ordinal, b.ordinal) })
	return nil
}

// chosenStarts returns the offsets that a group or a time gives.
func (c *consumer) chosenStarts(ctx context.Context, names []string, start string) (kadm.Offsets, error) {
	switch {
	case start == "group" || start == "group_or_latest":
		group, err := c.admin.FetchOffsets(kadm.RequireStable(ctx), c.config.group)
		if err = cmp.Or(err, group.Error()); errors.Is(err, kerr.GroupIDNotFound) {
			return nil, nil
		}
		return group.Offsets(), err
	case slices.Contains(starts, start):
		return nil, nil
	}
	after, err := c.admin.ListOffsetsAfterMilli(ctx, c.config.startTime.UTC().UnixMilli(), names...)
	return after.Offsets(), cmp.Or(err, after.Error())
}

// hasBegun reports whether an earlier run has read a topic that matches a pattern.
func (c *consumer) hasBegun() (bool, error) {
	if len(c.config.patterns) == 0 {
		return false, nil
	}
	notes, err := c.env.Notes.List(positionPrefix)
	return slices.ContainsFunc(notes, func(note component.Note) bool {
		topic, _, _ := strings.Cut(strings.TrimPrefix(note.Key, positionPrefix), "/")
		return c.config.includes(topic)
	}), err
}

func (p *partition) resume(stored []byte, first int64) error {
	was, err := decodePosition(stored)
	if err != nil {
		return remote.Permanentf("%w", err)
	}
	p.next, p.within, p.ordinal = was.next, was.within, was.ordinal
	if isRecreated(was.topicID, p.topicID) {
		if p.config.lost == "stop" {
			return recreatedError(p.topic)
		}
		p.env.Warn("%s is a new topic of the same name, so it was read from its start", p.topic)
		p.next, p.within = first, 0
	}
	return nil
}

// crossGaps finds partitions that seem to be behind only because compaction has
// removed their last messages. The client passes such a gap without saying so,
// and the merge would wait for ever.
func (c *consumer) crossGaps(ctx context.Context) {
	stalled := map[*partition]int64{}
	c.mu.Lock()
	for _, p := range c.partitions {
		if p.fetched < p.end && p.fetched == p.fetchedAtLastLook && len(p.queue) == 0 {
			stalled[p] = p.fetched
		}
		p.fetchedAtLastLook = p.fetched
	}
	c.mu.Unlock()
	for p, offset := range stalled {
		if end, ok := c.emptyUntil(ctx, p, offset); ok {
			c.mu.Lock()
			p.fetched = max(p.fetched, end)
			c.mu.Unlock()
		}
	}
}

// emptyUntil returns the offset up to which a partition has nothing to read after offset.
func (c *consumer) emptyUntil(ctx context.Context, p *partition, offset int64) (int64, bool) {
	leader, _, err := c.client.PartitionLeader(p.topic, p.number)
	if err != nil || leader < 0 {
		return 0, false
	}
	messages, next, err := fetchOnce(ctx, c.client.Broker(int(leader)), partitionID{p.topic, p.number}, p.topicID, offset, c.inflater)
	return next, err == nil && len(messages) == 0
}
