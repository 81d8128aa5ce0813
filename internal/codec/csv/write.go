package csv

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/record"
)

// A rowEncoder is one worker's CSV encoder. It encodes in parallel with the
// columns known so far, and again in turn if that was not enough.
type rowEncoder struct {
	file    *file
	records []*record.Record
	columns *columns
	// incomplete says that a record had a field with no column.
	incomplete bool
	scratch    []byte
	plan       rowPlan
	// splitter is for the columns in splitting.
	splitter  *record.Splitter
	splitting *columns
}

func (e *rowEncoder) Encode(dst []byte, records []*record.Record) []byte {
	s := e.file
	e.records, e.columns, e.incomplete = records, s.header.current(), false
	for _, r := range records {
		var complete bool
		if dst, complete = e.appendRecord(dst, s, r); !complete {
			e.incomplete = true
			return dst[:0]
		}
	}
	return dst
}

func (e *rowEncoder) IsFinal() bool {
	return !e.incomplete && e.columns == e.file.header.current() && e.file.header.isWritten
}

func (e *rowEncoder) EncodeInTurn(dst []byte, reject func(*record.Record, *record.Fault)) []byte {
	s := e.file
	var accepted []*record.Record
	for _, r := range e.records {
		var fault *record.Fault
		e.columns = s.header.current()
		if _, complete := e.split(s, r); !complete {
			fault = s.header.admit(e.unknownNames(s, r))
		}
		if fault != nil {
			reject(r, fault)
		} else {
			accepted = append(accepted, r)
		}
	}
	e.columns = s.header.current()
	if !s.header.isWritten {
		dst = s.AppendHeader(dst)
	}
	for _, r := range accepted {
		dst, _ = e.appendRecord(dst, s, r)
	}
	return dst
}

// appendRecord also reports whether every field had a column, or is known to be left out.
func (e *rowEncoder) appendRecord(dst []byte, s *file, r *record.Record) (_ []byte, complete bool) {
	if dst, done := e.plan.appendRow(dst, s, e.columns, r); done {
		return dst, true
	}
	cells, complete := e.split(s, r)
	return s.appendRow(dst, cells), complete
}

func (e *rowEncoder) split(s *file, r *record.Record) (cells []record.Value, complete bool) {
	if e.splitting != e.columns {
		e.splitting, e.splitter = e.columns, record.NewSplitter(e.columns.names, slices.Collect(maps.Keys(e.columns.index)))
	}
	if s.HasEnvelopes() {
		e.scratch = r.AppendEnvelope(e.scratch[:0])
		return e.splitter.SplitObject(e.scratch)
	}
	return e.splitter.Split(r)
}

// unknownNames lists a record's fields that have no column.
func (e *rowEncoder) unknownNames(s *file, r *record.Record) (unknown []string) {
	if s.HasEnvelopes() {
		e.scratch = r.AppendEnvelope(e.scratch[:0])
	} else {
		e.scratch = r.AppendPayload(e.scratch[:0])
	}
	for name := range record.JSON(e.scratch).Members() {
		if _, known := e.columns.index[string(name.Bytes())]; !known {
			unknown = append(unknown, name.String())
		}
	}
	return unknown
}

func (s *file) AppendHeader(dst []byte) []byte {
	names := s.header.current().names
	s.header.isWritten, s.header.written = true, len(names)
	if !s.columnNames {
		return dst
	}
	return s.appendNames(dst, names)
}

func (s *file) appendNames(dst []byte, names []string) []byte {
	for i, name := range names {
		if i > 0 {
			dst = append(dst, s.separatorByte)
		}
		dst = s.appendText(dst, []byte(name), false)
	}
	return append(dst, '\n')
}

func (s *file) appendRow(dst []byte, cells []record.Value) []byte {
	start := len(dst)
	for i, v := range cells {
		if i > 0 {
			dst = append(dst, s.separatorByte)
		}
		dst = s.appendCell(dst, v)
	}
	return endRow(dst, start, len(cells))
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
	if s.isWord(text) {
		return append(dst, text...)
	}
	// Quotes keep text that looks like a number or a null from being read back as one.
	return s.appendText(dst, text, len(text) == 0 || string(text) == "NULL" || record.IsNumberCell(text))
}

func (s *file) punctuatesTimes() bool {
	return strings.IndexByte("-:.TZ0123456789", s.separatorByte) >= 0
}

// isWord is a quick test for most text that can be written as it is.
func (s *file) isWord(text []byte) bool {
	if len(text) == 0 || text[len(text)-1] == ' ' || s.hasSpecial(text) {
		return false
	}
	if text[0]-'0' < 10 {
		return !record.IsNumberCell(text)
	}
	return text[0] > '@' && string(text) != "NULL"
}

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
