package value_test

import (
	"testing"

	"github.com/weir-stream/weir/internal/js/value"
	"github.com/weir-stream/weir/internal/record"
)

// edit makes one call that changes a tree, and keeps it.
func edit(h *value.Heap, e *value.Editor, tree value.Value, change func(root *value.Object)) value.Value {
	h.Begin(value.Compiled)
	e.Open(tree)
	change(e.Root().Object())
	e.Settle()
	return e.Keep()
}

func TestUndoReversesChangesOfEverySort(t *testing.T) {
	const before = `{"n":1,"text":"ab","list":[1,2]}`
	h, _ := newHeap()
	e := h.NewEditor(value.FirstTree, "tree")
	tree := edit(h, e, value.Value{}, func(*value.Object) { e.Replace(h.FromJSON(record.JSON([]byte(before)))) })

	e.Open(tree)
	root, list := tree.Object(), tree.Object().Get("list").Object()
	for _, v := range []value.Value{value.Int(2), value.Int(3), value.Text("cd"), value.Text("longer"), value.Int(4), value.Int(5)} {
		h.Put(root, "n", v, value.FromData)
		h.Put(root, "text", v, value.FromData)
		h.Set(list, 1, v)
	}
	h.Set(list, 0, value.Int(9))
	h.Truncate(list, 0)
	e.Undo()
	if got := describe(tree); got != before {
		t.Errorf("it is %s", got)
	}
}

func TestReplacingAnObjectAllocatesNothingAndSparesWhatMoved(t *testing.T) {
	h, _ := newHeap()
	e := h.NewEditor(value.FirstTree, "tree")
	var tree value.Value
	calls := 0
	call := func() {
		calls++
		tree = edit(h, e, tree, func(root *value.Object) {
			last := h.NewArray(h.NewArray(value.Int(calls)), value.Null())
			if old := root.Get("last"); !old.IsNothing() {
				h.Set(last.Object(), 1, old.Object().Slots()[0])
			}
			h.Put(root, "last", last, value.FromScript)
		})
	}
	for range 5 {
		call()
	}
	if allocations := testing.AllocsPerRun(9, call); allocations > 0 {
		t.Errorf("%v allocations in each call", allocations)
	}
	if got := describe(tree); got != `{"last":[[15],[14]]}` {
		t.Errorf("it is %s", got)
	}
}
