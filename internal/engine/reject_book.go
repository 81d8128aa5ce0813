package engine

import (
	"encoding/base32"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/state"
)

// The notes about rejects.
const (
	rejectNotes = "rejects"
	countNote   = "count"
	settledNote = "settled/" // a reject's first id: how it was settled
)

// A reject is settled as mended once its record has entered the pipeline again, or as rebuilt once a rebuild has counted it.
const mended, rebuilt = "mended", "rebuilt"

// A rejectBook gives each reject its id, and knows which have been settled. The others are open.
//
// An id is a hash of the reject and of how many came before it in the state's
// life. The count tells equal rejects apart, and the content tells apart those of
// two states. Neither depends on workers, batches or crashes. A row is made with
// a draft id, from its content alone, which is completed in place, in turn.
//
// A reject is settled by the commit that covers its mended record, which is skipped
// from then on. If that record is refused where it enters, nothing has been counted,
// so the reject is open again. Its new row's id is the first one, a dot and a new
// one, and either row may then be mended, once.
type rejectBook struct {
	engine *Engine
	// admitting is nil unless some input reads mended rejects.
	admitting, numbering *turn

	// These go with the numbering turn. unstored holds the notes that the next commit will store.
	count        uint64
	unread       unreadFiles
	unstored     map[string][]byte
	unstoredSize int
	// queue is nil unless the state has one.
	queue *rejectQueue

	mu sync.Mutex
	// isSettled holds the rejects that this run has settled or opened again. It is nil if only errands
	// can settle them, since each of those sees the commit of the one before.
	isSettled map[string]bool
	// arrivals holds, by batch, what came with its chunk and has yet to be noted.
	arrivals map[uint64]arrival
}

type arrival struct {
	input  int
	mended []string
	unread bool
}

const idLength = 16

var idSpelling = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

func (k *rejectBook) open(e *Engine) error {
	k.engine, k.numbering = e, e.turns.new()
	k.unstored, k.arrivals = map[string][]byte{}, map[uint64]arrival{}
	if slices.ContainsFunc(e.plan.Inputs, func(input pipeline.Input) bool { return input.Resumes }) {
		k.admitting, k.isSettled = e.turns.new(), map[string]bool{}
	}
	var err error
	k.count, err = readRejectCount(e.store)
	return errors.Join(err, k.openQueue(), k.unread.open(e))
}

func (k *rejectBook) openQueue() error {
	e := k.engine
	backlogs, err := readBacklogs(e.store)
	if backlogs == nil && (!e.options.QueueRejects || !e.countsCommits()) {
		return err
	}
	k.queue = &rejectQueue{store: e.store, note: k.note, backlogs: backlogs}
	if backlogs == nil {
		k.queue.backlogs, k.queue.changed = map[string]Backlog{}, true
	}
	e.ledger.stored(&commit{backlogs: maps.Clone(k.queue.backlogs)})
	if k.admitting != nil {
		k.queue.places = map[string][]byte{}
	}
	return err
}

func isSettled(store *state.Store, id string) (bool, error) {
	how, err := store.Notes(rejectNotes).Get(settledNote + id)
	return how != nil, err
}

// claim reports whether a reject is open, which it then no longer is.
func (k *rejectBook) claim(id string) (_ bool, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	settled, isKnown := k.isSettled[id]
	if !isKnown {
		settled, err = isSettled(k.engine.store, id)
	}
	if k.isSettled != nil {
		k.isSettled[id] = true
	}
	return !settled, err
}

// FirstID returns the id by which a reject is settled.
func FirstID(id string) string {
	first, _, _ := strings.Cut(id, ".")
	return first
}

// admit is called for every batch, once any chunk of it is decoded. It takes out the records of settled rejects.
func (k *rejectBook) admit(b *batch) (err error) {
	var a arrival
	if k.admitting != nil {
		if err := k.admitting.take(b.number); err != nil {
			return err
		}
		if b.chunk != nil {
			a.mended, err = k.settle(b.chunk)
		}
		k.admitting.pass()
	}
	if b.chunk != nil && (b.chunk.File.Unread || a.mended != nil) {
		a.input, a.unread = b.chunk.lane.input, b.chunk.File.Unread
		k.mu.Lock()
		defer k.mu.Unlock()
		k.arrivals[b.number] = a
	}
	return err
}

