package diff

import (
	"time"

	"github.com/weir-stream/weir/internal/record"
)

// restartGrace is how long after a bound a device may still show the total of the period before.
const restartGrace = time.Hour

// periods remembers a calendar's last two periods, between which readings move near a bound.
type periods [2]record.Period

func (p *periods) startOf(calendar *record.Calendar, t record.Time) record.Time {
	if !p[0].Holds(t) {
		p[0], p[1] = p[1], p[0]
	}
	if !p[0].Holds(t) {
		p[0] = calendar.Around(t)
	}
	return p[0].Start
}

// judgeByCalendar judges a reading of a counter that returns to zero at each bound.
func (j *judgement) judgeByCalendar(known *periods) {
	// Until the grace is over, the device may still be counting in the settled period.
	current, settled := known.startOf(j.restarts, j.now.at), known.startOf(j.restarts, j.now.at.Add(-restartGrace-1))
	last, change := j.baseline.at, j.now.value.Sub(j.baseline.value)
	wasInPeriod := j.inPeriod && last >= current
	// A key's first reading may have come just before the device's own restart.
	awaitsRestart := !wasInPeriod || j.past.isBlank() && last <= current.Add(restartGrace)
	// Close readings through the grace, with no fall among them, leave no room for a restart.
	missedRestart := !j.inPeriod && last <= settled.Add(restartGrace) && last-settled < j.now.at-last
	switch {
	case last < settled || missedRestart:
		j.restart(settled)
		j.inPeriod = settled == current
	case awaitsRestart && change.Sign() < 0 && (settled == current || !j.isJitter(change)):
		j.restart(current)
		j.inPeriod = true
	default:
		wasZero := j.baseline.value.Sign() == 0
		j.judge()
		if j.verdict != suspected {
			j.inPeriod = wasInPeriod || settled == current || wasZero
		}
	}
}

// restart judges the reading as a rise from zero, in the period that began at start.
func (j *judgement) restart(start record.Time) {
	var owed record.Number
	if j.trouble != nil && j.trouble.doubt.kind == highDoubt && !isAllOnes(j.trouble.doubt.last.value) {
		owed = j.trouble.doubt.owed()
	}
	if start < j.now.at {
		j.baseline.at = max(j.baseline.at, start)
	}
	j.baseline.value, j.trouble = record.Number{}, nil
	j.judge()
	j.unconfirmed = owed
	if j.verdict == rose {
		j.verdict = restarted
	}
}
