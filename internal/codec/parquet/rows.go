package parquet

import (
	"slices"
	"sync"

	"github.com/weir-stream/weir/internal/record"
)

// wholeRows is the record.Rows of a file whose columns are all read.
type wholeRows struct{}

func (wholeRows) AppendCells(dst []record.Value, r *record.Record) []record.Value {
	return r.AppendTypedCells(dst)
}

// partialRows is that of a file whose other columns are read only if a row is wanted in full, as a reject is.
type partialRows struct {
	// isRead marks the file's columns that every slab has.
	isRead []bool

	mu     sync.Mutex
	others *cursor
	// live lists the slabs that are in use, in order.
	live []*slab
	err  error
}

func (p *partialRows) add(s *slab) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.live = append(p.live, s)
	return p.err
}

func (p *partialRows) remove(s *slab) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.live = slices.DeleteFunc(p.live, func(other *slab) bool { return other == s })
}

func (p *partialRows) AppendCells(dst []record.Value, r *record.Record) []record.Value {
	row := r.Line - 1
	others, err := p.othersOf(row)
	read, rest := r.AppendTypedCells(nil), 0
	for _, isRead := range p.isRead {
		switch {
		case isRead:
			dst, read = append(dst, read[0]), read[1:]
		case err != nil:
			dst = append(dst, record.Text("unreadable: "+err.Error()))
		default:
			dst = append(dst, others.vectors[rest].At(int(row-others.first)))
			rest++
		}
	}
	return dst
}

// othersOf completes the slabs in use up to a row's, so that the cursor never has to go back.
func (p *partialRows) othersOf(row int64) (*slab, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.live {
		if s.others == nil && p.err == nil {
			p.err = p.complete(s)
		}
		for _, others := range s.others {
			if row < others.end() {
				return others, nil
			}
		}
	}
	return nil, p.err
}

func (p *partialRows) complete(s *slab) error {
	if err := p.others.skipTo(s.first); err != nil {
		return err
	}
	for p.others.row < s.end() {
		others := new(slab)
		if err := p.others.read(others, s.end()-p.others.row); err != nil {
			return err
		}
		s.others = append(s.others, others)
	}
	return nil
}
