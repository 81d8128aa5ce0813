package pipeline

import (
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/component"
)

// digest leaves out names, and which inputs there are, since files may stand for those.
func (b *builder) digest(step *Step, e *entry, config component.Config, time streamTime) uint64 {
	text := expand(e.settings, config).AppendJSON([]byte(e.kind))
	if when := e.common.Get("when"); when != nil {
		text = when.AppendJSON(text)
	}
	if time.settings != nil {
		text = fmt.Append(text, component.Shape(&time.Timing))
	}
	for _, from := range step.Feeds() {
		text = fmt.Append(text, len(from.Inputs) > 0)
		for _, stream := range from.SortedStreams() {
			text = fmt.Append(text, b.pipeline.Steps[stream.Step].Digest, stream.Side)
		}
	}
	return xxh3.Hash(text)
}

// Digest is a hash of all the steps, and of how late their records may be.
func (p *Pipeline) Digest() uint64 {
	var text []byte
	for _, step := range p.Steps {
		text = fmt.Append(text, step.Digest, ",")
		if lateness := step.Timing.Lateness; lateness != nil {
			text = fmt.Append(text, *lateness)
		}
	}
	return xxh3.Hash(text)
}
