package filesink

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/filetext"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/storage"
)

// A template is an output's path, which may have placeholders.
type template struct {
	// root is the folder before the first placeholder, and text is the rest.
	root, text string
	pieces     []piece
	zone       *time.Location
}

// A piece is literal text, or else a placeholder: a field, or one of the words below.
type piece struct {
	literal string
	word    string
	field   *record.Field
}

const (
	groupWord = "group"
	inputWord = "input"
	seqWord   = "seq"
	// seqMark stands for the number in a key, which is a path in all other respects.
	seqMark = "\x00"
)

var (
	timeLayouts = map[string]string{"date": time.DateOnly, "month": "2006-01", "hour": "15"}
	pathToken   = regexp.MustCompile(`\{\{|\}\}|\{[^{}/]+\}|[^{}]+|.`)
)

func parseTemplate(path component.Text, zone *time.Location, b *component.Build) (*template, error) {
	text := filepath.ToSlash(path.Value)
	if !strings.Contains(text, "{") {
		return plainTemplate(b.Location(path.Value)), nil
	}
	start := strings.LastIndex(text[:strings.Index(text, "{")], "/") + 1
	t := &template{root: b.Location(text[:start] + "."), text: text[start:], zone: zone}
	if slices.ContainsFunc(strings.Split(t.text, "/"), func(s string) bool { return s == "" || s == "." || s == ".." }) {
		return nil, path.At.Errorf("after its first placeholder, a path must lead straight down to a file")
	}
	for _, token := range pathToken.FindAllString(t.text, -1) {
		name := strings.Trim(token, "{}")
		switch {
		case token == "{{" || token == "}}":
			t.pieces = append(t.pieces, piece{literal: token[1:]})
		case name == token:
			t.pieces = append(t.pieces, piece{literal: token})
		case name == "":
			return nil, path.At.Errorf("%s has a stray brace; write a placeholder as {name}, and a brace as {{ or }}", path.Value)
		case name == groupWord && b.Merged.Groups != "":
			return nil, path.At.Errorf("{group} would be empty, because %s makes each record from many and keeps no group; "+
				"put a `group` step after it, or use a field of its records, as in {region}, or {$meta.group} if a script sets that", b.Merged.Groups)
		case name == inputWord && b.Merged.Files != "":
			return nil, path.At.Errorf("{input} would be empty, because %s makes each record from many, which may be of several files; "+
				"use {seq}, or a field of its records", b.Merged.Files)
		case name == groupWord || name == inputWord || name == seqWord || timeLayouts[name] != "":
			t.pieces = append(t.pieces, piece{word: name})
		default:
			field, err := b.Schema.Field(strings.TrimPrefix(name, "."))
			if err != nil {
				return nil, path.At.Errorf("%v", err)
			}
			t.pieces = append(t.pieces, piece{field: field})
		}
	}
	return t, nil
}

func plainTemplate(path string) *template {
	name := storage.Base(path)
	return &template{root: storage.Dir(path), text: name, pieces: []piece{{literal: name}}}
}

// isPlain reports whether the template stands for one file, whose key is its text.
func (t *template) isPlain() bool { return len(t.pieces) == 1 && t.pieces[0].literal == t.text }

// throughLinks returns the plain template of the file that a link leads to, so that the link is not replaced.
func (t *template) throughLinks() *template {
	path := t.final(t.text)
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeSymlink {
		return t
	}
	return plainTemplate(component.RealPath(path))
}

// isNumbered reports whether each file is written once and then left alone.
func (t *template) isNumbered() bool { return t.has(seqWord) || t.has(inputWord) }

// final returns the whole path of a file under the root.
func (t *template) final(path string) string { return storage.Join(t.root, path) }

// pattern returns a regular expression for the paths under the root that the template can give.
func (t *template) pattern() string {
	var pattern strings.Builder
	for _, p := range t.pieces {
		switch layout := timeLayouts[p.word]; {
		case p.literal != "":
			pattern.WriteString(regexp.QuoteMeta(strings.ToValidUTF8(p.literal, "\ufffd")))
		case p.word == seqWord:
			pattern.WriteString(`\d{6,}`)
		case layout != "":
			fmt.Fprintf(&pattern, `[\d-]{%d}`, len(layout))
		default:
			pattern.WriteString(`[^/]+`)
		}
	}
	whole := pattern.String()
	if t.has(inputWord) {
		extensions := regexp.QuoteMeta(t.text[len(filetext.Stem(t.text)):])
		whole = strings.TrimSuffix(whole, extensions) + `(-\d+)?` + extensions
	}
	return "^" + whole + "$"
}

