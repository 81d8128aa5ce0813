package engine

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/state"
)

// The engine's own notes.
const (
	engineNotes    = "engine"
	clockNote      = "clock/" // a `time` step's name, or nothing for the inputs' clock
	restoredNote   = "restored"
	sealedNote     = "sealed"
	stepNote       = "step/" // a step's name
	unreportedNote = "unreported"
	unmergedNote   = "unmerged"
)

// A manifest is what a state folder says about the pipeline that wrote it.
type manifest struct {
	notes map[string][]byte
	steps map[string]*pipeline.Saved
}

func readManifest(store *state.Store) (*manifest, error) {
	notes, err := store.Notes(engineNotes).List("")
	m := &manifest{notes: map[string][]byte{}, steps: map[string]*pipeline.Saved{}}
	for _, note := range notes {
		m.notes[note.Key] = note.Value
		if name, ok := strings.CutPrefix(note.Key, stepNote); ok {
			m.steps[name] = new(pipeline.Saved)
			if err := json.Unmarshal(note.Value, m.steps[name]); err != nil {
				return nil, fmt.Errorf("the stored settings of step %s are damaged: %w", name, err)
			}
		}
	}
	return m, err
}

func (m *manifest) sealed() bool { return m.notes[sealedNote] != nil }

func (m *manifest) stepNames() []string { return slices.Sorted(maps.Keys(m.steps)) }

// check refuses a pipeline that would reinterpret or orphan a step's state.
func (m *manifest) check(plan *pipeline.Pipeline, dir string, inCluster bool) error {
	var problems []string
	for _, name := range m.stepNames() {
		if differences := m.differences(plan, name); len(differences) > 0 && inCluster {
			problems = append(problems, fmt.Sprintf("step %s does not match the cluster's state:\n  %s\n"+
				"Undo the change, or start a cluster with another name.", name, strings.Join(differences, "\n  ")))
		} else if len(differences) > 0 {
			problems = append(problems, fmt.Sprintf("step %s does not match its state in %s:\n  %s\n"+
				"Undo the change, or discard that step's state with:\n  weir state reset --state %s %s",
				name, dir, strings.Join(differences, "\n  "), shellWord(dir), shellWord(name)))
		}
	}
	if problems != nil {
		return component.Usagef("%s", strings.Join(problems, "\n"))
	}
	return nil
}

func (m *manifest) differences(plan *pipeline.Pipeline, step string) []string {
	if i := slices.IndexFunc(plan.Steps, func(s pipeline.Step) bool { return s.Name == step && s.Saved != nil }); i >= 0 {
		return m.steps[step].Differences(plan.Steps[i].Saved)
	}
	return []string{"the pipeline no longer has a step of this name that holds state"}
}

func shellWord(text string) string {
	if strings.ContainsAny(text, " \t'\"$&;|<>()*?#`\\") {
		return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	return text
}

// manifestNotes leaves a cluster's settings out, since they may hold secrets and its members have them anyway.
func manifestNotes(steps []*stepNode, inCluster bool) []component.Note {
	var notes []component.Note
	for _, step := range steps {
		if step.Saved != nil {
			saved := *step.Saved
			if inCluster {
				saved.Settings, saved.Written, saved.Time = nil, nil, nil
			}
			stored, _ := json.Marshal(saved) // it holds only text and valid JSON
			notes = append(notes, component.Note{Key: stepNote + step.Name, Value: stored})
		}
	}
	return notes
}
