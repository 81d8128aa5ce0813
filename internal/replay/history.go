package replay

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/journal"
	"github.com/weir-stream/weir/internal/record"
)

// A history is what a journal says of the records that steps refused: which they were, and how they were mended.
// A revised pipeline may judge them otherwise, and must still count each once.
type history struct {
	rejects []*pastReject
	// arrivals has the records that have a part in it, by their numbers in the journal.
	arrivals map[int64]*arrival
	// unnumbered has those from before the journal by their places, and the rows that steps made by their times.
	unnumbered map[trail]*arrival
	// arrivedAtStep has the names under which mended rejects entered at steps, and not at outputs.
	arrivedAtStep map[string]bool
}

// A trail is how a record can be known after some steps. Lines recur, as in HTTP, and so may times.
type trail struct {
	source string
	line   int64
	at     record.Time
}

func (t trail) place() trail { return trail{source: t.source, line: t.line} }

// A refusal is a reject's row.
type refusal struct {
	trail
	id string
	// port is the step's name, and that of the port if it has several.
	step, port string
	reason     record.Reason
	payload    []byte
}

func readRefusal(row []byte, at record.Time) refusal {
	r := refusal{trail: trail{at: at}}
	for name, v := range record.JSON(row).Members() {
		switch name.Borrowed() {
		case "id":
			r.id = engine.FirstID(v.String())
		case "step":
			r.step, r.port = v.String(), v.String()
		case "port":
			r.port += "." + v.String()
		case "reason":
			r.reason = record.Reason(v.String())
		case "source":
			if !v.IsNil() {
				r.source = v.String()
			}
		case "line":
			r.line, _ = strconv.ParseInt(v.Borrowed(), 10, 64) // null is 0
		case "record":
			r.payload = v.AppendJSON(nil)
		}
	}
	return r
}

// A pastReject is one that the pipeline gave when it really ran.
type pastReject struct {
	refusal
	// digest is the step's at that time.
	digest uint64
	// handling is the number of the record that was being handled, and before that of the next batch's first.
	handling, before int64
	of               *arrival
	// mend is nil unless it was fed back.
	mend *arrival
}

// An arrival is one of the journal's records: as it first came, or as it was mended.
type arrival struct {
	trail
	number  int64
	payload []byte
	// mends is nil for a record as it first came. edits are then the user's, and isMoved says that they changed its time.
	mends   *pastReject
	edits   []edit
	isMoved bool
	rejects []*pastReject
}

// first returns the record as it first came.
func (a *arrival) first() *arrival {
	for a.mends != nil {
		a = a.mends.of
	}
	return a
}

// eachReject visits the record's rejects, and those that it had once it was mended.
func (a *arrival) eachReject(visit func(*pastReject)) {
	for _, reject := range a.rejects {
		visit(reject)
		if reject.mend != nil {
			reject.mend.eachReject(visit)
		}
	}
}

// A historian reads a history.
type historian struct {
	*history
	journal *journal.Journal
	format  record.TimeFormat
	// mends has the mended records by the ids of their rejects.
	mends map[string][]*arrival

	run     *journal.Run
	times   []*timeField
	batch   journal.Batch
	decoded component.Decoded
}

type timeField struct {
	record.TimeField
	arena *record.Arena
}

// readHistory leaves out the records that were never mended, unless they are asked for. format is that of the records' times.
func readHistory(ctx context.Context, j *journal.Journal, format record.TimeFormat, withUnmended bool) (*history, error) {
	h := &historian{
		history: &history{arrivals: map[int64]*arrival{}, unnumbered: map[trail]*arrival{}, arrivedAtStep: map[string]bool{}},
		journal: j, format: format, mends: map[string][]*arrival{}, decoded: component.Decoded{Arena: record.NewArena(nil)},
	}
	if err := h.scan(ctx, func(s journal.Segment) bool { return s.Mended }, h.gatherMends); err != nil {
		return nil, err
	}
	if len(h.mends) == 0 && !withUnmended {
		return h.history, nil
	}
	err := h.scan(ctx, func(s journal.Segment) bool { return s.Rejects }, func(first int64) { h.gatherRejects(first, withUnmended) })
	if err != nil {
		return nil, err
	}
	if err := h.findRecords(ctx); err != nil {
		return nil, err
	}
	h.pairMends()
	return h.history, nil
}

