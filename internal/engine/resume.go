package engine

import (
	"github.com/weir-stream/weir/internal/component"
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

// resume gives the node a step of its own if its state has been through edits. Other goroutines read the plan's.
func (n *stepNode) resume(m *manifest, store *state.Store) error {
	keyed, err := m.resume(n.Name, n.Keyed, store)
	if err != nil || keyed.Memo == nil {
		return err
	}
	step, saved := *n.Step, *n.Saved
	saved.Memo = keyed.Memo
	step.Keyed, step.Saved = keyed, &saved
	n.Step = &step
	return nil
}
