package server_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/cluster"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/server"
	"github.com/weir-stream/weir/internal/server/fleet"
	"github.com/weir-stream/weir/internal/server/host"
)

// fakeKafka has a reading of each of 40 meters, over four partitions.
func fakeKafka(t *testing.T) *kfake.Cluster {
	s := &site{t: t}
	kafka, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(4, "in", "out"))
	s.must(err)
	t.Cleanup(kafka.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(kafka.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	s.must(err)
	defer client.Close()
	var readings []*kgo.Record
	for n := range int32(40) {
		readings = append(readings, &kgo.Record{Topic: "in", Partition: n % 4, Value: fmt.Appendf(nil, `{"at":%d,"meter":"m%d","kwh":%d}`, 1_700_000_000+n, n, 100+n)})
	}
	s.must(client.ProduceSync(context.Background(), readings...).FirstErr())
	return kafka
}

// newMember is the site of `weir run --cluster --listen`.
func newMember(t *testing.T, kafka *kfake.Cluster) *site {
	s, log := &site{t: t, dir: t.TempDir(), client: &http.Client{Transport: new(http.Transport)}}, slog.New(slog.DiscardHandler)
	root, err := pipeline.ParseYAML("usage.yaml", fmt.Appendf(nil, `
time: {field: at, unit: s, lateness: 1s}
inputs: [{kafka: {brokers: %[1]q, topic: in}}]
steps: [{diff: {key: meter, counters: kwh}}]
outputs: [{kafka: {brokers: %[1]q, topic: out}}]`, kafka.ListenAddrs()[0]))
	s.must(err)
	plan, err := pipeline.Build(root, pipeline.Options{Registry: builtin.Registry(), Dir: s.dir})
	s.must(err)
	member, err := cluster.New(plan, cluster.Options{Name: "billing", StateDir: s.dir, Memory: 1 << 28, Log: log})
	s.must(err)
	listening, err := server.Listen(server.Options{Address: "0", Home: s.dir, Log: log})
	s.must(err)
	s.url = listening.URL()
	_, s.token, _ = strings.Cut(listening.Link(), "#token=")

	watcher, whole := host.Watching(plan, engine.Options{StateDir: s.dir, Log: log}, member)
	ended := make(chan error, 2)
	ctx, stop := context.WithCancel(context.Background())
	go func() { ended <- member.Run(ctx, whole) }()
	go func() {
		ended <- listening.Serve(fleet.Watch("usage", s.dir, s.dir, watcher, new(host.Secrets)))
	}()
	t.Cleanup(func() {
		stop()
		s.client.CloseIdleConnections()
		listening.Close()
		s.must(errors.Join(<-ended, <-ended))
	})
	return s
}

func TestEveryMemberOfAClusterServesAllOfIt(t *testing.T) {
	kafka := fakeKafka(t)
	for _, s := range []*site{newMember(t, kafka), newMember(t, kafka)} {
		await(t, "2", func() string {
			_, metrics := s.send("GET", "/metrics", "")
			return fmt.Sprint(strings.Count(metrics, `phase="running"`))
		})
		s.await("/api/pipelines/usage/state", `"keys":40`)
		for n := range 40 {
			s.await(fmt.Sprintf("/api/pipelines/usage/state/diff?key=m%d", n), fmt.Sprint(100+n))
		}
		s.expect(404, "GET /api/pipelines/usage/state/dif", "", "diff")
		s.expect(422, "GET /api/pipelines/usage/state/diff?cursor=!", "", "cursor")
		if roster := decode[cluster.Roster](t, s.expect(200, "GET /api/pipelines/usage/cluster", "")); len(roster.Members) != 2 || roster.Name != "billing" {
			t.Errorf("%+v", roster)
		}
	}
}

func TestConsoleCluster(t *testing.T) {
	p, kafka := newPage(t), fakeKafka(t)
	s := newMember(t, kafka)
	p.open(s.url, s.token, "/pipelines/usage/keys?search=M17")
	p.see("tbody", "m17", "117")
	p.lacks("tbody", "m18")
	p.press(".tabs a", "cluster")
	p.see(".member", "this member", "40 read", "running", "2023-11-14")
	p.see("main", "diff takes its records through the exchange")

	changelog := kafka.TopicInfo("weir-billing.changelog").TopicID
	// The newcomer cannot finish restoring while it cannot fetch.
	stalled := make(chan struct{})
	resume := sync.OnceFunc(func() { close(stalled) })
	defer resume()
	kafka.ControlKey(int16(kmsg.Fetch), func(r kmsg.Request) (kmsg.Response, error, bool) {
		kafka.KeepControl()
		if topics := r.(*kmsg.FetchRequest).Topics; len(topics) > 0 && topics[0].TopicID == changelog {
			kafka.SleepControl(func() { <-stalled })
		}
		return nil, nil, false
	})
	newMember(t, kafka)
	p.see(".member:has(progress)", "restoring", "0 of ")
	p.see(".tiles", "of 4")
	resume()
	await(t, "4", func() string { return p.eval(`document.querySelectorAll(".member .status.running").length`) })
	p.checkInert()
}
