package http

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/component"
)

// keys remembers the Idempotency-Keys of committed requests. Its notes, under "keys/ID/":
//
//	key/HASH            the hash of the request's body and, until all of it is stored, how many entries are
//	minute/MINUTE/HASH  empty: the keys by the minute in which they came, for forgetting
//	oldest              the first minute that may still have keys
type keys struct {
	notes  component.Notes
	prefix string
	keep   time.Duration
	// oldest is 0 until there has been a key.
	oldest int64

	mu sync.Mutex
	// pending holds the keys of requests that are not committed yet.
	pending map[string]bool
}

// A keyClaim is one request's sole right to a key.
type keyClaim struct {
	hash     string
	bodyHash []byte
	// stored counts the entries that an earlier request with the key got as far as storing.
	stored int
}

func openKeys(notes component.Notes, id string, keep time.Duration) (*keys, error) {
	k := &keys{notes: notes, prefix: "keys/" + id + "/", keep: keep, pending: map[string]bool{}}
	stored, err := notes.Get(k.prefix + "oldest")
	k.oldest, _ = binary.Varint(stored)
	return k, err
}

// claim returns the answer to a request whose key has been seen, or else a claim that must be released.
func (k *keys) claim(key string, body []byte) (*keyClaim, *answer) {
	hash := sha256.Sum256([]byte(key))
	c := &keyClaim{hash: string(hash[:16]), bodyHash: binary.BigEndian.AppendUint64(nil, xxh3.Hash(body))}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.pending == nil {
		return nil, errStopping
	}
	switch earlier, err := k.notes.Get(k.prefix + "key/" + c.hash); {
	case err != nil || k.pending[c.hash]:
		return nil, errUnsure
	case earlier == nil:
		k.pending[c.hash] = true
		return c, nil
	case bytes.Equal(earlier, c.bodyHash):
		return nil, errRepeat
	case bytes.HasPrefix(earlier, c.bodyHash):
		stored, _ := binary.Uvarint(earlier[len(c.bodyHash):])
		c.stored, k.pending[c.hash] = int(stored), true
		return c, nil
	}
	return nil, refusal(http.StatusUnprocessableEntity, "this Idempotency-Key came earlier with another body; nothing was stored, so use a new key")
}

func (k *keys) release(c *keyClaim) {
	if c != nil {
		k.mu.Lock()
		defer k.mu.Unlock()
		delete(k.pending, c.hash)
	}
}

// close keeps late requests away from the notes, which are about to be closed.
func (k *keys) close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.pending = nil
}

func (k *keys) minutePrefix(minute int64) string {
	return fmt.Sprintf("%sminute/%d/", k.prefix, minute)
}

// remember returns the notes that store a key, and that forget some which are old enough.
// through is 0 once all of the request has been read, and until then the count of its entries that have.
func (k *keys) remember(c *keyClaim, through int, now time.Time) ([]component.Note, error) {
	minute, expired := now.Unix()/60, now.Add(-k.keep).Unix()/60
	if k.oldest == 0 {
		k.oldest = minute
	}
	value := c.bodyHash
	if through > 0 {
		value = binary.AppendUvarint(bytes.Clone(value), uint64(through))
	}
	notes := []component.Note{
		{Key: k.prefix + "key/" + c.hash, Value: value},
		{Key: k.minutePrefix(max(minute, k.oldest)) + c.hash, Value: []byte{}},
	}
	const mostMinutes, mostNotes = 2000, 10_000
	for end := min(expired, k.oldest+mostMinutes); k.oldest < end && len(notes) < mostNotes; k.oldest++ {
		prefix := k.minutePrefix(k.oldest)
		old, err := k.notes.List(prefix)
		if err != nil {
			return nil, err
		}
		for _, note := range old {
			notes = append(notes, component.Note{Key: note.Key}, component.Note{Key: k.prefix + "key/" + note.Key[len(prefix):]})
		}
	}
	return append(notes, component.Note{Key: k.prefix + "oldest", Value: binary.AppendVarint(nil, k.oldest)}), nil
}
