package pipeline

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// With Options.Topics, a file of envelopes stands for each of a broker's topics.

const topicExtension = ".jsonl"

func (b *builder) topicEntry(topic string) *entry {
	e := fileEntry("", filepath.Join(b.Topics, filepath.FromSlash(topic)+topicExtension))
	e.common = *with(&e.common, "envelope", component.Scalar("true", commandLine))
	return e
}

func (b *builder) standInForBroker(input *Input) error {
	if input.Subscription != nil && b.Topics != "" {
		return b.readTopicFiles(input)
	}
	e := b.replacedBroker
	if e == nil {
		return nil
	}
	// The command line's files hold the broker's messages.
	broker, _, err := buildComponent(specOf(b.Registry.Inputs, e.kind), e, b.context(e, input.Timing))
	if err == nil && broker.Subscription != nil {
		input.Input = asMessages(input.Input, nil, broker.Subscription)
	}
	return err
}

// readTopicFiles replaces a broker's input with the files of the topics that it subscribes to.
func (b *builder) readTopicFiles(input *Input) error {
	name, subscription := input.Name, input.Subscription
	var files []component.Input
	err := fs.WalkDir(os.DirFS(b.Topics), ".", func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return component.Usagef("cannot read the topics in %s: %v", b.Topics, err)
		}
		topic, isTopic := strings.CutSuffix(path, topicExtension)
		if !isTopic || d.IsDir() || !subscription.Includes(topic) {
			return nil
		}
		e := b.topicEntry(topic)
		file, _, err := buildComponent(specOf(b.Registry.Inputs, e.kind), e, b.context(e, input.Timing))
		meta := append(record.Text(topic).AppendJSON([]byte(`{"topic":`)), '}')
		files = append(files, asMessages(file, &record.Origin{Source: topic, Meta: meta}, subscription))
		return err
	})
	open := func(ctx context.Context, env *component.Env) (all []component.Source, err error) {
		if len(files) == 0 {
			env.Warn("%s has no file for any topic of the input %s; a topic's file is TOPIC%s", b.Topics, name, topicExtension)
		}
		for _, file := range files {
			sources, err := file.Open(ctx, env)
			if err != nil {
				return nil, err
			}
			all = append(all, sources...)
		}
		return all, nil
	}
	input.Kind, input.Input = "file", component.Input{Open: open}
	return err
}

// asMessages has a file's records unpacked as a subscription's messages are. They get origin, unless it is nil.
func asMessages(file component.Input, origin *record.Origin, subscription *component.Subscription) component.Input {
	open := file.Open
	file.Open = func(ctx context.Context, env *component.Env) ([]component.Source, error) {
		sources, err := open(ctx, env)
		for i, source := range sources {
			sources[i] = &topicSource{source, origin, subscription.Unpack}
		}
		return sources, err
	}
	return file
}

type topicSource struct {
	component.Source
	origin *record.Origin
	unpack func(*component.Decoded)
}

func (s *topicSource) Read(c *component.Chunk) error {
	err := s.Source.Read(c)
	if decode := c.Decode; err == nil && decode != nil {
		c.Decode = func(data []byte, into *component.Decoded) {
			decode(data, into)
			for _, r := range into.Records {
				r.Origin = cmp.Or(s.origin, r.Origin)
			}
			s.unpack(into)
		}
	}
	return err
}

// writeTopicFile replaces a broker's output with its topic's file.
func (b *builder) writeTopicFile(output *Output, timing component.Timing) error {
	topic, key := output.Publication.Topic, output.Publication.Key
	if !filepath.IsLocal(strings.TrimLeft(topic, "/")) {
		return component.Usagef("the topic %s cannot be a file in %s", topic, b.Topics)
	}
	e := b.topicEntry(topic)
	file, _, err := buildComponent(specOf(b.Registry.Outputs, e.kind), e, b.context(e, timing))
	output.Kind, output.Output = e.kind, file
	if key != nil {
		output.Open = func(ctx context.Context, env *component.Env) (component.Sink, error) {
			sink, err := file.Open(ctx, env)
			return keyingSink{sink, key}, err
		}
	}
	return err
}

// A keyingSink gives each record the key that its message would have.
type keyingSink struct {
	component.Sink
	key *record.Field
}

func (s keyingSink) NewWriter() component.Writer { return keyingWriter{s.Sink.NewWriter(), s.key} }

type keyingWriter struct {
	component.Writer
	key *record.Field
}

func (w keyingWriter) Encode(records []*record.Record) {
	keyed := make([]*record.Record, len(records))
	for i, r := range records {
		keyed[i] = new(*r)
		keyed[i].Extra = new(record.Extra)
		if key := w.key.Get(r); !key.IsNil() {
			keyed[i].Extra.Key = key.AppendJSON(nil)
		}
		if r.Extra != nil {
			keyed[i].Extra.Meta = r.Extra.Meta
		}
	}
	w.Writer.Encode(keyed)
}
