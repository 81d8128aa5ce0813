package codec

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/weir-stream/weir/internal/codec/rejects"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// dropOriginalSettings lets an input read its mended rejects with only `format` changed, whatever its own files need.
func (r *Reading) dropOriginalSettings() {
	declared := rejects.Spec.ReadFiles().Settings()
	for _, s := range r.choice.merged {
		if find(declared, s.Name) == nil {
			valueOf(&s).SetZero()
		}
	}
}

// RejectsReader returns a decoder of mended rejects, for any goroutine. An input's
// settings, such as `columns`, say how to read a record that is still a line of text.
func RejectsReader(input component.Map[*component.Node], schema *record.Schema) (func(rows []byte, into *component.Decoded) error, error) {
	settings := &component.Node{Kind: component.MapNode}
	declared := rejects.Spec.ReadFiles().Settings()
	for _, entry := range input {
		if entry.Name != "envelope" && slices.ContainsFunc(declared, func(s component.Setting) bool { return s.Name == entry.Name }) {
			settings.Entries = append(settings.Entries, entry)
		}
	}
	settings.Entries = append(settings.Entries, component.Entry[*component.Node]{Name: "format", Value: component.Scalar(rejects.Spec.Name, component.Position{})})
	reading := new(Reading)
	if err := component.Decode(settings, reading, schema); err != nil {
		return nil, err
	}
	if err := reading.Prepare(&component.Build{Schema: schema}); err != nil {
		return nil, err
	}
	return func(rows []byte, into *component.Decoded) error {
		reader := reading.NewReader(bytes.NewReader(rows), new(record.Origin), len(rows))
		defer reader.Close()
		for {
			var chunk component.Chunk
			if err := reader.Next(&chunk); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			chunk.Decode(chunk.Data, into)
		}
	}, nil
}
