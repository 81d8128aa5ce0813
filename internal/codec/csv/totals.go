package csv

import (
	"bytes"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// What can be done with a row of totals. In a stream with times it mostly has none, and so is rejected anyway.
const (
	keepTotals   = "keep"
	skipTotals   = "skip"
	rejectTotals = "reject"
)

const totalsAdvice = ", which would count them twice; set `total_rows` to skip or keep"

var (
	totalsLabels    = []string{"total", "totals", "grand total", "sum", "totale", "totales", "totaal", "summe", "summa", "gesamt", "gesamtsumme"}
	subtotalsLabels = []string{"subtotal", "subtotals", "sub-total", "sub total"}
)

// groupSuffix is how a spreadsheet labels the total of a group, as in "North Total".
const groupSuffix = " Total"

func isTotalsLabel(text []byte) bool {
	return slices.Contains(totalsLabels, strings.ToLower(strings.TrimSuffix(string(text), ":"))) || bytes.HasSuffix(text, []byte(groupSuffix))
}

// isSubtotalsLabel reports whether text starts with a word that, unlike Total, is the name of nothing else.
func isSubtotalsLabel(text []byte) bool {
	return slices.ContainsFunc(subtotalsLabels, func(label string) bool {
		start, rest := text[:min(len(label), len(text))], text[min(len(label), len(text)):]
		return bytes.EqualFold(start, []byte(label)) && (len(rest) == 0 || rest[0] == ' ' || rest[0] == ':')
	})
}

// mentionsSubtotals reports whether a file's first rows call for a look at each, although they have times. A day's subtotal may have one too.
func mentionsSubtotals(sample []byte) bool {
	lower := bytes.ToLower(sample)
	return slices.ContainsFunc(subtotalsLabels, func(label string) bool { return bytes.Contains(lower, []byte(label)) })
}

func isAmount(text []byte) bool {
	_, isLocal := parseLocal(text)
	return isLocal || record.IsNumber(text)
}

// mayBeTotals is a quick test of a row's first two cells.
func (t *table) mayBeTotals(row []byte) bool {
	return t.totals != "" && startsLikeTotals(row, t.separator)
}

func startsLikeTotals(row []byte, separator byte) bool {
	if startsLikeLabel(row, separator) {
		return true
	}
	end := bytes.IndexByte(row, separator)
	if end < 0 {
		return bytes.HasSuffix(row, []byte(groupSuffix))
	}
	return startsLikeLabel(row[end:], separator) || bytes.HasSuffix(bytes.TrimSuffix(row[:end], []byte(`"`)), []byte(groupSuffix))
}

func startsLikeLabel(text []byte, separator byte) bool {
	for len(text) > 0 && (text[0] == separator || text[0] == '"' || text[0] == ' ') {
		text = text[1:]
	}
	if len(text) < len("Sum") {
		return false
	}
	switch string([]byte{text[0], text[1] | 0x20, text[2] | 0x20}) {
	case "Tot", "Sum", "Sub", "sub", "Gra", "Ges":
		return true
	}
	return false
}

// takeTotals skips or rejects a row if it has only such a word and numbers, or is a subtotal, and reports whether it did.
func (t *table) takeTotals(row *textRow, into *component.Decoded) bool {
	var label []byte
	counts, hasOthers := false, false
	for i, c := range t.split(make([]cell, 0, 64), row.text) {
		switch text := bytes.TrimSpace(c.text(row.text)); {
		case len(text) == 0:
		case label == nil && (isTotalsLabel(text) || isSubtotalsLabel(text)):
			label = text
		case label == nil || !isAmount(text):
			hasOthers = true
		default:
			counts = counts || t.totals == skipTotals || t.wants(i)
		}
	}
	if hasOthers && !isSubtotalsLabel(label) {
		return false
	}
	if counts && t.totals == rejectTotals {
		fault := record.Faultf(record.Malformed, "this %s row seems to add up the others"+totalsAdvice, label)
		into.Add(into.Arena.Unparsed(row.text, fault, t.origin, row.line))
	}
	return counts
}
