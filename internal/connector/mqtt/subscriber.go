package mqtt

import (
	"context"
	"sync"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/live"
	"github.com/weir-stream/weir/internal/record"
)

// A subscriber is a Source. One goroutine keeps its session connected and fills
// its inbox; the engine empties the inbox, and acknowledges after each commit.
type subscriber struct {
	// reading ends when the run is asked to stop.
	reading  context.Context
	formats  codec.Session
	config   *inputConfig
	env      *component.Env
	identity *live.Identity
	// ctx outlasts a request to stop, so that the last commit can be acknowledged.
	ctx        context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
	clientID   string
	// former are the last run's filters, for which the session may still hold messages.
	former patterns

	mu sync.Mutex
	// subscribed lists the filters whose retained messages this state folder has had.
	subscribed []string
	// retainedToCome says that the others' may still be on their way.
	retainedToCome bool
	// room is signalled when the inbox is emptied.
	room  *sync.Cond
	inbox inbox
	// current is nil while there is no connection.
	current *connection
	// confirmed is the last connection on which the broker has confirmed the subscription.
	confirmed *connection
	// unacknowledged has, by packet id, the hash of each message that was taken and not yet acknowledged.
	unacknowledged map[uint16]uint64
	// caughtUp is false until the broker has sent what it kept, and arrivals counts towards that.
	caughtUp bool
	arrivals int
	closing  bool
	err      error
}

// An inbox is what has arrived since the last Read.
type inbox struct {
	messages []arrival
	receipts []receipt
	notes    []component.Note
	size     int
}

// An arrival is a message, or one piece of a long one.
type arrival struct {
	*packets.Publish
	piece codec.Message
}

// A receipt is an acknowledgement that is owed. A packet id means nothing on another connection.
type receipt struct {
	on *connection
	id uint16
}

func newSubscriber(reading context.Context, config *inputConfig, env *component.Env, identity *live.Identity) *subscriber {
	s := &subscriber{reading: reading, config: config, env: env, identity: identity, unacknowledged: map[uint16]uint64{}}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.room = sync.NewCond(&s.mu)
	return s
}

func (s *subscriber) Read(c *component.Chunk) error {
	if s.clientID == "" {
		return s.begin(c)
	}
	taken, err := s.takeInbox()
	if err != nil {
		return err
	}
	receipts := taken.receipts
	// The broker sends only so much unacknowledged, and some allow far less than they are asked to.
	c.Notes, c.Urgent = taken.notes, len(receipts) > 0
	c.Committed = func() error {
		s.acknowledge(receipts)
		return nil
	}
	if len(taken.messages) == 0 {
		return nil
	}
	return s.config.fill(c, s.formats, taken.messages)
}

func (s *subscriber) takeInbox() (inbox, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := s.inbox
	switch {
	case s.err != nil:
		return taken, s.err
	case taken.size > 0:
	case s.caughtUp:
		return taken, component.ErrCaughtUp
	default:
		return taken, component.ErrNotYet
	}
	s.inbox = inbox{}
	s.room.Signal()
	return taken, nil
}

// begin connects once the client id is committed, so that no session is ever left behind.
func (s *subscriber) begin(c *component.Chunk) (err error) {
	if s.clientID, c.Notes, err = s.identity.Resolve(); err != nil {
		return err
	}
	if s.formats, err = s.config.NewSession(s.reading, s.env, s.clientID); err != nil {
		return err
	}
	s.clientID = "weir" + s.clientID
	if s.config.clientID != "" {
		s.clientID = s.config.clientID
	}
	c.Urgent, c.Committed = true, func() error {
		s.background.Go(s.stayConnected)
		s.background.Go(s.watchBacklog)
		return nil
	}
	return s.restoreFilters()
}

