// Package live holds what the connectors to other systems share: the outbox, identities and OAuth.
package live

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/remote"
)

// An outbox is a Sink that stores messages in the commit that produced them and
// delivers them afterwards, so that nothing is seen that a crash could take back.
type outbox struct {
	Route
	ctx      context.Context
	end      context.CancelFunc
	env      *component.Env
	identity *Identity
	screener Screener
	stream   string
	// inherited counts the messages that earlier runs wrote.
	inherited uint64

	// using is held to use the destination, but for Append, and guards the fields after it.
	using sync.Mutex
	// watched says that the watch has begun, and replaced that it has dropped the last delivery's connection.
	watched, replaced bool
	// away says that the last attempt, by either, failed.
	away bool

	// open gathers what has been written since the last checkpoint.
	open     parcel
	openSize int
	// packed and compressed are buffers for notes.
	packed, compressed []byte
	// published is closed when the last checkpoint's delivery has ended. Until then the fields below are its own.
	published chan struct{}

	// held are stored and not yet delivered, and spent the keys of those that now are.
	held      []parcel
	spent     []string
	connected bool
	// broken is what last ended a connection.
	broken error
	// sent and delivered count the stream's messages.
	sent, delivered uint64
	// counted is how far the summary has been told of deliveries.
	counted  uint64
	refusals refusals
}

// A parcel is consecutive messages.
type parcel struct {
	first    uint64
	messages [][]byte
}

func (p parcel) end() uint64 { return p.first + uint64(len(p.messages)) }

const (
	// maxOpen is how much may be written before it has to be delivered.
	maxOpen         = 8 << 20
	messageOverhead = 24
)

// OpenOutbox returns the Sink for a route.
func OpenOutbox(ctx context.Context, env *component.Env, route Route) (component.Sink, error) {
	o := &outbox{Route: route, env: env, identity: ClaimIdentity(env, route.Name, route.Target), published: make(chan struct{})}
	o.ctx, o.end = context.WithCancel(ctx)
	o.screener, _ = route.Destination.(Screener)
	close(o.published)
	env.Count(component.Delivered, 0)
	if env.Durable {
		return o, nil
	}
	_, err := o.restore()
	if err == nil {
		err = o.deliver([]parcel{o.open}, nil)
	}
	if err != nil {
		return nil, errors.Join(err, o.Close())
	}
	return o, nil
}

func (o *outbox) NewWriter() component.Writer { return &writer{outbox: o} }

func (o *outbox) Checkpoint(last bool) (c component.Checkpoint, err error) {
	if o.stream == "" {
		if c.Notes, err = o.restore(); err != nil {
			return c, err
		}
		c.Sync = o.warnOfOrphans
	}
	c.Notes, o.refusals.handedOver = append(c.Notes, o.refusals.handedOver...), nil
	if len(o.open.messages) > 0 {
		o.held = append(o.held, o.open)
		if o.env.Durable {
			c.Notes = append(c.Notes, o.notes(o.open)...)
		}
		o.open, o.openSize = parcel{o.open.end(), make([][]byte, 0, len(o.open.messages)*9/8)}, 0
	}
	published, end := make(chan struct{}), o.open.first
	o.published = published
	c.Publish = func() error {
		defer close(published)
		if last {
			defer o.warnOfRefusals()
		}
		return o.publish(end)
	}
	c.Spent = func() (keys []string) {
		keys, o.spent = o.spent, nil
		return keys
	}
	return c, nil
}

// publish delivers everything that is held, which is the messages before end.
func (o *outbox) publish(end uint64) error {
	if o.connected && len(o.held) == 0 && (o.env.Durable || o.sent == o.delivered) {
		return nil
	}
	parcels := o.held
	if len(parcels) == 0 {
		parcels = []parcel{{first: end}}
	}
	err := o.deliver(parcels, func() error {
		if o.delivered > end {
			return remote.Permanentf("it has had %d records from this state folder, which knows of only %d: the folder was restored from a copy, or a copy is running. "+
				"To write from here on, though some records may then be there twice, %s", o.delivered, end, o.Forget(o.stream))
		}
		if o.sent == o.delivered {
			return nil
		}
		if err := o.storeRefusals(); err != nil {
			return remote.Permanentf("%w", err)
		}
		return o.Commit(o.ctx, o.sent)
	})
	if errors.Is(err, context.Canceled) && o.env.Durable {
		if len(o.held) > 0 {
			o.env.Warn("%s could not be reached; what it is owed is kept in the state folder, and the next run delivers it", o.Server)
		}
		return nil
	}
	if err != nil {
		return err
	}
	if o.env.Durable {
		for _, p := range o.held {
			o.spent = append(o.spent, o.heldKey(p))
		}
	}
	o.env.Count(component.Delivered, int64(end-o.counted)-o.refusals.uncounted)
	o.held, o.delivered, o.counted, o.refusals.uncounted = nil, o.sent, end, 0
	if len(o.refusals.list) > 0 {
		o.env.Hurry()
	}
	return nil
}

// deliver sends what the connection has not had of one or more parcels, then calls finish.
// After any failure it connects again and starts over.
func (o *outbox) deliver(parcels []parcel, finish func() error) error {
	o.using.Lock()
	defer o.using.Unlock()
	o.connected, o.replaced = o.connected && !o.replaced, false
	err := remote.Retry(o.ctx, o.env, o.Server, func() error {
		err := o.send(parcels)
		if err == nil && finish != nil {
			err = finish()
		}
		if err != nil && o.connected {
			o.broken = err
		}
		o.connected = err == nil
		return err
	})
	o.away = err != nil
	switch pinger, ok := o.Destination.(Pinger); {
	case err != nil:
	case !ok && len(parcels[0].messages) == 0:
		o.env.Link.Set(component.Idle)
	case ok && o.env.Durable && !o.watched:
		o.watched = true
		go o.watch(pinger)
	}
	return err
}

func (o *outbox) send(parcels []parcel) error {
	if !o.connected {
		if err := o.connect(parcels[0].first); err != nil {
			return err
		}
	}
	for _, p := range parcels {
		if first := max(o.sent, p.first); first < p.end() {
			if err := o.Send(o.ctx, first, p.messages[first-p.first:], o.refuse); err != nil {
				return err
			}
			o.sent = p.end()
		}
	}
	return o.checkRefusals()
}

// connect finds where to go on from. The messages before kept can no longer be sent.
func (o *outbox) connect(kept uint64) (err error) {
	settled := kept
	if !o.env.Durable { // nothing is final until the end
		settled = 0
	}
	if o.delivered, err = o.Connect(o.ctx, Stream{o.stream, settled, o.inherited}); err != nil {
		return err
	}
	o.sent = max(o.delivered, kept)
	o.forgetRefusals(o.sent)
	if o.delivered >= kept {
		return nil
	}
	if !o.env.Durable {
		return remote.Permanentf("nothing was written, because it failed part way: %w. Run again, with --state if the run should outlast such failures", o.broken)
	}
	problem := fmt.Sprintf("it had committed %d records from this state folder, and now has only %d", kept, o.delivered)
	if o.lost != "skip" {
		return remote.Permanentf("%s: it was restored from a backup or replaced, and Weir keeps no record once it is delivered. To write them again, "+
			"go back to a copy of the state folder from before they were written. To go on without them, run once with `lost: skip` on this output", problem)
	}
	o.env.Log.Warn("going on without lost records", "server", o.Server, "records", kept-o.delivered)
	o.env.Warn("%s: %s; went on without the rest", o.Server, problem)
	return nil
}
