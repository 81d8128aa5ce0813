package diff

import (
	"time"

	"github.com/weir-stream/weir/internal/record"
)

// A counter is what is known of one field of one key. docs/counters.md draws its states:
//
//   - Steady, a plausible rise from the baseline is billed.
//   - In doubt, readings that do not fit the baseline are held. One that fits ends
//     the doubt, and they were misreads. Enough that fit each other move the baseline.
//   - After leaving a series, the counter remembers it, and a reading that returns
//     there is billed its rise along that series, less what was billed since.
//
// Whatever the path, the differences between two readings of one series add up to
// the later less the earlier.
type counter struct {
	baseline reading
	past     past
	known    bool
	// inPeriod says, with `restarts`, that the baseline counts from the start of its own period.
	inPeriod bool
	// trouble is nil while the counter is steady and remembers no other series.
	trouble *trouble
}

type reading struct {
	value record.Number
	at    record.Time
}

// A past sums up a counter's rises, and is zero before the first. It only sets bounds, so it need not be exact.
type past struct {
	// usual is about the most that the counter has risen by lately, bursts aside, and over is the time that took.
	usual float64
	over  time.Duration
	// greatest is the most that it has ever risen by.
	greatest float64
}

func (p past) isBlank() bool { return p.greatest == 0 }

type trouble struct {
	doubt doubt
	// higher and lower are series that were left by a fall, and by a rise.
	higher, lower formerSeries
}

func (t *trouble) isOver() bool { return t.doubt.readings == 0 && !t.higher.exists && !t.lower.exists }

// A doubt is a run of held readings, none below the one before.
type doubt struct {
	kind doubtKind
	// readings counts those that agree with each other, and is 0 if there is no doubt.
	readings int
	// since is when the rise that the run would bill began.
	since record.Time
	last  reading
	// steps and jumps add up the plausible and the implausible parts of that rise.
	steps, jumps record.Number
	// abandoned is a rise that was in doubt when the counter fell, which nothing can now confirm.
	abandoned record.Number
	// record is the stored form of the last reading's record, for a reject.
	record []byte
}

type doubtKind uint8

const (
	highDoubt   doubtKind = iota // a misread, or a burst
	lowDoubt                     // a misread, or a restart
	wrapDoubt                    // a misread, or a burst through the modulus
	jitterDoubt                  // a fall too small to be a restart
	doubtKinds
)

func (d *doubt) rise() record.Number { return d.steps.Add(d.jumps) }

// owed is what may have been used and has not been billed.
func (d *doubt) owed() record.Number {
	if d.readings == 0 || d.kind == jitterDoubt && d.readings <= mostMisreads {
		return d.abandoned
	}
	return d.rise().Add(d.abandoned)
}

type formerSeries struct {
	exists bool
	// lasting keeps it for more than mostMisreads readings.
	lasting bool
	last    reading
	past    past
	// billed and readings are since it was left.
	billed   record.Number
	readings int
}

func (f *formerSeries) isRecent() bool { return f.exists && f.readings <= mostMisreads }

// mostMisreads is how many readings in a row may be wrong.
const mostMisreads = 3

// A verdict is what one reading of one counter means.
type verdict uint8

const (
	absent    verdict = iota
	baselined         // the counter's first reading
	rose
	wrapped
	restarted
	returned // to a former series
	suspected
)

// A judgement is one reading's effect on a copy of its counter, which is kept only if the record is.
type judgement struct {
	*rules
	counter
	now     reading
	modulus record.Number

	verdict verdict
	// rise is the difference to bill, over the span that began at since.
	rise  record.Number
	since record.Time
	// unconfirmed is a rise that will now never be billed.
	unconfirmed record.Number
	// scratch is what trouble points to.
	scratch trouble
}

func (j *judgement) begin(c *counter, now reading) {
	j.counter, j.now, j.unconfirmed, j.modulus = *c, now, record.Number{}, record.Number{}
	if c.trouble != nil {
		j.scratch = *c.trouble
		j.trouble = &j.scratch
	}
}

func (j *judgement) keep(c *counter) {
	kept := c.trouble
	*c = j.counter
	if j.trouble == nil || j.trouble.isOver() {
		c.trouble = nil
		return
	}
	if kept == nil {
		kept = new(trouble)
	}
	*kept = j.scratch
	c.trouble = kept
}

