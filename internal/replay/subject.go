package replay

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A subject is the records in which a field has some value. Values compare as text, as keys do.
type subject struct {
	field *record.Field
	value []byte
	arena *record.Arena
}

func newSubject(field, value string) (*subject, error) {
	if field == "" || value == "" {
		return nil, component.Usagef("say what to forget as FIELD=VALUE, such as customer=acme")
	}
	schema := record.NewSchema()
	named, err := schema.Field(field)
	return &subject{named, []byte(value), record.NewArena(schema)}, err
}

// has is given a record that need not be readable by field. One that never parsed counts if it mentions the value.
func (s *subject) has(r *record.Record) bool {
	row, err := reread(r, s.arena)
	if err != nil {
		return s.isMentionedIn(r.Payload(nil))
	}
	return s.is(s.field.Peek(row))
}

func (s *subject) is(v record.Value) bool { return !v.IsNil() && bytes.Equal(v.Bytes(), s.value) }

// isMentionedIn reports whether some text has the value as a word of its own.
func (s *subject) isMentionedIn(text []byte) bool {
	isOfWord := func(c rune, _ int) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }
	for start := 0; ; start++ {
		i := bytes.Index(text[start:], s.value)
		if i < 0 {
			return false
		}
		start += i
		if !isOfWord(utf8.DecodeLastRune(text[:start])) && !isOfWord(utf8.DecodeRune(text[start+len(s.value):])) {
			return true
		}
	}
}

// isDistinctive is false for a value that other data would have by chance.
func (s *subject) isDistinctive() bool { return len(s.value) >= 4 }

func (s *subject) HasRecord(payload []byte) bool {
	s.arena.Reset()
	r := s.arena.Parse(payload, nil, 0)
	if r.Fault != nil {
		return s.isMentionedIn(payload)
	}
	return s.is(s.field.Peek(r))
}

func (s *subject) HasKey(key []byte, names []string) bool {
	if bytes.HasPrefix(key, []byte("{")) && bytes.HasSuffix(key, []byte("}")) {
		return s.is(record.JSON(key).Member(s.field.Label()))
	}
	for i := 0; len(key) > 0; i++ {
		var part record.Value
		part, key = record.NextKeyPart(key)
		switch {
		case part.IsNil():
		// The parts of a script's `rules` have no names.
		case (i >= len(names) || names[i] == s.field.Label()) && s.is(part):
			return true
		// A `dedup` may go by whole records.
		case bytes.HasPrefix(part.Bytes(), []byte("{")) && s.HasRecord(part.Bytes()):
			return true
		}
	}
	return false
}

func (s *subject) HasReject(row []byte) bool {
	if !s.isMentionedIn(row) && bytes.IndexByte(row, '\\') < 0 {
		return false
	}
	rejected := record.JSON(bytes.TrimSpace(row)).Member("record")
	if rejected.Kind() == record.KindText {
		return s.isMentionedIn(rejected.Bytes())
	}
	// A timer has no record, so its key stands in.
	return s.HasRecord(rejected.Bytes()) || s.is(rejected.Member("key").Member(s.field.Label()))
}
