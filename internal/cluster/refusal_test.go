package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/state"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

func TestWhatCannotBeSpreadIsRefused(t *testing.T) {
	plain := Pipeline("  - dedup: {key: id}\n")
	for text, want := range map[string]string{
		Pipeline("  - script: {key: user, on_transform: 'store.set(\"n\", 1)'}"):                                     "step script cannot run on a cluster: all its keys share state",
		Pipeline("  - window: {key: user, tumbling: 1s, expect: [u1], measures: {n: count}}"):                        "step window cannot run on a cluster",
		Pipeline("  - time: {field: then, unit: s, lateness: 1s}\n  - window: {tumbling: 1s, measures: {n: count}}"): "waits on times that step time sets",
		strings.Replace(plain, "{kafka: {BROKERS, topic: OUT}}", "{file: out.jsonl}", 1):                             "the file output file cannot run on a cluster",
		strings.Replace(plain, "{kafka: {BROKERS, topic: in}}", "{stdin: {}}", 1):                                    "the stdin input stdin cannot run on a cluster",
		strings.Replace(plain, "topic: in}", "topic: in*}", 1):                                                       "with a pattern",
		strings.Replace(plain, "topic: OUT}", "topic: OUT, transactions: false}", 1):                                 "only in Kafka's or PostgreSQL's transactions",
		plain + "rejects: {file: rejects.jsonl}":                                                                     "rejects cannot go to a file",
	} {
		s := &Site{T: t, Brokers: "127.0.0.1:1", Pipeline: text}
		if _, err := Check(s.plan("out")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// established returns a cluster that has state, and the folder of a member that has stopped.
func established(t *testing.T) (*Site, string) {
	s, dir := fakeSite(t, 2, Chain), t.TempDir()
	s.Scatter("in", 2, Readings(0, 1000))
	m, out := s.start(dir, engine.Options{}), s.Tail("out")
	must.Eventually(t, "rows", func() bool { return out.Len() > 0 })
	m.stop()
	return s, dir
}

func (s *Site) remove(topic string) { must.Get(s.Admin.DeleteTopic(context.Background(), topic))(s.T) }

func (s *Site) create(topic string, partitions int32) {
	must.Get(s.Admin.CreateTopic(context.Background(), partitions, 1, nil, topic))(s.T)
}

// Set changes one of a topic's settings.
func (s *Site) Set(topic, name, value string) {
	results := must.Get(s.Admin.AlterTopicConfigs(context.Background(), []kadm.AlterConfig{{Name: name, Value: &value}}, topic))(s.T)
	must.Succeed(s.T, results[0].Err)
}

func (s *Site) edit(old, now string) { s.Pipeline = strings.Replace(s.Pipeline, old, now, 1) }

func TestChangesThatStateCannotFollowAreRefused(t *testing.T) {
	thorough(t)
	t.Parallel()
	for name, c := range map[string]struct {
		change func(*Site)
		wiped  bool
		want   string
	}{
		"more partitions":          {want: "has 2 partitions and needs 3", change: func(s *Site) { must.Get(s.Admin.CreatePartitions(context.Background(), 1, "in"))(s.T) }},
		"a new input":              {want: "topic in was deleted and made again", wiped: true, change: func(s *Site) { s.remove("in"); s.create("in", 2) }},
		"a new changelog":          {want: "weir-test.changelog was deleted and made again", change: func(s *Site) { s.remove("weir-test.changelog") }},
		"and no cache":             {want: "weir-test.changelog was", wiped: true, change: func(s *Site) { s.remove("weir-test.changelog") }},
		"a new exchange":           {want: "weir-test.exchange was deleted and made again", change: func(s *Site) { s.remove("weir-test.exchange") }},
		"another key":              {want: "key was", wiped: true, change: func(s *Site) { s.edit("key: id", "key: [id, user]") }},
		"a declaration":            {want: "keyed steps are not those", change: func(s *Site) { s.edit("topic: in}", "topic: in, partitioned_by: id}") }},
		"a changelog that forgets": {want: "cleanup.policy=delete", change: func(s *Site) { s.Set("weir-test.changelog", "cleanup.policy", "delete") }},
	} {
		t.Run(name, func(t *testing.T) {
			s, dir := established(t)
			c.change(s)
			if c.wiped {
				dir = t.TempDir()
			}
			s.launch(dir, engine.Options{}).refused(t, c.want)
		})
	}
}

func TestARunningMemberStopsWhenPartitionsAreAdded(t *testing.T) {
	s := fakeSite(t, 2, Chain)
	m := s.launch(t.TempDir(), engine.Options{})
	must.Eventually(t, "starting", func() bool { return len(m.running()) == 2 })
	must.Get(s.Admin.CreatePartitions(context.Background(), 1, "in"))(t)
	m.refused(t, "topic in had 2 partitions and now has 3")
}

func TestAFalseDeclarationStopsTheRun(t *testing.T) {
	s := fakeSite(t, 4, declared(Pipeline("  - diff: {key: user, counters: kwh}")))
	s.Scatter("in", 4, Readings(0, 100))
	s.launch(t.TempDir(), engine.Options{}).refused(t, "declared to be partitioned by user (crc32)", "belongs in")
}

func TestOneTransactionCannotCoverTwoKafkas(t *testing.T) {
	other := must.Get(kfake.NewCluster(kfake.NumBrokers(1), kfake.ClusterID("other"), kfake.SeedTopics(1, "out")))(t)
	t.Cleanup(other.Close)
	s := fakeSite(t, 1, strings.Replace(Chain, "BROKERS, topic: OUT", "brokers: '"+other.ListenAddrs()[0]+"', topic: OUT", 1))
	s.launch(t.TempDir(), engine.Options{}).refused(t, "different Kafka clusters")
}

func TestACacheThatCannotBeTrustedIsMadeAgain(t *testing.T) {
	thorough(t)
	s, dir := established(t)
	must.Succeed(t, os.RemoveAll(filepath.Join(dir, "cluster-test", "0", "db")))
	// The other has a key that the changelog no longer knows was deleted.
	store := must.Get(state.Open(filepath.Join(dir, "cluster-test", "1"), state.Options{FS: disk.OS}))(t)
	var mark bookmark
	must.Succeed(t, json.Unmarshal(must.Get(store.Bookmark())(t), &mark))
	mark.Since = time.Now().Add(-week)
	replay := store.Replay()
	replay.Add([]byte("nengine\x00sealed"), []byte{1})
	must.Succeed(t, errors.Join(replay.Store(mark.encode()), store.Close()))

	s.Scatter("in", 2, Readings(1000, 2000))
	want, _ := s.Alone()
	m := s.start(dir, engine.Options{})
	Compare(t, s.Tail("out"), want)
	if strings.Count(m.logged(), "the cache will be made again") != 2 {
		t.Error(m.logged())
	}
}

// The fencing is Kafka's, but only if timers go through the same transactions as records.
func TestAFencedPartitionCommitsNothingMore(t *testing.T) {
	_, untimed, _ := strings.Cut(Pipeline(`
  - script: {key: user, on_transform: 'session.data.wait = payload.wait; session.setTimeout(new Date(Date.now() + payload.wait))'}`), "\n")
	s := fakeSite(t, 1, strings.Replace(untimed, "topic: in}", "topic: in, partitioned_by: user}", 1))
	m, out, timers := s.fresh(), s.Tail("out"), 0
	must.Eventually(t, "starting", func() bool { return len(m.running()) == 1 })
	// On a busy machine the timer may come before the fence, so it is set again, for longer.
	for wait, inTime := time.Second, false; !inTime; wait *= 2 {
		due := time.Now().Add(wait)
		s.Produce("in", []string{fmt.Sprintf(`{"user":"u","wait":%d}`, wait.Milliseconds())}, into(0))
		must.Eventually(t, "a session", func() bool {
			return out.Len() > timers || len(allPages(t, m, engine.Query{Step: "script", Limit: 1})) == 1
		})
		successor := must.Get(m.newLink(context.Background(), 0))(t)
		err := successor.commit(func(yield func(key, value []byte) bool) { yield([]byte(claimKey), []byte("another")) })
		inTime = err == nil && time.Now().Before(due)
		successor.close()
		timers++
		must.Eventually(t, "the timer", func() bool { return out.Len() >= timers })
	}
	m.stop()
	if out.Len() != timers || !strings.Contains(m.logged(), "interrupted") {
		t.Errorf("%v\n%s", out.Sorted(), m.logged())
	}
}
