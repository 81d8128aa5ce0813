package script

import (
	"github.com/dop251/goja"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/js"
	"github.com/weir-stream/weir/internal/js/tree"
	"github.com/weir-stream/weir/internal/record"
)

var storeSub, stateSub = component.Sub{Kind: storeKind}, component.Sub{Kind: stateKind}

// newStore makes the global `store`, which takes and gives copies.
func (o *operator) newStore() *goja.Object {
	o.storeWrites = map[string]*shared{}
	remove := o.awaitable(func(call goja.FunctionCall) goja.Value {
		o.storeWrites[o.storeKey(call)] = nil
		return nil
	})
	return o.rt.NewObject(js.Methods{"get": o.awaitable(o.getStored), "set": o.awaitable(o.setStored), "delete": remove, "remove": remove})
}

func (o *operator) storeKey(call goja.FunctionCall) string {
	const longest = 64 << 10
	key := call.Argument(0)
	if !goja.IsString(key) && !goja.IsNumber(key) && !goja.IsBigInt(key) {
		o.rt.Throw("a key of store is text, not %s", o.rt.Noun(key))
	} else if len(key.String()) > longest {
		o.rt.Throw("a key of store cannot be over %d KiB", longest>>10)
	}
	return string(record.AppendKeyPart(nil, record.Text(key.String())))
}

func (o *operator) getStored(call goja.FunctionCall) goja.Value {
	key := o.storeKey(call)
	value, written := o.storeWrites[key]
	if !written {
		value, _ = o.context.State.Peek([]byte(key), storeSub).(*shared)
	}
	if value == nil {
		return goja.Undefined()
	}
	return o.snapshot.Unpack(value.Value)
}

func (o *operator) setStored(call goja.FunctionCall) goja.Value {
	o.storeWrites[o.storeKey(call)] = &shared{o.snapshot.Pack(call.Argument(1))}
	return nil
}

func (o *operator) keepStore() {
	for key, value := range o.storeWrites {
		if cell := o.context.State.Cell([]byte(key), storeSub); value == nil {
			cell.Value = nil
		} else {
			cell.Value = value
		}
	}
	clear(o.storeWrites)
}

// openState lends the script `state`, which starts as {stream: {}}.
func (o *operator) openState() *tree.Editor {
	if o.mustBeActive(); o.stateOpen {
		return o.state
	}
	o.stateOpen, o.stateCell = true, o.context.State.Cell(nil, stateSub)
	if stored, ok := o.stateCell.Value.(*shared); ok {
		o.state.Open(stored.Value)
		return o.state
	}
	o.state.Open(tree.Value{})
	js.Must(o.state.Root().(*goja.Object).Set("stream", o.rt.VM.NewObject()))
	return o.state
}

func (o *operator) keepState() {
	if o.stateCell.Value == nil {
		o.stateCell.Value = new(shared)
	}
	o.stateCell.Value.(*shared).Value = o.state.Keep()
}
