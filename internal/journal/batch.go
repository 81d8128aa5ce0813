package journal

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A Run is what a replay must know of the run that read some batches.
type Run struct {
	Inputs []Input `json:"inputs"`
	// Steps is a hash of the pipeline's steps and times.
	Steps uint64 `json:"steps"`
	// Digests has that of each step, by name.
	Digests map[string]uint64 `json:"digests"`
	// Continues says that the run began in an earlier segment.
	Continues bool `json:"continues,omitempty"`
}

// An Input is one of a run's.
type Input struct {
	Name string `json:"name"`
	// Time names the field that has its records' times, if one does.
	Time    string `json:"time,omitempty"`
	Live    bool   `json:"live,omitempty"`
	Broker  bool   `json:"broker,omitempty"`
	Resumes bool   `json:"resumes,omitempty"`
}

// Run returns what an item of that kind holds.
func (it *Item) Run() (*Run, error) {
	if err := it.unpack(); err != nil {
		return nil, err
	}
	run := new(Run)
	if err := json.Unmarshal(it.content.head, run); err != nil {
		return nil, errDamaged("a run", err)
	}
	return run, nil
}

// A Batch is what the wall clock and the user decided for some records, which may be none.
type Batch struct {
	Now record.Time
	// Quiet is how long all inputs had been caught up.
	Quiet time.Duration
	// Rests has an entry for each of the run's inputs.
	Rests []Rest
	// Resubmitted says that the records are out of the stream's order.
	Resubmitted bool
	// Through is the time of a closing.
	Through record.Time
	// Rejects are those of the steps, which may be of earlier batches' records.
	Rejects []Reject
}

// A Reject is what a step refused.
type Reject struct {
	// Row is as a rejects file has it.
	Row []byte
	// Time is the record's, and Tick that of the batch's record that was being handled, if any was.
	Time record.Time
	Tick int32
}

// A Rest is how an input's records had stopped, if they had.
type Rest struct {
	Quiet time.Duration
	// Over says that it had no more, after the batch's first EndedAt records.
	Over    bool
	EndedAt int32
}

func (b *Batch) append(dst []byte) []byte {
	dst = binary.AppendVarint(binary.AppendVarint(dst, int64(b.Now)), int64(b.Quiet))
	dst = binary.AppendVarint(record.AppendBool(dst, b.Resubmitted), int64(b.Through))
	dst = binary.AppendUvarint(dst, uint64(len(b.Rests)))
	for _, rest := range b.Rests {
		dst = binary.AppendVarint(record.AppendBool(binary.AppendVarint(dst, int64(rest.Quiet)), rest.Over), int64(rest.EndedAt))
	}
	dst = binary.AppendUvarint(dst, uint64(len(b.Rejects)))
	for _, reject := range b.Rejects {
		dst = record.AppendBytes(dst, reject.Row)
		dst = binary.AppendVarint(binary.AppendVarint(dst, int64(reject.Time)), int64(reject.Tick))
	}
	return dst
}

func (b *Batch) read(r *record.Reader) {
	*b = Batch{Now: r.Time(), Quiet: time.Duration(r.Int()), Resubmitted: r.Bool(), Through: r.Time(), Rests: b.Rests[:0], Rejects: b.Rejects[:0]}
	for n := r.Uint(); n > 0 && r.Err() == nil; n-- {
		b.Rests = append(b.Rests, Rest{time.Duration(r.Int()), r.Bool(), int32(r.Int())})
	}
	for n := r.Uint(); n > 0 && r.Err() == nil; n-- {
		b.Rejects = append(b.Rejects, Reject{r.Bytes(), r.Time(), int32(r.Int())})
	}
}

// Each record begins with flags for what follows. With none, it is like the record before, on the next line, and
// what follows is how many more are so.
const (
	hasInput = 1 << iota
	hasOrigin
	hasLine
	hasTime
	hasExtra
	hasFault
)

// Forgotten is the origin of what is left of a forgotten record: its time, by which other records may have been late.
var Forgotten = &record.Origin{Resume: "$forgotten"}

// An Encoder prepares batches for a Writer. It serves one goroutine.
type Encoder struct {
	// Inputs are the run's.
	Inputs []Input

	kind Kind
	// hasMended says that the batch has mended rejects, and hasRejects that it has new ones.
	hasMended, hasRejects bool
	records               int
	content               Content
	// copied is memory for the content's lines, which may instead be the input's own.
	copied []byte
	before record.Record
	// alike counts the records with no flags that are not yet in the content.
	alike  uint64
	packer packer
	// frame is empty for a batch that is to be bundled.
	frame []byte
}

// smallBatch is the size under which batches are bundled.
const smallBatch = 64 << 10

