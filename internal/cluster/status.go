package cluster

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/connector/kafka"
	"github.com/weir-stream/weir/internal/exchange"
)

// A Phase is what a partition is doing.
type Phase string

// The phases. A partition is Unknown if its member does not answer, or it has none.
const (
	Starting    Phase = "starting"
	Restoring   Phase = "restoring"
	Running     Phase = "running"
	Interrupted Phase = "interrupted"
	Unknown     Phase = "unknown"
)

// A Roster is every member and partition.
type Roster struct {
	Name    string         `json:"name"`
	Self    string         `json:"self" doc:"The member that was asked."`
	Members []MemberStatus `json:"members"`
	// Unassigned is for the moments of a rebalance.
	Unassigned []int    `json:"unassigned,omitempty" doc:"Partitions that no member has."`
	Layout     []string `json:"layout,omitempty" doc:"How each keyed step gets its records."`
}

// A MemberStatus is one member's partitions, and its figures since it started.
type MemberStatus struct {
	Name       string      `json:"name"`
	Answered   bool        `json:"answered"`
	Read       int64       `json:"read"`
	Written    int64       `json:"written"`
	Rejected   int64       `json:"rejected"`
	Partitions []Partition `json:"partitions"`
}

// A Partition is how one is getting on.
type Partition struct {
	Number    int       `json:"number"`
	Phase     Phase     `json:"phase" enum:"starting,restoring,running,interrupted,unknown"`
	Error     string    `json:"error,omitempty" doc:"What interrupted it."`
	Lag       int64     `json:"lag" doc:"Offsets of its inputs that have not been read."`
	Watermark time.Time `json:"watermark,omitzero"`
	Restored  int64     `json:"restored,omitempty" doc:"Offsets of the changelog that have been read, out of to_restore."`
	ToRestore int64     `json:"to_restore,omitempty"`
}

// Partitions describes those that this member has.
func (m *Member) Partitions() []Partition {
	list := []Partition{}
	for _, t := range m.held() {
		list = append(list, t.describe())
	}
	return list
}

func (t *task) describe() Partition {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.status
	if t.run == nil {
		return p
	}
	select {
	case <-t.run.Started():
		p.Phase, p.Watermark = Running, t.run.Vitals().Watermark
	default:
	}
	for _, source := range t.sources {
		p.Lag += kafka.Lag(source)
	}
	return p
}

func (m *Member) ownStatus() *MemberStatus {
	s := m.engine.Summary()
	return &MemberStatus{Name: m.label, Answered: true, Read: s.Read, Written: s.Written, Rejected: s.Rejected, Partitions: m.Partitions()}
}

// Roster asks the group for its members, and each of those for its partitions.
func (m *Member) Roster(ctx context.Context) (Roster, error) {
	const patience = 2 * time.Second
	status := Roster{Name: m.Name, Self: m.label, Members: []MemberStatus{}}
	if err := m.checkJoined(); err != nil {
		return status, err
	}
	assigned, err := m.assignments(ctx)
	if err != nil {
		return status, Unavailable("Kafka did not describe the group: " + err.Error())
	}
	members, silent := map[string]MemberStatus{}, len(assigned)
	for label, numbers := range assigned {
		member := MemberStatus{Name: label, Partitions: []Partition{}}
		for _, number := range slices.Sorted(slices.Values(numbers)) {
			member.Partitions = append(member.Partitions, Partition{Number: int(number), Phase: Unknown})
		}
		members[label] = member
	}
	// Those that stay silent are shown as such.
	_ = m.ask(ctx, question{}, patience, func(a answer) bool {
		if a.Status != nil {
			if known, ok := members[a.Status.Name]; ok && !known.Answered {
				silent--
			}
			members[a.Status.Name] = *a.Status
		}
		return silent == 0
	})
	held := map[int]bool{}
	for _, label := range slices.Sorted(maps.Keys(members)) {
		status.Members = append(status.Members, members[label])
		for _, p := range members[label].Partitions {
			held[p.Number] = true
		}
	}
	for number := range m.topics.partitions {
		if !held[number] {
			status.Unassigned = append(status.Unassigned, number)
		}
	}
	status.Layout = exchange.Describe(m.layout.Placements())
	return status, nil
}
