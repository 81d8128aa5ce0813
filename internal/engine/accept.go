package engine

import "github.com/weir-stream/weir/internal/component"

// acceptedNote is left by `weir state accept`, and lasts until a run has opened its outputs.
const acceptedNote = "accepted"

// Accept lets the next run go on from output files that are not as the state left them.
func (in *Inspector) Accept() error {
	commit := in.store.NewCommit()
	commit.SetNotes(engineNotes, component.Note{Key: acceptedNote, Value: []byte{1}})
	return commit.Apply()
}

func (e *Engine) forgetAcceptance() error {
	if !e.accepted {
		return nil
	}
	commit := e.store.NewCommit()
	commit.SetNotes(engineNotes, component.Note{Key: acceptedNote})
	return commit.Apply()
}
