//go:build linux

package compat_test

import (
	"archive/zip"
	"encoding/json"
	"io/fs"
	"log/slog"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/state"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

const never = 0

// firstStoredIn gives the format in which each component first has state. A step's declaration shows
// whether it has any, but a connector's does not, so every connector is listed.
var firstStoredIn = map[string]int{
	"input file":     1,
	"input folder":   1,
	"input http":     1,
	"input kafka":    1,
	"input mqtt":     1,
	"input postgres": 2,
	"input stdin":    never,

	"step dedup":    1,
	"step diff":     1,
	"step join":     2,
	"step order":    1,
	"step resample": 2,
	"step sample":   1,
	"step script":   1,
	"step time":     1,
	"step window":   1,

	"output file":     1,
	"output http":     1,
	"output kafka":    1,
	"output mqtt":     1,
	"output postgres": 1,
	"output stdout":   never,
}

func TestEveryComponentWithStateHasAFixture(t *testing.T) {
	const next = lastReleased + 1
	if state.FormatVersion > next {
		t.Fatalf("this build writes format %d, so store the fixtures of format %d and raise lastReleased", state.FormatVersion, next)
	}
	for _, name := range componentsThatMayStore(t) {
		if first, listed := firstStoredIn[name]; !listed || first > next {
			t.Errorf("add %q to firstStoredIn: with %d if it is new and has state, or else with never", name, next)
		}
	}
	for format := 1; format <= lastReleased; format++ {
		stored := componentsInFixtures(t, format)
		for name, first := range firstStoredIn {
			if first != never && first <= format && !stored[name] {
				t.Errorf("no fixture of format %d has the %s", format, name)
			}
		}
	}
}

func componentsThatMayStore(t *testing.T) (names []string) {
	registry := builtin.Registry()
	for _, input := range registry.Inputs {
		names = append(names, "input "+input.Kind)
	}
	for _, output := range registry.Outputs {
		names = append(names, "output "+output.Kind)
	}
	// The manual's examples name these files.
	dir := t.TempDir()
	files := must.Get(txtar.ParseFile(filepath.Join("..", "..", "cmd", "weir", "testdata", "docs.txtar")))(t)
	must.Succeed(t, txtar.Write(files, dir))
	for _, step := range registry.Steps {
		if exampleHasState(t, step, dir) {
			names = append(names, "step "+step.Kind)
		}
	}
	return names
}

func exampleHasState(t *testing.T, spec component.Spec[component.Step], dir string) bool {
	root := must.Get(pipeline.ParseYAML(spec.Kind+".yaml", []byte(spec.Example)))(t)
	plan := must.Get(pipeline.Build(root, pipeline.Options{
		Registry: builtin.Registry(), Dir: dir, Log: slog.New(slog.DiscardHandler),
		LookupEnv: func(string) (string, bool) { return "value", true },
	}))(t)
	for _, step := range plan.Steps {
		if step.Kind == spec.Kind && (step.Keyed != nil || step.Retime != nil) {
			return true
		}
	}
	return false
}

// componentsInFixtures returns every word of every entry in the fixtures' pipelines, after its role.
func componentsInFixtures(t *testing.T, format int) map[string]bool {
	found := map[string]bool{}
	for _, path := range must.Get(filepath.Glob(filepath.Join(fixturesOf(format), "*.zip")))(t) {
		archive := must.Get(zip.OpenReader(path))(t)
		root := must.Get(pipeline.ParseYAML(path, must.Get(fs.ReadFile(archive, "pipeline.yaml"))(t)))(t)
		var entries struct{ Inputs, Steps, Outputs []map[string]any }
		must.Succeed(t, json.Unmarshal(root.AppendJSON(nil), &entries))
		must.Succeed(t, archive.Close())
		for role, list := range map[string][]map[string]any{"input": entries.Inputs, "step": entries.Steps, "output": entries.Outputs} {
			for _, entry := range list {
				for word := range entry {
					found[role+" "+word] = true
				}
			}
		}
	}
	return found
}
