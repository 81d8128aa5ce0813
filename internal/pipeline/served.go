package pipeline

import (
	"path/filepath"

	"github.com/weir-stream/weir/internal/component"
)

// ServedRejects is a server's RejectsIn. The file is beside the state folder, which a pipeline's jail keeps it out of.
func ServedRejects(stateDir string) string {
	return filepath.Join(component.RealPath(filepath.Join(filepath.Dir(stateDir), "rejects")), "rejects.jsonl")
}

// KeptRejects returns the file that has a state's rejects if they have no named place, whoever runs it.
func KeptRejects(stateDir string) string {
	dir := component.RealPath(stateDir)
	// A server's are at .weir/pipelines/NAME/state.
	pipelines := filepath.Dir(filepath.Dir(dir))
	if filepath.Base(pipelines) == "pipelines" && filepath.Base(filepath.Dir(pipelines)) == component.PrivateDir {
		return ServedRejects(dir)
	}
	return RejectsIn(stateDir)
}
