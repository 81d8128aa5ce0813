package engine

import (
	"encoding/base32"
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// The notes about rejects.
const (
	rejectNotes = "rejects"
	countNote   = "count"
)

// A rejectBook gives each reject its id.
//
// An id is a hash of the reject and of how many came before it in the state's
// life. The count tells equal rejects apart, and the content tells apart those of
// two states. Neither depends on workers, batches or crashes. A row is made with
// a draft id, from its content alone, which is completed in place, in turn.
type rejectBook struct {
	durable   bool
	numbering *turn
	count     uint64
	// unstored holds the notes that the next commit will store.
	unstored map[string][]byte
}

const idLength = 16

var idSpelling = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

func (k *rejectBook) open(e *Engine) error {
	stored, err := e.store.Notes(rejectNotes).Get(countNote)
	k.count, _ = binary.Uvarint(stored)
	k.durable, k.numbering, k.unstored = e.durable(), e.turns.new(), map[string][]byte{}
	return err
}

// appendDraftID appends the last member of a row, which has just been given its record.
func appendDraftID(row, content []byte, line int64) []byte {
	row = append(record.AppendName(row, "id"), '"')
	return append(appendID(row, content, uint64(line)), '"')
}

func appendID(dst, content []byte, seed uint64) []byte {
	sum := xxh3.Hash128Seed(content, seed).Bytes()
	return idSpelling.AppendEncode(dst, sum[:idSpelling.DecodedLen(idLength)])
}

// A numberingStage completes the ids of a batch's rejects, which come in one part.
type numberingStage struct {
	book *rejectBook
	next stage
}

func (s *numberingStage) push(b *batch, p part) error {
	k := s.book
	if err := k.numbering.take(b.number); err != nil {
		return err
	}
	for _, r := range p.records {
		row := r.Payload(nil)
		draft := row[len(row)-len(`"}`)-idLength:][:idLength]
		k.count++
		appendID(draft[:0], draft, k.count)
	}
	if k.durable && len(p.records) > 0 {
		k.unstored[countNote] = binary.AppendUvarint(nil, k.count)
	}
	if k.durable && b.commit != nil {
		for key, value := range k.unstored {
			b.commit.SetNotes(rejectNotes, component.Note{Key: key, Value: value})
		}
		clear(k.unstored)
	}
	k.numbering.pass()
	return s.next.push(b, p)
}
