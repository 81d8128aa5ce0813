package script

import (
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/js/value"
	"github.com/weir-stream/weir/internal/record"
)

var storeSub, stateSub = component.Sub{Kind: storeKind}, component.Sub{Kind: stateKind}

// newStore makes the global `store`, which takes and gives copies.
func (o *operator) newStore() value.Value {
	o.storeWrites = map[string]*shared{}
	remove := func(args value.Args) value.Value {
		o.storeWrites[string(o.storeKey(args))] = nil
		return value.Undefined()
	}
	return (&value.Builtin{Members: o.awaitables(hostMethods{"get": o.getStored, "set": o.setStored, "delete": remove, "remove": remove})}).Value()
}

func (o *operator) storeKey(args value.Args) []byte {
	const longest = 64 << 10
	key := args.At(0)
	if !key.IsText() && !key.IsNumber() && key.Kind() != value.KindBigInt {
		o.h.Throw("a key of store is text, not %s", o.h.Noun(key))
	}
	text := o.h.String(key)
	if len(text) > longest {
		o.h.Throw("a key of store cannot be over %d KiB", longest>>10)
	}
	return record.AppendKeyPart(make([]byte, 0, len(text)+2), record.Text(text))
}

func (o *operator) getStored(args value.Args) value.Value {
	key := o.storeKey(args)
	found, written := o.storeWrites[string(key)]
	if !written {
		found, _ = o.context.State.Peek(key, storeSub).(*shared)
	}
	if found == nil {
		return value.Undefined()
	}
	return o.h.Clone(found.Value)
}

func (o *operator) setStored(args value.Args) value.Value {
	key := o.storeKey(args)
	o.storeWrites[string(key)] = &shared{o.snapshot.Pack(args.At(1))}
	return value.Undefined()
}

func (o *operator) keepStore() {
	for key, written := range o.storeWrites {
		if cell := o.context.State.Cell([]byte(key), storeSub); written == nil {
			cell.Value = nil
		} else {
			cell.Value = written
		}
	}
	clear(o.storeWrites)
}

// openState lends the script `state`, which starts as {stream: {}}.
func (o *operator) openState() *value.Editor {
	o.mustBeActive()
	if o.stateOpen {
		return o.state
	}
	o.stateOpen, o.stateCell = true, o.context.State.Cell(nil, stateSub)
	if stored, ok := o.stateCell.Value.(*shared); ok {
		o.state.Open(stored.Value)
		return o.state
	}
	o.state.Open(value.Value{})
	o.h.Put(o.state.Root().Object(), "stream", o.h.Lend(o.h.NewPlain(0).Value()), value.FromScript)
	return o.state
}

func (o *operator) keepState() {
	if o.stateCell.Value == nil {
		o.stateCell.Value = new(shared)
	}
	o.stateCell.Value.(*shared).Value = o.state.Keep()
}
