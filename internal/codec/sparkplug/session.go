package sparkplug

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"log/slog"
	"strings"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
)

// A session has each sender's last birth, and notices when a later one may have been missed.
type session struct {
	prefix    string
	log       *slog.Logger
	heedsGaps bool
	// births has each node's, by device.
	births map[node]map[string]*birth
	// due has the `seq` of each node's next message, if that is known. It is stored as JSON, in the note GROUP/NODE.
	due map[node]*uint8

	// These have what the current chunk has changed.
	changedBirths map[sender]bool
	changedDue    map[node]bool
}

// NewSession implements format.Follower.
func (r *reader) NewSession(env *component.Env, prefix string) (format.Session, error) {
	s := &session{prefix: prefix, log: env.Log, heedsGaps: r.gaps != "ignore", births: map[node]map[string]*birth{}, due: map[node]*uint8{}}
	notes, err := env.Notes.List(prefix)
	if err != nil {
		return nil, err
	}
	for _, note := range notes {
		if !s.restore(note) {
			return nil, fmt.Errorf("the stored Sparkplug note %s is damaged", note.Key)
		}
	}
	return s, nil
}

func (s *session) restore(note component.Note) (isSound bool) {
	var into any
	switch levels := strings.Split(strings.TrimPrefix(note.Key, s.prefix), "/"); len(levels) {
	case 2:
		seq := new(uint8)
		s.due[node{levels[0], levels[1]}], into = seq, seq
	case 3:
		b := new(birth)
		s.devicesOf(node{levels[0], levels[1]})[levels[2]], into = b, b
	}
	return json.Unmarshal(note.Value, into) == nil
}

func (s *session) devicesOf(n node) map[string]*birth {
	if s.births[n] == nil {
		s.births[n] = map[string]*birth{}
	}
	return s.births[n]
}

// Follow implements format.Session.
func (s *session) Follow(_ context.Context, messages iter.Seq[format.Message]) (format.MessageDecoder, []component.Note, error) {
	known := decoder{births: map[*byte]*birth{}, heedsGaps: s.heedsGaps}
	s.changedBirths, s.changedDue = map[sender]bool{}, map[node]bool{}
	for m := range messages {
		t, ok := topicOf(m)
		if !ok || len(m.Body) == 0 {
			continue
		}
		if t.isNumbered() {
			s.count(t, m.Body)
		}
		if t.isBirth() {
			s.learn(t.sender, readBirth(m.Body))
		}
		if t.kind == "NDEATH" && s.births[t.node][""].isEndedBy(m.Body) {
			s.doubt(t.node)
		}
		known.births[&m.Body[0]] = s.births[t.node][t.device]
	}
	return known, s.notes(), nil
}

// count checks a message's `seq`, which goes round from 255 to 0. Whatever is missing from it may have been a birth.
func (s *session) count(t topic, body []byte) {
	if s.births[t.node] == nil && !t.isBirth() {
		return
	}
	due := s.due[t.node]
	s.due[t.node], s.changedDue[t.node] = nil, true
	p, err := readPayload(body)
	if err != nil || !p.hasSeq {
		return
	}
	s.due[t.node] = new(p.seq + 1)
	if t.kind == "NBIRTH" || due == nil || *due == p.seq {
		return
	}
	if s.doubt(t.node) && s.heedsGaps {
		s.log.Warn("a Sparkplug node's messages were missed, so its aliases are not used until its next birth",
			"group", t.group, "node", t.name, "seq", p.seq, "expected", *due)
	}
}

// doubt marks the births of a node and its devices, and reports whether any was still trusted.
func (s *session) doubt(n node) (isNews bool) {
	for device, b := range s.births[n] {
		if b == nil || b.InDoubt {
			continue
		}
		doubted := *b
		doubted.InDoubt = true
		s.births[n][device], s.changedBirths[sender{n, device}], isNews = &doubted, true, true
	}
	return isNews
}

func (s *session) learn(from sender, b *birth) {
	devices := s.devicesOf(from.node)
	// A node's birth begins a new life, in which each of its devices is born again.
	if from.device == "" {
		for device := range devices {
			s.changedBirths[sender{from.node, device}] = true
		}
		clear(devices)
	}
	devices[from.device], s.changedBirths[from] = b, true
}

func (s *session) notes() (notes []component.Note) {
	for from := range s.changedBirths {
		notes = append(notes, noteOf(s.prefix+from.group+"/"+from.name+"/"+from.device, s.births[from.node][from.device]))
	}
	for n := range s.changedDue {
		notes = append(notes, noteOf(s.prefix+n.group+"/"+n.name, s.due[n]))
	}
	return notes
}

// noteOf gives one that deletes its key if value is nil.
func noteOf[T birth | uint8](key string, value *T) component.Note {
	note := component.Note{Key: key}
	if value != nil {
		note.Value, _ = json.Marshal(value) // it holds only text and numbers
	}
	return note
}
