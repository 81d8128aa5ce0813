package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/state"
)

// A Query picks a page of a step's state.
type Query struct {
	Step string
	// Key is the key's first parts, and Prefix the start of the part after them.
	Key    []record.Value
	Prefix string
	// Search narrows those keys further, by reading them all.
	Search string
	// Cursor is the Next of the page before.
	Cursor string
	Limit  int
}

// Check refuses a query that no state could answer.
func (q Query) Check() error {
	_, err := parseCursor(q.Cursor)
	return err
}

// A Page is rows as Inspector.Rows gives them, in order of key.
type Page struct {
	Rows []json.RawMessage `json:"rows"`
	Next string            `json:"next,omitempty" doc:"The cursor of the next page, if there is one."`
	// Cursors holds that of each row, by which pages are merged.
	Cursors []string `json:"-"`
}

// maxPageBytes ends a page early, since one row can be megabytes.
const maxPageBytes = 4 << 20

// A cursor is a key, and how many of its rows have been given.
type cursor struct {
	key   []byte
	given uint64
}

func (c cursor) String() string {
	return base64.RawURLEncoding.EncodeToString(append(binary.AppendUvarint(nil, c.given), c.key...))
}

func parseCursor(text string) (cursor, error) {
	data, err := base64.RawURLEncoding.DecodeString(text)
	given, n := binary.Uvarint(data)
	if text != "" && (err != nil || n <= 0) {
		return cursor{}, component.Usagef("the cursor is not one that an earlier page gave")
	}
	return cursor{data[n:], given}, nil
}

// Page answers a query.
func (in *Inspector) Page(ctx context.Context, q Query) (Page, error) {
	page := Page{Rows: []json.RawMessage{}}
	step, err := in.step(q.Step)
	if err != nil {
		return page, err
	}
	from, err := parseCursor(q.Cursor)
	if err != nil {
		return page, err
	}
	prefix := encodeKey(q.Key)
	if q.Prefix != "" {
		prefix = record.AppendKeyPart(prefix, record.Text(q.Prefix))
		prefix = prefix[:len(prefix)-1] // the part's end mark
	}
	var at cursor
	size, search := 0, NewSearch(q.Search)
	add := func(s *state.Stored) bool {
		if !search.findsKey(s.Key) {
			return ctx.Err() == nil
		}
		if !bytes.Equal(s.Key, at.key) {
			at = cursor{key: append(at.key[:0], s.Key...)}
		}
		if len(page.Rows) >= q.Limit || size >= maxPageBytes {
			page.Next = at.String()
			return false
		}
		if at.given >= from.given || !bytes.Equal(s.Key, from.key) {
			row := step.appendRow(nil, s)
			page.Rows, page.Cursors, size = append(page.Rows, row), append(page.Cursors, at.String()), size+len(row)
		}
		at.given++
		return ctx.Err() == nil
	}
	if step.keyed.Codec != nil {
		err = step.Each(prefix, from.key, add)
		return page, errors.Join(err, ctx.Err())
	}
	members, err := step.firstMembers(ctx, prefix, from.key, search, q.Limit+1)
	for i := range members {
		if !add(&members[i]) {
			break
		}
	}
	return page, err
}

// MergePages makes one page of those that different keys' stores gave for one query.
func MergePages(pages []Page, limit int) (Page, error) {
	// An entry with no row is where a page was cut short, so that nothing after it is known.
	type entry struct {
		cursor
		row json.RawMessage
	}
	var entries []entry
	for _, page := range pages {
		for i, text := range append(page.Cursors, page.Next) {
			at, err := parseCursor(text)
			switch {
			case err != nil:
				return Page{}, err
			case i < len(page.Rows):
				entries = append(entries, entry{at, page.Rows[i]})
			case text != "":
				entries = append(entries, entry{cursor: at})
			}
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Or(bytes.Compare(a.key, b.key), cmp.Compare(a.given, b.given)) })
	merged, size := Page{Rows: []json.RawMessage{}}, 0
	for _, e := range entries {
		if e.row == nil || len(merged.Rows) >= limit || size >= maxPageBytes {
			merged.Next = e.String()
			break
		}
		merged.Rows, size = append(merged.Rows, e.row), size+len(e.row)
	}
	return merged, nil
}

// firstMembers sorts out the first n members of the set, which is stored in no order.
func (s *inspectedStep) firstMembers(ctx context.Context, prefix, from []byte, search Search, n int) ([]state.Stored, error) {
	var members []state.Stored
	var last []byte
	trim := func() {
		slices.SortFunc(members, func(a, b state.Stored) int { return bytes.Compare(a.Key, b.Key) })
		members = slices.CompactFunc(members, func(a, b state.Stored) bool { return bytes.Equal(a.Key, b.Key) })
		if len(members) >= n {
			members, last = members[:n], members[n-1].Key
		}
	}
	const membersPerLook = 4096
	seen := 0
	err := s.Each(prefix, from, func(member *state.Stored) bool {
		if (last == nil || bytes.Compare(member.Key, last) < 0) && search.findsKey(member.Key) {
			kept := *member
			kept.Key = bytes.Clone(member.Key)
			if members = append(members, kept); len(members) >= 2*n {
				trim()
			}
		}
		seen++
		return seen%membersPerLook != 0 || ctx.Err() == nil
	})
	trim()
	return members, errors.Join(err, ctx.Err())
}
