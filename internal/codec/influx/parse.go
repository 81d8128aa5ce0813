package influx

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/weir-stream/weir/internal/record"
)

// maxNames bounds a point's tags and fields together.
const maxNames = 10_000

// A parser turns lines into JSON objects. It serves one goroutine.
type parser struct {
	// rest is what is left of the line.
	rest []byte
	// names are those that the object has so far. Past fewNames they are in manyNames.
	names     [][]byte
	manyNames map[string]bool
}

const fewNames = 32

func (p *parser) recordOf(line []byte, arena *record.Arena, origin *record.Origin, number int64) *record.Record {
	object, fault := p.appendPoint(arena.Buffer(), line)
	if fault != nil {
		return arena.Unparsed(line, fault, origin, number)
	}
	r, err := arena.Build(object, &record.Record{Origin: origin, Line: number})
	if err != nil {
		return arena.Unparsed(line, record.Oversized(), origin, number)
	}
	return r
}

func malformed(problem string, args ...any) *record.Fault {
	return record.Faultf(record.Malformed, problem+"; a line is like `energy,meter=7 kwh=1.5,pulses=3i,note=\"ok\" 1772359200000000000`", args...)
}

func excerpt(text []byte) string { return record.TextBytes(text).Excerpt() }

func (p *parser) appendPoint(dst, line []byte) (_ []byte, fault *record.Fault) {
	switch {
	case len(line) > record.MaxSize:
		return nil, record.Oversized()
	case !utf8.Valid(line):
		return nil, record.Faultf(record.Malformed, "the line is not UTF-8; for a file, name its `encoding`")
	}
	p.rest, p.names = line, p.names[:0]
	clear(p.manyNames)
	measurement := p.word(inMeasurement)
	if len(measurement) == 0 {
		return nil, malformed("the line has no measurement")
	}
	dst = record.AppendQuoted(append(dst, `{"`+measurementName+`":`...), measurement)
	for fault == nil && p.skip(',') {
		dst, fault = p.appendTag(dst)
	}
	if fault == nil && !p.skipSpaces() {
		fault = malformed("the line has no fields")
	}
	for more := true; fault == nil && more; more = p.skip(',') {
		dst, fault = p.appendField(dst)
	}
	if fault == nil && len(p.rest) > 0 {
		dst, fault = p.appendTime(dst)
	}
	return append(dst, '}'), fault
}

func (p *parser) skip(c byte) bool {
	if len(p.rest) == 0 || p.rest[0] != c {
		return false
	}
	p.rest = p.rest[1:]
	return true
}

func (p *parser) skipSpaces() (found bool) {
	for p.skip(' ') {
		found = true
	}
	return found
}

// isMark has the characters that may end a word, and the backslash.
var isMark = [256]bool{',': true, ' ': true, '=': true, '"': true, '\\': true}

// word takes the text up to one of some characters. A backslash escapes those, and is otherwise itself.
func (p *parser) word(ends string) []byte { return p.until(ends, ends) }

func (p *parser) until(ends, escaped string) []byte {
	var undone []byte
	text, from, i := p.rest, 0, 0
	for ; i < len(text); i++ {
		c := text[i]
		if !isMark[c] {
			continue
		}
		if c == '\\' && i+1 < len(text) && strings.IndexByte(escaped, text[i+1]) >= 0 {
			undone = append(undone, text[from:i]...)
			i++
			from = i
		} else if strings.IndexByte(ends, c) >= 0 {
			break
		}
	}
	p.rest = text[i:]
	if from == 0 {
		return text[:i]
	}
	return append(undone, text[from:i]...)
}

// appendName takes a name and its equals sign. A name that the record already has gets a prefix.
func (p *parser) appendName(dst []byte, kind string) (_, name []byte, _ *record.Fault) {
	name = p.word(inName)
	switch {
	case len(name) == 0 || !p.skip('='):
		return nil, nil, malformed("the %s %s lacks its name or its value", kind, excerpt(name))
	case len(p.names) == maxNames:
		return nil, nil, record.Faultf(record.TooLarge, "the line has over %d tags and fields", maxNames)
	}
	own := name
	if p.isTaken(own) {
		own = append([]byte(kind+"_"), name...)
		if p.isTaken(own) {
			return nil, nil, malformed("the name %s is used too often", excerpt(name))
		}
	}
	if len(p.names) >= fewNames {
		if p.manyNames == nil {
			p.manyNames = map[string]bool{}
		}
		p.manyNames[string(own)] = true
	}
	p.names = append(p.names, own)
	return append(record.AppendQuoted(append(dst, ','), own), ':'), name, nil
}

func (p *parser) isTaken(name []byte) bool {
	return string(name) == measurementName || string(name) == timeName || p.manyNames[string(name)] ||
		slices.ContainsFunc(p.names[:min(len(p.names), fewNames)], func(other []byte) bool { return bytes.Equal(other, name) })
}

func (p *parser) appendTag(dst []byte) ([]byte, *record.Fault) {
	dst, name, fault := p.appendName(dst, "tag")
	if fault != nil {
		return nil, fault
	}
	value := p.until(inMeasurement, inName)
	if len(value) == 0 {
		return nil, malformed("the tag %s has no value", excerpt(name))
	}
	return record.AppendQuoted(dst, value), nil
}

func (p *parser) appendField(dst []byte) ([]byte, *record.Fault) {
	dst, name, fault := p.appendName(dst, "field")
	if fault != nil {
		return nil, fault
	}
	if p.skip('"') {
		text := p.until(`"`, inString)
		if !p.skip('"') {
			return nil, malformed("the text in %s has no closing quote on its line", excerpt(name))
		}
		return record.AppendQuoted(dst, text), nil
	}
	value := p.until(inMeasurement, "")
	dst, ok := appendBare(dst, value)
	if !ok {
		return nil, malformed("the field %s has %s, which is not a number, a boolean or text in quotes", excerpt(name), excerpt(value))
	}
	return dst, nil
}

// appendBare appends a field's value that has no quotes.
func appendBare(dst, value []byte) (_ []byte, ok bool) {
	switch string(value) {
	case "":
		return dst, false
	case "t", "T", "true", "True", "TRUE":
		return append(dst, "true"...), true
	case "f", "F", "false", "False", "FALSE":
		return append(dst, "false"...), true
	}
	switch digits := value[:len(value)-1]; value[len(digits)] {
	case 'i':
		n, err := strconv.ParseInt(string(digits), 10, 64)
		return strconv.AppendInt(dst, n, 10), err == nil
	case 'u':
		n, err := strconv.ParseUint(string(digits), 10, 64)
		return strconv.AppendUint(dst, n, 10), err == nil
	}
	if record.IsNumber(value) {
		return append(dst, value...), true
	}
	n, err := record.ParseNumber(value) // such as 1. or .5
	return n.Append(dst), err == nil
}

func (p *parser) appendTime(dst []byte) ([]byte, *record.Fault) {
	isApart := p.skipSpaces()
	n, err := strconv.ParseInt(string(p.rest), 10, 64)
	if err != nil || !isApart {
		return nil, malformed("the fields are followed by %s, which is not a time", excerpt(p.rest))
	}
	return strconv.AppendInt(append(dst, `,"`+timeName+`":`...), n, 10), nil
}
