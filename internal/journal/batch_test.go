package journal

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

func TestABatchComesBackWhereverItsRecordsLie(t *testing.T) {
	input := record.Pad(usageLines(rand.New(rand.NewPCG(1, 2)), 600))
	original, arena, origin := bytes.Clone(input), record.NewArena(nil), &record.Origin{Source: "in"}
	var all []*record.Record
	for rest := input; len(rest) > record.Padding; {
		size := bytes.IndexByte(rest, '\n')
		all, rest = append(all, arena.Indexed(rest[:size], nil, origin, int64(len(all)+1))), rest[size+1:]
	}
	backward := slices.Clone(all)
	slices.Reverse(backward)
	e := Encoder{Inputs: []Input{{Time: "timestamp"}}}
	for _, records := range [][]*record.Record{all, slices.Concat(all[:200], all[201:]), all[100:], backward, all[:500], all[:1], nil} {
		e.Encode(OfClosing, &Batch{Rests: make([]Rest, 1)}, records, nil)
		var it Item
		if _, err := readFrame(bytes.NewReader(e.frame), int64(len(e.frame)), &it); err != nil {
			t.Fatal(err)
		}
		got := component.Decoded{Arena: record.NewArena(nil)}
		if err := it.Batch(new(Batch), &got); err != nil {
			t.Fatal(err)
		}
		isSame := func(a, b *record.Record) bool { return a.Line == b.Line && bytes.Equal(a.Payload(nil), b.Payload(nil)) }
		if !slices.EqualFunc(got.Records, records, isSame) {
			t.Fatalf("a batch of %d records came back otherwise", len(records))
		}
	}
	if !bytes.Equal(input, original) {
		t.Error("the input was written to")
	}
}
