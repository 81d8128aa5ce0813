package live

import (
	"cmp"
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/remote"
)

// A Refusal is a message that its server will never take, as the record that it was.
type Refusal struct {
	Number  uint64
	Fault   *record.Fault
	Payload []byte
	record.Extra
}

// RefusalOf returns that of a message whose body came from w.
func RefusalOf(w *codec.MessageWriting, number uint64, body []byte, fault *record.Fault) Refusal {
	payload, extra := w.Recover(body)
	return Refusal{number, fault, payload, extra}
}

// refusals are on their way to the rejects. One is stored before the
// destination commits a position beyond it, and deleted by the commit that has
// its reject, so it is rejected exactly once.
type refusals struct {
	list []Refusal
	// uncounted is how many there have been from the outbox's counted on.
	uncounted int64
	// store is nil if the output's records cannot be rejected.
	store func([]component.Note) error
	// unstored are changes to the notes, and handedOver the deletions for the next checkpoint.
	unstored, handedOver []component.Note
}

func (o *outbox) AllowLateRejects(store func([]component.Note) error) { o.refusals.store = store }

func (o *outbox) refuse(r Refusal) {
	o.refusals.uncounted++
	o.refusals.list = append(o.refusals.list, r)
	if o.env.Durable {
		o.refusals.unstored = append(o.refusals.unstored, component.Note{Key: o.refusedKey(r.Number), Value: r.encode()})
	}
}

// forgetRefusals drops those from a number on, which are about to be sent again.
func (o *outbox) forgetRefusals(from uint64) {
	o.refusals.list = slices.DeleteFunc(o.refusals.list, func(r Refusal) bool {
		if r.Number < from {
			return false
		}
		o.refusals.uncounted--
		if o.env.Durable {
			o.refusals.unstored = append(o.refusals.unstored, component.Note{Key: o.refusedKey(r.Number)})
		}
		return true
	})
}

func (o *outbox) checkRefusals() error {
	if o.refusals.store == nil && len(o.refusals.list) > 0 {
		return remote.Permanentf("a reject or a statistics record could not be written: %w", o.refusals.list[0].Fault)
	}
	return nil
}

func (o *outbox) storeRefusals() error {
	if !o.env.Durable && len(o.refusals.list) > 0 {
		return remote.Permanentf("nothing was written, because it refused a record after the rejects were closed: %w; run again", o.refusals.list[0].Fault)
	}
	notes := o.refusals.unstored
	o.refusals.unstored = nil
	if len(notes) == 0 {
		return nil
	}
	return o.refusals.store(notes)
}

func (o *outbox) LateRejects(beforeCheckpoint bool, reject func(*record.Record, *record.Fault)) error {
	switch {
	// Only at a checkpoint has delivery ended, and only with nothing held has it succeeded.
	case o.env.Durable && (!beforeCheckpoint || len(o.held) > 0):
		return nil
	case !o.env.Durable && beforeCheckpoint && o.screener == nil:
		if err := o.relieve(); err != nil {
			return err
		}
	}
	if len(o.refusals.list) == 0 {
		return nil
	}
	arena, now := record.NewArena(nil), record.TimeOf(time.Now())
	slices.SortFunc(o.refusals.list, func(a, b Refusal) int { return cmp.Compare(a.Number, b.Number) })
	for _, refusal := range o.refusals.list {
		r := arena.Indexed(refusal.Payload, nil, nil, 0)
		r.Time, r.Extra = now, &refusal.Extra
		reject(r, refusal.Fault)
		if o.env.Durable {
			o.refusals.handedOver = append(o.refusals.handedOver, component.Note{Key: o.refusedKey(refusal.Number)})
		}
	}
	o.refusals.list = nil
	return nil
}

// warnOfRefusals reports those that came after the run's last commit.
func (o *outbox) warnOfRefusals() {
	if list := o.refusals.list; len(list) > 0 && o.env.Durable && len(o.held) == 0 {
		o.env.Warn("%s refused %d of the last records (%v); they are kept in the state folder, and the next run puts them in the rejects", o.Server, len(list), list[0].Fault)
	}
}
