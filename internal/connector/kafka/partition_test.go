package kafka

import (
	"log/slog"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir-stream/weir/internal/component"
)

type storedNotes map[string][]byte

func (n storedNotes) Get(key string) ([]byte, error)      { return n[key], nil }
func (storedNotes) List(string) ([]component.Note, error) { return nil, nil }

// A run may crash when only one partition's first chunk is committed. The others
// must still start where `start: latest` put them.
func TestStartingOffsetsAreStoredTogether(t *testing.T) {
	const partitions = 3
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(partitions, "t"))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	seeds := kgo.SeedBrokers(cluster.ListenAddrs()...)
	client, err := kgo.NewClient(seeds, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()

	notes := storedNotes{}
	env := &component.Env{Notes: notes, Log: slog.New(slog.DiscardHandler), ChunkSize: 1000, Wake: func() {}, Claim: func(string) bool { return true }}
	config := &inputConfig{selection: selection{names: []string{"t"}, written: []string{"t"}}, group: "g", start: component.Text{Value: "latest"}, lost: "stop"}
	for run := range 2 {
		for number := range int32(partitions) {
			if err := client.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Partition: number, Value: []byte("{}")}).FirstErr(); err != nil {
				t.Fatal(err)
			}
		}
		sources, err := openConsumer(t.Context(), env, config, []kgo.Opt{seeds})
		if err != nil || len(sources) != partitions {
			t.Fatalf("%d sources, %v", len(sources), err)
		}
		for i, source := range sources {
			if p := source.(*partition); p.next != 1 {
				t.Errorf("run %d starts partition %d at offset %d, want 1", run, i, p.next)
			}
		}
		var chunk component.Chunk
		if err := sources[0].Read(&chunk); err != nil {
			t.Fatal(err)
		}
		for _, note := range chunk.Notes {
			notes[note.Key] = note.Value
		}
		if err := sources[0].Close(); err != nil {
			t.Fatal(err)
		}
	}
}
