package cli

import (
	"os"
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
)

// spareLiveRun keeps a one-shot run over FILEs from replacing what a live pipeline has written.
func (r *runCommand) spareLiveRun(path string) error {
	if len(r.pipeline.Files) == 0 && r.pipeline.Mended {
		return component.Usagef("--mended needs the files of mended rejects, after the pipeline")
	}
	dir := r.stateDir(path, true)
	if _, err := os.Stat(dir); err != nil || len(r.pipeline.Files) == 0 || r.engine.StateDir != "" {
		return nil
	}
	quiet := loader{brokers: r.loader.brokers, extensions: r.loader.extensions}
	asWritten, err := quiet.load(path, pipeline.Options{Registry: r.pipeline.Registry, Topics: r.pipeline.Topics})
	// A pipeline that does not load as it is written, as for want of a password, may still be live.
	if err == nil && !asWritten.Live {
		return nil
	}
	r.pipeline.Replay = true
	if r.pipeline.Output != "" || err == nil && !slices.ContainsFunc(asWritten.Outputs, func(o pipeline.Output) bool { return o.Kind != "stdout" }) {
		return nil
	}
	return component.Usagef("the outputs of %s belong to its live run; add -o FILE to replay these files, or --state %s to add them to that run", path, dir)
}
