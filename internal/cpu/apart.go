package cpu

import "unsafe"

// MakeApart is make for a short list that one core changes often. Go puts small objects side by
// side, and a write to one takes the cache line from every core that is using its neighbours.
// It has room for at least a line's worth.
func MakeApart[T any](n int) []T {
	const line = 64
	var item T
	margin := (line + int(unsafe.Sizeof(item)) - 1) / int(unsafe.Sizeof(item))
	room := max(n, margin)
	return make([]T, margin+room+margin)[margin:][:n:room]
}
