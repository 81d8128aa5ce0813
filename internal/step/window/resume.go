package window

import (
	"encoding/json"
	"fmt"
	"math"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/step/window/measure"
)

// A memo lists the edits that the step's state has been through. Cells are never
// rewritten for an edit: the memo says how to take those from before it.
type memo struct {
	Measures []measure.Revision `json:"measures,omitempty"`
	Zones    []formerZone       `json:"zones,omitempty"`
	// Forgotten is the last end of the windows that were let go before `corrections` was raised.
	Forgotten *record.Time `json:"forgotten,omitempty"`
	// RowsFrom is the watermark at which format 1 left off. Its sessions' rows had no lag, so later steps may have closed up to there.
	RowsFrom *record.Time `json:"rows_from,omitempty"`
}

type formerZone struct {
	Zone    string      `json:"zone"`
	Through record.Time `json:"through"`
}

// The entries of the shape that may change.
const (
	measuresEntry    = "measures"
	correctionsEntry = "corrections"
	calendarEntry    = "calendar"
	lagEntry         = "lag"
)

func (c *config) shape() map[string]string {
	shape := map[string]string{measuresEntry: c.plan.Shape()}
	if c.corrections.keep > 0 {
		shape[correctionsEntry] = c.corrections.keep.String()
	}
	if c.byCalendar != nil {
		shape[calendarEntry] = c.byCalendar.shape()
	}
	if c.session != nil {
		shape[lagEntry] = "its gap"
	}
	return shape
}

func follows(name, was, is string) bool {
	if name == calendarEntry {
		_, was = splitZone(was)
		_, is = splitZone(is)
		return was == is
	}
	return name == measuresEntry || name == correctionsEntry || name == lagEntry
}

// resume returns a copy of the step that allows for every edit so far.
func (c *config) resume(past component.Past) (*component.Keyed, error) {
	var m memo
	if past.Memo != nil {
		if err := json.Unmarshal(past.Memo, &m); err != nil {
			return nil, fmt.Errorf("its stored settings are damaged: %w", err)
		}
	}
	if err := c.noteEdits(&m, past); err != nil {
		return nil, err
	}
	resumed := *c
	var err error
	if resumed.plan, err = c.plan.After(m.Measures); err != nil {
		return nil, err
	}
	if m.Forgotten != nil {
		resumed.forgotten = *m.Forgotten
	}
	if m.RowsFrom != nil {
		resumed.rowsFrom = *m.RowsFrom
	}
	var eras []era
	for _, former := range m.Zones {
		zone, err := component.LoadZone(former.Zone)
		if err != nil {
			return nil, err
		}
		eras = append(eras, era{zone, former.Through})
	}
	keyed := resumed.newKeyed(eras)
	if len(m.Measures)+len(m.Zones) > 0 || m.Forgotten != nil || m.RowsFrom != nil {
		keyed.Memo, err = json.Marshal(m)
	}
	return keyed, err
}

func (c *config) noteEdits(m *memo, past component.Past) error {
	if was := past.Shape[measuresEntry]; was != c.plan.Shape() {
		m.Measures = append(m.Measures, measure.Revision{Shape: was, Until: past.Latest})
	}
	kept, _ := time.ParseDuration(past.Shape[correctionsEntry]) // none is 0
	if forgotten := past.Watermark.Add(-kept); kept < c.corrections.keep && (m.Forgotten == nil || forgotten > *m.Forgotten) {
		m.Forgotten = &forgotten
	}
	if c.session != nil && past.Shape[lagEntry] == "" {
		m.RowsFrom = &past.Watermark
	}
	zone, _ := splitZone(past.Shape[calendarEntry])
	if c.byCalendar == nil || zone == c.byCalendar.zone.String() {
		return nil
	}
	// Records may come from another partition of a cluster, or an earlier step, ahead of this clock.
	lastEnd, err := past.GreatestID(windowCell)
	through := past.Latest
	if lastEnd != math.MinInt64 {
		through = max(through, record.Time(lastEnd-1))
	}
	if through != record.BeginningOfTime {
		m.Zones = append(m.Zones, formerZone{zone, through})
	}
	return err
}