// Encode takes a batch's records, and those with faults, which lie among them by their ticks.
// Their memory must last until the batch has been appended.
func (e *Encoder) Encode(kind Kind, b *Batch, records, faulty []*record.Record) {
	e.content.reset()
	e.kind, e.records, e.before, e.frame = kind, len(records)+len(faulty), record.Record{}, e.frame[:0]
	e.hasMended, e.hasRejects = false, len(b.Rejects) > 0
	e.content.head = b.append(e.content.head)
	for i := 0; i < len(records); i++ {
		for ; len(faulty) > 0 && faulty[0].Tick < records[i].Tick; faulty = faulty[1:] {
			e.add(faulty[0])
		}
		e.add(records[i])
		if len(faulty) == 0 {
			i += e.addAlike(records[i], records[i+1:])
		}
	}
	for _, r := range faulty {
		e.add(r)
	}
	e.noteAlike()
	if !e.borrowLines(records) {
		e.copyLines(records)
	}
	if kind != OfBatch || e.content.size() >= smallBatch {
		e.frame = e.packer.appendFrame(e.frame, kind, e.records, e.content)
	}
}

// KeepsTime reports whether a record's time is stored. Any other is read from its field again.
func KeepsTime(r *record.Record, input *Input) bool {
	return input.Time == "" || input.Time[0] == '$' || Reenters(r)
}

// Reenters reports whether a record is a mended reject that enters at a step or output.
func Reenters(r *record.Record) bool { return r.Origin.Resume != "" && r.Origin != Forgotten }

func (e *Encoder) add(r *record.Record) {
	before, flags := &e.before, byte(0)
	if r.Input != before.Input {
		flags |= hasInput
	}
	if r.Origin != before.Origin {
		flags |= hasOrigin
	}
	if r.Line != before.Line+1 {
		flags |= hasLine
	}
	if r.Time != before.Time && KeepsTime(r, &e.Inputs[r.Input]) {
		flags |= hasTime
	}
	if r.Extra != nil {
		flags |= hasExtra
	}
	if r.Fault != nil {
		flags |= hasFault
	}
	if flags == 0 {
		e.alike++
	} else {
		e.noteAlike()
		e.content.head = e.appendFlagged(append(e.content.head, flags), flags, r)
	}
	before.Line = r.Line
}

// addAlike is add for the first records, for as long as they need no flags after the last that was added, and counts them.
func (e *Encoder) addAlike(last *record.Record, records []*record.Record) (count int) {
	keepsTime := KeepsTime(last, &e.Inputs[last.Input])
	for _, r := range records {
		isNext := r.Origin == last.Origin && r.Input == last.Input && r.Line == last.Line+int64(count)+1
		if !isNext || r.Extra != nil || r.Fault != nil || keepsTime && r.Time != last.Time {
			break
		}
		count++
	}
	e.alike += uint64(count)
	e.before.Line += int64(count)
	return count
}

func (e *Encoder) noteAlike() {
	if e.alike > 0 {
		e.content.head, e.alike = binary.AppendUvarint(append(e.content.head, 0), e.alike-1), 0
	}
}

// borrowLines reports whether the records' payloads are already lines in a row, and if so takes those.
func (e *Encoder) borrowLines(records []*record.Record) bool {
	if len(records) == 0 {
		return false
	}
	lines, starts := record.LinesOf(records, e.content.starts[:0])
	if lines == nil || cap(lines)-len(lines) < overrun {
		return false
	}
	e.content.lines, e.content.starts = lines, starts
	return true
}

func (e *Encoder) copyLines(records []*record.Record) {
	lines, starts := e.copied[:0], append(e.content.starts[:0], 0)
	for _, r := range records {
		if r.Fault == nil {
			lines = append(r.AppendPayload(lines), '\n')
			starts = append(starts, uint32(len(lines)))
		}
	}
	e.copied = slices.Grow(lines, overrun)
	e.content.lines, e.content.starts = e.copied, starts
}

func (e *Encoder) appendFlagged(dst []byte, flags byte, r *record.Record) []byte {
	before := &e.before
	if flags&hasInput != 0 {
		dst, before.Input = binary.AppendUvarint(dst, uint64(r.Input)), r.Input
	}
	if o := r.Origin; flags&hasOrigin != 0 {
		dst = appendTexts(dst, o.Source, string(o.Meta), o.Resume, string(o.Refused), o.Mends)
		dst, before.Origin = record.AppendBool(dst, o.Rows != nil), o
		e.hasMended = e.hasMended || Reenters(r) || o.Mends != ""
	}
	if flags&hasLine != 0 {
		dst = binary.AppendVarint(dst, r.Line-before.Line)
	}
	if flags&hasTime != 0 {
		dst, before.Time = binary.AppendVarint(dst, int64(r.Time-before.Time)), r.Time
	}
	if flags&hasExtra != 0 {
		dst = record.AppendBytes(record.AppendBytes(dst, r.Extra.Key), r.Extra.Meta)
	}
	if flags&hasFault != 0 {
		dst = record.AppendBool(appendTexts(dst, string(r.Fault.Reason), r.Fault.Detail), r.Fault.Unparsed)
		dst = record.AppendBytes(dst, r.Payload(nil))
	}
	return dst
}

