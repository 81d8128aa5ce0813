package replay

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strconv"
	"sync"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/journal"
	"github.com/weir-stream/weir/internal/record"
)

// fetch goes over the input once more, for the records that have roles. count is how many records the first pass read.
func (s *session) fetch(ctx context.Context, build Builder, wanted *roles, count int64, visit func(row []byte) error) error {
	fetching, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	out := &orderer{visit: visit, stop: stop, waiting: map[int64]stretch{}}
	var err error
	if s.journal != nil {
		s.fetchJournal(fetching, wanted, out)
	} else {
		err = s.fetchFiles(fetching, build, wanted, out)
	}
	switch {
	case ctx.Err() != nil:
		return errInterrupted
	case fetching.Err() != nil:
		return context.Cause(fetching)
	case err == nil && out.next != count:
		return errors.New("the input changed while it was being traced; trace a copy of it")
	}
	return err
}

func (s *session) fetchFiles(ctx context.Context, build Builder, wanted *roles, out *orderer) error {
	plan, err := s.build(build, false)
	if err != nil {
		return err
	}
	for i := range plan.Inputs {
		plan.Inputs[i].Needs.Whole = true
	}
	plan.Steps = nil
	_, err = s.run(ctx, plan, engine.Replay{Number: func(first, end int64, records []*record.Record) {
		var rows []byte
		for _, r := range records {
			rows = appendTraced(rows, r, wanted.of(inputID(first+int64(r.Tick)-1)))
		}
		out.add(first, stretch{end, rows})
	}})
	return err
}

// fetchJournal needs no engine, and unpacks only the batches that have something.
func (s *session) fetchJournal(ctx context.Context, wanted *roles, out *orderer) {
	var reading sync.Mutex
	reader := s.journal.NewReader()
	s.beginPass(func() engine.Progress {
		reading.Lock()
		defer reading.Unlock()
		return engine.Progress{Bytes: reader.Done, Total: s.journal.Size()}
	})
	work := func() error {
		var it journal.Item
		var batch journal.Batch
		decoded := component.Decoded{Arena: record.NewArena(nil)}
		for ctx.Err() == nil {
			reading.Lock()
			err := reader.Next(&it)
			reading.Unlock()
			if err != nil {
				return err
			}
			decoded.Arena.Reset()
			decoded.Records = decoded.Records[:0]
			found := stretch{end: it.First + int64(it.Records)}
			if wanted.hasInputBetween(it.First, found.end) {
				if err := it.Batch(&batch, &decoded); err != nil {
					return err
				}
			}
			for i, r := range decoded.Records {
				found.rows = appendTraced(found.rows, r, wanted.of(inputID(it.First+int64(i))))
			}
			out.add(it.First, found)
		}
		return nil
	}
	var workers sync.WaitGroup
	for range s.workers() {
		workers.Go(func() {
			if err := work(); err != nil && !errors.Is(err, io.EOF) {
				out.stop(err)
			}
		})
	}
	workers.Wait()
}

func appendTraced(dst []byte, r *record.Record, its role) []byte {
	if its == unrelated {
		return dst
	}
	dst = record.AppendQuoted(append(dst, `{"source":`...), bytes.ToValidUTF8([]byte(r.Origin.Source), []byte("\ufffd")))
	dst = strconv.AppendInt(append(dst, `,"line":`...), r.Line, 10)
	dst = append(append(append(dst, `,"role":"`...), roleNames[its]...), `","record":`...)
	return append(r.AppendPayload(dst), "}\n"...)
}

// A stretch is the rows for the input's records up to one.
type stretch struct {
	end  int64
	rows []byte
}

// An orderer visits rows in the input's order, though their stretches may be done in another.
type orderer struct {
	visit func(row []byte) error
	stop  context.CancelCauseFunc

	mu      sync.Mutex
	next    int64
	waiting map[int64]stretch
	failed  bool
}

func (o *orderer) add(first int64, s stretch) {
	if first == s.end {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.waiting[first] = s
	for s, ok := o.waiting[o.next]; ok && !o.failed; s, ok = o.waiting[o.next] {
		delete(o.waiting, o.next)
		o.next = s.end
		for line := range bytes.Lines(s.rows) {
			if err := o.visit(line[:len(line)-1]); err != nil {
				o.failed = true
				o.stop(err)
				return
			}
		}
	}
}
