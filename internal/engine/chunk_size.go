package engine

import (
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
)

const (
	defaultChunkSize = 512 << 10
	editingChunkSize = 160 << 10
)

// chunkSizeFor weighs a batch's fixed costs against the processor's cache. A pipeline that edits
// each record and writes it holds the batch three times over: as it was read, edited and encoded.
func chunkSizeFor(plan *pipeline.Pipeline) int {
	edits, summarises := false, false
	for i := range plan.Steps {
		step := &plan.Steps[i]
		passesRecords := step.Flow.Kind == component.Edits
		edits = edits || passesRecords && (len(step.Flow.Sets) > 0 || step.Ports != nil)
		summarises = summarises || !passesRecords && step.Keyed != nil
	}
	if edits && !summarises && !plan.Live {
		return editingChunkSize
	}
	return defaultChunkSize
}
