package fleet

import (
	"context"

	"github.com/weir-stream/weir/internal/cluster"
	"github.com/weir-stream/weir/internal/server/host"
)

func (p *Pipeline) member() *cluster.Member {
	if p.watched == nil {
		return nil
	}
	return p.watched.Member()
}

// Roster describes the pipeline's whole cluster. It holds no secrets.
func (p *Pipeline) Roster(ctx context.Context) (cluster.Roster, error) {
	if p.member() == nil {
		return cluster.Roster{}, host.Conflict("this pipeline was not started with --cluster")
	}
	roster, err := p.member().Roster(ctx)
	for _, member := range roster.Members {
		hideInPartitions(member.Partitions, p.Secrets())
	}
	return roster, err
}

func hideInPartitions(partitions []cluster.Partition, secrets *host.Secrets) []cluster.Partition {
	for i := range partitions {
		partitions[i].Error = secrets.Hide(partitions[i].Error)
	}
	return partitions
}
