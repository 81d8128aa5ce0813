package replay

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/weir-stream/weir/internal/record"
)

// A role is how a record bears on a row. Where several apply, the greatest does.
type role uint8

const (
	unrelated role = iota
	duplicate
	baseline
	counted
)

var roleNames = [...]string{duplicate: "duplicate", baseline: "baseline", counted: "counted"}

// roles has one for each id, in pages that are made as they are needed.
type roles struct {
	pages []*[rolesPerPage]role
	// inputs counts the input records that have one.
	inputs int64
	// reachesBack says that some record was from before the journal.
	reachesBack bool
}

const rolesPerPage = 4096

func (r *roles) of(i id) role {
	if page := uint64(i) / rolesPerPage; page < uint64(len(r.pages)) && r.pages[page] != nil {
		return r.pages[page][i%rolesPerPage]
	}
	return unrelated
}

func (r *roles) raise(i id, to role) {
	if i == none {
		r.reachesBack = true
		return
	}
	page := int(i / rolesPerPage)
	if page >= len(r.pages) {
		r.pages = append(r.pages, make([]*[rolesPerPage]role, page+1-len(r.pages))...)
	}
	if r.pages[page] == nil {
		r.pages[page] = new([rolesPerPage]role)
	}
	at := &r.pages[page][i%rolesPerPage]
	if *at == unrelated && i.isInput() {
		r.inputs++
	}
	*at = max(*at, to)
}

// move gives one input record's role to another.
func (r *roles) move(from, to id) {
	if its := r.of(from); its != unrelated {
		r.pages[from/rolesPerPage][from%rolesPerPage] = unrelated
		r.inputs--
		r.raise(to, its)
	}
}

func (r *roles) hasInputBetween(first, end int64) bool {
	for n := first; n < end; n++ {
		if r.of(inputID(n)) != unrelated {
			return true
		}
	}
	return false
}

// A resolver passes roles back from a step's results to the records that it took.
type resolver struct {
	*roles
	// before is the greatest time of the records that came before the journal.
	before record.Time
}

func (r *resolver) resolve(ctx context.Context, l *lineage) error {
	for _, log := range slices.Backward(l.logs) {
		resolve := r.resolveResults
		if log.findsRepeats {
			resolve = r.resolveRepeats
		}
		if err := cmp.Or(ctx.Err(), resolve(log)); err != nil {
			return err
		}
	}
	return nil
}

// A keyFilter rules most keys out sooner than a map would.
type keyFilter [1 << 14]uint64

func (f *keyFilter) add(key uint64)          { f[key>>6%uint64(len(f))] |= 1 << (key % 64) }
func (f *keyFilter) mayHave(key uint64) bool { return f[key>>6%uint64(len(f))]&(1<<(key%64)) != 0 }

func (r *resolver) resolveRepeats(log *shardLog) error {
	wanted, filter := map[uint64]bool{}, new(keyFilter)
	var t taking
	return log.takings.eachBlock(func(block []byte) {
		for len(block) > 0 {
			switch block = t.read(block); {
			case !t.repeats && r.of(t.id) != unrelated:
				wanted[t.key] = true
				filter.add(t.key)
			case !filter.mayHave(t.key) || !wanted[t.key]:
			case t.repeats:
				r.raise(t.id, duplicate)
			default:
				delete(wanted, t.key) // it was forgotten, and has come anew
			}
		}
	})
}

// A keyHistory is what one key took and gave that matters.
type keyHistory struct {
	takings []heldTaking
	givings []giving
	// byTime is the takings in order of time, once that is needed.
	byTime []*heldTaking
}

type heldTaking struct {
	taking
	number int64
	// reached is the role with which a walk back through the cell's life has been here.
	reached role
}

// mostHeld bounds the takings and givings in memory. Past it, the keys are resolved a share at a time.
const mostHeld = 1 << 20

func (r *resolver) resolveResults(log *shardLog) error {
	for share, shares := uint64(0), uint64(1); share < shares; share++ {
		histories, held, err := r.gather(log, func(key uint64) bool { return key>>20%shares == share }, shares == 1)
		if err != nil {
			return err
		}
		if shares == 1 && held > mostHeld {
			shares = uint64(held/mostHeld + 1)
			histories, _, err = r.gather(log, func(key uint64) bool { return key>>20%shares == 0 }, false)
			if err != nil {
				return err
			}
		}
		for _, h := range histories {
			r.resolveKey(h)
		}
	}
	return nil
}

