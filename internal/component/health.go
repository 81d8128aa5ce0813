package component

import (
	"sync"
	"time"
)

// A LinkState is how an input or output stands with its server.
type LinkState string

// The states. Idle is that of an output that cannot tell until it has something to send.
const (
	Idle       LinkState = "idle"
	Connected  LinkState = "connected"
	Connecting LinkState = "connecting"
	Retrying   LinkState = "retrying"
)

// Health is a Link at one moment.
type Health struct {
	State LinkState  `json:"state" enum:"idle,connecting,connected,retrying"`
	Since time.Time  `json:"since" doc:"When it came into that state."`
	Error string     `json:"error,omitempty" doc:"Why its latest attempt failed."`
	Lag   *int64     `json:"lag,omitempty" doc:"Offsets that it has yet to read."`
	Fresh *time.Time `json:"fresh,omitempty" doc:"When a table's rows were last known to be those of its server."`
}

// A Link keeps the health of an input or output that has a server. It is safe
// for any goroutine, and a nil one keeps nothing.
type Link struct {
	mu     sync.Mutex
	health Health
}

// Health has no State until the link has been told of one.
func (l *Link) Health() Health {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.health
}

func (l *Link) update(change func(*Health)) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.health.State
	change(&l.health)
	if l.health.State != before {
		l.health.Since = time.Now()
	}
}

// Begin notes an attempt, which is news only if it is the first.
func (l *Link) Begin() {
	l.update(func(h *Health) {
		if h.State == "" {
			h.State = Connecting
		}
	})
}

// Set notes a state in which nothing is wrong.
func (l *Link) Set(state LinkState) { l.update(func(h *Health) { h.State, h.Error = state, "" }) }

// Fail notes a failure, whose message must hold no secret.
func (l *Link) Fail(server string, err error) {
	l.update(func(h *Health) { h.State, h.Error = Retrying, server+": "+err.Error() })
}

// SetLag notes how much an input has yet to read.
func (l *Link) SetLag(offsets int64) { l.update(func(h *Health) { h.Lag = &offsets }) }
