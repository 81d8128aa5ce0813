package csv

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/record"
)

func TestLocateAgreesWithItsPortableTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	cells := []string{"7", "word", "-1.5", "two words", "é", `"a,b"`, `"q"`, "", `""`, "NULL", " 1", "1 ", "!"}
	usual := 0
	for range 500 {
		columns := 1 + random.IntN(4)
		var lines strings.Builder
		for range 30 {
			row := make([]string, columns)
			for i := range row {
				row[i] = cells[random.IntN(1+random.IntN(len(cells)))]
			}
			lines.WriteString(strings.Join(row, ",") + []string{"\n", "\r\n"}[random.IntN(2)])
		}
		text := record.Pad([]byte(lines.String()))[:lines.Len()]
		var wanted []wantedColumn
		for slot, column := range random.Perm(columns)[:1+random.IntN(columns)] {
			wanted = append(wanted, wantedColumn{column, slot})
		}
		run := func(locate func([]byte, int, []wantedColumn, []record.Span, *outline)) (*outline, []record.Span) {
			o := newOutline(columns)
			rows, _ := findRows(text, ',', columns, o.marks, o.most)
			o.lines, o.odd = o.lines[:rows], o.odd[:rows]
			spans := make([]record.Span, rows*(columns+1))
			locate(text, columns, wanted, spans, o)
			return o, spans
		}
		got, gotSpans := run(locate)
		want, wantSpans := run(locatePortably)
		if len(got.lines) != 30 || !slices.Equal(got.lines, want.lines) || !slices.Equal(got.odd, want.odd) || !slices.Equal(gotSpans, wantSpans) {
			t.Fatalf("for %v in %q\n got %v %x\nwant %v %x", wanted, text, got.odd, gotSpans, want.odd, wantSpans)
		}
		usual += len(slices.DeleteFunc(got.odd, func(isOdd bool) bool { return isOdd }))
	}
	if usual < 5000 {
		t.Errorf("only %d rows were usual", usual)
	}
}
