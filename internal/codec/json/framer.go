package json

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

// recordEnd follows each record in framed text. It is valid nowhere in JSON.
const recordEnd = 0x1e

// noRecords stands, in framed text, for a document that lacks the `records` path.
const noRecords = "\x00no records"

// A framer finds the records in JSON documents without holding a document, or
// even a record. It passes on each record's text and recordEnd, and of all else
// only the line feeds, so that lines keep their numbers. It checks little more
// than brackets, because records are validated when they are decoded.
type framer struct {
	source io.Reader
	// target is the dotted path of the records, or empty for the top level.
	target  string
	in, out []byte
	taken   int
	err     error

	line int
	// indent counts the spaces that start the line, and is -1 after anything else.
	indent            int
	inString, escaped bool

	// Around the records: the open containers, the path to the innermost, and the last name.
	open             []container
	path, name       []byte
	inRecords        bool
	found, everFound bool

	// afterColon says that the next token is a member's value.
	afterColon bool
	// longestName is that of any name that matters.
	longestName int

	item item

	carried     []carriedField
	capture     capture
	lastCarried []byte
}

type container struct {
	closer  byte
	pathLen int
}

// An item is the record being passed on, or the text that stands where one should.
type item struct {
	active, isObject bool
	line, indent     int
	objects, arrays  int
	last             byte
}

func newFramer(source io.Reader, target string, carried []carriedField) *framer {
	f := &framer{source: source, target: target, in: make([]byte, 128<<10), line: 1, carried: slices.Clone(carried), longestName: len(target)}
	for _, field := range carried {
		f.longestName = max(f.longestName, len(field.path))
	}
	return f
}

func (f *framer) Read(p []byte) (int, error) {
	for f.taken == len(f.out) {
		if f.err != nil {
			return 0, f.err
		}
		n, err := f.source.Read(f.in)
		f.out, f.taken = f.out[:0], 0
		f.scan(f.in[:n])
		switch {
		case f.err != nil:
		case errors.Is(err, io.EOF):
			f.err = f.finish()
		case err != nil && len(f.out) == 0:
			return 0, err
		}
	}
	n := copy(p, f.out[f.taken:])
	f.taken += n
	return n, nil
}

func (f *framer) finish() error {
	switch unclosed := f.inRecords || len(f.open) > 0; {
	case unclosed && f.item.active:
		return fmt.Errorf("line %d: the record that starts here never ends; the file has been cut short, or lacks a bracket or a quote", f.item.line)
	case unclosed:
		return fmt.Errorf("line %d: the JSON document is not closed, so the file may have been cut short", f.line)
	case f.target != "" && !f.everFound:
		return fmt.Errorf("it has no array or object at %q; check `records`", f.target)
	case f.item.active:
		f.endItem()
	}
	return io.EOF
}

func (f *framer) scan(text []byte) {
	for i := 0; i < len(text) && f.err == nil; {
		switch c := text[i]; {
		case f.item.active:
			i += f.scanItem(text[i:])
		case f.capture.path != "":
			i += f.scanCapture(c)
		case f.inString:
			f.scanName(c)
			i++
		case c == '\n':
			f.out, f.line, f.indent = append(f.out, c), f.line+1, 0
			i++
		case isSpace[c] || c == ',' || c == recordEnd || c == 0x1a:
			f.notePlace(c)
			i++
		default:
			i += f.scanToken(text[i:])
		}
	}
}

var isSpace = [256]bool{' ': true, '\t': true, '\r': true, '\n': true}

func (f *framer) notePlace(c byte) {
	f.indent++
	if f.indent == 0 || !isSpace[c] {
		f.indent = -1
	}
}

// scanToken takes the start of a token outside any record, and returns how much it took.
func (f *framer) scanToken(text []byte) int {
	c, isValue := text[0], f.afterColon
	f.afterColon = c == ':'
	switch atTarget := f.inRecords || f.isAtTarget(); {
	case f.inRecords && c == ']':
		f.inRecords = false
	case atTarget && !f.inRecords && c == '[':
		f.inRecords = true
		f.beginRecords()
	case atTarget && c == '{':
		if !f.inRecords {
			f.beginRecords()
		}
		return f.startObject(text)
	case f.inRecords || f.target == "":
		f.item = item{active: true, line: f.line}
		if c == carryMark[0] && len(f.carried) > 0 {
			text[0] = '?' // only the framer's own marks may start so
		}
		return 0
	case isValue && f.startCapture():
		return 0
	case atTarget && c == 'n':
		f.found, f.everFound = true, true
	case c == '"':
		f.inString, f.name = true, f.name[:0]
	case c == '{' || c == '[':
		f.enter(c + '}' - '{') // brackets are as far apart as braces
	case c == '}' || c == ']':
		f.leave(c)
	}
	f.indent = -1
	return 1
}

