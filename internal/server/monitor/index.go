package monitor

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/expr"
	"github.com/weir-stream/weir/internal/record"
)

// An index is a history's rows by key, as they were at one moment. It never changes.
type index struct {
	keys []*keyRows
	// times holds each distinct time, in order. A row's time is its window's last instant.
	times     []record.Time
	truncated bool

	added      int64
	freshUntil time.Time
}

type keyRows struct {
	// key is a JSON object.
	key  []byte
	rows []indexedRow
}

type indexedRow struct {
	at    record.Time
	text  []byte
	level expr.Level
}

// restFactor keeps indexing to about a fiftieth of one core, however often it is asked for.
const (
	restFactor  = 50
	longestRest = 10 * time.Second
)

// current returns an index that is up to date or, unless exact is set, was made a moment ago.
func (h *history) current(exact bool) *index {
	h.indexing.Lock()
	defer h.indexing.Unlock()
	h.mu.Lock()
	blocks, added, truncated := slices.Clone(h.blocks), h.added, h.truncated
	h.mu.Unlock()
	start := time.Now()
	if old := h.index; old != nil && (old.added == added || !exact && start.Before(old.freshUntil)) {
		return old
	}

	byKey, times := map[string]*keyRows{}, map[record.Time]bool{}
	var key []byte
	eachRow(blocks, func(at record.Time, row []byte) {
		var level expr.Level
		key, level = h.judge(key[:0], row)
		k := byKey[string(key)]
		if k == nil {
			k = &keyRows{key: bytes.Clone(key)}
			byKey[string(key)] = k
		}
		k.rows, times[at] = append(k.rows, indexedRow{at, row, level}), true
	})
	keys := slices.SortedFunc(maps.Values(byKey), func(a, b *keyRows) int { return bytes.Compare(a.key, b.key) })
	for _, k := range keys {
		slices.SortStableFunc(k.rows, func(a, b indexedRow) int { return cmp.Compare(a.at, b.at) })
		// A run that failed before its commit emits the same rows again.
		k.rows = slices.CompactFunc(k.rows, func(a, b indexedRow) bool { return bytes.Equal(a.text, b.text) })
	}
	h.index = &index{keys: keys, times: slices.Sorted(maps.Keys(times)), truncated: truncated, added: added}
	h.index.freshUntil = time.Now().Add(min(restFactor*time.Since(start), longestRest))
	return h.index
}

// judge appends a row's key, and returns the worst of its checks.
// A row is its two bounds, the key, the measures and the checks.
func (h *history) judge(dst, row []byte) (key []byte, worst expr.Level) {
	const bounds = 2
	key, position := append(dst, '{'), 0
	for name, value := range record.JSON(row).Members() {
		switch position++; {
		case position <= bounds:
		case position <= bounds+len(h.keyNames):
			key = record.AppendMember(key, name, value)
		case value.Kind() == record.KindBool && !value.IsTrue():
			worst = max(worst, h.levelOf(name.Bytes()))
		}
	}
	return append(key, '}'), worst
}

func (h *history) levelOf(field []byte) expr.Level {
	for _, check := range h.checks {
		if check.Name == string(field) && check.Level == expr.Warn.String() {
			return expr.Warn
		} else if check.Name == string(field) {
			return expr.Fail
		}
	}
	return expr.Pass
}
