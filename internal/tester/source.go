package tester

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/codec/json"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// A source stands in for an input.
type source struct {
	input    *pipeline.Input
	settings component.Config
	chunks   []component.Chunk
	// announced says that the engine knows of the chunks, so that it merges them by time with other inputs'.
	announced bool
}

func (s *source) Read(c *component.Chunk) error {
	switch {
	case len(s.chunks) == 0:
		s.announced = false
		return component.ErrCaughtUp
	case !s.announced:
		s.announced = true
		return component.ErrNotYet
	}
	*c, s.chunks = s.chunks[0], s.chunks[1:]
	return nil
}

func (*source) Close() error { return nil }

// A reading is the settings of an input that turns bytes into records.
type reading interface {
	Unpack(io.Reader) (io.ReadCloser, error)
	NewReader(io.Reader, *record.Origin, int) *codec.Reader
}

func (t *trial) give(a *action) error {
	var names []string
	for _, s := range t.sources {
		names = append(names, s.input.Name)
	}
	for _, target := range a.targets {
		i, err := choose("input", target, names)
		if err != nil {
			return err
		}
		s, given, before := t.sources[i], target.Value, len(t.sources[i].chunks)
		if given.Kind == component.ScalarNode {
			err = t.giveText(s, given, a.envelope)
		} else {
			t.giveRecords(s, given.Items, a.envelope)
		}
		if err != nil {
			return given.At.Errorf("%v", err)
		}
		if t.test.now == nil {
			t.followRecords(s.input, s.chunks[before:])
		}
	}
	return nil
}

// originOf is that of records that are not from a file. A preview tells its inputs' samples apart.
func (t *trial) originOf(s *source) *record.Origin {
	if t.room != nil {
		return &record.Origin{Source: s.input.Name}
	}
	return &record.Origin{Source: "test"}
}

// giveRecords takes an item that is text as a line of JSON, which need not be valid.
func (t *trial) giveRecords(s *source, items []*component.Node, envelopes bool) {
	origin, first := t.originOf(s), t.given+1
	t.given += int64(len(items))
	s.chunks = append(s.chunks, component.Chunk{Decode: func(_ []byte, into *component.Decoded) {
		for i, item := range items {
			text := []byte(item.Text)
			if item.Kind != component.ScalarNode {
				text = item.AppendJSON(nil)
			}
			line := first + int64(i)
			if t.room != nil {
				line = int64(item.At.Line) // a sample's records are known by their lines, some of which may be blank
			}
			r := into.Arena.Parse(text, origin, line)
			if envelopes && r.Fault == nil {
				r = json.OpenEnvelope(r, into.Arena)
			}
			into.Add(r)
		}
	}})
}

// giveText takes a block of text, or the files that match a pattern, as the input would read them.
func (t *trial) giveText(s *source, given *component.Node, envelopes bool) error {
	settings, isReading := s.settings.(reading)
	if !isReading || envelopes {
		plain, written := new(codec.Reading), record.Bool(envelopes).AppendJSON([]byte(`{"envelope":`))
		err := component.Decode(component.NodeOf(record.JSON(append(written, '}')), given.At), plain, t.plan.Schema)
		if err := errors.Join(err, plain.Prepare(&component.Build{Schema: t.plan.Schema})); err != nil {
			return err
		}
		settings = plain
	}
	if strings.Contains(given.Text, "\n") {
		return s.add(settings, []byte(given.Text), t.originOf(s), t.chunkSize())
	}
	paths, err := filepath.Glob(t.file.beside(given.Text))
	if len(paths) == 0 {
		return errors.New("no file matches " + t.file.beside(given.Text))
	}
	for _, path := range paths {
		var text []byte
		if text, err = os.ReadFile(path); err != nil {
			return err
		}
		// A test must not depend on the folder from which it is run.
		if relative, err := filepath.Rel(filepath.Dir(t.file.path), path); err == nil {
			path = relative
		}
		if err := s.add(settings, text, codec.FileOrigin(path), t.chunkSize()); err != nil {
			return err
		}
	}
	return err
}

func (s *source) add(settings reading, raw []byte, origin *record.Origin, chunkSize int) error {
	text, err := settings.Unpack(bytes.NewReader(raw))
	if err != nil {
		return err
	}
	defer text.Close()
	reader := settings.NewReader(text, origin, chunkSize)
	defer reader.Close()
	for {
		var c component.Chunk
		if err := reader.Next(&c); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		s.chunks = append(s.chunks, c)
	}
}

// followRecords moves the clock up to the latest time among some records of an input.
func (t *trial) followRecords(input *pipeline.Input, chunks []component.Chunk) {
	timing := &input.Timing
	for _, c := range chunks {
		if timing.Field == nil || c.Decode == nil {
			continue
		}
		decoded := component.Decoded{Arena: record.NewArena(t.plan.Schema), Lines: record.NewScanner(t.plan.Schema, true)}
		c.Decode(bytes.Clone(c.Data), &decoded)
		for _, r := range decoded.Records {
			if r.Fault != nil {
				continue
			}
			if at, err := timing.Format().Parse(timing.Field.Peek(r)); err == nil && at < record.TimeOf(lateStart) {
				t.now.Store(max(t.now.Load(), int64(at)))
			}
		}
	}
}