// valuePath returns the path of the value that comes next. Arrays add nothing to it.
func (f *framer) valuePath() []byte {
	if len(f.open) == 0 || f.open[len(f.open)-1].closer == ']' {
		return f.path
	}
	return append(append(f.path, '.'), f.name...)
}

func (f *framer) isAtTarget() bool {
	path := f.valuePath()
	return len(path) == 0 && f.target == "" || len(path) > 0 && string(path[1:]) == f.target
}

func (f *framer) scanName(c byte) {
	switch {
	case c == '\n':
		f.err = fmt.Errorf("line %d: invalid JSON: a quote is not closed", f.line)
	case c == '"' && !f.escaped:
		f.inString = false
		if bytes.IndexByte(f.name, '\\') >= 0 {
			f.name = unquoted(f.name)
		}
	case len(f.name) <= 6*f.longestName: // \uXXXX is the longest spelling of a byte
		f.name = append(f.name, c)
	}
	f.escaped = c == '\\' && !f.escaped
}

func (f *framer) enter(closer byte) {
	if len(f.open) == 0 {
		f.found = false
	} else if len(f.open) == record.MaxDepth {
		f.err = fmt.Errorf("line %d: the document is nested over %d levels deep", f.line, record.MaxDepth)
	}
	outer := len(f.path)
	f.path = f.valuePath()
	f.open = append(f.open, container{closer, outer})
}

func (f *framer) leave(closer byte) {
	last := len(f.open) - 1
	if last < 0 || f.open[last].closer != closer {
		f.err = fmt.Errorf("line %d: invalid JSON: unexpected %c", f.line, closer)
		return
	}
	if closer == '}' {
		f.leaveScope()
	}
	f.path, f.open = f.path[:f.open[last].pathLen], f.open[:last]
	if last == 0 && !f.found {
		f.out = append(append(f.out, noRecords...), recordEnd)
	}
}

func (f *framer) startObject(text []byte) int {
	// An object with no other in it and no escapes ends at the first brace that is not in quotes.
	if end := bytes.IndexByte(text, '}'); end > 0 {
		if inside := text[1:end]; bytes.IndexByte(inside, '{') < 0 && bytes.IndexByte(inside, '\\') < 0 &&
			bytes.IndexByte(inside, recordEnd) < 0 && bytes.Count(inside, []byte{'"'})%2 == 0 {
			f.out, f.line, f.indent = append(append(f.out, text[:end+1]...), recordEnd), f.line+bytes.Count(inside, []byte{'\n'}), -1
			return end + 1
		}
	}
	f.item = item{active: true, isObject: true, line: f.line, indent: f.indent, objects: 1, last: '{'}
	f.out, f.indent = append(f.out, '{'), -1
	return 1
}

func (f *framer) endItem() {
	f.out, f.item.active, f.inString, f.escaped = append(f.out, recordEnd), false, false, false
}

var endsPlainText = [256]bool{'"': true, '\\': true, '\n': true, recordEnd: true}

// scanItem passes on text up to the end of the item, and returns how much that was.
func (f *framer) scanItem(text []byte) int {
	it := &f.item
	i, ended := 0, false
	for ; i < len(text) && !ended; i++ {
		if f.inString && !f.escaped && f.indent < 0 {
			for i < len(text)-1 && !endsPlainText[text[i]] {
				i++
			}
		}
		c := text[i]
		if ended = f.endsBefore(c); ended {
			break
		}
		switch f.notePlace(c); {
		case c == '\n':
			f.line, f.indent, f.escaped = f.line+1, 0, false
		case c == recordEnd:
			text[i], f.escaped = 0, false
		case f.inString:
			f.inString, f.escaped = c != '"' || f.escaped, c == '\\' && !f.escaped
		case !isSpace[c]:
			f.inString, ended = c == '"', it.take(c)
		}
	}
	f.out = append(f.out, text[:i]...)
	if ended {
		f.endItem()
	}
	return i
}

// take notes a character outside quotes, and reports whether it closes the record.
func (it *item) take(c byte) bool {
	switch it.last = c; c {
	case '{':
		it.objects++
	case '}':
		it.objects--
	case '[':
		it.arrays++
	case ']':
		it.arrays--
	}
	return it.isObject && it.objects == 0
}

// endsBefore reports whether c is no part of the item. A record that lacks a
// quote or a brace ends where the next starts a line as it did, so it costs no other.
func (f *framer) endsBefore(c byte) bool {
	it := &f.item
	if it.isObject {
		return c == '{' && f.indent >= 0 && f.indent == it.indent &&
			(f.inString || it.last != ':' && (it.arrays <= 0 || it.last != '[' && it.last != ','))
	}
	closed := it.objects <= 0 && it.arrays <= 0
	return c == '\n' && (closed || !f.inRecords) || closed && f.inRecords && !f.inString && (c == ',' || c == ']')
}
