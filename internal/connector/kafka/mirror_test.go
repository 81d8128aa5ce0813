package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir-stream/weir/internal/weirtest/must"
)

func TestAQuietPartitionsPositionIsCopiedAgain(t *testing.T) {
	cluster := must.Get(kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "t")))(t)
	defer cluster.Close()
	admin := must.Get(kadm.NewOptClient(kgo.SeedBrokers(cluster.ListenAddrs()...)))(t)
	defer admin.Close()
	m := &mirror{group: "g"}
	copied := func() int64 {
		m.copy(t.Context(), admin)
		offsets, _ := admin.FetchOffsets(t.Context(), "g") // there may be no such group
		return offsets["t"][0].At
	}
	m.note(partitionID{"t", 0}, 7)
	first := copied()
	must.Get(admin.DeleteGroup(t.Context(), "g"))(t)
	soon := copied()
	m.copied = m.copied.Add(-copyAnywayEvery)
	if later := copied(); first != 7 || soon != 0 || later != 7 {
		t.Errorf("the group had %d, then %d, then %d", first, soon, later)
	}
}