func (t *template) has(word string) bool {
	return slices.ContainsFunc(t.pieces, func(p piece) bool { return p.word == word })
}

// namesFields reports whether a path depends on a record's fields.
func (t *template) namesFields() bool {
	return slices.ContainsFunc(t.pieces, func(p piece) bool { return p.field != nil })
}

// numbered returns the path of a key's nth file. Without {seq}, the first has no number.
func numbered(key string, n int64) string {
	if strings.Contains(key, seqMark) {
		return strings.ReplaceAll(key, seqMark, fmt.Sprintf("%06d", n))
	} else if n == 1 {
		return key
	}
	stem := filetext.Stem(key)
	return fmt.Sprintf("%s-%d%s", stem, n, key[len(stem):])
}

// A namer gives one worker's records their keys.
type namer struct {
	*template
	// What follows is kept because neighbouring records mostly agree on it.
	origin *record.Origin
	input  []byte
	minute record.Time
	times  [][]byte // by piece
}

// reset is called for each batch, since records' memory is reused.
func (n *namer) reset() {
	n.origin, n.input = nil, appendName(n.input[:0], nil)
}

func (n *namer) appendKey(dst []byte, r *record.Record) []byte {
	for i := range n.pieces {
		switch p := &n.pieces[i]; {
		case p.literal != "":
			dst = append(dst, p.literal...)
		case p.field != nil:
			dst = appendValue(dst, p.field.Get(r))
		case p.word == seqWord:
			dst = append(dst, seqMark...)
		case p.word == groupWord:
			dst = appendValue(dst, r.Meta(groupWord))
		case p.word == inputWord:
			dst = append(dst, n.inputOf(r)...)
		default:
			dst = append(dst, n.timesOf(r)[i]...)
		}
	}
	return dst
}

func (n *namer) inputOf(r *record.Record) []byte {
	if r.Origin != n.origin {
		name := ""
		n.origin = r.Origin
		if r.Origin != nil {
			name = strings.ToValidUTF8(filetext.Stem(filepath.Base(r.Origin.Source)), "\ufffd")
		}
		n.input = appendName(n.input[:0], []byte(name))
	}
	return n.input
}

func (n *namer) timesOf(r *record.Record) [][]byte {
	if n.times == nil || r.Time < n.minute || r.Time >= n.minute.Add(time.Minute) {
		n.minute = r.Time.Floor(time.Minute)
		if n.times == nil {
			n.times = make([][]byte, len(n.pieces))
		}
		for i, p := range n.pieces {
			n.times[i] = n.minute.UTC().In(n.zone).AppendFormat(n.times[i][:0], timeLayouts[p.word])
		}
	}
	return n.times
}

func appendValue(dst []byte, v record.Value) []byte {
	if v.IsNil() {
		return appendName(dst, nil)
	}
	return appendName(dst, v.Bytes())
}

// appendName appends text so that it stays within one name on any system. It can
// neither separate folders nor start with a dot, so it is never ".." or hidden.
func appendName(dst, text []byte) []byte {
	const hex = "0123456789ABCDEF"
	if len(text) == 0 {
		return append(dst, '_')
	}
	for i, c := range text {
		atEnd := i == 0 || i == len(text)-1
		if c < 0x80 && (c < ' ' || atEnd && (c == '.' || c == ' ') || mustEscape[c]) {
			dst = append(dst, '%', hex[c>>4], hex[c&15])
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}

var mustEscape = [0x80]bool{'/': true, '\\': true, ':': true, '*': true, '?': true, '"': true, '<': true, '>': true, '|': true, '%': true, 0x7f: true}

// isTooLong leaves room for a number within what file systems allow.
func isTooLong(key []byte) bool {
	const longestName, longestKey = 240, 1000
	for name := range bytes.SplitSeq(key, []byte{'/'}) {
		if len(name) > longestName {
			return true
		}
	}
	return len(key) > longestKey
}