// gather returns the histories of those keys that gave something with a role. If it is bounded, it only counts what is past the bound.
func (r *resolver) gather(log *shardLog, isInShare func(key uint64) bool, bounded bool) (histories map[uint64]*keyHistory, held int, _ error) {
	histories = map[uint64]*keyHistory{}
	filter := new(keyFilter)
	hasRoom := func() bool {
		held++
		return !bounded || held <= mostHeld
	}
	var g giving
	err := log.givings.eachBlock(func(block []byte) {
		for len(block) > 0 {
			block = g.read(block)
			if r.of(g.id) == unrelated || !isInShare(g.key) {
				continue
			}
			for _, part := range g.Lines {
				r.raise(id(part), r.of(g.id))
			}
			if len(g.Lines) > 0 {
				continue
			}
			if histories[g.key] == nil {
				histories[g.key] = new(keyHistory)
				filter.add(g.key)
			}
			if h := histories[g.key]; hasRoom() {
				h.givings = append(h.givings, g)
			}
		}
	})
	if err != nil || len(histories) == 0 {
		return nil, 0, err
	}
	var t heldTaking
	err = log.takings.eachBlock(func(block []byte) {
		for ; len(block) > 0; t.number++ {
			block = t.read(block)
			if !filter.mayHave(t.key) {
				continue
			}
			if h := histories[t.key]; h != nil && hasRoom() {
				h.takings = append(h.takings, t)
			}
		}
	})
	return histories, held, err
}

func (r *resolver) resolveKey(h *keyHistory) {
	// A window's last row has all the records of its earlier ones.
	done := map[record.Period]role{}
	for _, g := range slices.Backward(h.givings) {
		own := r.of(g.id)
		soFar := h.takings[:sort.Search(len(h.takings), func(i int) bool { return h.takings[i].number >= g.taken })]
		switch {
		case g.Baselines != 0:
			r.resolveDifference(soFar, g.Baselines, own)
		case g.Period == record.Period{}:
			r.resolveLife(soFar, own)
		default:
			r.resolvePeriod(h, &g, own, done[g.Period] < own)
			done[g.Period] = max(done[g.Period], own)
		}
	}
}

func (r *resolver) resolveDifference(soFar []heldTaking, series uint32, own role) {
	last := len(soFar) - 1
	r.raise(soFar[last].id, own)
	for i := last - 1; i >= 0 && series != 0; i-- {
		if t := &soFar[i]; t.has&series != 0 {
			r.raise(t.id, min(own, baseline))
			series &^= t.settles
		}
		if soFar[i].restarts {
			return
		}
	}
	r.reachesBack = r.reachesBack || series != 0 && !soFar[last].restarts
}

func (r *resolver) resolveLife(soFar []heldTaking, own role) {
	for i := range slices.Backward(soFar) {
		t := &soFar[i]
		if t.reached >= own {
			return
		}
		t.reached = own
		// A timer that restarts a cell has no record.
		if t.id != none || !t.restarts {
			r.raise(t.id, own)
		}
		if t.restarts {
			return
		}
	}
	r.reachesBack = true
}

func (r *resolver) resolvePeriod(h *keyHistory, g *giving, own role, isNew bool) {
	if h.byTime == nil {
		for i := range h.takings {
			h.byTime = append(h.byTime, &h.takings[i])
		}
		slices.SortStableFunc(h.byTime, func(a, b *heldTaking) int { return cmp.Compare(a.at, b.at) })
	}
	first := sort.Search(len(h.byTime), func(i int) bool { return h.byTime[i].at >= g.Period.Start })
	for i := first; isNew && i < len(h.byTime) && h.byTime[i].at < g.Period.End; i++ {
		if t := h.byTime[i]; t.number < g.taken {
			r.raise(t.id, own)
		}
	}
	series := g.Carried
	for i := first - 1; i >= 0 && series != 0; i-- {
		if t := h.byTime[i]; t.number < g.taken && t.has&series != 0 {
			r.raise(t.id, own)
			series &^= t.settles
		}
	}
	r.reachesBack = r.reachesBack || g.Period.Start <= r.before || series != 0
}
