//go:build linux

package conformance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir-stream/weir/internal/servertest"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

// A kafka is a real broker, used through kcat, or else kfake.
type kafka struct {
	t        *testing.T
	address  string
	down, up func()
}

var (
	strictFront = sync.OnceValue(servertest.FreeAddress)
	// steadyBroker has short transactions and, for those who sign in at strictFront, access rules, as managed ones do.
	steadyBroker = share(func() (*servertest.Server, error) {
		return servertest.StartKafka(servertest.KafkaOptions{Java: servertest.QuickStart, Listeners: []string{"SASL_PLAINTEXT://" + strictFront()}, Settings: `
sasl.enabled.mechanisms=OAUTHBEARER
listener.name.sasl_plaintext.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS;User:root
transaction.max.timeout.ms=600000`})
	})
	stoppableBroker = share(func() (*servertest.Server, error) {
		return servertest.StartKafka(servertest.KafkaOptions{Java: servertest.QuickStart})
	})
)

// newKafka returns a broker that the test must leave running.
func newKafka(t *testing.T) *kafka {
	if !realServers {
		return fakeKafka(t)
	}
	return &kafka{t: t, address: steadyBroker.use(t).Address}
}

func stoppableKafka(t *testing.T) *kafka {
	if !realServers {
		return fakeKafka(t)
	}
	s := stoppableBroker.take(t)
	return &kafka{t, s.Address, s.Stop, func() {
		must.Succeed(t, s.Start())
		must.Succeed(t, servertest.CreateTopic(s.Address, newName(), 1)) // it answers a little before it leads
	}}
}

func fakeKafka(t *testing.T) *kafka {
	cluster := must.Get(kfake.NewCluster(kfake.NumBrokers(2)))(t)
	t.Cleanup(cluster.Close)
	var down atomic.Bool
	cluster.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		return nil, io.EOF, down.Load()
	})
	return &kafka{t, cluster.ListenAddrs()[0], func() { down.Store(true) }, func() {
		time.Sleep(100 * time.Millisecond)
		down.Store(false)
	}}
}

func (k *kafka) topic(partitions int32) string {
	name := newName()
	must.Succeed(k.t, servertest.CreateTopic(k.address, name, partitions))
	return name
}

func (k *kafka) entry(topic, more string) string {
	return fmt.Sprintf("{kafka: {brokers: %q, topic: %s, %s}}", k.address, topic, more)
}

func (k *kafka) client(options ...kgo.Opt) *kgo.Client {
	client := must.Get(kgo.NewClient(append(options, kgo.SeedBrokers(k.address), kgo.MetadataMinAge(50*time.Millisecond))...))(k.t)
	k.t.Cleanup(client.Close)
	return client
}

// produce sends values to a partition, or to any if it is -1.
func (k *kafka) produce(topic string, partition int32, values ...string) error {
	if realServers {
		_, err := servertest.Run(strings.Join(values, "\n")+"\n", "kcat", "-P", "-b", k.address, "-t", topic, "-p", fmt.Sprint(partition),
			"-X", "enable.idempotence=true", "-X", "sticky.partitioning.linger.ms=0")
		return err
	}
	partitioner := kgo.ManualPartitioner()
	if partition < 0 {
		partitioner = kgo.RoundRobinPartitioner()
	}
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Topic: topic, Partition: partition, Value: []byte(value)})
	}
	return k.client(kgo.RecordPartitioner(partitioner)).ProduceSync(k.t.Context(), records...).FirstErr()
}

// settle waits until a topic has no open transaction: one is marked as ended a little after it is committed.
func (k *kafka) settle(topic string) {
	admin := kadm.NewClient(k.client())
	defer admin.Close()
	must.Eventually(k.t, "transactions have ended", func() bool {
		stable, err := admin.ListCommittedOffsets(k.t.Context(), topic)
		ends, endsErr := admin.ListEndOffsets(k.t.Context(), topic)
		return errors.Join(err, endsErr, stable.Error(), ends.Error()) == nil &&
			maps.EqualFunc(stable[topic], ends[topic], func(a, b kadm.ListedOffset) bool { return a.Offset == b.Offset })
	})
}

// fetch returns a topic's committed messages.
func (k *kafka) fetch(topic string) (records []*kgo.Record) {
	k.settle(topic)
	ctx, cancel := context.WithTimeout(k.t.Context(), must.Patience)
	defer cancel()
	client := k.client(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.FetchMaxWait(20*time.Millisecond))
	defer client.Close()
	behind := map[int32]int64{}
	must.Get(kadm.NewClient(client).ListCommittedOffsets(ctx, topic))(k.t).Each(func(end kadm.ListedOffset) {
		if end.Offset > 0 {
			behind[end.Partition] = end.Offset
		}
	})
	for len(behind) > 0 {
		fetches := client.PollFetches(ctx)
		must.Succeed(k.t, fetches.Err())
		for _, r := range fetches.Records() {
			if !r.Attrs.IsControl() {
				records = append(records, r)
			}
			if r.Offset+1 >= behind[r.Partition] {
				delete(behind, r.Partition)
			}
		}
	}
	return records
}

func (k *kafka) values(topic string) (values []string) {
	if realServers {
		k.settle(topic)
		return lines(must.Get(servertest.Run("", "kcat", "-C", "-e", "-q", "-b", k.address, "-t", topic,
			"-X", "isolation.level=read_committed", "-X", "fetch.wait.max.ms=20"))(k.t))
	}
	for _, r := range k.fetch(topic) {
		values = append(values, string(r.Value))
	}
	return values
}

func kafkaInput(t *testing.T) endpoint {
	k := stoppableKafka(t)
	topic := k.topic(3)
	return endpoint{
		entry: k.entry(topic, ""), exactlyOnce: true, down: k.down, up: k.up,
		send: func(messages []string) error { return k.produce(topic, -1, messages...) },
	}
}

func kafkaOutput(t *testing.T) endpoint {
	k := stoppableKafka(t)
	topic := k.topic(1)
	return endpoint{entry: k.entry(topic, ""), exactlyOnce: true, ordered: true, down: k.down, up: k.up, received: func() (list []delivered) {
		for _, value := range k.values(topic) {
			list = append(list, delivered{payload: value})
		}
		return list
	}}
}
