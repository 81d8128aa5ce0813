package cli

import (
	"os"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/storage"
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
	if r.pipeline.Output != "" || r.liveOutputs || err == nil && !slices.ContainsFunc(asWritten.Outputs, func(o pipeline.Output) bool { return o.Kind != "stdout" }) {
		return nil
	}
	return component.Usagef("the outputs of %s belong to its live run; add -o FILE to replay these files, or --state %s to add them to that run, "+
		"or --live-outputs to send the results to its servers", path, dir)
}

// spareResults keeps a one-shot run over mended rejects from replacing the results of all the other records.
func (r *runCommand) spareResults(plan *pipeline.Pipeline) error {
	writesFile := slices.ContainsFunc(plan.Outputs, func(o pipeline.Output) bool { return o.Kind == "file" })
	if !r.pipeline.Mended || r.engine.StateDir != "" || r.pipeline.Output != "" || !writesFile {
		return nil
	}
	return component.Usagef("with no state, this run would replace the pipeline's output files with the results of the mended records alone; " +
		"add the --state of the run that rejected them, or -o FILE to get those results apart, or mend the input and run it all again")
}

// serverKinds are the outputs that write to a server, which cannot take back what it was sent.
var serverKinds = []string{"kafka", "mqtt", "http", "postgres"}

// spareServers keeps a trial over FILEs from reaching the servers that the pipeline names.
func (r *runCommand) spareServers(plan *pipeline.Pipeline) error {
	if len(r.pipeline.Files) == 0 || r.engine.StateDir != "" || r.liveOutputs {
		return nil
	}
	var servers []string
	outputs := []*pipeline.Output{plan.Rejects, plan.Statistics}
	for i := range plan.Outputs {
		outputs = append(outputs, &plan.Outputs[i])
	}
	for _, output := range outputs {
		if output != nil && slices.Contains(serverKinds, output.Kind) {
			servers = append(servers, output.Name)
		}
	}
	for _, file := range plan.Files.Written() {
		if storage.IsRemote(file.Value) && file.At != (component.Position{}) {
			servers = append(servers, file.Value)
		}
	}
	if servers == nil {
		return nil
	}
	return component.Usagef("this run reads FILEs in place of the pipeline's inputs, and would write to a server (%s); "+
		"add -o FILE, and --rejects FILE if need be, to try it out, or --live-outputs to send the results", strings.Join(servers, ", "))
}
