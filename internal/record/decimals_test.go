package record

import (
	"fmt"
	"math/rand/v2"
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
	texts := []string{"1", "-", ".", "5.", ".5", "-.5", "1.2.3", "--1", "1-", "0", "-0", "007", "9999999999999999", "-9999999999999999", "1e3", "1:", "/1"}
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
	read, portable := 0, Decimals{make([]int64, 1), make([]int32, 1)}
	for row, text := range texts {
		want, isShort := parseShort([]byte(text))
		if got := all.At(row); isShort != (all.Exps[row] != NotShort) || isShort && got != want {
			t.Fatalf("%s gives %v, want %v", text, got, want)
		}
		if field.readSpelledPortably(records[row:row+1], portable.Coefs, portable.Exps) == 1 && (!isShort || portable.At(0) != want) {
			t.Fatalf("%s gives %v without assembly, want %v", text, portable.At(0), want)
		}
		read += field.readSpelled(records[row:row+1], portable.Coefs, portable.Exps)
	}
	if read < len(texts)/4 {
		t.Errorf("only %d were read the short way", read)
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

func TestRecallAgreesWithItsPortableTwin(t *testing.T) {
	random, schema := rand.New(rand.NewPCG(3, 2)), NewSchema()
	field := schema.Literal("n")
	var texts []string
	for range 2000 {
		texts = append(texts, strings.Repeat("k", random.IntN(18))+[]string{"", "a", "b"}[random.IntN(3)])
	}
	records := cellRecords(schema, texts)
	var table interner
	table.reset()
	recalled := 0
	for i, r := range records {
		got, want := []int32{-1}, []int32{-1}
		recalled += table.recall(field, records[i:i+1], got)
		table.recallPortably(field, records[i:i+1], want)
		if got[0] != want[0] {
			t.Fatalf("%q is number %d, want %d", texts[i], got[0], want[0])
		}
		if span := r.spans[0]; span.isShortKey(r) {
			table.intern(span.Words(r.body))
		}
	}
	if recalled < len(records)/2 {
		t.Errorf("only %d keys were recalled", recalled)
	}
}