func appendTexts(dst []byte, texts ...string) []byte {
	for _, text := range texts {
		dst = append(binary.AppendUvarint(dst, uint64(len(text))), text...)
	}
	return dst
}

// wereRows marks the origin of records that were read as cells. They are JSON now, so nothing asks it for those.
type wereRows struct{}

func (wereRows) AppendCells(dst []record.Value, _ *record.Record) []record.Value { return dst }

// Batch reads an item that is a batch or a closing. Its records last until the item is used again, and
// their Input is the run's. Without a scanner for lines they cannot be read by field.
func (it *Item) Batch(b *Batch, into *component.Decoded) error {
	if err := it.unpack(); err != nil {
		return err
	}
	head, size := record.NewReader(it.content.head), len(it.content.lines)
	lines, start := record.Pad(it.content.lines), 0
	it.content.lines = lines[:size]
	b.read(head)
	var like record.Record
	var alike uint64
	for left := it.Records; left > 0; left-- {
		if alike == uint64(left) && into.Lines != nil {
			taken, length := addAlike(into, lines[start:], &like)
			if taken > left {
				return errDamaged("a record", record.ErrDamaged)
			}
			left, alike, start = left-taken, alike-uint64(taken), start+length
			if left == 0 {
				break
			}
		}
		like.Line++
		like.Extra, like.Fault = nil, nil
		var text []byte
		var spans []record.Span
		if alike > 0 {
			alike--
		} else if flags := head.Uint(); flags != 0 {
			text = it.readFlagged(head, flags, &like)
		} else {
			alike = head.Uint()
		}
		if like.Fault == nil {
			length := -1
			if into.Lines == nil {
				length = bytes.IndexByte(lines[start:size], '\n')
			} else if start < size {
				spans = into.Arena.Spans()
				length = into.Lines.Object(lines[start:], spans)
			}
			if length < 0 || lines[start+length] != '\n' {
				return errDamaged("a record", record.ErrDamaged)
			}
			text, start = lines[start:start+length], start+length+1
		}
		if head.Err() != nil || like.Origin == nil || int(like.Input) >= len(b.Rests) {
			return errDamaged("a record", record.ErrDamaged)
		}
		r := into.Arena.Indexed(text, spans, like.Origin, like.Line)
		r.Time, r.Input, r.Extra, r.Fault = like.Time, like.Input, like.Extra, like.Fault
		into.Add(r)
	}
	return nil
}

// addAlike adds the first lines, for as long as they are usual, as records that follow another.
func addAlike(into *component.Decoded, lines []byte, last *record.Record) (count, length int) {
	before := len(into.Records)
	into.Records, length = into.Arena.Lines(into.Records, into.Lines, lines, last.Origin, last.Line+1)
	added := into.Records[before:]
	for _, r := range added {
		r.Time, r.Input = last.Time, last.Input
	}
	last.Line += int64(len(added))
	return len(added), length
}

// readFlagged returns the text of a record that has a fault.
func (it *Item) readFlagged(head *record.Reader, flags uint64, r *record.Record) (text []byte) {
	if flags&hasInput != 0 {
		r.Input = uint16(head.Uint())
	}
	if flags&hasOrigin != 0 {
		r.Origin = it.readOrigin(head)
	}
	if flags&hasLine != 0 {
		r.Line += head.Int() - 1
	}
	if flags&hasTime != 0 {
		r.Time += head.Time()
	}
	if flags&hasExtra != 0 {
		r.Extra = &record.Extra{Key: orNil(head.Bytes()), Meta: orNil(head.Bytes())}
	}
	if flags&hasFault != 0 {
		r.Fault = &record.Fault{Reason: record.Reason(head.Bytes()), Detail: string(head.Bytes()), Unparsed: head.Bool()}
		text = head.Bytes()
	}
	return text
}

func (it *Item) readOrigin(head *record.Reader) *record.Origin {
	stored := head.Rest()
	if bytes.HasPrefix(stored, it.storedOrigin) && it.origin != nil {
		*head = *record.NewReader(stored[len(it.storedOrigin):])
		return it.origin
	}
	o := &record.Origin{
		Source: string(head.Bytes()), Meta: bytes.Clone(orNil(head.Bytes())),
		Resume: string(head.Bytes()), Refused: record.Reason(head.Bytes()), Mends: string(head.Bytes()),
	}
	if head.Bool() {
		o.Rows = wereRows{}
	}
	if o.Resume == Forgotten.Resume {
		o = Forgotten
	}
	it.origin, it.storedOrigin = o, append(it.storedOrigin[:0], stored[:len(stored)-len(head.Rest())]...)
	return o
}

func orNil(b []byte) []byte {
	if len(b) == 0 {
		return nil
	}
	return b
}