func (j *judgement) troubled() *trouble {
	if j.trouble == nil {
		j.scratch = trouble{}
		j.trouble = &j.scratch
	}
	return j.trouble
}

func (j *judgement) judge() {
	change := j.now.value.Sub(j.baseline.value)
	switch {
	case j.trouble != nil && j.hasStrayBaseline(change):
		low := j.trouble.doubt.last
		j.trouble = nil
		j.accept(restarted, j.now.value.Sub(low.value), low.at)
	case j.trouble != nil && j.tryReturn(change):
	case change.Sign() < 0:
		j.judgeFall(change)
	case !j.isPlausible(change, j.baseline.at) || j.isOffTheDial():
		j.hold(highDoubt, change)
	default:
		j.unconfirmed = j.climbedBack()
		if j.mayBeMisread(change) {
			j.leave(&j.troubled().lower, false)
		}
		j.accept(rose, change, j.baseline.at)
	}
}

// hasStrayBaseline reports whether a counter that has never risen is now rising below a baseline that stands
// apart in time, as a later reading does that was sorted first by its wrong clock. That is no series to return to.
func (j *judgement) hasStrayBaseline(change record.Number) bool {
	d := &j.trouble.doubt
	if !j.timed || !j.past.isBlank() || d.readings == 0 || d.kind == highDoubt || change.Sign() >= 0 {
		return false
	}
	pause, gap := time.Duration(d.since-j.baseline.at), time.Duration(j.now.at-d.last.at)
	step := j.now.value.Sub(d.last.value)
	return pause > j.maxJump && pause/leapFactor > gap && step.Sign() > 0 && j.isPlausible(step, d.last.at)
}

// climbedBack returns how far the counter has risen below its baseline, if what was taken for
// jitter has been a series of its own, which has now passed the baseline at its usual pace.
func (j *judgement) climbedBack() record.Number {
	if j.trouble == nil {
		return record.Number{}
	}
	d := &j.trouble.doubt
	lasted := d.kind == jitterDoubt && d.readings > mostMisreads && d.rise().Float64() > usually*j.past.usual
	if !lasted || j.isUnusual(j.now.value.Sub(d.last.value).Float64(), j.past, d.last.at) {
		return record.Number{}
	}
	return d.rise().Add(j.baseline.value.Sub(d.last.value))
}

func (j *judgement) judgeFall(change record.Number) {
	kind, jump := lowDoubt, record.Number{}
	switch j.decrease {
	case negative:
		if !j.trustsRises {
			j.leave(&j.troubled().higher, true)
		}
		j.bill(rose, change, j.baseline.at)
		return
	case wrap:
		rise := change.Add(j.modulus)
		if !j.mayWrapBy(rise) {
			break
		}
		if j.isPlausibleWrap(rise) {
			j.leave(&j.troubled().higher, false)
			j.accept(wrapped, rise, j.baseline.at)
			return
		}
		if j.maxRate == nil && !j.mayHaveRestarted(near) {
			kind, jump = wrapDoubt, rise
		}
	case fromZero:
		if j.isJitter(change) {
			break
		}
		if j.mayHaveRestarted(wildly) {
			j.leave(&j.troubled().higher, true)
			j.accept(restarted, j.now.value, j.baseline.at)
			return
		}
		jump = j.now.value
	}
	if j.isJitter(change) {
		kind, jump = jitterDoubt, record.Number{}
	}
	j.hold(kind, jump)
}

// hold adds the reading to the doubt, or begins another with the jump that it implies.
func (j *judgement) hold(kind doubtKind, jump record.Number) {
	d := &j.troubled().doubt
	j.verdict = suspected
	step := j.now.value.Sub(d.last.value)
	if d.readings == 0 || step.Sign() < 0 || !d.goesOnAs(kind) {
		j.beginDoubt(d, kind, jump)
		return
	}
	before := d.last
	d.last = j.now
	d.readings++
	switch {
	case j.isPlausible(step, before.at):
		d.steps = d.steps.Add(step)
	case j.maxRate == nil && step.Float64() > wildly*d.rise().Float64():
		d.readings = 1
		fallthrough
	default:
		d.jumps = d.jumps.Add(step)
	}
	switch {
	case d.kind == jitterDoubt:
	case d.kind == lowDoubt && d.steps.Sign() > 0 && d.jumps.Sign() == 0 && d.abandoned.Sign() == 0:
		d.since = before.at
		j.confirm(d)
	case d.readings > mostMisreads && d.rise().Sign() > 0 && !isAllOnes(j.now.value):
		j.confirm(d)
	}
}

