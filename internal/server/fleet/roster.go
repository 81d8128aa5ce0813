package fleet

import (
	"context"

	"github.com/weir-stream/weir/internal/cluster"
)

// Roster describes the pipeline's whole cluster. It holds no secrets.
func (p *Pipeline) Roster(ctx context.Context) (cluster.Roster, error) {
	if p.member == nil {
		return cluster.Roster{}, conflictf("this pipeline was not started with --cluster")
	}
	roster, err := p.member.Roster(ctx)
	for _, member := range roster.Members {
		p.Secrets().hideInPartitions(member.Partitions)
	}
	return roster, err
}

func (s *Secrets) hideInPartitions(partitions []cluster.Partition) []cluster.Partition {
	for i := range partitions {
		partitions[i].Error = s.Hide(partitions[i].Error)
	}
	return partitions
}
