package live

import (
	"bytes"
	"context"
	"errors"

	"github.com/weir-stream/weir/internal/record"
)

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

// relieve empties the outbox, or has it emptied, because it holds too much.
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

// A writer is one worker's way into an outbox.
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
			next++
			if refusals == nil || refusals[next-1] == nil {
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
	w.openSize += len(w.buffer) + messageOverhead*len(w.messages)
	if w.openSize > maxOpen {
		return w.relieve()
	}
	return nil
}
