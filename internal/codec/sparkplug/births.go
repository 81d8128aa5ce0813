package sparkplug

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"strings"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
)

// A birth is what a sender's birth certificate declared. It is never changed once it is known, and may be nil.
// It is stored as JSON, in the note GROUP/NODE/DEVICE.
type birth struct {
	Aliases map[uint64]string   `json:"aliases"`
	Types   map[string]datatype `json:"types"`
}

func (b *birth) nameOf(alias uint64) string {
	if b == nil {
		return ""
	}
	return b.Aliases[alias]
}

func (b *birth) typeOf(name string) datatype {
	if b == nil {
		return unknownType
	}
	return b.Types[name]
}

// readBirth returns nil for one that cannot be read, since the old aliases no longer hold either.
func readBirth(body []byte) *birth {
	p, err := readPayload(body)
	if err != nil {
		return nil
	}
	b := &birth{Aliases: map[uint64]string{}, Types: map[string]datatype{}}
	shared := map[uint64]bool{}
	w := walk{take: func(m metric) error {
		if m.name == "" {
			return nil
		}
		b.Types[m.name] = m.datatype
		if m.hasAlias {
			other, isTaken := b.Aliases[m.alias]
			shared[m.alias] = shared[m.alias] || isTaken && other != m.name
			b.Aliases[m.alias] = m.name
		}
		return nil
	}}
	if w.payload(p) != nil {
		return nil
	}
	for alias, isShared := range shared {
		if isShared {
			delete(b.Aliases, alias)
		}
	}
	return b
}

// A session has each sender's last birth. A death changes nothing, as a broker may announce it after the next birth.
type session struct {
	prefix string
	// births has each node's, by device.
	births map[node]map[string]*birth
}

// NewSession implements format.Follower.
func (reader) NewSession(env *component.Env, prefix string) (format.Session, error) {
	s := &session{prefix: prefix, births: map[node]map[string]*birth{}}
	notes, err := env.Notes.List(prefix)
	if err != nil {
		return nil, err
	}
	for _, note := range notes {
		levels, b := strings.Split(strings.TrimPrefix(note.Key, prefix), "/"), new(birth)
		if len(levels) != 3 || json.Unmarshal(note.Value, b) != nil {
			return nil, fmt.Errorf("the stored Sparkplug birth %s is damaged", note.Key)
		}
		s.devicesOf(node{levels[0], levels[1]})[levels[2]] = b
	}
	return s, nil
}

func (s *session) devicesOf(n node) map[string]*birth {
	if s.births[n] == nil {
		s.births[n] = map[string]*birth{}
	}
	return s.births[n]
}

// Follow implements format.Session.
func (s *session) Follow(_ context.Context, messages iter.Seq[format.Message]) (format.MessageDecoder, []component.Note, error) {
	known, changed := decoder{}, map[sender]bool{}
	for m := range messages {
		t, ok := topicOf(m)
		if !ok || len(m.Body) == 0 {
			continue
		}
		if t.isBirth() {
			s.learn(t.sender, readBirth(m.Body), changed)
		}
		known[&m.Body[0]] = s.births[t.node][t.device]
	}
	var notes []component.Note
	for from := range changed {
		note := component.Note{Key: s.prefix + from.group + "/" + from.name + "/" + from.device}
		if b := s.births[from.node][from.device]; b != nil {
			note.Value, _ = json.Marshal(b) // it holds only text and numbers
		}
		notes = append(notes, note)
	}
	return known, notes, nil
}

func (s *session) learn(from sender, b *birth, changed map[sender]bool) {
	devices := s.devicesOf(from.node)
	// A node's birth begins a new life, in which each of its devices is born again.
	if from.device == "" {
		for device := range devices {
			changed[sender{from.node, device}] = true
		}
		clear(devices)
	}
	devices[from.device], changed[from] = b, true
}
