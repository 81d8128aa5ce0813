package diff

import (
	"math"
	"time"

	"github.com/weir-stream/weir/internal/record"
)

// rules are the settings by which readings are judged.
type rules struct {
	decrease    string
	trustsRises bool
	maxRate     *record.Number
	per         time.Duration
	// timed is false if records' times are those of their arrival, on which no result may depend.
	timed    bool
	maxJump  time.Duration
	restarts *record.Calendar
}

// How many times its past a counter may rise by.
const (
	usually = 2
	// Bytes on a network often rise by tens of times the most that they ever have, and holding
	// a true rise delays it. A misread within this bound is billed, and taken back at the next good reading.
	wildly = 100
)

// near is how many times closer to one series than to another a reading must be, to be plainly on it.
const near = 10

// fading is what is left of the usual rise after a smaller one.
const fading = 15.0 / 16

// expected scales the usual rise to the span that began at since, if that is longer than its own.
func (j *judgement) expected(p past, since record.Time) float64 {
	if span := time.Duration(j.now.at - since); j.timed && p.over > 0 && span > p.over {
		return p.usual * (float64(span) / float64(p.over))
	}
	return p.usual
}

func (j *judgement) isUnusual(size float64, p past, since record.Time) bool {
	return size > usually*p.usual && size > usually*j.expected(p, since)
}

// wild is the most that is plausible without `max_rate`.
func (j *judgement) wild(since record.Time) float64 {
	return wildly * max(j.past.greatest, j.expected(j.past, since))
}

// isPlausible reports whether a rise to the present reading may be billed at once.
func (j *judgement) isPlausible(rise record.Number, since record.Time) bool {
	switch {
	case j.trustsRises:
		return true
	case j.maxRate != nil:
		elapsed := record.Int(int64(j.now.at)).Sub(record.Int(int64(since)))
		return rise.Mul(record.Int(int64(j.per))).Cmp(j.maxRate.Mul(elapsed)) <= 0
	}
	size := rise.Float64()
	return size <= usually*j.past.usual || !isAllOnes(j.now.value) && (j.past.isBlank() || size <= j.wild(since))
}

// isOrdinary reports whether the reading can be judged without the modulus.
func (j *judgement) isOrdinary() bool {
	size := j.now.value.Sub(j.baseline.value).Float64()
	return j.trouble == nil && size >= 0 && size <= usually*j.past.usual
}

// mayHaveRestarted reports whether the counter could have come to the reading from zero, rising at most some times as much as usual.
func (j *judgement) mayHaveRestarted(times float64) bool {
	if j.trustsRises || j.maxRate != nil || j.past.isBlank() {
		return j.isPlausible(j.now.value, j.baseline.at)
	}
	return j.now.value.Float64() <= times*j.expected(j.past, j.baseline.at)
}

// learn takes a rise that is billed. One true burst must not make every later misread look ordinary.
func (j *judgement) learn(rise record.Number, since record.Time) {
	size, p, span := rise.Float64(), &j.past, time.Duration(j.now.at-since)
	switch {
	case size <= 0:
	case size <= p.usual:
		p.usual = max(size, p.usual*fading)
	case p.isBlank():
		*p = past{size, span, size}
	default:
		p.greatest = max(p.greatest, min(size, j.wild(since)))
		if expected := j.expected(*p, since); size > expected {
			p.usual, p.over = min(size, usually*expected), span
		}
	}
}

// mayBeMisread reports whether a plausible rise is odd enough to be worth a way back.
func (j *judgement) mayBeMisread(rise record.Number) bool {
	switch {
	case j.trustsRises:
		return false
	case j.past.isBlank():
		return j.baseline.value.Sign() > 0 && rise.Cmp(j.baseline.value) >= 0
	}
	return j.isUnusual(rise.Float64(), j.past, j.baseline.at)
}

// gainOn returns the reading's rise along a former series, and whether that explains it better than a change from the baseline does.
func (j *judgement) gainOn(f *formerSeries, change record.Number) (gain record.Number, isBack bool) {
	if !f.exists {
		return gain, false
	}
	gain = j.now.value.Sub(f.last.value)
	// The last reading of the series may itself have been a little high.
	if isBelow := -gain.Float64() > usually*f.past.usual; isBelow && j.decrease != negative {
		gain = gain.Add(j.modulus)
		if gain.Sign() < 0 || !f.isRecent() {
			return gain, false
		}
	}
	jump, miss := math.Abs(change.Float64()), math.Abs(gain.Float64())
	value, fell := j.now.value.Float64(), change.Sign() < 0
	if fell && j.modulus.Sign() > 0 {
		jump = min(jump, change.Add(j.modulus).Float64())
	}
	switch {
	case !fell && !j.isUnusual(jump, f.past, j.baseline.at):
		return gain, false
	case fell && f.last.value.Cmp(j.baseline.value) < 0 && (!j.isUnusual(value, f.past, j.baseline.at) || !f.isRecent() && value <= wildly*f.past.greatest):
		return gain, false // a restart from zero explains it too
	case f.isRecent():
		return gain, near*miss < jump || miss < jump && miss <= wildly*j.expected(f.past, f.last.at)
	case !fell:
		// What was billed meanwhile is a fair guess at what was used.
		miss = math.Abs(gain.Sub(f.billed).Float64())
	}
	return gain, near*miss < jump && (f.past.isBlank() || miss <= near*j.expected(f.past, f.last.at))
}

// isJitter reports whether a fall is too small for the counter to have restarted.
func (j *judgement) isJitter(change record.Number) bool {
	fall, level := -change.Float64(), j.baseline.value.Float64()
	if near*fall <= level {
		return j.past.isBlank() || fall <= wildly*j.past.usual
	}
	return j.decrease != fromZero && fall <= j.past.usual && j.now.value.Float64() > max(fall, usually*j.past.usual)
}

// mayWrapBy reports whether a fall can be taken for a rise through the modulus.
func (j *judgement) mayWrapBy(rise record.Number) bool {
	return rise.Sign() >= 0 && (j.maxRate != nil || rise.Add(rise).Cmp(j.modulus) < 0)
}

func (j *judgement) isOffTheDial() bool {
	return j.modulus.Sign() > 0 && !j.trustsRises && j.now.value.Cmp(j.modulus) > 0
}

func (j *judgement) isPlausibleWrap(rise record.Number) bool {
	// With no past to go by, a reading of exactly zero is more often a failed one than a long way round.
	isBlind := j.past.isBlank() && j.maxRate == nil && !j.trustsRises
	if isBlind && j.now.value.Sign() == 0 && wildly*rise.Float64() > j.modulus.Float64() {
		return false
	}
	return j.isPlausible(rise, j.baseline.at)
}

var allOnes64, _ = record.ParseNumber([]byte("18446744073709551615"))

// isAllOnes reports whether a reading's digits, wherever its point is, are those of a register that failed to answer.
func isAllOnes(n record.Number) bool {
	digits := n.Mul(record.Scaled(1, -min(n.Exponent(), 0)))
	whole, fits := digits.Int64()
	if !fits {
		return digits.Cmp(allOnes64) == 0
	}
	for zeros := -n.Exponent(); zeros > 0 && whole%10 == 0; zeros-- {
		whole /= 10
	}
	return whole == 1<<16-1 || whole == 1<<24-1 || whole == 1<<32-1
}
