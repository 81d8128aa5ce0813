package engine

import (
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A transformStage runs a stateless step.
type transformStage struct {
	index     int
	transform component.Transform
	out       *outlets
	emitter   component.Emitter
	// promises says that the records carry their sources' watermarks.
	promises bool
	// offer is how many records the next run may have.
	offer int
}

const (
	// longestRun keeps a run, and what is made of it, in the processor's nearest caches.
	longestRun = 256
	// A run that is shorter than shortestRun does not repay the attempt.
	shortestRun = 4
)

func (t *transformStage) push(b *batch, p part) error {
	e := &t.emitter
	restart(e)
	e.Table = b.tables.of(t.index)
	t.out.account.in.Add(int64(len(p.records)))
	for records := p.records; len(records) > 0; {
		if err := t.makeRoom(b, p.marks); err != nil {
			return err
		}
		done, singly := t.takeRun(records)
		if err := t.takeSingly(b, p.marks, records[done:done+singly]); err != nil {
			return err
		}
		records = records[done+singly:]
	}
	t.out.account.add(0, nil, nil, e)
	return t.out.send(b, e.Emitted, p.marks, p.last)
}

func (t *transformStage) makeRoom(b *batch, marks *marks) error {
	e := &t.emitter
	if !isFull(e) {
		return nil
	}
	err := t.out.send(b, e.Emitted, marks, false)
	restart(e)
	return err
}

// takeRun processes some of the first records together, and says how many after those must go one by one.
// What a step does for records that it then leaves is wasted, so it is offered about twice what it last took.
func (t *transformStage) takeRun(records []*record.Record) (done, singly int) {
	runs, hasRuns := t.transform.(component.RunTransform)
	if !hasRuns || t.promises {
		return 0, min(len(records), longestRun)
	}
	offered := min(len(records), max(t.offer, 2*shortestRun))
	done = runs.ProcessRun(&t.emitter, records[:offered])
	t.offer = min(2*done, longestRun)
	switch {
	case done == offered:
		return done, 0
	case done < shortestRun:
		return done, min(len(records)-done, 2*shortestRun)
	}
	return done, 1
}

func (t *transformStage) takeSingly(b *batch, marks *marks, records []*record.Record) error {
	e := &t.emitter
	if previewer, previews := t.transform.(component.Previewer); previews {
		previewer.Preview(records)
	}
	for _, r := range records {
		if err := t.makeRoom(b, marks); err != nil {
			return err
		}
		e.Base = r
		before := len(e.Emitted)
		if err := t.transform.Process(e, r); err != nil {
			if err := t.out.refuse(e, before, r, err); err != nil {
				return err
			}
		}
		if t.promises {
			promise(e, before, r.SourceWatermark)
		}
	}
	return nil
}
