package host

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/pipeline"
)

// rejectsFile is where rejects go unless the pipeline names a place.
func (h *Host) rejectsFile() string { return pipeline.ServedRejects(h.stateDir) }

// adoptRejects queues those of that file, if the state is from before there were queues.
func (h *Host) adoptRejects() error {
	h.folder.Lock()
	defer h.folder.Unlock()
	info, err := os.Stat(h.rejectsFile())
	if err != nil || info.Size() == 0 || h.hasAdopted || h.current() != nil {
		return nil
	}
	h.hasAdopted = true
	return unlessNoState(h.open(func(in *engine.Inspector) error {
		if has, err := in.HasRejectQueue(); has || err != nil {
			return err
		}
		file, err := os.Open(h.rejectsFile())
		if err != nil {
			return err
		}
		defer file.Close()
		lines := bufio.NewReader(io.LimitReader(file, committedSize(in, info.Size())))
		return in.StartRejectQueue(func() ([]byte, error) { return nextRow(lines) })
	}))
}

// committedSize leaves out the rows that a crash left past the last commit, whose records will be rejected again.
func committedSize(in *engine.Inspector, size int64) int64 {
	notes, _ := in.OutputNotes("file").List("") // without them, the whole file counts
	for _, note := range notes {
		var format1 struct{ Size int64 }
		if strings.HasSuffix(filepath.ToSlash(note.Key), "/rejects/rejects.jsonl") && json.Unmarshal(note.Value, &format1) == nil {
			return format1.Size
		}
	}
	return size
}

func nextRow(lines *bufio.Reader) ([]byte, error) {
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		if row := bytes.TrimSpace(line); bytes.HasPrefix(row, []byte("{")) && json.Valid(row) {
			return row, nil
		}
	}
}

// Rejects gives a page of the open ones or, in a run that has no queue, of the latest.
var Rejects = define("rejects", func(h *Host, ctx context.Context, q engine.RejectQuery) (engine.RejectPage, error) {
	if h.isWatching {
		return h.current().monitor.Rejects.Page(q), nil
	}
	page := engine.RejectPage{Rows: []json.RawMessage{}, Reasons: map[string]engine.Backlog{}}
	err := h.inspect(ctx, func(in *engine.Inspector) (err error) {
		page, err = in.Rejects(ctx, q)
		return err
	})
	return page, unlessNoState(err)
})

// Dismiss does such an errand while the pipeline is not running.
var Dismiss = define("dismiss", func(h *Host, _ context.Context, errand engine.Errand) (outcome engine.Outcome, _ error) {
	err := h.edit(func(in *engine.Inspector) (err error) {
		outcome, err = in.Dismiss(errand)
		return err
	})
	return outcome, err
})

// FirstTicket is that of a run's first errand.
const FirstTicket = 1

// Submit gives an errand to the run, and returns its ticket, or 0 if the run is ending.
var Submit = define("submit", func(h *Host, ctx context.Context, errand engine.Errand) (int, error) {
	if !errand.Dismiss {
		h.renewTables(ctx)
	}
	ticket, err := h.submit(h.current(), errand)
	if errors.Is(err, engine.ErrNotOpen) {
		return 0, nil
	}
	return ticket, err
})

// renewTables is for rejects that are resubmitted the moment that a table has been mended.
func (h *Host) renewTables(ctx context.Context) {
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var renewing sync.WaitGroup
	for _, step := range h.plan.Steps {
		if step.Table != nil && step.Table.Renew != nil {
			renewing.Go(func() { step.Table.Renew(ctx) })
		}
	}
	renewing.Wait()
}

func (h *Host) submit(r *run, errand engine.Errand) (ticket int, _ error) {
	if r.unreadable != nil && !errand.Dismiss {
		return 0, r.unreadable
	}
	trip, err := r.engine.Submit(errand, r.readRows)
	if err != nil {
		return 0, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.tickets++
	h.trips[h.tickets] = trip
	return h.tickets, nil
}

// newRowReader must be called before the run begins, as it may add to the plan's schema.
func (h *Host) newRowReader() (engine.RowReader, error) {
	var readers []func([]byte, *component.Decoded) error
	for _, input := range h.plan.Inputs {
		read, err := codec.RejectsReader(input.Settings.Entries, h.plan.Schema)
		if err != nil {
			return nil, err
		}
		readers = append(readers, read)
	}
	return func(input int, rows []byte, into *component.Decoded) error { return readers[input](rows, into) }, nil
}

// Collect returns what an errand did, once that is committed.
var Collect = define("collect", func(h *Host, ctx context.Context, ticket int) (engine.Outcome, error) {
	h.mu.Lock()
	trip := h.trips[ticket]
	delete(h.trips, ticket)
	h.mu.Unlock()
	outcome, err := trip.Wait(ctx)
	if errors.Is(err, engine.ErrNotOpen) {
		err = Conflict("the pipeline stopped before it had done them all; those that it had not are still open")
	}
	return outcome, err
})
