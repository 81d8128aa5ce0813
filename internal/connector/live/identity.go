package live

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// An Identity gives an input or output a random id that lasts as long as the
// state folder. The id follows the component through a change of its name or of
// its target, though not both at once.
//
// Note "id/HASH OF TARGET": the id, then the component's name, each with its length.
type Identity struct {
	env       *component.Env
	key, name string
}

const identityPrefix = "id/"

// ClaimIdentity is called from Open. The target is stored only as a hash, so it may hold a secret.
func ClaimIdentity(env *component.Env, name, target string) *Identity {
	hash := sha256.Sum256([]byte(target))
	return &Identity{env, ClaimKey(env, fmt.Sprintf("%s%x", identityPrefix, hash[:12])), name}
}

// ClaimKey returns a key like the one given that no other component of this run has.
func ClaimKey(env *component.Env, key string) string {
	claimed := key
	for n := 2; !env.Claim(claimed); n++ {
		claimed = key + "#" + strconv.Itoa(n)
	}
	return claimed
}

// Resolve returns the id, and notes that must be committed before it is used.
// It is called once every component has been opened, so that it can tell which ids have no owner.
func (i *Identity) Resolve() (id string, notes []component.Note, err error) {
	stored, err := i.env.Notes.List(identityPrefix)
	if err != nil {
		return "", nil, err
	}
	for _, note := range stored {
		if note.Key == i.key {
			id = string(record.NewReader(note.Value).Bytes())
		}
	}
	for _, note := range stored {
		r := record.NewReader(note.Value)
		if other, name := string(r.Bytes()), string(r.Bytes()); id == "" && name == i.name && i.env.Claim(note.Key) {
			id, notes = other, []component.Note{{Key: note.Key}}
		}
	}
	if id == "" {
		// With the prefix "weir", this is within the 23 letters and digits that every MQTT broker takes.
		id = strings.ToLower(rand.Text()[:18])
	}
	value := record.AppendBytes(record.AppendBytes(nil, []byte(id)), []byte(i.name))
	return id, append(notes, component.Note{Key: i.key, Value: value}), nil
}
