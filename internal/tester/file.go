// Package tester runs users' tests of their pipelines: the real engine and
// steps, between stand-ins for the inputs and outputs, on a virtual clock.
package tester

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// Suffix ends the name of a file of tests.
const Suffix = ".test.yaml"

// A file is a file of tests.
type file struct {
	path     string
	text     string
	pipeline string
	env      component.Map[string]
	tests    []test
}

func (f *file) Settings() []component.Setting {
	return []component.Setting{
		{Name: "pipeline", Into: &f.pipeline, Doc: "the pipeline to test"},
		{Name: "env", Into: &f.env, Doc: "values for ${env:NAME}"},
		{Name: "tests", Into: &f.tests, Required: true, Doc: "a list, each with `name` and `do`"},
	}
}

type test struct {
	name    component.Text
	now     *component.Text
	actions []action
}

func (t *test) Settings() []component.Setting {
	return []component.Setting{
		{Name: "name", Into: &t.name, Required: true, Doc: "what the test shows"},
		{Name: "now", Into: &t.now, Doc: "the time at which the clock starts"},
		{Name: "do", Into: &t.actions, Required: true, Doc: "a list of " + strings.Join(verbs, ", ")},
	}
}

// What an action can do.
const (
	give    = "give"
	advance = "advance"
	restart = "restart"
	finish  = "finish"
	expect  = "expect"
	rejects = "rejects"
	state   = "state"
)

var verbs = []string{give, advance, restart, finish, expect, rejects, state}

// An action is one entry of `do`.
type action struct {
	verb string
	at   component.Position
	// targets holds what is given or expected, by name. The name is empty if none was written.
	targets           component.Map[*component.Node]
	by                time.Duration
	envelope, partial bool
}

func (a *action) Settings() []component.Setting {
	return []component.Setting{{Name: "envelope", Into: &a.envelope}, {Name: "partial", Into: &a.partial}}
}

// DecodeNode implements component.NodeDecoder.
func (a *action) DecodeNode(n *component.Node, _ *record.Schema) error {
	entries := n.Entries
	if n.Kind == component.ScalarNode {
		entries = component.Map[*component.Node]{{Name: n.Text, At: n.At, Value: &component.Node{At: n.At}}}
	}
	options := &component.Node{Kind: component.MapNode}
	var value *component.Node
	for _, e := range entries {
		switch {
		case e.Name == "envelope" || e.Name == "partial":
			options.Entries = append(options.Entries, e)
		case !slices.Contains(verbs, e.Name):
			return e.At.Unknown("action", e.Name, verbs)
		case value != nil:
			return e.At.Errorf("%q and %q are both in one action; start each with its own -", a.verb, e.Name)
		default:
			a.verb, a.at, value = e.Name, e.At, e.Value
		}
	}
	if value == nil {
		return n.At.Errorf("expected one of %s", strings.Join(verbs, ", "))
	}
	if err := component.Decode(options, a, nil); err != nil {
		return err
	}
	return a.decodeValue(value)
}

func (a *action) decodeValue(value *component.Node) (err error) {
	switch a.verb {
	case restart, finish:
		if value.Kind != component.NullNode {
			return value.At.Errorf("`%s` stands alone: - %[1]s", a.verb)
		}
	case advance:
		if a.by, err = component.ParseDuration(value.Text); err != nil || a.by < 0 {
			return value.At.Errorf("`advance` takes a duration such as 500ms, 90s, 1h30m or 7d")
		}
	default:
		a.targets = value.Entries
		if value.Kind != component.MapNode {
			a.targets = component.Map[*component.Node]{{At: a.at, Value: value}}
		}
		for _, target := range a.targets {
			isRecord := target.Value.Kind == component.ScalarNode && !strings.ContainsAny(target.Value.Text, ".\n")
			if target.Value.Kind == component.MapNode || isRecord || a.verb == rejects && target.Name != "" {
				return target.At.Errorf("`%s` takes a list of records or a file; put even one record in a list, as in [{id: 1}]", a.verb)
			}
		}
	}
	return nil
}

func readFile(path string) (*file, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, component.Usagef("cannot read the tests: %v", err)
	}
	root, err := pipeline.ParseYAML(path, text)
	if err != nil {
		return nil, err
	}
	f := &file{path: path, text: string(text)}
	if err := component.Decode(root, f, nil); err != nil {
		return nil, err
	}
	if f.pipeline == "" {
		f.pipeline = strings.TrimSuffix(filepath.Base(path), Suffix) + ".yaml"
	}
	return f, nil
}

// beside resolves a path that the file names.
func (f *file) beside(path string) string {
	return (&component.Build{Dir: filepath.Dir(f.path)}).Path(path)
}

func (f *file) lookupEnv(name string) (string, bool) {
	for _, e := range f.env {
		if e.Name == name {
			return e.Value, true
		}
	}
	return os.LookupEnv(name)
}

// Find returns the files of tests that a path stands for: itself, those under a
// folder, or the one beside a pipeline.
func Find(path string) (found []string, err error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, component.Usagef("cannot find tests: %v", err)
	case strings.HasSuffix(path, Suffix):
		return []string{path}, nil
	case !info.IsDir():
		beside := strings.TrimSuffix(path, filepath.Ext(path)) + Suffix
		if _, err := os.Stat(beside); errors.Is(err, fs.ErrNotExist) {
			return nil, component.Usagef("%s has no tests; write them in %s", path, beside)
		}
		return []string{beside}, nil
	}
	root := path + string(filepath.Separator)
	err = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && name != root && (entry.Name() == "node_modules" || entry.Name()[0] == '.') {
			return filepath.SkipDir
		}
		if strings.HasSuffix(name, Suffix) {
			found = append(found, name)
		}
		return err
	})
	if err == nil && len(found) == 0 {
		return nil, component.Usagef("there is no file named *%s under %s", Suffix, path)
	}
	return found, err
}
