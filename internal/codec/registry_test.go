package codec

import (
	"context"
	"errors"
	"iter"
	"reflect"
	"slices"
	"testing"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

func checkSharedSettings[T format.Config](t *testing.T, u use[T]) {
	var known []component.Setting
	for _, f := range u.all() {
		for _, s := range f.config.Settings() {
			other := find(known, s.Name)
			if other != nil && (reflect.TypeOf(other.Into) != reflect.TypeOf(s.Into) || other.Default != s.Default || !slices.Equal(other.OneOf, s.OneOf)) {
				t.Errorf("%s declares `%s` otherwise than an earlier format", f.Name, s.Name)
			}
			if s.Required {
				t.Errorf("%s would make every format need `%s`; check it in Prepare", f.Name, s.Name)
			}
			known = append(known, s)
		}
		if slices.ContainsFunc(f.Magic, func(magic string) bool { return len(magic) > longestMagic }) {
			t.Errorf("the magic of %s is too long", f.Name)
		}
	}
}

func TestFormatsAgreeOnTheSettingsThatTheyShare(t *testing.T) {
	checkSharedSettings(t, readsFiles)
	checkSharedSettings(t, writesFiles)
	checkSharedSettings(t, readsMessages)
	checkSharedSettings(t, writesMessages)
}

// lastName is a format in which a message's record is named by the message before it.
type lastName struct {
	format.NoSettings
	key, name string
}

func (l *lastName) NewSession(_ *component.Env, prefix string) (format.Session, error) {
	return &lastName{key: prefix + "name", name: "first"}, nil
}

func (l *lastName) Follow(_ context.Context, messages iter.Seq[Message]) (MessageDecoder, []component.Note, error) {
	before := *l
	for m := range messages {
		l.name = string(m.Body)
	}
	return &before, []component.Note{{Key: l.key, Value: []byte(l.name)}}, nil
}

func (l *lastName) DecodeMessage(m Message, into *component.Decoded) {
	into.Add(into.Arena.Parse([]byte(`{"`+l.name+`":1}`), nil, 0))
	l.name = string(m.Body)
}

func TestASessionFollowsMessagesInOrder(t *testing.T) {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	session, _ := (&MessageReading{reader: new(lastName)}).NewSession(ctx, nil, "id")
	var chunk component.Chunk
	follow := func(body string) (MessageDecoder, error) {
		return session.Follow(&chunk, slices.Values([]Message{{Body: []byte(body)}}))
	}
	_, _ = follow("a")
	decoder, _ := follow("b")
	into := &component.Decoded{Arena: record.NewArena(record.NewSchema())}
	decoder.DecodeMessage(Message{}, into)
	if got, note := into.Records[0].AppendPayload(nil), chunk.Notes[1]; string(got) != `{"a":1}` || note.Key != "format/id/name" || string(note.Value) != "b" {
		t.Errorf("got %s, and the note %s", got, note)
	}
	stop()
	if _, err := follow("c"); !errors.Is(err, component.ErrNotYet) || len(chunk.Notes) != 2 {
		t.Errorf("after a stop: %v, and %d notes", err, len(chunk.Notes))
	}
}