// goesOnAs reports whether a reading of some kind continues the run. One that climbs
// from far below the baseline may come to look like any other kind of fall.
func (d *doubt) goesOnAs(kind doubtKind) bool {
	return d.kind == kind || d.kind != highDoubt && d.kind != jitterDoubt && kind != highDoubt && kind != jitterDoubt
}

func (j *judgement) beginDoubt(d *doubt, kind doubtKind, jump record.Number) {
	next := doubt{kind: kind, readings: 1, since: j.now.at, last: j.now, jumps: jump}
	if jump.Sign() > 0 {
		next.since = j.baseline.at
	}
	switch {
	case kind == highDoubt || kind == jitterDoubt:
	case d.readings > 0 && d.kind == highDoubt && !isAllOnes(d.last.value):
		next.abandoned = d.rise()
	default:
		next.abandoned = d.abandoned
	}
	*d = next
}

// confirm moves the counter to the series of the readings in doubt.
func (j *judgement) confirm(d *doubt) {
	verdict, rise, former := restarted, d.rise(), &j.trouble.higher
	switch d.kind {
	case highDoubt:
		verdict, former = rose, &j.trouble.lower
	case wrapDoubt:
		verdict = wrapped
	}
	j.unconfirmed = d.abandoned
	if j.maxRate != nil && d.jumps.Sign() > 0 {
		verdict, rise = restarted, d.steps
		j.unconfirmed = j.unconfirmed.Add(d.jumps)
	}
	j.leave(former, true)
	j.accept(verdict, rise, d.since)
}

// leave remembers the present series, unless this continues a recent departure from another.
func (j *judgement) leave(f *formerSeries, lasting bool) {
	if f.isRecent() {
		f.readings, f.lasting = 0, f.lasting || lasting
		return
	}
	*f = formerSeries{exists: true, lasting: lasting, last: j.baseline, past: j.past}
}

// tryReturn bills a reading that is back on a former series, and reports whether it is one.
func (j *judgement) tryReturn(change record.Number) bool {
	t := j.trouble
	from, other := &t.higher, &t.lower
	gain, isBack := j.gainOn(from, change)
	if otherGain, isBackOnOther := j.gainOn(other, change); isBackOnOther && (!isBack || otherGain.Cmp(gain) < 0) {
		from, other, gain, isBack = other, from, otherGain, true
	}
	if !isBack {
		return false
	}
	due := gain.Sub(from.billed)
	if change.Sign() > 0 && !other.isRecent() {
		// The return could itself be a misread.
		*other = formerSeries{exists: true, last: j.baseline, past: j.past}
	}
	j.past = from.past
	if from.isRecent() && j.isUnusual(gain.Float64(), from.past, from.last.at) {
		from.lasting = false
	} else {
		*from = formerSeries{}
	}
	j.bill(returned, due, j.baseline.at)
	return true
}

// accept bills a rise, and learns from it.
func (j *judgement) accept(v verdict, rise record.Number, since record.Time) {
	j.learn(rise, since)
	j.bill(v, rise, since)
}

func (j *judgement) bill(v verdict, rise record.Number, since record.Time) {
	j.verdict, j.rise, j.since, j.baseline = v, rise, since, j.now
	t := j.trouble
	if t == nil {
		return
	}
	t.doubt = doubt{}
	t.higher.fallBehind(rise)
	t.lower.fallBehind(rise)
	if t.higher.exists && !t.higher.isRecent() && j.now.value.Cmp(t.higher.last.value) >= 0 {
		t.higher = formerSeries{}
	}
}

func (f *formerSeries) fallBehind(rise record.Number) {
	if !f.exists {
		return
	}
	f.billed = f.billed.Add(rise)
	f.readings = min(f.readings+1, mostMisreads+1)
	if !f.lasting && !f.isRecent() {
		*f = formerSeries{}
	}
}
