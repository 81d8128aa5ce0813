package measure

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"regexp"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Measures may change while windows are open. Each set of sources that a step has had is a
// layout, and a stored pane has the number of its own. When it is read, what the present
// layout can use of it is kept, and the pane notes what it lacks.

// A Revision is a layout that a step used to have, as Plan.Shape spelled it, and the stream's latest time when it gave way.
type Revision struct {
	Shape string      `json:"shape"`
	Until record.Time `json:"until"`
}

type layout []storedSource

type storedSource struct {
	identity string
	needs    needs
}

func (l layout) find(identity string) int {
	return slices.IndexFunc(l, func(s storedSource) bool { return s.identity == identity })
}

// Shape spells what panes hold, which a measure's name, precision and place do not change.
func (p *Plan) Shape() string {
	var parts []string
	for _, s := range p.sources {
		parts = append(parts, s.needs.String()+" for "+s.identity)
	}
	return "[" + strings.Join(parts, "; ") + "]"
}

func parseLayout(shape string) (l layout) {
	shape = strings.TrimSuffix(shape, "]")
	heads := regexp.MustCompile(`(?:^\[|; )count((?:, (?:`+strings.Join(needNames, "|")+`))*) for `).FindAllStringSubmatchIndex(shape, -1)
	for i, head := range heads {
		end := len(shape)
		if i+1 < len(heads) {
			end = heads[i+1][0]
		}
		s := storedSource{identity: shape[head[1]:end]}
		for _, name := range strings.Split(shape[head[2]:head[3]], ", ")[1:] {
			s.needs |= 1 << slices.Index(needNames, name)
		}
		l = append(l, s)
	}
	return l
}

// After returns a copy of the plan for state that has been through other layouts, oldest first.
func (p *Plan) After(revisions []Revision) (*Plan, error) {
	after := &Plan{measures: p.measures, sources: p.sources, clock: p.clock, listKinds: map[string]uint8{}}
	for _, revision := range revisions {
		after.layouts = append(after.layouts, parseLayout(revision.Shape))
	}
	var present layout
	for _, s := range p.sources {
		present = append(present, storedSource{s.identity, s.needs})
	}
	after.layouts = append(after.layouts, present)
	if len(revisions) > 0 {
		after.provenance = &provenance{layout: len(revisions)}
	}
	if err := after.assignLists(); err != nil {
		return nil, err
	}
	for _, s := range p.sources {
		after.lists = append(after.lists, after.listKinds[s.identity])
		if s.needs&needsCarry != 0 {
			after.carries = append(after.carries, after.trackOf(s, needsCarry, revisions))
		}
		if s.needs&needsLevels != 0 {
			after.levels = append(after.levels, after.trackOf(s, needsLevels, revisions))
		}
	}
	return after, nil
}

// assignLists gives each source that has ever held values a kind of list for good. In the first layout, that is its place.
func (p *Plan) assignLists() error {
	var taken [mostSources]bool
	for number, l := range p.layouts {
		for i, s := range l {
			if _, assigned := p.listKinds[s.identity]; assigned || s.needs&needsHeld == 0 {
				continue
			}
			if number > 0 {
				i = slices.Index(taken[:], false)
			}
			if i < 0 {
				return fmt.Errorf("its measures have kept the values of over %d different things; reset its state", mostSources)
			}
			p.listKinds[s.identity], taken[i] = uint8(i), true
		}
	}
	return nil
}

// A Track is a source whose readings outlive their windows.
type Track struct {
	ID uint64
	// Since is the stream's latest time when the track began. Earlier readings are not on it.
	Since  record.Time
	source int
}

// trackOf starts a track afresh after any layout that did without it.
func (p *Plan) trackOf(s *source, need needs, revisions []Revision) Track {
	first := len(revisions)
	for ; first > 0; first-- {
		if l := p.layouts[first-1]; l.find(s.identity) < 0 || l[l.find(s.identity)].needs&need == 0 {
			break
		}
	}
	t := Track{ID: xxh3.HashStringSeed(s.identity, uint64(first)), Since: record.BeginningOfTime, source: s.index}
	if first > 0 {
		t.Since = revisions[first-1].Until
	}
	return t
}

