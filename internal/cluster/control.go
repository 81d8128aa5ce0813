package cluster

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir-stream/weir/internal/component"
)

// Members ask each other questions through the control topic, which all of them
// read. So they need no addresses for each other, and no secret but Kafka's.
//
// A question has no key. An answer's key is the id of its question.
type control struct {
	// waiting holds a *waiter under the id of each open question.
	waiting sync.Map
}

type waiter struct {
	answers chan answer
	gone    <-chan struct{}
}

type question struct {
	ID string `json:"id"`
	// With neither of these, it asks for each member's status.
	Counts string     `json:"counts,omitempty"`
	Page   *pageQuery `json:"page,omitempty"`
}

// An answer is a member's status, or what one partition has.
type answer struct {
	Status    *MemberStatus `json:"status,omitempty"`
	Partition int           `json:"partition"`
	Error     string        `json:"error,omitempty"`

	Rows      []json.RawMessage `json:"rows,omitempty"`
	Cursors   []string          `json:"cursors,omitempty"`
	Next      string            `json:"next,omitempty"`
	Watermark time.Time         `json:"watermark,omitzero"`
}

// An Unavailable error means that some of the cluster cannot answer just now.
type Unavailable string

func (e Unavailable) Error() string { return string(e) }

// answerLimit is how long a question stays open.
const answerLimit = 5 * time.Second

func (m *Member) openControl(ctx context.Context) error {
	ends, err := m.admin.ListEndOffsets(ctx, m.names.control)
	if err = cmp.Or(err, ends.Error()); err != nil {
		return err
	}
	end, _ := ends.Lookup(m.names.control, 0)
	m.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{m.names.control: {0: kgo.NewOffset().At(end.Offset)}})
	return nil
}

func (m *Member) listen(ctx context.Context) {
	const mostAtOnce = 16
	var answering sync.WaitGroup
	defer answering.Wait()
	places := make(chan struct{}, mostAtOnce)
	for ctx.Err() == nil {
		fetches := m.client.PollFetches(ctx)
		fetches.EachRecord(func(message *kgo.Record) {
			if len(message.Key) > 0 {
				m.control.deliver(message)
				return
			}
			places <- struct{}{}
			answering.Go(func() {
				defer func() { <-places }()
				m.reply(ctx, message.Value)
			})
		})
		if fetches.Err() != nil {
			component.Sleep(ctx, time.Second) // the partitions report an absent broker
		}
	}
}

func (c *control) deliver(message *kgo.Record) {
	var a answer
	if w, ok := c.waiting.Load(string(message.Key)); ok && json.Unmarshal(message.Value, &a) == nil {
		select {
		case w.(*waiter).answers <- a:
		case <-w.(*waiter).gone:
		}
	}
}

// reply leaves what it cannot read or send to the asker's time limit.
func (m *Member) reply(running context.Context, text []byte) {
	var q question
	if json.Unmarshal(text, &q) != nil || q.ID == "" {
		return
	}
	ctx, cancel := context.WithTimeout(running, answerLimit)
	defer cancel()
	var messages []*kgo.Record
	for _, a := range m.answers(ctx, q) {
		messages = append(messages, m.controlMessage(q.ID, a))
	}
	m.client.ProduceSync(ctx, messages...)
}

func (m *Member) controlMessage(key string, body any) *kgo.Record {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // rows keep their spelling
	_ = encoder.Encode(body)     // it holds only text, numbers and valid JSON
	return &kgo.Record{Topic: m.names.control, Key: []byte(key), Value: text.Bytes()}
}

// ask gives each answer to take, until that reports that it has enough. It returns errSilence if they stop before.
func (m *Member) ask(ctx context.Context, q question, limit time.Duration, take func(answer) (enough bool)) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	w := &waiter{make(chan answer), ctx.Done()}
	q.ID = rand.Text()
	m.control.waiting.Store(q.ID, w)
	defer m.control.waiting.Delete(q.ID)
	m.client.TryProduce(ctx, m.controlMessage("", q), nil)
	for {
		select {
		case a := <-w.answers:
			if take(a) {
				return nil
			}
		case <-ctx.Done():
			return errSilence
		}
	}
}

var errSilence = errors.New("no answer")

func (m *Member) checkJoined() error {
	select {
	case <-m.joined:
		return nil
	default:
		return Unavailable("this member has not reached Kafka yet")
	}
}
