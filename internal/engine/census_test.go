package engine

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/record"
)

func TestACensusHearsTheSameInAnyBatches(t *testing.T) {
	random, schema := rand.New(rand.NewPCG(3, 3)), record.NewSchema()
	source, arena := record.Key{schema.Literal("k")}, record.NewArena(schema)
	// The sources are few but for a crowd that comes and goes, within a long shift.
	var records []*record.Record
	for i := range 3 * censusCycle {
		sources := 3
		if i%censusCycle > 2*censusShift && i/censusCycle == 1 {
			sources = 200
		}
		r := arena.Parse(fmt.Appendf(nil, `{"k":%d}`, random.IntN(sources)), nil, 1)
		r.Time = record.Time(i) * record.Time(time.Second)
		records = append(records, r)
	}
	var want []byte
	for _, most := range []int{1, 7, 100, 5000} {
		c := newCensus(source)
		for rest := records; len(rest) > 0; {
			size := min(1+random.IntN(most), len(rest))
			c.hearOnTime(rest[:size], 10*time.Hour)
			rest = rest[size:]
		}
		got := c.append(nil)
		if want == nil {
			want = got
		}
		if len(c.members) != fewSources || !bytes.Equal(got, want) {
			t.Errorf("in batches of up to %d it heard %d sources, or other records", most, len(c.members))
		}
	}
}
