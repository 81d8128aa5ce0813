package csv

import (
	"bytes"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// What can be done with a row of totals. In a stream with times it has none, and so is rejected anyway.
const (
	keepTotals   = "keep"
	skipTotals   = "skip"
	rejectTotals = "reject"
)

var totalsLabels = []string{"total", "totals", "grand total", "subtotal", "sub-total", "sum", "totale", "totales", "totaal", "summe", "summa", "gesamt", "gesamtsumme"}

func isTotalsLabel(text []byte) bool {
	return slices.Contains(totalsLabels, strings.ToLower(strings.TrimSuffix(string(text), ":")))
}

func isAmount(text []byte) bool {
	_, isLocal := parseLocal(text)
	return isLocal || record.IsNumber(text)
}

// mayBeTotals is a quick test of how a row starts.
func (t *table) mayBeTotals(row []byte) bool {
	return t.totals != "" && startsLikeTotals(row, t.separator)
}

func startsLikeTotals(row []byte, separator byte) bool {
	for len(row) > 0 && (row[0] == separator || row[0] == '"' || row[0] == ' ') {
		row = row[1:]
	}
	if len(row) < len("Sum") {
		return false
	}
	switch string([]byte{row[0], row[1] | 0x20, row[2] | 0x20}) {
	case "Tot", "Sum", "Sub", "Gra", "Ges":
		return true
	}
	return false
}

// takeTotals skips or rejects a row if it has only such a word and numbers, and reports whether it did.
func (t *table) takeTotals(row *textRow, into *component.Decoded) bool {
	var label []byte
	counts := false
	for i, c := range t.split(make([]cell, 0, 64), row.text) {
		switch text := bytes.TrimSpace(c.text(row.text)); {
		case len(text) == 0:
		case label == nil && isTotalsLabel(text):
			label = text
		case label == nil || !isAmount(text):
			return false
		default:
			counts = counts || t.totals == skipTotals || slices.ContainsFunc(t.wanted, func(w wantedColumn) bool { return w.column == i })
		}
	}
	if counts && t.totals == rejectTotals {
		fault := record.Faultf(record.Malformed, "this %s row seems to add up the others, which would count them twice; set `total_rows` to skip or keep", label)
		into.Add(into.Arena.Unparsed(row.text, fault, t.origin, row.line))
	}
	return counts
}
