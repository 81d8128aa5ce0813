package csv

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/record"
)

func TestFindRowsAgreesWithItsPortableTwin(t *testing.T) {
	random, found := rand.New(rand.NewPCG(1, 1)), 0
	for range 20_000 {
		separator, columns, most := ",\t"[random.IntN(2)], 1+random.IntN(40), 1+random.IntN(5)
		var text []byte
		for range random.IntN(5) {
			for range columns {
				cell := []string{"", "7", "é x", `"a,b"`, `""`, strings.Repeat("z", random.IntN(70))}[random.IntN(6)]
				text = append(append(text, cell...), separator)
			}
			text = append(text[:len(text)-1], []string{"\n", "\r\n"}[random.IntN(2)]...)
		}
		for range min(random.IntN(3), len(text)) {
			text[random.IntN(len(text))] = "\"\\\n\r\x1f\t, "[random.IntN(8)]
		}
		text = record.Pad(text)[:len(text)]
		got, want := newOutline(columns).marks, newOutline(columns).marks
		rows, end := findRows(text, separator, columns, got, most)
		wantRows, wantEnd := findRowsPortably(text, separator, columns, want, most)
		if used := rows * (columns + marksBeforeCells); rows != wantRows || end != wantEnd || !slices.Equal(got[:used], want[:used]) {
			t.Fatalf("%q: %d rows to %d, %v; want %d to %d, %v", text, rows, end, got[:used], wantRows, wantEnd, want[:used])
		}
		found += rows
	}
	if found < 10_000 {
		t.Errorf("only %d rows were simple", found)
	}
}

func TestFindOddAgreesWithItsPortableTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 50_000 {
		separator, text := ",;\t|"[random.IntN(4)], make([]byte, 140)
		for i := range text {
			text[i] = []byte{'7', 'x', 0xc3, separator}[random.IntN(4)]
		}
		for range random.IntN(6) {
			text[random.IntN(len(text))] = "\",;\t\x1f  N+-=@'"[random.IntN(13)]
		}
		text = text[:random.IntN(len(text))]
		position, separators := findOdd(text, separator)
		if wantPosition, want := findOddPortably(text, separator); position != wantPosition || separators != want {
			t.Fatalf("%q: %d separators before %d; want %d before %d", text, separators, position, want, wantPosition)
		}
	}
}
