package http

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/component"
)

type notesInMemory map[string][]byte

func (n notesInMemory) Get(key string) ([]byte, error) { return n[key], nil }

func (n notesInMemory) List(prefix string) (found []component.Note, _ error) {
	for _, key := range slices.Sorted(maps.Keys(n)) {
		if strings.HasPrefix(key, prefix) {
			found = append(found, component.Note{Key: key, Value: n[key]})
		}
	}
	return found, nil
}

func TestKeysAreKeptAndThenForgotten(t *testing.T) {
	notes, start := notesInMemory{}, time.Unix(1_800_000_000, 0)
	// isNew stands for a run that gets one request.
	isNew := func(key string, after time.Duration) bool {
		k, _ := openKeys(notes, "id", time.Hour)
		claim, _ := k.claim(key, nil)
		if claim == nil {
			return false
		}
		if _, answer := k.claim(key, nil); answer != errUnsure {
			t.Errorf("a repeat that came before the commit got %+v", answer)
		}
		changes, _ := k.remember(claim, 0, start.Add(after))
		for _, note := range changes {
			notes[note.Key] = note.Value
			if note.Value == nil {
				delete(notes, note.Key)
			}
		}
		return true
	}
	got := []bool{isNew("a", 0), isNew("b", time.Hour), isNew("a", time.Hour), isNew("c", 62*time.Minute), isNew("a", 62*time.Minute), isNew("b", 62*time.Minute)}
	if want := []bool{true, true, false, true, true, false}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	isNew("d", 24*time.Hour)
	if len(notes) != 3 {
		t.Errorf("%d notes are left for one key", len(notes))
	}
}
