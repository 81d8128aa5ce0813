package cluster

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir-stream/weir/internal/weirtest/must"
)

// A broker may forget a producer whose messages have all been trimmed. The client then takes a new epoch, and says nothing.
func TestATransactionThatLostItsEpochIsRepeatedWhole(t *testing.T) {
	t.Parallel()
	fake := must.Get(kfake.NewCluster(kfake.NumBrokers(2), kfake.SeedTopics(1, "in", "out")))(t)
	t.Cleanup(fake.Close)
	s := NewSite(t, fake.ListenAddrs()[0], Pipeline("  - dedup: {key: at}"))
	m, out := s.fresh(), s.Tail("out")
	must.Eventually(t, "starting", func() bool { return len(m.running()) == 1 })
	const exchangeNode = 1
	for topic, node := range map[string]int32{"out": 0, "weir-test.changelog": 0, "weir-test.rejects": 0, "weir-test.exchange": exchangeNode} {
		must.Succeed(t, fake.MoveTopicPartition(topic, 0, node))
	}
	s.Scatter("in", 1, Readings(0, 100))
	must.Eventually(t, "rows", func() bool { return out.Len() == 100 })
	// These pauses make it likely that the transaction with the reject is hit, after the other broker has answered. The test holds either way.
	time.Sleep(surplusWait)
	fake.ControlKey(int16(kmsg.Produce), func(r kmsg.Request) (kmsg.Response, error, bool) {
		request := r.(*kmsg.ProduceRequest)
		if request.TransactionID == nil || fake.CurrentNode() != exchangeNode {
			return nil, nil, false
		}
		fake.SleepControl(func() { time.Sleep(200 * time.Millisecond) })
		response, partition := request.ResponseKind().(*kmsg.ProduceResponse), kmsg.NewProduceResponseTopicPartition()
		partition.ErrorCode, partition.LogStartOffset = kerr.UnknownProducerID.Code, 1000
		topic := request.Topics[0]
		response.Topics = []kmsg.ProduceResponseTopic{{Topic: topic.Topic, TopicID: topic.TopicID, Partitions: []kmsg.ProduceResponseTopicPartition{partition}}}
		return response, nil, true
	})
	s.Scatter("in", 1, append(Readings(100, 200), "nonsense"))
	rejects := s.Tail("weir-test.rejects")
	must.Eventually(t, "the rows and the reject", func() bool { return out.Len() == 200 && rejects.Len() == 1 })
	if !strings.Contains(m.logged(), "interrupted") {
		t.Error(m.logged())
	}
}

func TestStepsSettingsStayOutOfKafka(t *testing.T) {
	s := fakeSite(t, 1, Pipeline(`  - script: {key: user, on_transform: 'session.data.n = "s3cret".length; push(payload)'}`))
	s.Scatter("in", 1, Readings(0, 1))
	s.fresh()
	out := s.Tail("out")
	must.Eventually(t, "a row", func() bool { return out.Len() == 1 })
	changelog := s.Tail("weir-test.changelog")
	stored := func() string { return strings.Join(changelog.Sorted(), "\n") }
	must.Eventually(t, "the step's note", func() bool { return strings.Contains(stored(), `"kind":"script"`) })
	if strings.Contains(stored(), "s3cret") {
		t.Errorf("%q", stored())
	}
}
