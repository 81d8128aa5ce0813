package engine

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/weir-stream/weir/internal/component"
)

// A Connection is the health of an input, output or table that has a server.
type Connection struct {
	Role string `json:"role" enum:"input,output,table,cluster"`
	Name string `json:"name" doc:"That of its node, or of the place for rejects or statistics."`
	component.Health
}

// links holds a run's links, until it ends.
type links struct {
	mu  sync.Mutex
	all []namedLink
}

type namedLink struct {
	role, name string
	*component.Link
}

// NewLink returns a link that Connections reports. Its role is a namespace's first part.
func (e *Engine) NewLink(namespace, name string) *component.Link {
	role, _, _ := strings.Cut(namespace, "/")
	e.links.mu.Lock()
	defer e.links.mu.Unlock()
	// Outputs may share a name.
	unique := name
	for n := 2; slices.ContainsFunc(e.links.all, func(l namedLink) bool { return l.role == role && l.name == unique }); n++ {
		unique = name + "#" + strconv.Itoa(n)
	}
	link := new(component.Link)
	e.links.all = append(e.links.all, namedLink{role, unique, link})
	return link
}

func (l *links) clear() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = nil
}

func (l *links) list() []namedLink {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.all
}

// Connections may be called at any time, from any goroutine. For a cluster's
// member it gives the worst of its partitions' states, and the sum of their lags.
func (e *Engine) Connections() (list []Connection) {
	all := slices.Clone(e.links.list())
	e.ledger.mu.Lock()
	for _, partition := range e.ledger.partitions {
		all = append(all, partition.links.list()...)
	}
	e.ledger.mu.Unlock()
	for _, link := range all {
		health := link.Health()
		switch i := slices.IndexFunc(list, func(c Connection) bool { return c.Role == link.role && c.Name == link.name }); {
		case health.State == "":
		case i < 0:
			list = append(list, Connection{link.role, link.name, health})
		default:
			list[i].Health = worse(list[i].Health, health)
		}
	}
	return append(list, e.tableConnections()...)
}

var bestFirst = []component.LinkState{component.Idle, component.Connected, component.Connecting, component.Retrying}

func worse(a, b component.Health) component.Health {
	rankA, rankB := slices.Index(bestFirst, a.State), slices.Index(bestFirst, b.State)
	if rankB > rankA || rankB == rankA && b.Since.Before(a.Since) {
		a, b = b, a
	}
	if a.Lag == nil {
		a.Lag = b.Lag
	} else if b.Lag != nil {
		a.Lag = new(*a.Lag + *b.Lag)
	}
	return a
}
