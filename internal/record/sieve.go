package record

import (
	"slices"
	"unsafe"
)

// A Sieve applies a test that depends only on one field's value. While the field has few values it
// asks once for each, and then needs no branch that the processor could guess wrong. It serves one goroutine.
type Sieve struct {
	// Field is nil for a test that depends on more.
	Field *Field
	Test  func(*Record) (bool, error)

	// known numbers the texts that have been seen, which all have one form, and ofText has their verdicts.
	known  Interner
	form   Form
	ofText []verdict
	// ofEntry has those of the entries of a column's dictionary, which begin at entries.
	entries unsafe.Pointer
	ofEntry []verdict

	texts     [gatheredAtOnce]InlineText
	codes     []int32
	selection selection
}

// A verdict's low bit says that the test held.
type verdict uint8

const (
	untested verdict = iota
	passed
	failed
)

// mostSieved is how many texts a sieve remembers. With more it asks each time.
const mostSieved = 512

// Sift moves the records that pass to the front, and counts them. After an error the list means nothing.
func (s *Sieve) Sift(records []*Record) (kept int, err error) {
	for done := 0; done < len(records) && err == nil; {
		rest := records[done:]
		codes, verdicts := s.encode(rest)
		var count int
		if codes == nil {
			count, err = s.testEach(records[kept:], rest)
			return kept + count, err
		}
		count, err = s.siftCoded(records[kept:], rest, codes, verdicts)
		kept, done = kept+count, done+len(codes)
	}
	return kept, err
}

func (s *Sieve) testEach(dst, records []*Record) (kept int, _ error) {
	test := s.Test
	for _, r := range records {
		holds, err := test(r)
		if err != nil {
			return 0, err
		}
		dst[kept] = r
		if holds {
			kept++
		}
	}
	return kept, nil
}

func (s *Sieve) siftCoded(dst, records []*Record, codes []int32, verdicts []verdict) (kept int, _ error) {
	for i := 0; ; {
		for ; i < len(codes) && verdicts[codes[i]] != untested; i++ {
			dst[kept] = records[i]
			kept += int(verdicts[codes[i]] & passed)
		}
		if i == len(codes) {
			return kept, nil
		}
		holds, err := s.Test(records[i])
		if err != nil {
			return 0, err
		}
		verdicts[codes[i]] = failed
		if holds {
			verdicts[codes[i]] = passed
		}
	}
}

// encode gives some of the first records their places among some verdicts, or else returns nil.
func (s *Sieve) encode(records []*Record) (codes []int32, _ []verdict) {
	if s.Field == nil {
		return nil, nil
	}
	r := records[0]
	s.codes = slices.Grow(s.codes[:0], len(records))
	switch span := s.Field.span(r); {
	case span.form() == formColumn && r.view.columns[span.start()].Codes != nil:
		codes = s.encodeEntries(&r.view.columns[span.start()], records)
		return codes, s.ofEntry
	case span.canGather(r, ownText) && s.known.Len() < mostSieved && (s.known.Len() == 0 || span.form() == s.form):
		s.form = span.form()
		codes = s.encodeTexts(records)
		return codes, s.ofText
	}
	return nil, nil
}

func (s *Sieve) encodeEntries(column *Column, records []*Record) []int32 {
	entries := unsafe.Pointer(unsafe.SliceData(column.Values))
	if column.Numbers != nil {
		entries = unsafe.Pointer(unsafe.SliceData(column.Numbers))
	}
	if entries != s.entries {
		s.entries, s.ofEntry = entries, append(s.ofEntry[:0], make([]verdict, column.entries())...)
	}
	rows := s.selection.of(records)
	pick(s.codes[:len(rows)], column.Codes, rows)
	return s.codes[:len(rows)]
}

func (s *Sieve) encodeTexts(records []*Record) []int32 {
	count := s.Field.gather(s.texts[:], records[:min(len(records), gatheredAtOnce)], 1<<s.form*twice, alignedLeft)
	texts, codes := s.texts[:count], s.codes[:count]
	for i := s.known.Recall(texts, codes); i < count; i += s.known.Recall(texts[i:], codes[i:]) {
		s.known.Intern(texts[i])
		s.ofText = append(s.ofText, untested)
	}
	return codes
}
