package value_test

import (
	"bytes"
	"encoding/hex"
	"math/big"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/js/value"
	"github.com/weir-stream/weir/internal/record"
)

const (
	// stored is part of the state format: it must always read back, and mean the same.
	stored    = "0c0601750101610e0702030405050680808080808080f03f0702c3a908010201000164090201780a071e016d0f0205021001070173016f0d00"
	described = `{"a":[null,false,true,-3,0.5,"é",-256],"d":"1970-01-01T00:00:00.001Z","x":1.5,"m":{"1":["s"]},"o":{}}`
)

func newHeap() (*value.Heap, *value.Shapes) {
	shapes := value.NewShapes()
	return value.NewHeap(shapes, time.Minute), shapes
}

func describe(v value.Value) string {
	w := value.Writer{Lenient: true}
	w.Start(nil, "")
	w.Value(v)
	return string(w.Buffer)
}

func everything(h *value.Heap) value.Value {
	set, entries, bare, o := h.New(value.KindSet, 0), h.New(value.KindMap, 0), h.NewPlain(0), h.NewPlain(0)
	h.Enter(set, value.Text("s"))
	h.Set(entries, h.Enter(entries, value.Int(1))+1, set.Value())
	bare.Bare = true
	list := h.NewArray(value.Null(), value.Bool(false), value.Bool(true), value.Int(-3), value.Number(0.5), value.Text("é"), value.BigInt(big.NewInt(-256)))
	for i, v := range []value.Value{value.Undefined(), list, h.NewDate(1), h.NewDecimal(record.Scaled(15, -1)), entries.Value(), bare.Value()} {
		h.Put(o, "uadxmo"[i:i+1], v, value.FromData)
	}
	return o.Value()
}

func TestStoredForm(t *testing.T) {
	h, shapes := newHeap()
	packed := h.NewEditor(value.FirstTree, "value").Pack(everything(h))
	if got := hex.EncodeToString(packed.AppendStored(nil)); got != stored {
		t.Fatalf("stored as %s", got)
	}
	read, err := shapes.ReadStored(record.NewReader(packed.AppendStored(nil)), value.FirstTree)
	if got := describe(read); err != nil || got != described {
		t.Errorf("read back as %s, %v", got, err)
	}
}

func FuzzRead(f *testing.F) {
	seed, _ := hex.DecodeString(stored)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		shapes, r := value.NewShapes(), record.NewReader(data)
		v, err := shapes.ReadStored(r, value.FirstTree)
		if err != nil || r.Err() != nil {
			return
		}
		once := v.AppendStored(nil)
		if again, err := shapes.ReadStored(record.NewReader(once), value.FirstTree); err != nil || !bytes.Equal(once, again.AppendStored(nil)) {
			t.Fatalf("%x does not read back: %v", once, err)
		}
	})
}
