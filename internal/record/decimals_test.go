package record

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// cellRecords has one row for each text, as a cell that ends the row.
func cellRecords(schema *Schema, texts []string) (records []*Record) {
	arena, table := NewArena(schema), NewTable(schema, []string{"n"}, typedRows{})
	for _, text := range texts {
		r, spans := arena.Row(table, Pad([]byte("x," + text + "7.7"))[:len(text)+2], nil, 1)
		spans[0] = NewSpan(2, len(text)+2, FormCell)
		records = append(records, r)
	}
	return records
}

func TestDecimalsAreWhatParseNumberReads(t *testing.T) {
	random, schema := rand.New(rand.NewPCG(3, 1)), NewSchema()
	field := schema.Literal("n")
	texts := []string{"1", "-", ".", "5.", ".5", "-.5", "1.2.3", "--1", "1-", "0", "-0", "007", "9999999999999999", "-9999999999999999", "1e3", "1:", "/1", "", "-.", "1.2.", "-1.", "1-.5", ".123456789012345", "-.-1"}
	for range 20000 {
		var text strings.Builder
		for range 1 + random.IntN(20) {
			text.WriteByte("0123456789012345678901234567890123456789.-e"[random.IntN(43)])
		}
		texts = append(texts, text.String())
	}
	records := cellRecords(schema, texts)
	field.Get(records[0])
	var all Decimals
	if all.Read(field, records) {
		t.Error("some texts are no numbers")
	}
	for row, text := range texts {
		want, isShort := parseShort([]byte(text))
		if got := all.At(row); isShort != (all.Exps[row] != NotShort) || isShort && got != want {
			t.Fatalf("%s gives %v, want %v", text, got, want)
		}
		if !isShort && all.Coefs[row] != 0 {
			t.Fatalf("%s is no number, but has the coefficient %d", text, all.Coefs[row])
		}
	}
}

func TestOneBadNumberAmongManyIsReported(t *testing.T) {
	schema := NewSchema()
	field := schema.Literal("n")
	for bad := range 11 {
		texts := slices.Repeat([]string{"-12.5"}, 10)
		if bad < len(texts) {
			texts[bad] = "1-2"
		}
		records := cellRecords(schema, texts)
		field.Get(records[0])
		var d Decimals
		if got, want := d.Read(field, records), bad == len(texts); got != want {
			t.Errorf("%v: all is %t", texts, got)
		}
	}
}

func TestAlignedDecimalsKeepTheirValues(t *testing.T) {
	for texts, want := range map[string]string{
		"1 2 3":                    "[1 2 3] 0 true",
		"1.5 x -2 0.25":            "[150 0 -200 25] -2 true",
		"x 1.5 2.5":                "[0 15 25] -1 true",
		"x x":                      "[0 0] 0 true",
		"922337203685477580 0.001": "[922337203685477580 1] 0 false",
	} {
		schema := NewSchema()
		field := schema.Literal("n")
		records := cellRecords(schema, strings.Fields(texts))
		field.Get(records[0])
		var d Decimals
		d.Read(field, records)
		exp, _, fits := d.Align()
		if got := fmt.Sprint(d.Coefs, exp, fits); got != want {
			t.Errorf("%s gives %s, want %s", texts, got, want)
		}
	}
}

func TestGatherAgreesWithItsPortableTwin(t *testing.T) {
	schema := NewSchema()
	field := schema.Literal("n")
	for size := range longestInline + 2 {
		records := cellRecords(schema, []string{"abcdefghijklmnopqrstuvwxyz"[:size]})
		for _, side := range []alignment{alignedLeft, alignedRight} {
			var got, want [1]InlineText
			count, wantCount := field.gather(got[:], records, ownText, side), field.gatherPortably(want[:], records, ownText, side)
			if got != want || count != wantCount || (count == 1) != (size <= longestInline) {
				t.Errorf("%d bytes give %d of %x, want %d of %x", size, count, got, wantCount, want)
			}
		}
	}
}
