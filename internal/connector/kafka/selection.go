package kafka

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/remote"
)

// A selection is the topics that an input reads.
type selection struct {
	names    []string
	patterns []*regexp.Regexp
	written  []string
}

// add takes a topic's name, one with * in it, or a regular expression that starts with ^. No name has those characters.
func (s *selection) add(topic component.Text) error {
	if slices.Contains(s.written, topic.Value) {
		return nil
	}
	s.written = append(s.written, topic.Value)
	expression := topic.Value
	if !strings.HasPrefix(expression, "^") {
		if err := checkTopic(component.Text{Value: strings.ReplaceAll(topic.Value, "*", "_"), At: topic.At}); err != nil {
			return err
		}
		if !strings.Contains(topic.Value, "*") {
			s.names = append(s.names, topic.Value)
			return nil
		}
		expression = "^" + strings.NewReplacer(".", `\.`, "*", ".*").Replace(topic.Value) + "$"
	}
	pattern, err := regexp.Compile(expression)
	if err != nil {
		return topic.At.Errorf("%s is not a regular expression: %v", topic.Value, err)
	}
	s.patterns = append(s.patterns, pattern)
	return nil
}

func (s *selection) String() string { return strings.Join(s.written, ", ") }

func (s *selection) includes(topic string) bool {
	return slices.Contains(s.names, topic) || slices.ContainsFunc(s.patterns, func(p *regexp.Regexp) bool { return p.MatchString(topic) })
}

// matchEvery is how often all of a cluster's topics are listed, which may be many.
const matchEvery = 5 * time.Second

// listTopics describes the topics to read, in an order that lasts: those that are named, and then the rest by name.
func (c *consumer) listTopics(ctx context.Context) (names []string, _ kadm.TopicDetails, _ error) {
	if len(c.config.patterns) > 0 && time.Since(c.matchedAt) > matchEvery {
		if err := c.match(ctx); err != nil {
			return nil, nil, err
		}
	}
	names = slices.Concat(c.config.names, c.matched)
	if len(names) == 0 && len(c.partitions) == 0 {
		return nil, nil, remote.Permanentf("no topic that Weir may see matches %s; create one, or check the pattern", &c.config.selection)
	} else if len(names) == 0 {
		return nil, nil, nil
	}
	topics, err := c.admin.ListTopics(ctx, names...)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range names {
		// Later on, a broker that has just started may not know the topic yet.
		switch err := topics[name].Err; {
		case errors.Is(err, kerr.UnknownTopicOrPartition) && len(c.partitions) == 0 && slices.Contains(c.config.names, name):
			return nil, nil, remote.Permanentf("there is no topic %s; create it, or check its name", name)
		case err != nil:
			c.matchedAt = time.Time{}
			return nil, nil, fmt.Errorf("topic %s: %w", name, err)
		}
	}
	return names, topics, nil
}

// match finds the topics that fit a pattern. One that has gone is let go if it was read to its end.
func (c *consumer) match(ctx context.Context) error {
	all, err := c.admin.ListTopics(ctx)
	if err != nil {
		return err
	}
	matched := slices.DeleteFunc(all.Names(), func(name string) bool { return !c.config.includes(name) || slices.Contains(c.config.names, name) })
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.partitions {
		switch {
		case all.Has(p.topic) || slices.Contains(c.config.names, p.topic):
		case p.fetched < p.end:
			return fmt.Errorf("the topic %s has gone with messages unread; if it was deleted, start Weir again to go on without them", p.topic)
		default:
			p.inDoubt = false
			c.client.PauseFetchTopics(p.topic)
		}
	}
	c.client.ResumeFetchTopics(matched...)
	c.matched, c.matchedAt = matched, time.Now()
	return nil
}
