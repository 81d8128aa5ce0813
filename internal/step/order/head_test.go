package order

import (
	"fmt"
	"testing"

	"github.com/weir-stream/weir/internal/record"
)

func TestAHeadThatNeverEmptiesKeepsOnlyWhatWaits(t *testing.T) {
	const waiting = 5
	h, arena := new(head), record.NewArena(nil)
	for i := range 1000 {
		r := arena.Parse(fmt.Appendf(nil, `{"i":%d}`, i), nil, 1)
		r.Time = record.Time(i / 3)
		h.add(r)
		if i < waiting {
			continue
		}
		if got, want := string(h.peek().Payload()), fmt.Sprintf(`{"i":%d}`, i-waiting); got != want {
			t.Fatalf("released %s, want %s", got, want)
		}
		h.pop()
		if len(h.records) > 3*waiting {
			t.Fatalf("it has %d records, of which %d wait", len(h.records), waiting)
		}
	}
}
