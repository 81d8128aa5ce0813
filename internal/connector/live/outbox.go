package live

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A Destination is a server that takes a stream of messages, numbered from 0.
// But for Append, one method runs at a time.
type Destination interface {
	// Append appends a record's message, in any form that Send understands. That
	// form is stored, so it is part of the state format.
	Append(dst []byte, r *record.Record) ([]byte, *record.Fault)
	// Connect starts afresh, abandoning what was sent and not committed. It
	// returns how many of the stream's messages the server has had. The first
	// settled of them were delivered, so a lower answer means that it has lost some.
	Connect(ctx context.Context, stream string, settled uint64) (delivered uint64, err error)
	// Send sends messages, whose bytes stay unchanged. Those that the server will
	// never take go to refuse, and count as delivered.
	Send(ctx context.Context, first uint64, messages [][]byte, refuse func(Refusal)) error
	// Commit makes what was sent final, which may be nothing. A destination that
	// stores delivered in the same transaction gets each message exactly once.
	Commit(ctx context.Context, delivered uint64) error
	io.Closer
}

// A Screener is a transactional Destination that may refuse single messages.
// They are sent as they are written, while they can still become rejects.
type Screener interface {
	// Screen is Send for those that the server takes. faults is nil, or has a place for each message.
	Screen(ctx context.Context, messages [][]byte) (faults []*record.Fault, err error)
}

// A Route says where an outbox delivers.
type Route struct {
	Destination
	// Name is the output's. Target tells its destination from others, and Server names it in messages.
	Name, Target, Server string
	// Forget says how a user makes the destination forget its position.
	Forget func(stream string) string
	Loss
}

// Loss is what to do when a destination no longer has all that it had committed.
// Outputs that can tell embed it in their settings.
type Loss struct{ lost string }

// Settings declares `lost`.
func (l *Loss) Settings() []component.Setting {
	return []component.Setting{{Name: "lost", Into: &l.lost, Default: "stop", OneOf: []string{"stop", "skip"},
		Doc: "What to do when the server has lost records that it had committed, as after a restore from a backup: stop, or go on without them."}}
}

// An outbox is a Sink that stores messages in the commit that produced them and
// delivers them afterwards, so that nothing is seen that a crash could take back.
type outbox struct {
	Route
	ctx      context.Context
	env      *component.Env
	identity *Identity
	screener Screener
	stream   string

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
	o := &outbox{Route: route, ctx: ctx, env: env, identity: ClaimIdentity(env, route.Name, route.Target), published: make(chan struct{})}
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
		if o.held = append(o.held, o.open); o.env.Durable {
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
			return Permanentf("it has had %d records from this state folder, which knows of only %d: the folder was restored from a copy, or a copy is running. "+
				"To write from here on, though some records may then be there twice, %s", o.delivered, end, o.Forget(o.stream))
		}
		if o.sent == o.delivered {
			return nil
		}
		if err := o.storeRefusals(); err != nil {
			return Permanent{err}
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
	return Retry(o.ctx, o.env, o.Server, func() error {
		err := o.send(parcels)
		if err == nil && finish != nil {
			err = finish()
		}
		o.connected = err == nil
		return err
	})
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
	if o.delivered, err = o.Connect(o.ctx, o.stream, settled); err != nil {
		return err
	}
	o.sent = max(o.delivered, kept)
	o.forgetRefusals(o.sent)
	if o.delivered >= kept {
		return nil
	}
	if !o.env.Durable {
		return Permanentf("the connection was lost part way, so nothing was written; run again, with --state if it should outlast such breaks")
	}
	problem := fmt.Sprintf("it had committed %d records from this state folder, and now has only %d", kept, o.delivered)
	if o.lost != "skip" {
		return Permanentf("%s: it was restored from a backup or replaced, and Weir keeps no record once it is delivered. To write them again, "+
			"go back to a copy of the state folder from before they were written. To go on without them, run once with `lost: skip` on this output", problem)
	}
	o.env.Log.Warn("going on without lost records", "server", o.Server, "records", kept-o.delivered)
	o.env.Warn("%s: %s; went on without the rest", o.Server, problem)
	return nil
}

// awaitDelivery is the back-pressure: it holds up the pipeline while the destination is slow or down.
func (o *outbox) awaitDelivery() {
	select {
	case <-o.published:
	case <-o.ctx.Done():
	}
}

// screen sends messages ahead of their commit, and returns the faults of those that are refused.
func (o *outbox) screen(messages [][]byte) (faults []*record.Fault, err error) {
	o.awaitDelivery()
	err = o.deliver([]parcel{o.open}, func() (err error) {
		faults, err = o.screener.Screen(o.ctx, messages)
		return err
	})
	if errors.Is(err, context.Canceled) {
		o.env.Warn("%s could not be reached; the next run takes up from the last commit", o.Server)
	}
	return faults, err
}

func (o *outbox) relieve() error {
	if o.env.Durable {
		o.env.Hurry()
		o.awaitDelivery()
		return nil
	}
	err := o.deliver([]parcel{o.open}, nil)
	o.open, o.openSize = parcel{first: o.open.end()}, 0
	return err
}

type writer struct {
	*outbox
	records []*record.Record
	// ends and faults are by record. A record with a fault has no message.
	ends     []int
	faults   []*record.Fault
	buffer   []byte
	messages [][]byte
}

func (w *writer) Encode(records []*record.Record) {
	w.records, w.ends, w.faults, w.buffer, w.messages = records, w.ends[:0], w.faults[:0], w.buffer[:0], w.messages[:0]
	for _, r := range records {
		longer, fault := w.Append(w.buffer, r)
		if fault == nil {
			w.buffer = longer
		}
		w.ends, w.faults = append(w.ends, len(w.buffer)), append(w.faults, fault)
	}
	kept, start := bytes.Clone(w.buffer), 0
	for i, end := range w.ends {
		if w.faults[i] == nil {
			w.messages = append(w.messages, kept[start:end:end])
		}
		start = end
	}
}

func (w *writer) Write(reject func(*record.Record, *record.Fault)) (err error) {
	var refusals []*record.Fault
	screened := w.screener != nil && len(w.messages) > 0
	if screened {
		if refusals, err = w.screen(w.messages); err != nil {
			return err
		}
	}
	next := 0
	for i, fault := range w.faults {
		if fault == nil {
			if next++; refusals == nil || refusals[next-1] == nil {
				w.open.messages = append(w.open.messages, w.messages[next-1])
				continue
			}
			fault = refusals[next-1]
		}
		reject(w.records[i], fault)
	}
	if screened && len(w.open.messages) > 0 {
		w.sent = w.open.end()
	}
	if w.openSize += len(w.buffer) + messageOverhead*len(w.messages); w.openSize > maxOpen {
		return w.relieve()
	}
	return nil
}
