package csv

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/record"
)

func (s *file) appendRow(dst []byte, cells []record.Value) []byte {
	start := len(dst)
	for i, v := range cells {
		if i > 0 {
			dst = append(dst, s.separatorByte)
		}
		if v.IsComputed() {
			dst = v.ComputedNumber().Append(dst)
		} else {
			dst = s.appendCell(dst, v)
		}
	}
	return endRow(dst, start, len(cells))
}

// appendSlots appends the values in some of a record's slots, each followed by the separator.
func (s *file) appendSlots(dst []byte, r *record.Record, slots []int32) []byte {
	for _, slot := range slots {
		// A cell that was read needs no look at whether it is a number or text, if both are written alike.
		if text, form := r.Spelling(slot); len(text) > 0 && (form != record.FormPlain || text[0] > '@') && s.isBare(text) {
			dst = record.AppendShort(dst, text)
		} else if v := r.Slot(slot); v.IsComputed() {
			dst = v.ComputedNumber().Append(dst)
		} else {
			dst = s.appendCell(dst, v)
		}
		dst = append(dst, s.separatorByte)
	}
	return dst
}

// endRow ends the row that begins at start. Readers skip one that is blank or only separators, so its first null is spelled out.
func endRow(dst []byte, start, cells int) []byte {
	if len(dst)-start < max(cells, 1) {
		dst = slices.Insert(dst, start, []byte("NULL")...)
	}
	return append(dst, '\n')
}

func (s *file) appendCell(dst []byte, v record.Value) []byte {
	switch v.Kind() {
	case record.KindMissing, record.KindNull:
		return dst
	case record.KindNumber, record.KindBool:
		return v.AppendJSON(dst)
	}
	if v.IsTime() && !s.punctuatesTimes() {
		return v.AppendBytes(dst)
	}
	text := v.Bytes()
	if len(text) > 0 && s.isBare(text) && (text[0] > '9' || !record.IsNumberCell(text)) {
		return append(dst, text...)
	}
	// Quotes keep text that looks like a number or a null from being read back as one.
	return s.appendText(dst, text, len(text) == 0 || string(text) == "NULL" || record.IsNumberCell(text))
}

func (s *file) punctuatesTimes() bool {
	return strings.IndexByte("-:.TZ0123456789", s.separatorByte) >= 0
}

// isBare is a quick test for most text that needs no quotes, unless it looks like a number. It is not empty.
func (s *file) isBare(text []byte) bool {
	var first, last uint64
	switch size := len(text); {
	case size > 16 || size < 4:
		return startsBare[text[0]] && text[size-1] != ' ' && !s.hasSpecial(text)
	case size >= 8:
		first, last = binary.LittleEndian.Uint64(text), binary.LittleEndian.Uint64(text[size-8:])
	default:
		first = uint64(binary.LittleEndian.Uint32(text)) | uint64(binary.LittleEndian.Uint32(text[size-4:]))<<32
		last = first
	}
	if !startsBare[byte(first)] || string(text) == "NULL" {
		return false
	}
	// But for the semicolon and the separator, every special byte comes before the minus sign.
	const eachByte, highBits = 0x0101010101010101, 0x8080808080808080
	separators := uint64(s.separatorByte) * eachByte
	doubts := func(word uint64) uint64 {
		return (word - '-'*eachByte) | ((word ^ ';'*eachByte) - eachByte) | ((word ^ separators) - eachByte)
	}
	return (doubts(first)|doubts(last))&highBits == 0 || text[len(text)-1] != ' ' && !s.hasSpecial(text)
}

// startsBare is a table, since ids begin with a digit or a letter at random, and a branch on that would be mispredicted.
var startsBare = func() (is [256]bool) {
	for c := range is {
		is[c] = c >= '0' && c <= '9' || c > '@'
	}
	return is
}()

func (s *file) hasSpecial(text []byte) bool {
	special, found := &s.special, uint8(0)
	for _, c := range text {
		found |= special[c]
	}
	return found != 0
}

// specialBytes marks those that put a cell in quotes.
func specialBytes(separator byte) (special [256]uint8) {
	for c, needs := range needsQuotes {
		if needs || byte(c) == separator {
			special[c] = 1
		}
	}
	return special
}

// needsQuotes includes every usual separator, since a spreadsheet picks its own.
var needsQuotes = [256]bool{'"': true, '\n': true, '\r': true, ',': true, ';': true, '\t': true}

func (s *file) appendText(dst, text []byte, quote bool) []byte {
	if len(text) > 0 && (text[0] == ' ' || text[len(text)-1] == ' ') {
		quote = true
	}
	if quote = quote || s.hasSpecial(text); quote {
		dst = append(dst, '"')
	}
	// Text that already looks escaped gets a mark too, or it would be one value with the formula.
	if s.escapeFormulas && isFormula(bytes.TrimLeft(text, "'")) {
		dst = append(dst, '\'')
	}
	if !quote {
		return append(dst, text...)
	}
	for _, c := range text {
		dst = append(dst, c)
		if c == '"' {
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}

// isFormula reports whether a spreadsheet would run text. A signed number or a
// phone number can call nothing, so it is left alone.
func isFormula(text []byte) bool {
	if len(text) == 0 || text[0] > '@' {
		return false
	}
	if text[0] == '\t' || text[0] == '\r' {
		return true
	}
	switch text = bytes.TrimLeft(text, " \t\r\n"); {
	case len(text) == 0:
		return false
	case text[0] == '+' || text[0] == '-':
		isSafe := func(c byte) bool { return bytes.IndexByte([]byte("0123456789 .,()-"), c) >= 0 }
		return !record.IsNumber(text[1:]) && slices.ContainsFunc(text[1:], func(c byte) bool { return !isSafe(c) })
	}
	return text[0] == '=' || text[0] == '@'
}
