package engine

import (
	"fmt"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/state"
)

// resume returns a step as it must run on the state that the manifest describes.
func (m *manifest) resume(name string, keyed *component.Keyed, store *state.Store) (*component.Keyed, error) {
	saved := m.steps[name]
	if saved == nil || keyed.Resume == nil {
		return keyed, nil
	}
	watermark, latest, err := m.stoppedAt(saved.Clock())
	if err != nil {
		return nil, err
	}
	return keyed.Resume(component.Past{
		Shape: saved.Shape, Memo: saved.Memo, Watermark: watermark, Latest: latest,
		GreatestID: func(kind uint8) (int64, error) { return store.GreatestID(name, kind) },
	})
}

func (m *manifest) resumeAll(plan *pipeline.Pipeline, store *state.Store) error {
	for i := range plan.Steps {
		step := &plan.Steps[i]
		if m.steps[step.Name] == nil || step.Keyed.Resume == nil {
			continue
		}
		keyed, err := m.resume(step.Name, step.Keyed, store)
		if err != nil {
			return fmt.Errorf("step %s: %w", step.Name, err)
		}
		if keyed.Memo != nil {
			saved := *step.Saved
			saved.Memo = keyed.Memo
			step.Keyed, step.Saved = keyed, &saved
		}
	}
	return nil
}
