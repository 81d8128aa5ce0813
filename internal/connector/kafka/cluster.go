// Package kafka reads and writes Kafka topics.
package kafka

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/remote"
)

// A cluster is how to reach Kafka.
type cluster struct {
	brokers []string
	tls     *remote.TLS
	sasl    *credentials
}

func (c *cluster) Settings() []component.Setting {
	return []component.Setting{
		{Name: "brokers", Into: &c.brokers, Default: "localhost:9092", Doc: "Some of the cluster's brokers, as `host:port`."},
		{Name: "tls", Into: &c.tls, Doc: "`true`, or the files to use."},
		{Name: "sasl", Into: &c.sasl, Doc: "How to sign in."},
	}
}

func (c *cluster) String() string { return "Kafka at " + strings.Join(c.brokers, ",") }

// options returns what every client of the cluster needs.
func (c *cluster) options(b *component.Build) ([]kgo.Opt, error) {
	var seeds []string
	for _, list := range c.brokers {
		seeds = append(seeds, strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })...)
	}
	options := []kgo.Opt{
		kgo.SeedBrokers(seeds...), kgo.ClientID("weir"), kgo.DisableClientMetrics(), kgo.MetadataMinAge(250 * time.Millisecond),
		// Failures come back soon, to remote.Retry, which tells the user.
		kgo.RetryTimeout(3 * time.Second),
		kgo.RetryBackoffFn(func(failures int) time.Duration {
			return min(time.Duration(failures+1)*50*time.Millisecond, time.Second)
		}),
	}
	if c.sasl != nil {
		mechanism, err := c.sasl.open(b)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(mechanism))
	}
	config, err := c.tls.Load(b)
	if config != nil {
		options = append(options, kgo.DialTLSConfig(config))
	}
	return slices.Clip(options), err
}

func checkTopic(topic component.Text) error {
	if valid, _ := regexp.MatchString(`^[A-Za-z0-9._-]{1,249}$`, topic.Value); !valid || strings.Trim(topic.Value, ".") == "" {
		return topic.At.Errorf("%q is not a Kafka topic, which has only letters, digits, dots, - and _", topic.Value)
	}
	return nil
}

// classify marks the errors that need a person.
func classify(err error) error {
	if _, ok := errors.AsType[*kadm.AuthError](err); ok {
		return remote.Permanentf("%w", err)
	}
	for _, permanent := range []error{
		kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState, kerr.UnsupportedVersion,
		kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed, kerr.TransactionalIDAuthorizationFailed,
		kerr.InvalidTopicException, kerr.InvalidRecord, kerr.InvalidTimestamp, kerr.InvalidTransactionTimeout, kerr.MessageTooLarge, kerr.RecordListTooLarge,
	} {
		if errors.Is(err, permanent) {
			return remote.Permanentf("%w", err)
		}
	}
	return err
}
