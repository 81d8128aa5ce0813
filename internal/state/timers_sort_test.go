package state

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestACrowdOfTimersIsSortedByKey(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 9))
	for name, keyOf := range map[string]func(i int) string{
		"numbers":      func(i int) string { return fmt.Sprintf("P%03d/%d", i%20, i) },
		"two tenants":  func(i int) string { return fmt.Sprint([]string{"northwind/", "fabrikam-/"}[i%2], i) },
		"a long start": func(i int) string { return fmt.Sprint("the same sixteen bytes ", i) },
		"any bytes": func(i int) string {
			return string(binary.AppendUvarint(binary.BigEndian.AppendUint64(nil, random.Uint64()), uint64(i)))
		},
	} {
		var cells table
		var list []queued
		for _, i := range random.Perm(3000) {
			e := cells.insert([]byte(keyOf(i)), uint32(i), subkey{})
			list = append(list, queued{prefix: prefixOf(e), entry: e})
		}
		want := slices.SortedFunc(slices.Values(list), func(a, b queued) int { return bytes.Compare(a.entry.Key(), b.entry.Key()) })
		sortByAddress(list)
		if !slices.Equal(list, want) {
			t.Errorf("%s: the timers are out of order", name)
		}
	}
}
