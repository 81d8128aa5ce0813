package format

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weir-stream/weir/internal/record"
)

func TestFindSeparatorsAgreesWithItsPortableTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		separator, limit, stopOdds := ",\t"[random.IntN(2)], 1+random.IntN(120), 1+random.IntN(400)
		text := make([]byte, random.IntN(300))
		for i := range text {
			if text[i] = []byte{separator, separator, 'a', ' ', 0xc3}[random.IntN(5)]; random.IntN(stopOdds) == 0 {
				text[i] = "\"\\\n\r\x1f\t"[random.IntN(6)]
			}
		}
		for i := 1; i+9 < len(text); i += 1 + random.IntN(40) {
			if end := i + 1 + random.IntN(7); text[i-1] == separator {
				text[i], text[end], text[end+1], i = '"', '"', separator, end+1
			}
		}
		text = record.Pad(text)
		got, want := newBounds(limit)[1:], newBounds(limit)[1:]
		count, stop, quotes := findSeparators(text, separator, got, limit)
		wantCount, wantStop, wantQuotes := findSeparatorsPortably(text, separator, want, limit)
		if (count <= limit || wantCount <= limit) && (count != wantCount || stop != wantStop || quotes != wantQuotes || !slices.Equal(got[:count], want[:count])) {
			t.Fatalf("%q: %v then %d, want %v then %d", text, got[:count], stop, want[:wantCount], wantStop)
		}
	}
}
