package tree

import (
	"bytes"
	"encoding/hex"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/js"
	"github.com/weir-stream/weir/internal/record"
)

const (
	everything = `({u: undefined, a: [null, false, true, -3, 0.5, 'é', -256n], d: new Date(1), x: Decimal('1.5'),
		m: new Map([[1, new Set(['s'])]]), o: Object.create(null)})`
	// stored is part of the state format: it must always read back, and mean the same.
	stored    = "0c0601750101610e0702030405050680808080808080f03f0702c3a908010201000164090201780a071e016d0f0205021001070173016f0d00"
	described = `{"a":[null,false,true,-3,0.5,"é",-256],"d":"1970-01-01T00:00:00.001Z","x":1.5,"m":{"1":["s"]},"o":{}}`
)

func describe(v Value) string {
	w := js.Writer{Lenient: true}
	w.Start(nil, "")
	v.WriteJSON(&w)
	return string(w.Buffer)
}

func TestStoredForm(t *testing.T) {
	rt := js.NewRuntime(time.Second)
	value, err := rt.VM.RunString(everything)
	if err != nil {
		t.Fatal(err)
	}
	packed := NewEditor(rt, "value").Pack(value)
	if got := hex.EncodeToString(packed.AppendBinary(nil)); got != stored {
		t.Fatalf("stored as %s", got)
	}
	read, err := Read(record.NewReader(packed.AppendBinary(nil)))
	if got := describe(read); err != nil || got != described {
		t.Errorf("read back as %s, %v", got, err)
	}
	// Otherwise a restart would change which record makes a session too large.
	if read.measure("") != packed.measure("") {
		t.Errorf("its size was %d and is now %d", packed.measure(""), read.measure(""))
	}
}

func FuzzRead(f *testing.F) {
	seed, _ := hex.DecodeString(stored)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		r := record.NewReader(data)
		v, err := Read(r)
		if err != nil || r.Err() != nil {
			return
		}
		once := v.AppendBinary(nil)
		if again, err := Read(record.NewReader(once)); err != nil || !bytes.Equal(once, again.AppendBinary(nil)) {
			t.Fatalf("%x does not read back: %v", once, err)
		}
	})
}
