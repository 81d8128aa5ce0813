package value_test

import (
	"bytes"
	"testing"

	"github.com/weir-stream/weir/internal/js/value"
	"github.com/weir-stream/weir/internal/record"
)

// piecewise converts a container by way of its primitives.
func piecewise(h *value.Heap, v record.Value, primitive func(record.Value) value.Value) value.Value {
	switch v.Kind() {
	case record.KindArray:
		o := h.New(value.KindArray, 0)
		for item := range v.Elements() {
			h.Append(o, piecewise(h, item, primitive))
		}
		return o.Value()
	case record.KindObject:
		o := h.NewPlain(0)
		for name, member := range v.Members() {
			h.Put(o, name.String(), piecewise(h, member, primitive), value.FromData)
		}
		return o.Value()
	}
	return primitive(v)
}

func FuzzAContainerHoldsWhatItsPartsAre(f *testing.F) {
	f.Add(`[0,-0,-0.0,1.0,0.1,-17.25,1e3,1E-2,123456789012345,1234567890123456,12345678901234567890,0.30000000000000004,-1234567.890123,1e999 ]`)
	f.Add(`["","a","seven..","eight...","long enough, é","é, and long enough","long enough\\","\"","\ud83d\ude00",null,true,false,[],{}]`)
	f.Add("[{\"a\":1,\"ab\":2},{\"ab\":1,\"a\\u0062\":3,\"a\\\"\":4},\t{ \"a\" :\r\n[ 1 ] , \"a\":2, \"\":0, \"7\":1 },{\"a\\\"\":4},{\"a\\\\\":5}]")
	f.Fuzz(func(t *testing.T, text string) {
		whole := []byte(`{"v":` + text + `}`)
		if record.NewScanner(record.NewSchema(), false).Object(record.Pad(bytes.Clone(whole)), nil) != len(whole) {
			return
		}
		h, _ := newHeap()
		// The second time, the names are expected.
		for _, convert := range []func(record.Value) value.Value{h.FromJSON, h.FromJSON, h.Parsed} {
			got, want := convert(record.JSON(whole)), piecewise(h, record.JSON(whole), convert)
			if !bytes.Equal(got.AppendStored(nil), want.AppendStored(nil)) {
				t.Fatalf("got %s, want %s", describe(got), describe(want))
			}
		}
	})
}