// scan visits the batches of some segments, with the number of each one's first record.
func (h *historian) scan(ctx context.Context, picks func(journal.Segment) bool, visit func(first int64)) error {
	reader := h.journal.NewReaderOf(picks)
	var it journal.Item
	for ctx.Err() == nil {
		err := reader.Next(&it)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case it.Kind == journal.OfRun:
			err = h.beginRun(&it)
		case it.Kind == journal.OfBatch, it.Kind == journal.OfClosing:
			h.decoded.Arena.Reset()
			h.decoded.Records = h.decoded.Records[:0]
			if err = it.Batch(&h.batch, &h.decoded); err == nil {
				visit(it.First)
			}
		}
		if err != nil {
			return err
		}
	}
	return errInterrupted
}

func (h *historian) beginRun(it *journal.Item) (err error) {
	if h.run, err = it.Run(); err != nil {
		return err
	}
	h.times = make([]*timeField, len(h.run.Inputs))
	for i, input := range h.run.Inputs {
		schema := record.NewSchema()
		if field, err := schema.Field(input.Time); err == nil && input.Time != "" {
			h.times[i] = &timeField{record.NewTimeField(field, h.format), record.NewArena(schema)}
		}
	}
	return nil
}

// timeOf returns record.BeginningOfTime if it cannot tell.
func (h *historian) timeOf(r *record.Record) record.Time {
	field := h.times[r.Input]
	if field == nil || journal.KeepsTime(r, &h.run.Inputs[r.Input]) {
		return r.Time
	}
	row, err := reread(r, field.arena)
	if err != nil {
		return record.BeginningOfTime
	}
	at, err := field.Read(row)
	if err != nil {
		return record.BeginningOfTime
	}
	return at
}

func (h *historian) newArrival(r *record.Record, number int64) *arrival {
	if known := h.arrivals[number]; known != nil {
		return known
	}
	return &arrival{trail: trail{r.Origin.Source, r.Line, h.timeOf(r)}, number: number, payload: r.AppendPayload(nil)}
}

func (h *historian) gatherMends(first int64) {
	for i, r := range h.decoded.Records {
		if r.Fault != nil || r.Origin.Mends == "" && !journal.Reenters(r) {
			continue
		}
		mend, id := h.newArrival(r, first+int64(i)), engine.FirstID(r.Origin.Mends)
		h.arrivals[mend.number], h.mends[id] = mend, append(h.mends[id], mend)
		step, _, _ := strings.Cut(r.Origin.Resume, ".")
		if _, isStep := h.run.Digests[step]; isStep {
			h.arrivedAtStep[r.Origin.Resume] = true
		}
	}
}

func (h *historian) gatherRejects(first int64, withUnmended bool) {
	for _, stored := range h.batch.Rejects {
		reject := &pastReject{refusal: readRefusal(stored.Row, stored.Time), handling: first + int64(stored.Tick) - 1}
		if withUnmended || h.mends[reject.id] != nil {
			reject.digest, reject.before = h.run.Digests[reject.step], first+int64(len(h.decoded.Records))
			h.rejects = append(h.rejects, reject)
		}
	}
}

