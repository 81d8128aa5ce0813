package state

import "github.com/cockroachdb/pebble/v2"

// ScanNotes visits a namespace's notes from one name up to another, or down from just before
// that, until visit returns false. What it is given is valid during the call.
func (s *Store) ScanNotes(namespace, from, to string, backward bool, visit func(name, value []byte) bool) error {
	iter, err := s.db.NewIter(&pebble.IterOptions{LowerBound: noteKey(namespace, from), UpperBound: noteKey(namespace, to)})
	if err != nil {
		return s.explain(err)
	}
	first, next := iter.First, iter.Next
	if backward {
		first, next = iter.Last, iter.Prev
	}
	skip := len(noteKey(namespace, ""))
	for more := first(); more; {
		more = visit(iter.Key()[skip:], iter.Value()) && next()
	}
	if err := iter.Close(); err != nil {
		return s.explain(err)
	}
	return nil
}

// DeleteNotes deletes a namespace's notes whose names have a prefix.
func (c *Commit) DeleteNotes(namespace, prefix string) { c.deletePrefix(noteKey(namespace, prefix), 0) }
