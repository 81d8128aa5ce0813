package window

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/step/window/measure"
)

// A change to a closed window takes three steps: beginRevision notes its measures as they were
// last sent, the operator makes the change, and sendRevisions emits the row. A row that is to wait
// for more changes leaves those measures in a revisionCell, whose timer sends it.

type correctionRules struct {
	keep, every time.Duration
	// unread says that the command line has replaced the outputs that take the corrections.
	unread bool
}

func (c *correctionRules) Settings() []component.Setting {
	return []component.Setting{
		{Name: "for", Into: &c.keep, Main: true, Required: true, Positive: true, Doc: "How long a window is kept after it closes."},
		{Name: "every", Into: &c.every, Positive: true,
			Doc: "Gathers late records into one revised row for each window and each such stretch of the stream's time. The default is a row for each record."},
	}
}

// A row of measures that keep values costs time for each value. So once a window holds more
// than a few, its revised rows come no closer together than this for each, in the stream's time.
const (
	fewValues     = 4096
	pausePerValue = 10 * time.Millisecond
)

// A revision is the value of a revisionCell.
type revision struct {
	// previous is nil while there is nothing to send, and the cell only holds the next row back.
	previous []measure.Sent
	spelling record.Spelling
	// hasRecords says that the window took a late record, and has a row even if no measure changed.
	hasRecords bool
}

// A revisionOf is one that the current record has begun.
type revisionOf struct {
	revision
	key string
	end record.Time
}

func (c *config) isCorrectable(ctx *component.Context, end record.Time) bool {
	return !c.corrections.unread && end.Add(c.corrections.keep) > ctx.Watermark
}

// beginLate begins all the revisions for the record that was last read, whose own windows end from first to last.
func (r *reporter) beginLate(c *component.Context, spelling record.Spelling, first, last record.Time) error {
	if err := r.reviseLevels(c, spelling, true); err != nil {
		return err
	}
	for end := first; end <= min(last, c.Watermark); end = r.grid.after(c.Key, end) {
		if err := r.beginRevision(c, end, spelling, true); err != nil {
			return err
		}
	}
	// Every window is measured as it was before any of them changes.
	if err := r.reviseLevels(c, spelling, false); err != nil {
		return err
	}
	if err := r.carryLate(c, c.Now, spelling); err != nil {
		return err
	}
	r.insertLevels(c, spelling)
	return nil
}

// beginRevision is called before a closed window of c.Key changes.
func (r *reporter) beginRevision(c *component.Context, end record.Time, spelling record.Spelling, hasRecords bool) error {
	if i, begun := r.revisionAt[revisionAddress{string(c.Key), end}]; begun {
		r.revising[i].hasRecords = r.revising[i].hasRecords || hasRecords
		return nil
	}
	sub := component.Sub{Kind: revisionCell, ID: int64(end)}
	if _, waits := c.State.Peek(c.Key, sub).(*revision); waits {
		waiting := c.State.Cell(c.Key, sub).Value.(*revision)
		waiting.hasRecords = waiting.hasRecords || hasRecords
		if waiting.previous != nil {
			return nil
		}
		var err error
		waiting.previous, err = r.takeSent(c, end, spelling)
		return err
	}
	previous, err := r.takeSent(c, end, spelling)
	r.revisionAt[revisionAddress{string(c.Key), end}] = len(r.revising)
	r.revising = append(r.revising, revisionOf{revision{previous, spelling, hasRecords}, string(c.Key), end})
	return err
}

// takeSent returns a closed window's measures as they were last sent, for a row that will now be revised.
func (r *reporter) takeSent(c *component.Context, end record.Time, spelling record.Spelling) ([]measure.Sent, error) {
	sent, err := r.lastSent(c, end, spelling)
	if sub := (component.Sub{Kind: sentCell, ID: int64(end)}); c.State.Peek(c.Key, sub) != nil {
		c.State.Cell(c.Key, sub).Value = nil
	}
	return sent, err
}