// findRecords gives each reject the record that it came from. A step may have held that for any time.
func (h *historian) findRecords(ctx context.Context) error {
	if len(h.rejects) == 0 {
		return nil
	}
	// A record may have the reject's place and time, or only its place.
	exact, latest := map[trail][]*arrival{}, map[trail]*arrival{}
	for _, reject := range h.rejects {
		exact[reject.trail], exact[reject.spanEnd()], latest[reject.place()] = nil, nil, nil
	}
	waiting := h.rejects
	return h.scan(ctx, func(journal.Segment) bool { return true }, func(first int64) {
		var handled []*arrival
		for i, r := range h.decoded.Records {
			place := trail{source: r.Origin.Source, line: r.Line}
			if _, isWanted := latest[place]; !isWanted || r.Fault != nil || place.source == "" {
				continue
			}
			a := h.newArrival(r, first+int64(i))
			latest[place], handled = a, append(handled, a)
			if others, isWanted := exact[a.trail]; isWanted {
				exact[a.trail] = append(others, a)
			}
		}
		for ; len(waiting) > 0 && waiting[0].before <= first+int64(len(h.decoded.Records)); waiting = waiting[1:] {
			reject := waiting[0]
			candidates := slices.Concat(exact[reject.trail], exact[reject.spanEnd()])
			if len(candidates) == 0 {
				candidates = reject.byPlace(handled, latest[reject.place()])
			}
			h.attach(reject, reject.likeliest(candidates))
		}
	})
}

// spanEnd is the trail of the reading that a difference was made from.
func (r *pastReject) spanEnd() trail { return trail{r.source, r.line, r.at.Add(1)} }

// byPlace returns the candidate for a reject whose time is not its record's. handled is in order of number.
func (r *pastReject) byPlace(handled []*arrival, latest *arrival) []*arrival {
	i, found := slices.BinarySearchFunc(handled, r.handling, func(a *arrival, number int64) int { return int(a.number - number) })
	switch {
	case found && handled[i].place() == r.place():
		return handled[i : i+1]
	case latest != nil:
		return []*arrival{latest}
	}
	return nil
}

// likeliest picks the record that has most in common with the reject's. Of equal ones it is the one
// that was being handled, or else the first that the step has not refused before.
func (r *pastReject) likeliest(candidates []*arrival) (best *arrival) {
	if len(candidates) == 1 {
		return candidates[0]
	}
	bestScore := -1
	for _, a := range candidates {
		score := 4 * countShared(a.payload, r.payload)
		if a.number == r.handling {
			score += 2
		}
		if !slices.ContainsFunc(a.rejects, func(other *pastReject) bool { return other.step == r.step }) {
			score++
		}
		if score > bestScore {
			best, bestScore = a, score
		}
	}
	return best
}

// countShared counts an object's values that another has too, under any name.
func countShared(some, others []byte) (count int) {
	for _, v := range record.JSON(some).Members() {
		for _, other := range record.JSON(others).Members() {
			if bytes.Equal(v.Bytes(), other.Bytes()) {
				count++
				break
			}
		}
	}
	return count
}

// attach is given nil if the journal does not have the record.
func (h *historian) attach(reject *pastReject, a *arrival) {
	if a != nil {
		h.arrivals[a.number] = a
	} else {
		known := unnumberedTrail(reject.trail)
		if h.unnumbered[known] == nil {
			h.unnumbered[known] = &arrival{trail: reject.trail, number: -1}
		}
		a = h.unnumbered[known]
	}
	reject.of, a.rejects = a, append(a.rejects, reject)
}

func unnumberedTrail(t trail) trail {
	if t.source == "" {
		return trail{at: t.at}
	}
	return t.place()
}

// pairMends gives each mended record the last reject of its id before it.
func (h *historian) pairMends() {
	for _, reject := range slices.Backward(h.rejects) {
		mends := h.mends[reject.id]
		i := slices.IndexFunc(mends, func(mend *arrival) bool { return mend.number >= reject.before })
		if i < 0 || mends[i].mends != nil {
			continue
		}
		mend := mends[i]
		reject.mend, mend.mends = mend, reject
		mend.edits, mend.isMoved = editsBetween(reject.payload, mend.payload), mend.at != reject.at
	}
}
