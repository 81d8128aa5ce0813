package mqtt

import (
	"bytes"
	"math"
	"strings"
	"unicode"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A pattern is a topic filter in which a `+` may have a field's name after it: plant/+unit/#.
type pattern struct {
	// filter is what the broker is given.
	filter string
	// levels leaves out a prefix that only says how to subscribe, such as $share/GROUP/.
	levels []level
	prefix string
}

// prefixLevels has the length of each such prefix. The last two are EMQX's.
var prefixLevels = map[string]int{"$share": 2, "$queue": 1, "$exclusive": 1}

type patterns []pattern

// of returns the pattern that a topic matches, or nil.
func (list patterns) of(topic string) *pattern {
	for i := range list {
		if list[i].matches(topic) {
			return &list[i]
		}
	}
	return nil
}

type level struct {
	text  string
	field *record.Field
}

func parsePattern(text component.Text, schema *record.Schema) (p pattern, err error) {
	parts := strings.Split(text.Value, "/")
	for i, part := range parts {
		l := level{text: part}
		if name, wild := strings.CutPrefix(part, "+"); wild && name != "" && !strings.ContainsAny(name, "+#") {
			if l.field, err = schema.Field(name); err != nil {
				return p, text.At.Errorf("%q cannot name a field: %v", name, err)
			}
			l.text, parts[i] = "+", "+"
		}
		wild := l.text == "+" || l.text == "#" && i == len(parts)-1
		if !wild && !isLevel([]byte(l.text)) || text.Value == "" || len(text.Value) > math.MaxUint16 {
			return p, text.At.Errorf("%q is not an MQTT topic: + and +name stand for a whole level, and # comes last", text.Value)
		}
		p.levels = append(p.levels, l)
	}
	p.filter = strings.Join(parts, "/")
	if n := prefixLevels[parts[0]]; n > 0 && len(parts) > n {
		p.levels, p.prefix = p.levels[n:], strings.Join(parts[:n], "/")+"/"
	}
	return p, nil
}

// isLevel reports whether text can be one level of a topic. Brokers disconnect
// a client that sends control characters or non-characters.
func isLevel(text []byte) bool {
	return !bytes.ContainsFunc(text, func(r rune) bool {
		return r == '/' || r == '+' || r == '#' || unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Noncharacter_Code_Point, r)
	})
}

func (p *pattern) matches(topic string) bool {
	// To a broker that does not know the prefix, it is part of the topic.
	topic = strings.TrimPrefix(topic, p.prefix)
	if first := p.levels[0].text; strings.HasPrefix(topic, "$") && (first == "+" || first == "#") {
		return false
	}
	more := true
	for _, l := range p.levels {
		if l.text == "#" || !more {
			return l.text == "#"
		}
		var part string
		if part, topic, more = strings.Cut(topic, "/"); l.text != "+" && l.text != part {
			return false
		}
	}
	return !more
}

// overlaps reports whether some topic matches both patterns.
func (p *pattern) overlaps(other *pattern) bool {
	a, b := p.levels, other.levels
	if strings.HasPrefix(a[0].text, "$") != strings.HasPrefix(b[0].text, "$") {
		return false
	}
	for ; len(a) > 0 && len(b) > 0 && a[0].text != "#" && b[0].text != "#"; a, b = a[1:], b[1:] {
		if a[0].text != b[0].text && a[0].text != "+" && b[0].text != "+" {
			return false
		}
	}
	return len(a)+len(b) == 0 || len(a) > 0 && a[0].text == "#" || len(b) > 0 && b[0].text == "#"
}

// label gives the record being edited the named levels of a topic that matches.
func (p *pattern) label(editor *record.Editor, topic string) {
	topic = strings.TrimPrefix(topic, p.prefix)
	for _, l := range p.levels {
		var part string
		part, topic, _ = strings.Cut(topic, "/")
		if l.field != nil {
			editor.Set(l.field, record.Text(part))
		}
	}
}

// appendTopic appends the topic that has a record's fields in the named levels.
func (p *pattern) appendTopic(dst []byte, r *record.Record) ([]byte, *record.Fault) {
	start := len(dst)
	dst = append(dst, p.prefix...)
	for i, l := range p.levels {
		if i > 0 {
			dst = append(dst, '/')
		}
		if l.field == nil {
			dst = append(dst, l.text...)
			continue
		}
		v := l.field.Get(r)
		if v.IsNil() {
			return nil, record.Faultf(record.MissingKey, "%s is missing, and the topic needs it", l.field.Name())
		}
		text := v.Bytes()
		if len(text) == 0 || !isLevel(text) || i == 0 && text[0] == '$' {
			return nil, record.Faultf(record.BadValue, "%s: %s cannot be one level of an MQTT topic", l.field.Name(), v.Excerpt())
		}
		dst = append(dst, text...)
	}
	if len(dst)-start > math.MaxUint16 {
		return nil, record.Faultf(record.TooLarge, "the topic would have over %d bytes", math.MaxUint16)
	}
	return dst, nil
}