// take puts a message in the inbox, once there is room.
func (s *subscriber) take(on *connection, message *packets.Publish) {
	const overhead = 64
	hash := xxh3.HashSeed(message.Payload, xxh3.HashString(message.Topic))
	whole := codec.Message{Body: message.Payload}
	var pieces []codec.Piece
	if len(message.Payload) <= record.MaxSize {
		pieces = s.config.Split(whole, 0)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.awaitRoom() {
		return
	}
	// An id is not used again until it is acknowledged, so this is the same message.
	earlier, waiting := s.unacknowledged[message.PacketID]
	pattern := s.config.patterns.of(message.Topic)
	if s.retainedToCome && !message.Retain && pattern != nil && s.wantsRetained(pattern.filter) {
		s.noteFilters()
	}
	switch {
	case message.QoS > 0 && message.Duplicate && waiting && earlier == hash:
		s.env.Count("redelivered", 1)
	case s.config.Skips(message.Payload):
		s.env.Count("empty", 1)
	case pattern == nil && s.former.of(message.Topic) != nil:
		s.env.Count("other_topics", 1)
	case pattern != nil && s.isRetained(on, message) && !s.wantsRetained(pattern.filter):
		s.env.Count("old_retained", 1)
	case pattern == nil || pieces == nil:
		s.inbox.messages = append(s.inbox.messages, arrival{message, whole})
	case !s.takePieces(message, pieces):
		return
	}
	if message.QoS > 0 {
		s.unacknowledged[message.PacketID] = hash
		s.inbox.receipts = append(s.inbox.receipts, receipt{on, message.PacketID})
	}
	if s.inbox.size == 0 {
		s.env.Wake()
	}
	s.inbox.size += len(message.Payload) + len(message.Topic) + overhead
	s.arrivals++
}

// awaitRoom needs the lock, and reports false if the input is closing.
func (s *subscriber) awaitRoom() bool {
	for s.inbox.size >= s.env.ChunkSize && !s.closing {
		s.room.Wait()
	}
	return !s.closing
}

// takePieces gives each an inbox to itself, and reports false if the input closes first.
func (s *subscriber) takePieces(message *packets.Publish, pieces []codec.Piece) bool {
	for _, piece := range pieces {
		if !s.awaitRoom() {
			return false
		}
		s.inbox.messages, s.inbox.size = append(s.inbox.messages, arrival{message, piece.Message}), s.inbox.size+s.env.ChunkSize
		// The broker has more to send, however few messages come.
		s.arrivals += trickle
		s.env.Wake()
	}
	return true
}

// isRetained finds the messages that MQTT 3.1.1 cannot be asked to leave out. Some
// brokers put the same mark on what the session has missed, which comes first.
func (s *subscriber) isRetained(on *connection, message *packets.Publish) bool {
	return on.protocol == version3 && message.Retain && (s.confirmed == on || message.QoS == 0)
}

func (s *subscriber) acknowledge(receipts []receipt) {
	acknowledgements, list := make([]packets.Puback, len(receipts)), make([]packets.Packet, 0, len(receipts))
	s.mu.Lock()
	current := s.current
	for i, r := range receipts {
		if r.on == current {
			delete(s.unacknowledged, r.id)
			acknowledgements[i].PacketID = r.id
			list = append(list, &acknowledgements[i])
		}
	}
	s.mu.Unlock()
	if len(list) > 0 {
		_ = current.send(list...) // the reading goroutine will find the connection closed
	}
}

// trickle is how many messages in one look show that the broker has more.
const trickle = 10

// watchBacklog decides when the broker has nothing more stored, which MQTT does
// not say: when it has had room to send for a while, and has sent only a trickle.
func (s *subscriber) watchBacklog() {
	const period = 200 * time.Millisecond
	var watched *connection
	for component.Sleep(s.ctx, period) {
		s.mu.Lock()
		if !s.caughtUp && s.current != nil && s.current == watched && s.arrivals < trickle && s.inbox.size < s.env.ChunkSize {
			s.caughtUp = true
			if s.retainedToCome {
				s.noteFilters()
			}
			s.env.Wake()
		}
		watched, s.arrivals = s.confirmed, len(s.unacknowledged)
		s.mu.Unlock()
	}
}

func (s *subscriber) Close() error {
	s.mu.Lock()
	current := s.current
	s.inbox, s.closing = inbox{}, true
	s.room.Signal()
	s.mu.Unlock()
	// Closing a socket that has unread data can lose the last acknowledgements, so the broker closes first.
	defer time.AfterFunc(300*time.Millisecond, s.stop).Stop()
	if current == nil || current.send(&packets.Disconnect{}) != nil {
		s.stop()
	}
	s.background.Wait()
	return nil
}
