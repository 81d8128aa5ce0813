package replay

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// Compared sums up a comparison.
type Compared struct {
	Same     int64    `json:"same"`
	Changed  int64    `json:"changed"`
	Added    int64    `json:"added"`
	Removed  int64    `json:"removed"`
	Totals   []Total  `json:"totals" doc:"Each amount that differs in some row, summed over all rows. A revised row takes the place of its earlier ones."`
	Warnings []string `json:"warnings,omitempty"`
}

// Compare visits the rows of two pipelines' last steps that differ, each as {change, key, old, new, delta}.
// Rows are paired by the fields in key or, without those, by the last window's bounds and key.
func Compare(ctx context.Context, older, newer Builder, key []string, o Options, visit func(row []byte) error) (Compared, error) {
	s, err := open(o, 2)
	if err != nil {
		return Compared{}, err
	}
	defer s.close()
	sides := [2]side{{label: "old"}, {label: "new", revised: true}}
	for i, build := range []Builder{older, newer} {
		defer sides[i].rows.close()
		if err := sides[i].prepare(s, build, key); err != nil {
			return Compared{}, err
		}
	}
	for i := range sides {
		sides[i].totals = newTotals(sides[i].plan, sides[1-i].plan)
		if err := sides[i].run(ctx, s); err != nil {
			return Compared{}, err
		}
	}
	if was, is := sides[0].rejected, sides[1].rejected; was != is {
		s.warn(fmt.Sprintf("the old pipeline rejects %d records and the new one %d, which are in no row; the new one's first reject is %s", was, is, cmp.Or(sides[1].firstReject, "none")))
	}
	if s.journal != nil && s.journal.Before() != record.BeginningOfTime {
		s.warn(fmt.Sprintf("the journal begins after %s; in windows that were open then, both pipelines start from what had been counted", s.journal.Before()))
	}
	d := &differences{visit: visit, workers: s.workers(), filling: new(differ)}
	err = d.pair(ctx, &sides[0].rows, &sides[1].rows)
	d.Totals, d.Warnings = d.totalsOf(sides[0].totals, sides[1].totals), s.warnings
	return d.Compared, err
}

// A side is one of the two pipelines.
type side struct {
	label   string
	revised bool
	plan    *pipeline.Pipeline
	// key pairs rows, and window says which are of one window. They differ only if the user chose the key and rows may be revised.
	key, window *rowKey
	totals      *totals
	// rows has each row's key, as it is compared and as it is shown, and its payload.
	rows        spool
	rejected    int64
	firstReject string
}

func (d *side) prepare(s *session, build Builder, key []string) (err error) {
	if d.plan, err = s.build(build, !d.revised); err != nil {
		return err
	}
	if d.key, err = newRowKey(d.plan, key); err != nil {
		return err
	}
	d.window = d.key
	if d.key.isNamed && lastStep(d.plan).PassesRevisions() {
		d.window, err = newRowKey(d.plan, nil)
	}
	return err
}

func (d *side) run(ctx context.Context, s *session) error {
	rows := keep(d.plan, pipeline.Stream{Step: len(d.plan.Steps) - 1}, func() component.Writer {
		return &spooler{side: d, arena: record.NewArena(d.key.schema), windowArena: record.NewArena(d.window.schema)}
	})
	replay := engine.Replay{PastTables: !d.revised, Revised: d.revised}
	mends, err := s.readMends(ctx, d.plan)
	if err != nil {
		return err
	}
	if mends != nil {
		replay.Amender = mends
	}
	keepers, corrections := []engine.Keeper{rows}, findLeftOut(d.plan)
	for _, left := range corrections {
		keepers = append(keepers, left.keeper())
	}
	summary, err := s.run(ctx, d.plan, replay, keepers...)
	if err != nil {
		return fmt.Errorf("the %s pipeline: %w", d.label, err)
	}
	if absent := record.NeverFound(d.key.fields); len(absent) > 0 && d.key.isNamed {
		return component.Usagef("no row of the %s pipeline has the key field %s", d.label, absent[0].Name())
	}
	for _, warning := range summary.Warnings {
		s.warn("the " + d.label + " pipeline: " + warning)
	}
	for _, left := range corrections {
		if left.rows > 0 {
			s.warn("the " + d.label + " pipeline: " + left.warning())
		}
	}
	d.rejected = summary.Rejected
	if mends != nil {
		d.rejected -= mends.resubmitted
		s.warn(mends.warnings()...)
	}
	if len(summary.FirstRejects) > 0 {
		d.firstReject = fmt.Sprintf("%.300s", summary.FirstRejects[0])
	}
	return nil
}

type spooler struct {
	side                *side
	arena, windowArena  *record.Arena
	entries, key, shown []byte
	// windows has each row's, unless that is its key.
	windows, window []byte
	err             error
}