// A provenance says how a pane came through changes of layout. It is nil in the first layout, and is never changed.
type provenance struct {
	layout int
	// lacks has, by source, what was not kept of some of the pane's records. It may be empty.
	lacks []needs
	// orphans are the lists of sources that are gone.
	orphans []component.Sub
}

// lacksAll includes the count, which has no bit of its own.
const lacksAll needs = math.MaxUint16

func (p *provenance) lacking(source int) needs {
	if p == nil || len(p.lacks) == 0 {
		return 0
	}
	return p.lacks[source]
}

func (p *provenance) merge(other *provenance) *provenance {
	switch {
	case p == nil || len(p.lacks)+len(p.orphans) == 0:
		return cmp.Or(other, p)
	case other == nil || len(other.lacks)+len(other.orphans) == 0:
		return p
	}
	merged := &provenance{p.layout, make([]needs, max(len(p.lacks), len(other.lacks))), slices.Concat(p.orphans, other.orphans)}
	for i := range merged.lacks {
		merged.lacks[i] = p.lacking(i) | other.lacking(i)
	}
	return merged
}

func (p *provenance) appendState(dst []byte) []byte {
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(p.layout)), uint64(len(p.lacks)))
	for _, lacks := range p.lacks {
		dst = binary.AppendUvarint(dst, uint64(lacks))
	}
	dst = binary.AppendUvarint(dst, uint64(len(p.orphans)))
	for _, list := range p.orphans {
		dst = binary.AppendVarint(binary.AppendUvarint(dst, uint64(list.Kind)), list.ID)
	}
	return dst
}

func decodeProvenance(r *record.Reader) *provenance {
	p := &provenance{layout: int(min(r.Uint(), math.MaxInt32))}
	decodeEach(r, func() { p.lacks = append(p.lacks, needs(r.Uint())) })
	decodeEach(r, func() { p.orphans = append(p.orphans, component.Sub{Kind: uint8(r.Uint()), ID: r.Int()}) })
	return p
}

// convert returns a pane of an earlier layout in the present one.
func (p *Plan) convert(old *Pane, from layout) Pane {
	origin := &provenance{layout: len(p.layouts) - 1, lacks: slices.Repeat([]needs{lacksAll}, len(p.sources))}
	if old.provenance != nil {
		origin.orphans = old.provenance.orphans
	}
	pane := Pane{Records: old.Records, provenance: origin}
	for i, stored := range from {
		was, kept := old.totalsOf(i, len(from)), needs(0)
		if at := p.layouts[origin.layout].find(stored.identity); at >= 0 {
			s := p.sources[at]
			kept, origin.lacks[at] = s.needs&stored.needs, old.provenance.lacking(i)
			if was.count > 0 {
				origin.lacks[at] |= s.needs &^ stored.needs
				*pane.totalsOf(at, len(p.sources)) = convertTotals(was, stored.needs, s)
			}
		}
		if was.extras != nil && kept&needsHeld == 0 {
			for _, id := range was.held.lists {
				origin.orphans = append(origin.orphans, component.Sub{Kind: p.listKinds[stored.identity], ID: id})
			}
		}
	}
	return pane
}

func convertTotals(was *totals, had needs, s *source) totals {
	t := *was
	t.extras = nil
	if s.needs&needsExtras == 0 {
		return t
	}
	t.extras = newExtras(s.needs, s.examples)
	if had&s.needs&needsHeld != 0 {
		t.held = was.held
	}
	place := func(all, need needs) int { return bits.OnesCount16(uint16(all & (need - 1) &^ (needsBuckets - 1))) }
	for need := needsBuckets; need <= needsExamples; need <<= 1 {
		if had&s.needs&need != 0 {
			t.parts[place(s.needs, need)].merge(was.parts[place(had, need)])
		}
	}
	return t
}