type revisionAddress struct {
	key string
	end record.Time
}

func (r *reporter) viewOfClosed(c *component.Context, w *window, end record.Time) *measure.Window {
	view := r.viewOf(c, w, r.grid.startOf(c.Key, end), end)
	view.Partial = w.partial
	return view
}

func (r *reporter) measureClosed(c *component.Context, end record.Time, spelling record.Spelling) ([]measure.Sent, error) {
	err := r.meter.Evaluate(r.viewOfClosed(c, r.closed(c, end, spelling), end))
	return r.meter.Sent(), err
}

// sendRevisions ends those that the current record has begun.
func (r *reporter) sendRevisions(c *component.Context) error {
	if len(r.revising) == 0 {
		return nil
	}
	own := c.Key
	defer func() {
		c.Key, r.revising = own, r.revising[:0]
		clear(r.revisionAt)
	}()
	slices.SortStableFunc(r.revising, func(a, b revisionOf) int { return cmp.Compare(a.end, b.end) })
	for i := range r.revising {
		each := &r.revising[i]
		c.Key = []byte(each.key)
		if r.corrections.every > 0 && r.holdBack(c, each.end, each.revision, r.nextRound(c.Watermark)) {
			continue
		}
		pause, err := r.sendRevision(c, each.end, &each.revision)
		if _, isFault := errors.AsType[*record.Fault](err); isFault && r.holdBack(c, each.end, each.revision, c.Watermark) {
			continue // the record has been counted, so it is the row that must be rejected, by its timer
		} else if err != nil {
			return err
		}
		if pause > 0 {
			r.holdBack(c, each.end, revision{spelling: each.spelling}, c.Watermark.Add(pause))
		}
	}
	return nil
}

// nextRound returns the last instant of the stretch that t is in. Whole days are those of the stream's zone.
func (c *config) nextRound(t record.Time) record.Time {
	every := c.corrections.every
	if every == day {
		return record.Calendar{Every: "day", Zone: c.zone()}.Around(t).End - 1
	}
	return t.Floor(every).Add(every) - 1
}

// holdBack leaves a revision to a timer, unless the window is about to be let go.
func (r *reporter) holdBack(c *component.Context, end record.Time, waiting revision, due record.Time) bool {
	due = min(due, r.lastChance(end))
	if due < c.Watermark {
		return false
	}
	cell := c.State.Cell(c.Key, component.Sub{Kind: revisionCell, ID: int64(end)})
	cell.Value, cell.Due = &waiting, due
	return true
}

// lastChance is just before the timer that lets a window go.
func (c *config) lastChance(end record.Time) record.Time { return end.Add(c.corrections.keep) - 2 }

// sendWaiting is the timer of a revisionCell.
func (r *reporter) sendWaiting(c *component.Context, cell *component.Cell) error {
	waiting, end := cell.Value.(*revision), record.Time(c.Sub.ID)
	cell.Value = nil
	if waiting.previous == nil {
		return nil
	}
	pause, err := r.sendRevision(c, end, waiting)
	if err == nil && (r.corrections.keep == 0 || r.corrections.unread) {
		return record.Faultf(record.Late, "nothing reads %s.corrections now, and this revised row was yet to be sent: %s}", r.name, r.row)
	}
	if due := min(c.Now.Add(pause), r.lastChance(end)); due > c.Now && r.corrections.every == 0 && !c.Finishing {
		cell.Value, cell.Due = &revision{spelling: waiting.spelling}, due
	}
	return err
}