func (w *spooler) Encode(records []*record.Record) {
	w.entries, w.windows = w.entries[:0], w.windows[:0]
	for _, r := range records {
		row, err := reread(r, w.arena)
		if err != nil {
			w.err = err
			return
		}
		w.key, w.shown = w.key[:0], w.side.key.append(w.shown[:0], row)
		for name, v := range record.JSON(w.shown).Members() {
			w.key = record.AppendKeyPart(record.AppendKeyPart(w.key, name), v)
		}
		w.entries = record.AppendBytes(record.AppendBytes(record.AppendBytes(w.entries, w.key), w.shown), row.Payload(nil))
		if err := w.noteWindow(row); err != nil {
			w.err = err
			return
		}
	}
}

func (w *spooler) noteWindow(row *record.Record) (err error) {
	if w.side.window == w.side.key {
		return nil
	}
	if row, err = reread(row, w.windowArena); err != nil {
		return err
	}
	w.window = w.side.window.append(w.window[:0], row)
	w.windows = record.AppendBytes(w.windows, w.window)
	return nil
}

func (w *spooler) Write(func(*record.Record, *record.Fault)) error {
	rows := &w.side.rows
	rows.block = append(rows.block, w.entries...)
	rows.endEntry()
	for entries, windows := record.NewReader(w.entries), record.NewReader(w.windows); entries.More(); {
		row := readSpooledRow(entries)
		window := row.shown
		if windows.More() {
			window = windows.Bytes()
		}
		w.side.totals.add(window, row.payload)
	}
	return w.err
}

// A spooledRow is one of a side's, and its number there.
type spooledRow struct {
	key, shown, payload []byte
	number              int64
}

func readSpooledRow(r *record.Reader) spooledRow {
	return spooledRow{key: r.Bytes(), shown: r.Bytes(), payload: r.Bytes()}
}

// A rowReader gives a side's rows, and holds those that the other side has yet to match.
type rowReader struct {
	blocks  spoolReader
	block   record.Reader
	count   int64
	ended   bool
	waiting map[string][]spooledRow
}

// next returns a row that is valid until the next call.
func (r *rowReader) next() (row spooledRow, ok bool, _ error) {
	for !r.block.More() {
		block, err := r.blocks.next()
		if r.ended = block == nil; r.ended || err != nil {
			return row, false, err
		}
		r.block = *record.NewReader(block)
	}
	r.count++
	row = readSpooledRow(&r.block)
	row.number = r.count
	return row, true, nil
}

func (r *rowReader) hold(row spooledRow) {
	r.waiting[string(row.key)] = append(r.waiting[string(row.key)], spooledRow{nil, bytes.Clone(row.shown), bytes.Clone(row.payload), row.number})
}

func (r *rowReader) take(key []byte) (row spooledRow, ok bool) {
	switch rows := r.waiting[string(key)]; len(rows) {
	case 0:
		return row, false
	case 1:
		row = rows[0]
		delete(r.waiting, string(key))
	default:
		row, r.waiting[string(key)] = rows[0], rows[1:]
	}
	return row, true
}

func (r *rowReader) unmatched() (rows []spooledRow) {
	for _, some := range r.waiting {
		rows = append(rows, some...)
	}
	slices.SortFunc(rows, func(a, b spooledRow) int { return cmp.Compare(a.number, b.number) })
	return rows
}

// pair reads both sides in step, so that only the rows with no partner so far are in memory.
func (d *differences) pair(ctx context.Context, older, newer *spool) error {
	var sides [2]rowReader
	for i, rows := range []*spool{older, newer} {
		sides[i] = rowReader{blocks: spoolReader{spool: rows}, waiting: map[string][]spooledRow{}}
	}
	for turn := 0; !sides[0].ended || !sides[1].ended; {
		row, ok, err := sides[turn].next()
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if !ok {
			turn = 1 - turn
			continue
		}
		partner, isPaired := sides[1-turn].take(row.key)
		switch {
		case !isPaired:
			sides[turn].hold(row)
		case turn == 0:
			err = d.add(row.shown, row.payload, partner.payload)
		default:
			err = d.add(partner.shown, partner.payload, row.payload)
		}
		if err != nil {
			return err
		}
		// A side whose row was waited for may be behind, and goes on.
		if !isPaired {
			turn = 1 - turn
		}
	}
	for _, row := range sides[0].unmatched() {
		if err := d.add(row.shown, row.payload, nil); err != nil {
			return err
		}
	}
	for _, row := range sides[1].unmatched() {
		if err := d.add(row.shown, nil, row.payload); err != nil {
			return err
		}
	}
	return d.finish()
}
