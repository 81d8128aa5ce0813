package held

import (
	"math"
	"testing"

	"github.com/weir-stream/weir/internal/record"
)

func TestABodyGivesBackItsLineAndPayload(t *testing.T) {
	lines := []int64{math.MinInt64, math.MaxInt64}
	for bit := range 40 {
		lines = append(lines, 1<<bit-1, 1<<bit, -1<<bit)
	}
	arena := record.NewArena(nil)
	for _, line := range lines {
		for _, payload := range []string{`{}`, `{"meter":"m1"}`} {
			for _, extra := range []*record.Extra{nil, {Key: []byte(`"k"`)}, {Meta: []byte(`{"a":1}`)}} {
				r := arena.Indexed([]byte(payload), nil, nil, line)
				r.Extra = extra
				if h := (Record{Body: AppendBody(nil, r)}); h.Line() != line || string(h.Payload()) != payload {
					t.Errorf("line %d with %s came back as line %d with %s", line, payload, h.Line(), h.Payload())
				}
			}
		}
	}
}
