package csv

import (
	"maps"
	"slices"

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
	for len(records) > 0 {
		var done int
		dst, done = e.appendRun(dst, records)
		if done == 0 {
			e.incomplete = true
			return dst[:0]
		}
		records = records[done:]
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
	for len(accepted) > 0 {
		var done int
		dst, done = e.appendRun(dst, accepted)
		accepted = accepted[max(done, 1):]
	}
	return dst
}

// appendRun appends one or more of the first records, and counts them. It counts
// none if the first has a field that has no column, and is not known to be left out.
func (e *rowEncoder) appendRun(dst []byte, records []*record.Record) (_ []byte, done int) {
	s, first := e.file, records[0]
	if slots := e.columnSplitter().Slots(first); len(slots) > 0 && !s.HasEnvelopes() {
		for done < len(records) && records[done].SharesSlots(first) {
			start := len(dst)
			dst = s.appendSlots(dst, records[done], slots)
			dst = endRow(dst[:len(dst)-1], start, len(slots))
			done++
		}
		return dst, done
	}
	if dst, fits := e.plan.appendRow(dst, s, e.columns, first); fits {
		return dst, 1
	}
	cells, complete := e.split(s, first)
	if complete {
		done = 1
	}
	return s.appendRow(dst, cells), done
}

func (e *rowEncoder) columnSplitter() *record.Splitter {
	if e.splitting != e.columns {
		e.splitting, e.splitter = e.columns, record.NewSplitter(e.columns.names, slices.Collect(maps.Keys(e.columns.index)))
	}
	return e.splitter
}

func (e *rowEncoder) split(s *file, r *record.Record) (cells []record.Value, complete bool) {
	if s.HasEnvelopes() {
		e.scratch = r.AppendEnvelope(e.scratch[:0])
		return e.columnSplitter().SplitObject(e.scratch)
	}
	return e.columnSplitter().Split(r)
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
