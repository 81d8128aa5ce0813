package exchange

import (
	"slices"
	"time"
)

const (
	// idlePace is how often a partition commits while only the wall clock moves.
	// Left to answer each other at once, the partitions would never rest.
	idlePace = time.Second
	// A partition that has been silent for this long may be down.
	silenceLimit = 3 * idlePace
)

func (x *Exchange) noteTraffic() { x.traffic, x.changed = true, true }

// IsQuiet reports that no partition has handled a record since the last call, and that all
// have been heard from lately. Otherwise the stream is not idle, however quiet this partition is.
func (x *Exchange) IsQuiet() bool {
	if x.traffic {
		x.traffic, x.lastTraffic = false, time.Now()
		return false
	}
	limit := time.Now().Add(-silenceLimit)
	return !slices.ContainsFunc(x.heardAt, limit.After)
}

func (x *Exchange) heartbeatIsDue() bool { return x.layout.idles && time.Since(x.lastSent) > idlePace }

// WantsCommit says whether others wait to hear from this partition, and whether it will soon have to stop for that.
func (x *Exchange) WantsCommit() (wanted, urgent bool) {
	isActive := x.traffic || time.Since(x.lastTraffic) < idlePace
	urgent = slices.ContainsFunc(x.ports, func(p *Port) bool { return 2*p.uncommitted > x.window() || p.uncommitted > 0 && p.isFull() })
	return (x.changed || x.moved) && (isActive || time.Since(x.lastCommit) > idlePace) || x.heartbeatIsDue(), urgent
}
