package mqtt

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/remote"
)

// filtersKey is that of the note that lists the session's filters, with a zero byte between them.
func (s *subscriber) filtersKey() string { return "filters/" + s.clientID }

func (s *subscriber) restoreFilters() error {
	stored, err := s.env.Notes.Get(s.filtersKey())
	if stored != nil {
		s.subscribed = strings.Split(string(stored), "\x00")
	}
	for _, filter := range s.subscribed {
		if p, err := parsePattern(component.Text{Value: filter}, nil); err == nil {
			s.former = append(s.former, p)
		}
	}
	return err
}

func (s *subscriber) stayConnected() {
	defer s.stop()
	for {
		var c *connection
		err := remote.Retry(s.ctx, s.env, s.config.String(), func() (err error) {
			c, err = s.subscribe()
			return err
		})
		var lost error
		if err == nil {
			lost = s.listen(c)
			c.close()
			if _, ok := errors.AsType[remote.Permanent](lost); ok {
				err = fmt.Errorf("%s: %w", s.config, lost)
			}
		}
		s.mu.Lock()
		s.current, s.caughtUp, s.err = nil, false, err
		closing := s.closing
		s.mu.Unlock()
		s.env.Wake()
		if err != nil || closing {
			return
		}
		s.env.Link.Fail(s.config.String(), lost)
		s.env.Log.Warn("lost the connection; if this keeps happening, another client may have the same id", "server", s.config.String(), "error", lost)
		component.Sleep(s.ctx, 250*time.Millisecond)
	}
}

// How a subscription treats retained messages.
const (
	retainedIfNew = 1
	retainedNever = 2
)

func (s *subscriber) subscribe() (*connection, error) {
	expiry := uint32(min(math.Ceil(s.config.expiry.Seconds()), math.MaxUint32))
	c, err := s.config.connect(s.ctx, s.clientID, false, &packets.Properties{SessionExpiryInterval: &expiry, ReceiveMaximum: new(uint16(s.config.inFlight))})
	if err != nil {
		return nil, err
	}
	if err := s.checkLimits(c.accepted.Properties, expiry); err != nil {
		c.hangUp()
		return nil, err
	}
	return c, c.send(s.resume(c)...)
}

// resume takes up the session on a new connection, and returns the requests that give it the input's filters.
func (s *subscriber) resume(c *connection) []packets.Packet {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !c.accepted.SessionPresent && len(s.subscribed) > 0 {
		s.warn("the broker had forgotten the session, so messages published while Weir was away are lost; turn on the broker's persistence")
	}
	if !c.accepted.SessionPresent {
		clear(s.unacknowledged)
	}
	s.current, s.retainedToCome = c, false

	filters := s.config.filters()
	subscribe := &packets.Subscribe{PacketID: 1}
	for _, filter := range filters {
		options := packets.SubOptions{Topic: filter, QoS: 1, RetainHandling: retainedIfNew}
		if !s.wantsRetained(filter) {
			options.RetainHandling = retainedNever
		}
		subscribe.Subscriptions = append(subscribe.Subscriptions, options)
	}
	requests := []packets.Packet{subscribe}
	if dropped := slices.DeleteFunc(slices.Clone(s.subscribed), func(f string) bool { return slices.Contains(filters, f) }); len(dropped) > 0 {
		// Subscribing first leaves no gap for topics that the old and the new filters share.
		requests = append(requests, &packets.Unsubscribe{PacketID: 2, Topics: dropped})
	}
	return requests
}

func (s *subscriber) wantsRetained(filter string) bool {
	return s.config.retained != "never" && !slices.Contains(s.subscribed, filter)
}

// checkLimits heeds what a broker says that it cannot do. Some go on to confirm a subscription that will get nothing.
func (s *subscriber) checkLimits(limits *packets.Properties, expiry uint32) error {
	for _, filter := range s.config.filters() {
		if isOff(limits.SharedSubAvailable) && strings.HasPrefix(filter, "$share/") {
			return remote.Permanentf("the broker has no shared subscriptions, so %s would get nothing; take out $share and the group's name", filter)
		}
		if isOff(limits.WildcardSubAvailable) && strings.ContainsAny(filter, "+#") {
			return remote.Permanentf("the broker has no wildcards, so %s would get nothing; list the topics", filter)
		}
	}
	if granted := limits.SessionExpiryInterval; granted != nil && *granted < expiry {
		s.warn(fmt.Sprintf("the broker keeps the session for only %s, so messages are lost if Weir is away for longer; raise its limit, or lower `session_expiry`",
			time.Duration(*granted)*time.Second))
	}
	return nil
}

func (s *subscriber) warn(text string) {
	s.env.Log.Warn(text, "server", s.config.String())
	s.env.Warn("%s: %s", s.config, text)
}

// listen returns when the connection ends.
func (s *subscriber) listen(c *connection) error {
	for {
		packet, err := c.receive()
		switch packet := packet.(type) {
		case *packets.Publish:
			s.take(c, packet)
		case *packets.Suback:
			err = s.confirm(packet)
		}
		if err != nil {
			return err
		}
	}
}

func (s *subscriber) confirm(reply *packets.Suback) error {
	filters := s.config.filters()
	for i, code := range reply.Reasons[:min(len(reply.Reasons), len(filters))] {
		if code >= packets.SubackUnspecifiederror {
			return remote.Permanentf("cannot subscribe to %s: %s", filters[i], reply.Reason(i))
		}
		if code == packets.SubackGrantedQoS0 {
			s.warn("the broker grants only QoS 0 for " + filters[i] + ", so messages can be lost")
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.confirmed = s.current
	// MQTT 3.1.1 sends retained messages at every subscription, so they are dropped once a filter is noted.
	s.retainedToCome = s.current.protocol == version3 && slices.ContainsFunc(filters, s.wantsRetained)
	if !s.retainedToCome {
		s.noteFilters()
	}
	return nil
}

// noteFilters has the next commit record that the filters' retained messages have been read. It needs the lock.
func (s *subscriber) noteFilters() {
	s.subscribed, s.retainedToCome = s.config.filters(), false
	s.inbox.notes = []component.Note{{Key: s.filtersKey(), Value: []byte(strings.Join(s.subscribed, "\x00"))}}
	s.inbox.size++
	s.env.Wake()
}
