package json

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/record"
)

// Before a list of records, a framer writes carryMark and an object of the fields that
// they are to be given, as if that were a record. So any chunk can be decoded by itself,
// given the last such object before it.
const carryMark = "\x00carry"

// maxCarried bounds a carried value, of which every record gets a copy.
const maxCarried = 1 << 20

// A carriedField is one entry of `carry`, and what a framer has seen of it.
type carriedField struct {
	// path and scope begin with a dot, as a framer's do. scope is that of the innermost object that holds both it and the records.
	name, path, scope string
	value             []byte
	// isLate says that the scope's records have begun.
	isLate bool
}

func cleanPath(path string) string {
	return strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(path, "$."), "."), "[]")
}

func (r *Reader) prepareCarry() error {
	target := "." + cleanPath(r.records.Value)
	for _, entry := range r.carry {
		path := "." + cleanPath(entry.Value)
		switch {
		case r.records.Value == "":
			return entry.At.Errorf("`carry` copies fields onto the records of a list, which `records` must name")
		case strings.HasPrefix(path+".", target+".") || strings.HasPrefix(target, path+"."):
			return entry.At.Errorf("%s is in `records`, or holds it; `carry` is for the fields that stand before that list", entry.Value)
		}
		scope := path
		for scope != "" && !strings.HasPrefix(target, scope+".") {
			scope = scope[:strings.LastIndexByte(scope, '.')]
		}
		r.carried = append(r.carried, carriedField{name: entry.Name, path: path, scope: scope})
	}
	return nil
}

// A capture is a carried value that is being read.
type capture struct {
	path  string
	text  []byte
	depth int
}

// startCapture reports whether the value that comes next is carried.
func (f *framer) startCapture() bool {
	path := f.valuePath()
	for _, field := range f.carried {
		if field.path != string(path) {
			continue
		}
		if field.isLate {
			f.err = fmt.Errorf("line %d: %s comes after the records, so it cannot be carried onto them; "+
				"without `records`, a document is one record, which `explode` can split", f.line, field.path[1:])
		}
		f.capture = capture{path: field.path}
		return true
	}
	return false
}

// scanCapture takes a character of the value, and returns 0 if that is past its end.
func (f *framer) scanCapture(c byte) int {
	v := &f.capture
	switch {
	case f.inString:
		f.inString, f.escaped = c != '"' || f.escaped, c == '\\' && !f.escaped
	case v.depth == 0 && (c == ',' || c == '}' || c == ']' || isSpace[c]):
		f.endCapture()
		return 0
	case c == '"':
		f.inString = true
	case c == '{' || c == '[':
		v.depth++
	case c == '}' || c == ']':
		v.depth--
	}
	if c == '\n' {
		f.out, f.line = append(f.out, c), f.line+1
	}
	v.text, f.indent = append(v.text, c), -1
	if len(v.text) > maxCarried {
		f.err = fmt.Errorf("line %d: %s is over %d MiB, which is too much to carry onto every record", f.line, v.path[1:], maxCarried>>20)
	}
	return 1
}

func (f *framer) endCapture() {
	path, text := f.capture.path, append(f.capture.text, ' ')
	f.capture = capture{}
	if quoted := quoteNonNumbers(text); quoted != nil {
		text = quoted
	}
	var compact bytes.Buffer
	if json.Compact(&compact, text) != nil || !utf8.Valid(text) {
		f.err = fmt.Errorf("line %d: invalid JSON in %s, which is to be carried", f.line, path[1:])
		return
	}
	// Other fields may be inside this one.
	for i := range f.carried {
		field := &f.carried[i]
		if inside, ok := strings.CutPrefix(field.path+".", path+"."); ok {
			v := record.JSON(compact.Bytes())
			for name := range strings.FieldsFuncSeq(inside, func(c rune) bool { return c == '.' }) {
				v = v.Member(name)
			}
			field.value = nil
			if v.Exists() {
				field.value = v.AppendJSON(nil)
			}
		}
	}
}

// beginRecords passes on what the records that come next are given, unless it is what the last ones were.
func (f *framer) beginRecords() {
	f.found, f.everFound = true, true
	if len(f.carried) == 0 {
		return
	}
	object := []byte{'{'}
	for i := range f.carried {
		field := &f.carried[i]
		field.isLate = true
		if field.value != nil {
			object = append(record.AppendName(object, field.name), field.value...)
		}
	}
	if object = append(object, '}'); !bytes.Equal(object, f.lastCarried) {
		f.out, f.lastCarried = append(append(append(f.out, carryMark...), object...), recordEnd), object
	}
}

// leaveScope forgets the fields of an object that ends.
func (f *framer) leaveScope() {
	for i := range f.carried {
		if field := &f.carried[i]; field.scope == string(f.path) {
			field.value, field.isLate = nil, false
		}
	}
}

// A carryingFraming is a format.Carrier.
type carryingFraming struct{ documentFraming }

// Follow stops where the copies of what is carried would take too much memory.
func (l *carryingFraming) Follow(data []byte, _ int64) (int, format.Decoder) {
	before, end := l.documentFraming, 0
	for copied := 0; end < len(data) && copied < format.DecodedChunk; copied += len(l.carried) {
		text, _, _ := bytes.Cut(data[end:], []byte{recordEnd})
		end = min(end+len(text)+1, len(data))
		if object, ok := bytes.CutPrefix(bytes.TrimLeft(text, "\n"), []byte(carryMark)); ok {
			l.carried = bytes.Clone(object)
		}
	}
	return end, &before
}