// sendRevision emits a revised row, and returns how long the next should wait.
func (r *reporter) sendRevision(c *component.Context, end record.Time, rev *revision) (pause time.Duration, err error) {
	w := r.closed(c, end, rev.spelling)
	if _, err := r.compose(c, r.viewOfClosed(c, w, end), w.spelling); err != nil {
		return 0, err
	}
	if held := r.meter.Held(); held > fewValues {
		pause = time.Duration(held) * pausePerValue
	}
	r.row = append(record.AppendName(r.row, "previous"), '{')
	changed := rev.hasRecords
	for i := range r.measures {
		was := r.meter.Recall(rev.previous, i)
		changed = changed || !bytes.Equal(was, r.meter.Values[i])
		if r.measures[i].Value.Show() == measure.Always {
			r.row = append(r.measureNames[i].Append(r.row), was...)
		}
	}
	r.row = append(r.row, '}')
	if w.partial {
		r.row = append(record.AppendName(r.row, "partial"), "true"...)
	}
	if !changed {
		return pause, nil
	}
	out, err := c.Emit(correctionsSide, append(append(c.Buffer(), r.row...), '}'))
	if err == nil {
		out.Time = c.Watermark // so that it is not late for the next step
	}
	return pause, err
}

func (v *revision) AppendState(dst []byte) []byte {
	dst = record.AppendBool(binary.AppendUvarint(dst, uint64(v.spelling)), v.hasRecords)
	dst = binary.AppendUvarint(dst, uint64(len(v.previous)))
	for _, sent := range v.previous {
		dst = record.AppendBytes(binary.AppendUvarint(binary.AppendUvarint(dst, sent.Named), sent.Defined), sent.JSON)
	}
	return dst
}

func decodeRevision(r *record.Reader) *revision {
	v := &revision{spelling: record.Spelling(r.Uint()), hasRecords: r.Bool()}
	for n := r.Uint(); n > 0 && r.Err() == nil; n-- {
		v.previous = append(v.previous, measure.Sent{Named: r.Uint(), Defined: r.Uint(), JSON: bytes.Clone(r.Bytes())})
	}
	return v
}

func (r *reporter) tooLate(c *component.Context, end record.Time) error {
	if len(r.plan.Levels()) > 0 {
		return r.lateLevel(c, end)
	}
	return r.late(c, end)
}

// late explains a record all of whose windows have closed. The last of them ended at end.
func (r *reporter) late(c *component.Context, end record.Time) error {
	behind := time.Duration(c.Watermark - end)
	advice := fmt.Sprintf("%s, or set `corrections` to more than %s, read %s.corrections and feed this reject back", runAgain(behind), spellAbove(behind), r.name)
	if r.corrections.unread && behind < r.corrections.keep {
		advice = fmt.Sprintf("it would be a correction, but -o leaves %s.corrections unread; run without -o", r.name)
	}
	return record.Faultf(record.Late, "its window ended at %s and the watermark is %s; %s", r.format.Spell(end), r.format.Spell(c.Watermark), advice)
}

// lateLevel is late for a reading that would change an `integral`, which cannot be revised without the readings around it.
func (r *reporter) lateLevel(c *component.Context, end record.Time) error {
	if r.corrections.unread {
		return r.late(c, end)
	}
	return record.Faultf(record.Late, "it would change the integral of a window that ended at %s, and the watermark is %s; %s, or %s",
		r.format.Spell(end), r.format.Spell(c.Watermark), runAgain(time.Duration(c.Watermark-end)), feedBackLater)
}

const feedBackLater = "give this reject a time after the watermark and feed it back, to count it from then"

func runAgain(behind time.Duration) string {
	return "run from the start with `time.lateness` more than " + spellAbove(behind) + " longer"
}

// spellAbove rounds a length of time up to its largest unit, and to at least a second.
func spellAbove(d time.Duration) string {
	unit, symbol := time.Second, "s"
	for _, larger := range []struct {
		unit   time.Duration
		symbol string
	}{{time.Minute, "m"}, {time.Hour, "h"}, {day, "d"}} {
		if d >= 2*larger.unit {
			unit, symbol = larger.unit, larger.symbol
		}
	}
	return fmt.Sprintf("%d%s", max((d+unit-1)/unit, 1), symbol)
}
