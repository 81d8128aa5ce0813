package engine

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// ErrNotOpen is the result of inspecting a run that has not started, has ended or has no state folder.
var ErrNotOpen = errors.New("the run has no state folder open")

// An opening lends the store to other goroutines between a run's start and its end.
type opening struct {
	started chan struct{}
	// askedAt is when the state was last inspected, in Unix nanoseconds.
	askedAt atomic.Int64

	mu        sync.RWMutex
	inspector *Inspector
}

func (e *Engine) announceStart() error {
	defer close(e.opening.started)
	if !e.durable() {
		return nil
	}
	m, err := readManifest(e.store)
	if err == nil {
		for _, step := range e.steps {
			if step.Saved != nil {
				m.steps[step.Name] = step.Saved
			}
		}
		e.opening.set(&Inspector{store: e.store, manifest: m, registry: e.plan.Registry})
	}
	return err
}

func (o *opening) set(inspector *Inspector) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.inspector = inspector
}

// Started is closed once the state, inputs and outputs are open. It never is if that fails.
func (e *Engine) Started() <-chan struct{} { return e.opening.started }

// Inspect lends the committed state, only to be read, while the run goes on. The
// run cannot end until read returns. It may be called from any goroutine.
func (e *Engine) Inspect(read func(*Inspector) error) error {
	e.opening.askedAt.Store(time.Now().UnixNano())
	e.opening.mu.RLock()
	defer e.opening.mu.RUnlock()
	if e.opening.inspector == nil {
		return ErrNotOpen
	}
	if err := e.store.Err(); err != nil {
		return err
	}
	return read(e.opening.inspector)
}

// giveWay is called between batches. While workers keep every core busy, a thread that
// has a query to answer waits for the kernel's next tick, milliseconds away, unless one
// steps aside. That also favours other processes, so it is done only while queries come.
func (o *opening) giveWay() {
	const courtesy = 10 * time.Second
	if at := o.askedAt.Load(); at != 0 && time.Since(time.Unix(0, at)) < courtesy {
		yieldCore()
	}
}

// Vitals say how a run is keeping up.
type Vitals struct {
	// Watermark is that of the inputs. It is zero until it has moved.
	Watermark time.Time
	// HeldBy names the input that keeps it behind the other inputs' times, if one does.
	HeldBy string
	// CommitTime is how long the last commit took.
	CommitTime time.Duration
}

// Vitals may be called at any time, from any goroutine.
func (e *Engine) Vitals() (v Vitals) {
	e.ledger.mu.Lock()
	defer e.ledger.mu.Unlock()
	watermark := record.Time(e.watermark.Load())
	if e.peers == nil && len(e.ledger.partitions) > 0 {
		watermark = record.EndOfTime
		for _, run := range e.ledger.partitions {
			watermark = min(watermark, record.Time(run.watermark.Load()))
		}
	}
	if watermark != unset {
		v.Watermark = watermark.UTC()
	}
	v.HeldBy, v.CommitTime = e.heldBy(), e.ledger.commitTime
	return v
}

// sideName names a step's stream as `from` does.
func (n *stepNode) sideName(side component.Side) string {
	if side == component.Main {
		return n.Name
	}
	return n.Name + "." + n.Sides[side-1]
}
