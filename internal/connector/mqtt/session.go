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
	"github.com/weir-stream/weir/internal/connector/live"
)

// filtersKey is that of the note that lists the session's filters, with a zero byte between them.
func (s *subscriber) filtersKey() string { return "filters/" + s.clientID }

func (s *subscriber) restoreFilters() error {
	stored, err := s.env.Notes.Get(s.filtersKey())
	if stored != nil {
		s.subscribed = strings.Split(string(stored), "\x00")
	}
	return err
}

func (s *subscriber) stayConnected() {
	defer s.stop()
	for {
		var c *connection
		err := live.Retry(s.ctx, s.env, s.config.String(), func() (err error) {
			c, err = s.subscribe()
			return err
		})
		var lost error
		if err == nil {
			lost = s.listen(c)
			c.close()
			if _, ok := errors.AsType[live.Permanent](lost); ok {
				err = fmt.Errorf("%s: %w", s.config, lost)
			}
		}
		s.mu.Lock()
		s.current, s.caughtUp, s.err = nil, false, err
		closing := s.closing
		s.mu.Unlock()
		if s.env.Wake(); err != nil || closing {
			return
		}
		s.env.Log.Warn("lost the connection; if this keeps happening, another client may have the same id", "server", s.config.String(), "error", lost)
		live.Sleep(s.ctx, 250*time.Millisecond)
	}
}

// How a subscription treats retained messages.
const (
	retainedIfNew = 1
	retainedNever = 2
)

func (s *subscriber) subscribe() (*connection, error) {
	c, err := s.config.connect(s.ctx, s.clientID, false, &packets.Properties{
		SessionExpiryInterval: new(uint32(min(math.Ceil(s.config.expiry.Seconds()), math.MaxUint32))),
		ReceiveMaximum:        new(uint16(s.config.inFlight)),
	})
	if err != nil {
		return nil, err
	}
	if !c.accepted.SessionPresent && len(s.subscribed) > 0 {
		s.warn("the broker had forgotten the session, so messages published while Weir was away are lost; turn on the broker's persistence")
	}
	s.mu.Lock()
	if s.current = c; !c.accepted.SessionPresent {
		clear(s.unacknowledged)
	}
	s.mu.Unlock()

	filters := s.config.filters()
	subscribe := &packets.Subscribe{PacketID: 1}
	for _, filter := range filters {
		options := packets.SubOptions{Topic: filter, QoS: 1, RetainHandling: retainedIfNew}
		if s.config.retained == "never" || slices.Contains(s.subscribed, filter) {
			options.RetainHandling = retainedNever
		}
		subscribe.Subscriptions = append(subscribe.Subscriptions, options)
	}
	requests := []packets.Packet{subscribe}
	if dropped := slices.DeleteFunc(slices.Clone(s.subscribed), func(f string) bool { return slices.Contains(filters, f) }); len(dropped) > 0 {
		// Subscribing first leaves no gap for topics that the old and the new filters share.
		requests = append(requests, &packets.Unsubscribe{PacketID: 2, Topics: dropped})
	}
	return c, c.send(requests...)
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
			return live.Permanentf("cannot subscribe to %s: %s", filters[i], reply.Reason(i))
		}
		if code == packets.SubackGrantedQoS0 {
			s.warn("the broker grants only QoS 0 for " + filters[i] + ", so messages can be lost")
		}
	}
	s.subscribed = filters
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inbox.notes = []component.Note{{Key: s.filtersKey(), Value: []byte(strings.Join(filters, "\x00"))}}
	s.inbox.size++
	s.confirmed = s.current
	s.env.Wake()
	return nil
}
