package folder

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/expr"
	"github.com/weir-stream/weir/internal/record"
)

// A trailerRule says how a file's last line vouches for the rest.
type trailerRule struct {
	regex, sumText, whereText component.Text
	extra                     int

	pattern    *regexp.Regexp
	sum, where *expr.Expr
	schema     *record.Schema
}

func (t *trailerRule) Settings() []component.Setting {
	return []component.Setting{
		{Name: "regex", Into: &t.regex, Main: true, Required: true,
			Doc: "What the last line must match. Its groups `(?<count>...)` and `(?<total>...)`, if present, are checked."},
		{Name: "sum", Into: &t.sumText, Doc: "The expression whose sum over the records must be `total`."},
		{Name: "where", Into: &t.whereText, Doc: "Count and sum only the records for which this is true. A row that cannot be read is always counted."},
		{Name: "extra", Into: &t.extra, Doc: "How many lines `count` includes besides the records, such as 2 for a header and the trailer."},
	}
}

func (t *trailerRule) prepare(b *component.Build) (err error) {
	if t == nil {
		return nil
	}
	if t.pattern, err = compileRegex(t.regex); err != nil {
		return err
	}
	names := t.pattern.SubexpNames()[1:]
	if slices.Contains(names, "total") != (t.sumText.Value != "") {
		return t.regex.At.Errorf("a `total` group in `regex` and `sum` go together")
	}
	if len(names) > 0 && !slices.Contains(names, "total") && !slices.Contains(names, "count") {
		return t.regex.At.Errorf(`name the groups to check, as in (?<count>\d+) and (?<total>[\d.]+)`)
	}
	t.schema = b.Schema
	if t.sumText.Value != "" {
		t.sum, err = expr.Compile(t.sumText, b)
	}
	if err == nil && t.whereText.Value != "" {
		t.where, err = expr.Compile(t.whereText, b)
	}
	return err
}

// totals is what a file's records come to.
type totals struct {
	*trailerRule
	decoded       component.Decoded
	count, unread int64
	total         record.Sum
	// firstUnread says where and why, since a failed file has no rejects.
	firstUnread string
}

func (t *trailerRule) newTotals() *totals {
	if t == nil {
		return nil
	}
	return &totals{trailerRule: t, decoded: component.Decoded{Arena: record.NewArena(t.schema), Lines: record.NewScanner(t.schema, true)}}
}

func (t *totals) add(chunk *component.Chunk) {
	t.decoded.Arena.Reset()
	t.decoded.Records = t.decoded.Records[:0]
	if chunk.Decode != nil {
		chunk.Decode(chunk.Data, &t.decoded)
	}
	for _, r := range t.decoded.Records {
		if r.Fault == nil && t.where != nil {
			if holds, err := t.where.Test(r); !holds && err == nil {
				continue
			}
		}
		t.count++
		if t.sum == nil {
			continue
		}
		if err := t.addAmount(r); err != nil {
			t.unread++
			if t.unread == 1 {
				t.firstUnread = fmt.Sprintf("line %d: %v", r.Line, err)
			}
		}
	}
}

func (t *totals) addAmount(r *record.Record) error {
	if r.Fault != nil {
		return r.Fault
	}
	v, err := t.sum.Eval(r)
	if err != nil {
		return err
	}
	n, present, err := v.Number()
	if present && err == nil {
		t.total.Add(n)
	}
	return err
}

func (t *totals) compare(line []byte) error {
	match := t.pattern.FindStringSubmatch(string(line))
	if match == nil {
		return fmt.Errorf("its last line, %s, is not a trailer, so it may have been cut short", record.Text(strings.ToValidUTF8(string(line), "?")).Excerpt())
	}
	if i := t.pattern.SubexpIndex("count"); i >= 0 && !states(match[i], record.Int(t.count+int64(t.extra))) {
		return fmt.Errorf("its trailer's count is %s, but it has %d", strings.TrimSpace(match[i]), t.count+int64(t.extra))
	}
	i := t.pattern.SubexpIndex("total")
	if i < 0 || states(match[i], t.total.Number()) {
		return nil
	}
	err := fmt.Errorf("its trailer's total is %s, but its records come to %s", strings.TrimSpace(match[i]), t.total.Number())
	if t.unread > 0 {
		err = fmt.Errorf("%w, and %d cannot be read (%s)", err, t.unread, t.firstUnread)
	}
	return err
}

var paddedNumber = regexp.MustCompile(`^\s*(?:\+|(-))?0*(\d+)(?:([.,])(\d+))?\s*$`)

// states reports whether text, which may be padded or have a decimal comma, is n.
func states(text string, n record.Number) bool {
	parts := paddedNumber.FindStringSubmatch(text)
	if parts == nil {
		return false
	}
	stated, err := record.ParseNumber([]byte(parts[1] + parts[2] + "." + parts[4] + "0"))
	return err == nil && stated.Cmp(n) == 0
}

// A lastLine passes on all of a text but its last line that is not blank.
type lastLine struct {
	text io.Reader
	// held[passed:free] may be passed on. What follows could be the last line.
	held         []byte
	passed, free int
	ended        bool
}

const (
	// blanks includes separators, which are all that a spreadsheet's empty row has.
	blanks = " \t\r\n\x1a,;|"
	// longestTrailer bounds what is held back.
	longestTrailer = 64 << 10
)

func (l *lastLine) from(text io.Reader) io.Reader {
	l.text = text
	return l
}

// line returns the line, once the text has been read to its end.
func (l *lastLine) line() []byte {
	rest := l.held[l.free:]
	if end := bytes.IndexAny(rest, "\r\n\x1a"); end >= 0 {
		return rest[:end]
	}
	return rest
}

func (l *lastLine) Read(p []byte) (int, error) {
	for l.passed == l.free {
		if l.ended {
			return 0, io.EOF
		}
		l.held = slices.Grow(l.held[:copy(l.held, l.held[l.free:])], longestTrailer)
		n, err := l.text.Read(l.held[len(l.held):cap(l.held)])
		l.held, l.ended = l.held[:len(l.held)+n], errors.Is(err, io.EOF)
		if err != nil && !l.ended {
			return 0, err
		}
		l.passed, l.free = 0, max(bytes.LastIndexAny(bytes.TrimRight(l.held, blanks), "\r\n")+1, len(l.held)-longestTrailer)
	}
	n := copy(p, l.held[l.passed:l.free])
	l.passed += n
	return n, nil
}
