package expr

import (
	"hash/maphash"
	"strings"
	"sync/atomic"
)

// A memo remembers what recent texts were parsed to, for an argument that comes from a field. All workers share it.
type memo[T any] [256]atomic.Pointer[parsedText[T]]

type parsedText[T any] struct {
	text   string
	parsed T
}

var memoSeed = maphash.MakeSeed()

// get takes text that may be borrowed, and gives parse a copy.
func (m *memo[T]) get(text string, parse func(string) (T, error)) (T, error) {
	place := &m[maphash.String(memoSeed, text)%uint64(len(m))]
	if known := place.Load(); known != nil && known.text == text {
		return known.parsed, nil
	}
	text = strings.Clone(text)
	parsed, err := parse(text)
	if err == nil {
		place.Store(&parsedText[T]{text, parsed})
	}
	return parsed, err
}
