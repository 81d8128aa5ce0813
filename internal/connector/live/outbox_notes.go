package live

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/klauspost/compress/s2"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// An outbox's notes:
//
//	next/STREAM            the number of the next message
//	held/STREAM/FIRST      an S2 block: the first message's number, then each message with its length
//	refused/STREAM/NUMBER  the number, then the reason, detail, payload, key and metadata, each with its length
const (
	nextPrefix    = "next/"
	heldPrefix    = "held/"
	refusedPrefix = "refused/"
)

func (o *outbox) heldKey(p parcel) string {
	return fmt.Sprintf("%s%s/%016x", heldPrefix, o.stream, p.first)
}

func (o *outbox) notes(p parcel) []component.Note {
	o.packed = binary.AppendUvarint(o.packed[:0], p.first)
	for _, message := range p.messages {
		o.packed = record.AppendBytes(o.packed, message)
	}
	o.compressed = s2.Encode(o.compressed, o.packed) //nolint:staticcheck // S2 is part of the state format
	return []component.Note{
		{Key: o.heldKey(p), Value: o.compressed},
		{Key: nextPrefix + o.stream, Value: binary.AppendUvarint(nil, p.end())},
	}
}

// restore takes up where the last run left off, and returns the notes that name the stream.
func (o *outbox) restore() (notes []component.Note, err error) {
	if o.stream, notes, err = o.identity.Resolve(); err != nil {
		return nil, err
	}
	next, err := o.env.Notes.Get(nextPrefix + o.stream)
	if err != nil {
		return nil, err
	}
	o.open.first, _ = binary.Uvarint(next)
	o.inherited = o.open.first
	held, err := o.env.Notes.List(heldPrefix + o.stream + "/")
	if err != nil {
		return nil, err
	}
	for _, note := range held {
		packed, err := s2.Decode(nil, note.Value)
		if err != nil {
			return nil, fmt.Errorf("the messages held for %s: %w", o.Server, err)
		}
		r := record.NewReader(packed)
		p := parcel{first: r.Uint()}
		for r.More() && r.Err() == nil {
			p.messages = append(p.messages, r.Bytes())
		}
		if err := r.Err(); err != nil {
			return nil, fmt.Errorf("the messages held for %s: %w", o.Server, err)
		}
		o.held = append(o.held, p)
	}
	o.env.Claim(heldPrefix + o.stream)
	o.env.Claim(refusedPrefix + o.stream)
	o.counted = o.open.first
	if len(o.held) > 0 {
		o.counted = o.held[0].first
	}
	err = o.restoreRefusals()
	if owed := int64(o.open.first-o.counted) + int64(len(o.refusals.list)) - o.refusals.uncounted; owed > 0 {
		o.env.Count(component.CarriedOver, owed)
	}
	return notes, err
}

func (o *outbox) refusedKey(number uint64) string {
	return fmt.Sprintf("%s%s/%016x", refusedPrefix, o.stream, number)
}

func (r Refusal) encode() []byte {
	stored := binary.AppendUvarint(nil, r.Number)
	for _, part := range [][]byte{[]byte(r.Fault.Reason), []byte(r.Fault.Detail), r.Payload, r.Key, r.Meta} {
		stored = record.AppendBytes(stored, part)
	}
	return stored
}

func (o *outbox) restoreRefusals() error {
	notes, err := o.env.Notes.List(refusedPrefix + o.stream + "/")
	for _, note := range notes {
		r := record.NewReader(note.Value)
		refusal := Refusal{Number: r.Uint(), Fault: &record.Fault{Reason: record.Reason(r.Bytes()), Detail: string(r.Bytes())}, Payload: r.Bytes()}
		refusal.Key, refusal.Meta = r.Bytes(), r.Bytes()
		if r.Err() != nil {
			return fmt.Errorf("the messages refused by %s: %w", o.Server, r.Err())
		}
		o.refusals.list = append(o.refusals.list, refusal)
		if refusal.Number >= o.counted {
			o.refusals.uncounted++
		}
	}
	return err
}

// warnOfOrphans reports messages whose output has left the pipeline. Every outbox has been restored.
func (o *outbox) warnOfOrphans() error {
	held, err := o.env.Notes.List(heldPrefix)
	refused, refusedErr := o.env.Notes.List(refusedPrefix)
	for _, note := range append(held, refused...) {
		if o.env.Claim(note.Key[:strings.LastIndexByte(note.Key, '/')]) {
			const warning = "the state folder holds undelivered records of an output that is no longer in the pipeline; put it back to deliver them"
			o.env.Log.Warn(warning)
			o.env.Warn(warning)
		}
	}
	return cmp.Or(err, refusedErr)
}
