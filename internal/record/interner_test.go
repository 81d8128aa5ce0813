package record

import (
	"math/rand/v2"
	"testing"
)

func TestAnInternerNumbersTextsInOrderOfAppearance(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 9))
	var known Interner
	for range 3 {
		known.Reset()
		want := map[string]int32{}
		for range 20_000 {
			text := make([]byte, random.IntN(longestInline+3))
			for i := range text {
				text[i] = "aaaaaaaaaaaaaaab\x00\x01\x02"[random.IntN(19)]
			}
			if _, isKnown := want[string(text)]; !isKnown {
				want[string(text)] = int32(len(want))
			}
			if got := known.InternText(text); got != want[string(text)] || known.Len() != len(want) {
				t.Fatalf("%q is number %d of %d, want %d of %d", text, got, known.Len(), want[string(text)], len(want))
			}
		}
	}
}