func (k *rejectBook) settle(c *chunk) (ids []string, _ error) {
	e, kept := k.engine, c.Records[:0]
	for _, r := range c.Records {
		if r.Origin == nil || r.Origin.Mends == "" {
			kept = append(kept, r)
			continue
		}
		id := FirstID(r.Origin.Mends)
		isOpen, err := k.claim(id)
		if err != nil {
			return nil, err
		}
		if isOpen {
			ids, kept = append(ids, id), append(kept, r)
			continue
		}
		e.ledger.inputs[c.lane.input].count("rejects already mended", 1)
		e.ledger.warn("%s has rejects that were already mended, or counted by a rebuild, which are skipped; if one was then rejected by a later step, mend that newer row", r.Origin.Source)
	}
	c.Records = kept
	return ids, nil
}

// appendDraftID appends the last member of r's row. content is the part of the row that it goes by.
func appendDraftID(row, content []byte, r *record.Record, step string) []byte {
	var id []byte
	// Only an input refuses a record that has a fault of its own.
	if o := r.Origin; o != nil && o.Mends != "" && (step == o.Resume || strings.HasPrefix(o.Resume, step+".") || r.Fault != nil) {
		id = append([]byte(FirstID(o.Mends)), '.')
	}
	return record.AppendQuoted(record.AppendName(row, "id"), appendID(id, content, uint64(r.Line)))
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
	if err := errors.Join(k.noteArrival(b.number), k.noteLeg(b.leg, p.records)); err != nil {
		return err
	}
	for _, r := range p.records {
		k.number(r)
	}
	if len(p.records) > 0 {
		k.note(countNote, binary.AppendUvarint(nil, k.count))
	}
	if b.commit != nil {
		k.handOver(b.commit)
	}
	if k.unstoredSize > mostUnstored {
		k.engine.committer.plead()
	}
	k.numbering.pass()
	return s.next.push(b, p)
}

// mostUnstored is the size of the notes at which a commit is asked for.
const mostUnstored = 4 << 20

func (k *rejectBook) handOver(c *commit) {
	if k.queue != nil {
		k.queue.seal()
		c.backlogs = maps.Clone(k.queue.backlogs)
	}
	for key, value := range k.unstored {
		c.SetNotes(rejectNotes, component.Note{Key: key, Value: value})
	}
	clear(k.unstored)
	k.unstoredSize = 0
}

func (k *rejectBook) note(key string, value []byte) {
	if k.engine.durable() {
		k.unstored[key] = value
		k.unstoredSize += len(key) + len(value)
	}
}

func (k *rejectBook) noteArrival(batch uint64) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	a := k.arrivals[batch]
	delete(k.arrivals, batch)
	if a.unread {
		k.note(unreadNote, k.unread.add(a.input))
	}
	return k.close(a.mended, true)
}

func (k *rejectBook) noteLeg(l *leg, rejects []*record.Record) error {
	switch {
	case l == nil:
		return nil
	case l.Dismiss:
		l.count(&l.outcome.Dismissed, len(l.ids))
	default:
		l.count(&l.outcome.Resubmitted, len(l.ids))
		l.count(&l.outcome.RejectedAgain, len(rejects))
	}
	return k.close(l.ids, !l.Dismiss)
}

// close takes rejects out of the queue. One that is only dismissed has not been counted, and so may yet be mended.
func (k *rejectBook) close(ids []string, settles bool) error {
	for _, id := range ids {
		if settles {
			k.note(settledNote+id, []byte(mended))
		}
		if k.queue == nil {
			continue
		}
		if err := k.queue.remove(id); err != nil {
			return err
		}
	}
	return nil
}

func (k *rejectBook) number(reject *record.Record) {
	row := reject.Payload(nil)
	start := len(row) - len(`"}`) - idLength
	draft := row[start:][:idLength]
	k.count++
	appendID(draft[:0], draft, k.count)
	id := string(draft)
	if row[start-1] == '.' {
		first := FirstID(reject.Origin.Mends)
		k.reopen(first)
		id = first + "." + id
	}
	if k.queue != nil {
		k.queue.add(row, id, string(reject.Fault.Reason), k.count)
	}
}

func (k *rejectBook) reopen(id string) {
	k.note(settledNote+id, nil)
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.isSettled != nil {
		k.isSettled[id] = false
	}
}
