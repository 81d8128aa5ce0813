package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir-stream/weir/internal/connector/kafka"
)

// clientPrefix and a member's label make its client id, by which the group describes it.
const clientPrefix = "weir-"

// join enters the consumer group, which only shares out the changelog's partitions: nothing is read through it.
func (m *Member) join() (leave func(), err error) {
	type assignment = map[string][]int32
	connected, cut := context.WithCancel(context.Background())
	client, err := kgo.NewClient(slices.Concat(m.options, []kgo.Opt{
		kgo.WithContext(connected), kgo.ConsumerGroup(m.names.group), kgo.ConsumeTopics(m.names.changelog), kgo.DisableAutoCommit(),
		kgo.Balancers(kgo.CooperativeStickyBalancer()), kgo.SessionTimeout(sessionTimeout), kgo.HeartbeatInterval(heartbeat),
		kgo.RebalanceTimeout(4 * handOverLimit), kgo.WithHooks(&groupWatcher{member: m}),
		kgo.OnPartitionsAssigned(func(_ context.Context, _ *kgo.Client, a assignment) { m.take(a[m.names.changelog]) }),
		kgo.OnPartitionsRevoked(func(_ context.Context, _ *kgo.Client, a assignment) { m.release(a[m.names.changelog], handOverLimit) }),
		kgo.OnPartitionsLost(func(_ context.Context, _ *kgo.Client, a assignment) { m.release(a[m.names.changelog], 0) }),
	})...)
	if err != nil {
		cut()
		return nil, err
	}
	client.PauseFetchTopics(m.names.changelog)
	return func() {
		m.mu.Lock()
		numbers := slices.Collect(maps.Keys(m.tasks))
		m.leaving = true
		m.mu.Unlock()
		m.release(numbers, handOverLimit)
		// Unless it is told, the group waits for the session to end.
		defer time.AfterFunc(2*time.Second, cut).Stop()
		client.Close()
		cut()
	}, nil
}

// A groupWatcher tells the user why a member is not in its group.
type groupWatcher struct {
	member *Member
	warned time.Time
}

func (w *groupWatcher) OnGroupManageError(err error) {
	if m := w.member; kafka.NeedsPerson(err) {
		m.fail(fmt.Errorf("cannot join the group %s: %w", m.names.group, err))
	} else if !errors.Is(err, context.Canceled) && time.Since(w.warned) > sessionTimeout {
		w.warned = time.Now()
		m.Log.Warn("out of the group; will keep trying", "group", m.names.group, "error", err)
	}
}

func (m *Member) take(numbers []int32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(numbers) == 0 || m.leaving {
		return
	}
	m.Log.Info("taking partitions", "partitions", slices.Sorted(slices.Values(numbers)))
	for _, number := range numbers {
		// The watcher stops a member whose changelog has grown.
		if m.tasks[number] == nil && int(number) < m.topics.partitions {
			m.tasks[number] = m.startTask(number)
		}
	}
}

// release returns once partitions have stopped. They have so long to commit what they have read.
func (m *Member) release(numbers []int32, grace time.Duration) {
	tasks := slices.DeleteFunc(m.held(), func(t *task) bool { return !slices.Contains(numbers, t.number) })
	if len(tasks) > 0 {
		m.Log.Info("giving up partitions", "partitions", slices.Sorted(slices.Values(numbers)))
	}
	for _, t := range tasks {
		t.stop()
		defer time.AfterFunc(grace, t.cut).Stop()
	}
	for _, t := range tasks {
		<-t.done
		m.mu.Lock()
		delete(m.tasks, t.number)
		m.mu.Unlock()
	}
}

// held returns the member's tasks, in order.
func (m *Member) held() []*task {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.SortedFunc(maps.Values(m.tasks), func(a, b *task) int { return cmp.Compare(a.number, b.number) })
}

// assignments asks the group for each member's partitions, by label.
func (m *Member) assignments(ctx context.Context) (map[string][]int32, error) {
	groups, err := m.admin.DescribeGroups(ctx, m.names.group)
	if err = cmp.Or(err, groups.Error()); err != nil {
		return nil, err
	}
	all := map[string][]int32{}
	for _, member := range groups[m.names.group].Members {
		label := strings.TrimPrefix(member.ClientID, clientPrefix)
		all[label] = slices.Clip(all[label])
		if assigned, ok := member.Assigned.AsConsumer(); ok {
			for _, topic := range assigned.Topics {
				all[label] = append(all[label], topic.Partitions...)
			}
		}
	}
	return all, nil
}

func (m *Member) isAssigned(ctx context.Context, number int32) bool {
	all, err := m.assignments(ctx)
	return err == nil && slices.Contains(all[m.label], number)
}
