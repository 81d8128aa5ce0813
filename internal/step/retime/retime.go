// Package retime is the `time` step.
package retime

import "github.com/weir-stream/weir/internal/component"

// Spec declares the step.
var Spec = component.Spec[component.Step]{
	Kind:    "time",
	Summary: "Takes each record's time from a field that earlier steps computed.",
	Doc:     "It has the settings of the top-level `time`, and starts a watermark of its own for the steps after it. Its `zone` defaults to that of the stream that reaches it.",
	Example: `
steps:
  - set: {at: day + " " + clock}
  - time: {field: at, zone: Europe/Paris}`,
	New: func() component.Builder[component.Step] { return new(config) },
}

type config struct{ component.Timing }

func (c *config) Build(b *component.Build) (component.Step, error) {
	return component.Step{Flow: component.Flow{Kind: component.Edits}, Retime: &c.Timing}, c.CheckBacklog(b.At)
}
