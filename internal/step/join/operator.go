package join

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/step/held"
)

// An operator is what the kinds of join share.
type operator struct {
	*config
	// shelves has the pages of each port's queue, and takenShelf those of what was taken.
	shelves    [2]held.Shelf
	takenShelf held.Shelf
	noMatch    [2]*record.Fault
	// rejected has a record while it is being rejected.
	rejected *record.Arena
	// spare are emptied values, since most joins have a new key for every pair.
	spare []*waiting
}

// mostPerTimer bounds the records that one firing of a timer reads. If there are more, it fires again.
const mostPerTimer = 1024

// newShared returns what an operator or a shortcut of any kind is built on.
func (c *config) newShared() *operator {
	o := &operator{config: c, rejected: record.NewArena(c.schema), takenShelf: held.Shelf{Kind: takenPage}}
	o.shelves[left].Kind, o.shelves[right].Kind = leftPage, rightPage
	o.noMatch = [2]*record.Fault{c.noMatch(left), c.noMatch(right)}
	return o
}

func (c *config) newOperator() component.Operator {
	o := c.newShared()
	switch {
	case c.asOf != nil:
		return asOf{o}
	case c.many:
		return many{o}
	}
	return oneToOne{o}
}

func (c *config) noMatch(port int) *record.Fault {
	partner := fmt.Sprintf("no record of %s with the same key is within %s of this one", c.streams[right-port], c.reach)
	switch {
	case c.asOf != nil:
		partner = fmt.Sprintf("no record of %s with the same key is from this one's time or the %s before", c.streams[right], c.reach)
	case !c.many:
		partner += " and has no other partner"
	}
	advice := fmt.Sprintf("read %s.%s_only", c.name, ports[port])
	if c.unmatched == keep {
		advice += ", since `unmatched: keep` keeps only left ones"
	} else {
		advice += " or set `unmatched`"
	}
	return faultf(port, record.NoMatch, "%s; to take such records, %s", partner, advice)
}

// begin starts an event, and returns its key's records.
func (o *operator) begin(c *component.Context, cell *component.Cell) *waiting {
	if o.takenShelf.Context != c {
		o.shelves[left].Context, o.shelves[right].Context, o.takenShelf.Context = c, c, c
	}
	if w, ok := cell.Value.(*waiting); ok {
		return w
	}
	var w *waiting
	if last := len(o.spare) - 1; last >= 0 {
		w, o.spare = o.spare[last], o.spare[:last]
	} else {
		w = new(waiting)
	}
	cell.Value = w
	return w
}

// forget deletes a cell that has no records.
func (o *operator) forget(cell *component.Cell, w *waiting) {
	const mostSpare = 1 << 13
	cell.Value, w.taken, w.wasStored = nil, nil, false
	if len(o.spare) < mostSpare {
		o.spare = append(o.spare, w)
	}
}

// refusal returns the fault, if any, of a record that has its key.
func (c *config) refusal(r *record.Record, port int, watermark record.Time) error {
	switch {
	case r.Time < watermark:
		return faultf(port, record.Late, "this record is from %s, and those before %s have been given their partners; raise `lateness`",
			c.format.Spell(r.Time), c.format.Spell(watermark))
	case c.target.Peek(r).Exists() && port == left:
		return c.clash()
	}
	return nil
}

func (c *config) clash() *record.Fault {
	return faultf(left, record.BadValue, "the record already has a field %s, where its partner would go; name another with `as`", c.as)
}

// clashes reports whether a left record that has waited has the field where its partner would go.
func (c *config) clashes(w *waiting, l *held.Record) bool {
	if !w.wasStored || l.IsForgotten() {
		return false
	}
	payload := l.Payload()
	mayHaveIt := bytes.Contains(payload, c.quotedTarget) || bytes.IndexByte(payload, '\\') >= 0
	return mayHaveIt && record.JSON(payload).Member(c.as).Exists()
}

// firstLeftClashes is asked before the first record of the left queue can take a partner from another.
func (o *operator) firstLeftClashes(w *waiting) bool {
	return w.wasStored && !w.queues[left].IsEmpty() && o.clashes(w, new(w.queues[left].Peek(&o.shelves[left])))
}

func (o *operator) rejectFirstLeft(c *component.Context, w *waiting) error {
	if w.taken != nil {
		w.taken.pairing = false
	}
	return o.reject(c, new(o.pop(w, left)), o.clash())
}

// hold adds a record to its port's queue.
func (o *operator) hold(c *component.Context, r *record.Record, cell *component.Cell) (*waiting, error) {
	if err := o.refusal(r, c.Port, c.Watermark); err != nil {
		return nil, err
	}
	w := o.begin(c, cell)
	at := held.Position{Time: r.Time, Sequence: c.Sequence}
	w.queues[c.Port].Push(&o.shelves[c.Port], at, r.Origin, func(dst []byte) []byte { return held.AppendBody(dst, r) })
	return w, nil
}

func (o *operator) pop(w *waiting, port int) held.Record { return w.queues[port].Pop(&o.shelves[port]) }

// firstOf returns the earlier of the first left and right records.
func firstOf(l, r held.Position) (port int, at held.Position) {
	if r.Time < l.Time {
		return right, r
	}
	return left, l
}

// awaitPartners sets the timer for when all the partners of a record must have come.
func (o *operator) awaitPartners(cell *component.Cell, w *waiting, port int, at held.Position) {
	cell.Due, w.rank = at.Time.Add(o.reach), rankOf(port, at.Sequence)
}

// emitPair sends a result.
func (o *operator) emitPair(c *component.Context, l, r *held.Record) error {
	switch {
	case l.IsForgotten():
		return o.emitLone(c, right, r)
	case r.IsForgotten():
		return o.emitLone(c, left, l)
	}
	if c.Lineage != nil {
		c.Lineage.Cite(component.Basis{Lines: []int64{l.Line(), r.Line()}})
	}
	result, err := l.Edited(c.Arena, c.Base, func(dst, payload []byte) []byte {
		members := payload[:len(payload)-1]
		if members[len(members)-1] <= ' ' {
			members = bytes.TrimRight(members, " \t\r\n")
		}
		dst = o.targetName.Append(append(dst, members...))
		return append(append(dst, r.Payload()...), '}')
	})
	if err == nil {
		c.Pass(component.Main, result)
		return nil
	}
	if fault, ok := errors.AsType[*record.Fault](err); ok {
		return o.reject(c, l, faultf(left, fault.Reason, "with its partner, %s", fault.Detail))
	}
	return err
}

// emitLone deals with a record that has no partner.
func (o *operator) emitLone(c *component.Context, port int, lone *held.Record) error {
	kept := port == left && o.unmatched == keep
	switch {
	case lone.IsForgotten():
		return nil
	case kept || !o.unread[port]:
	case o.unmatched == drop:
		c.Drop("unmatched " + ports[port])
		return nil
	default:
		return o.reject(c, lone, o.noMatch[port])
	}
	r, err := lone.Restore(c.Arena, c.Base)
	if err != nil {
		return err
	}
	if c.Lineage != nil {
		c.Lineage.Cite(component.Basis{Lines: []int64{r.Line}})
	}
	if kept {
		c.Pass(component.Main, r)
	}
	if !o.unread[port] {
		c.Pass(leftOnly+component.Side(port), r)
	}
	return nil
}

func (o *operator) reject(c *component.Context, lone *held.Record, fault *record.Fault) error {
	o.rejected.Reset()
	r, err := lone.Restore(o.rejected, c.Base)
	if err == nil {
		c.Reject(r, fault)
	}
	return err
}
