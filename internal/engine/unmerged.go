package engine

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// saveUnmerged stores the records that were read but wait for another lane, so
// that a source never has to resume in the middle of a chunk. One that can is
// set back instead, and only the rest of one message is stored.
func (s *sequencer) saveUnmerged(commit *commit) {
	var stored []byte
	for _, l := range s.setBack {
		commit.SetNotes(inputNamespace(s.engine.plan.Inputs[l.input].Kind), l.notesAfter(math.MaxInt64)...)
	}
	s.setBack = s.setBack[:0]
	for _, queue := range s.queues {
		for _, c := range queue {
			input, records := &s.engine.plan.Inputs[c.lane.input], c.Records[c.merged:]
			if line := records[0].Line; c.NotesAfter != nil {
				if i := slices.IndexFunc(records, func(r *record.Record) bool { return r.Line != line }); i >= 0 {
					records = records[:i]
				}
				commit.SetNotes(inputNamespace(input.Kind), c.NotesAfter(line)...)
				s.setBack = append(s.setBack, c.lane)
			}
			stored = record.AppendBytes(stored, []byte(input.Name))
			stored = binary.AppendUvarint(binary.AppendUvarint(stored, uint64(c.lane.ordinal)), uint64(len(records)))
			for _, r := range records {
				stored = r.AppendBinary(stored)
			}
			if c.NotesAfter != nil {
				break
			}
		}
	}
	commit.SetNotes(engineNotes, component.Note{Key: unmergedNote, Value: stored})
}

func (s *sequencer) restoreUnmerged(stored []byte) error {
	e := s.engine
	reader := record.NewReader(stored)
	for reader.More() {
		name, ordinal, count := string(reader.Bytes()), int(reader.Uint()), reader.Uint()
		i := slices.IndexFunc(e.feed.lanes, func(l *lane) bool { return e.plan.Inputs[l.input].Name == name && l.ordinal == ordinal })
		if i < 0 {
			return component.Usagef("the input %q is gone, but %d of its records were read and not yet processed; run once more with it", name, count)
		}
		c := &chunk{lane: e.feed.lanes[i], Decoded: component.Decoded{Arena: record.NewArena(e.plan.Schema)}}
		for range count {
			r := reader.Record(c.Arena)
			if r == nil {
				return reader.Err()
			}
			r.Input = uint16(c.lane.input)
			c.Add(r)
		}
		c.users.Store(1)
		c.lane.backlog.Add(1)
		s.queues[i] = append(s.queues[i], c)
	}
	return reader.Err()
}
