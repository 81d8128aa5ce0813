package streamdaq

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/dialect/draft"
	"github.com/weir-stream/weir/internal/js"
	"github.com/weir-stream/weir/internal/record"
)

// The names under which a module exports its extensions.
const (
	sourceKind     = "sources"
	measureKind    = "measures"
	assessmentKind = "assessments"
)

// Extensions are the sources, measures and assessments of some JavaScript
// modules. They never change, and any number of goroutines may use them.
type Extensions struct{ all []*extension }

type extension struct {
	kind, name string
	// path is the module's, in full. host answers questions about it.
	path string
	host *js.Program
	// about is what the module says of it, less its functions.
	about record.Value
}

// hostCode describes a module's exports or, given a source's name, asks it for its input.
const hostCode = `import * as extension from %s;
(source, params) => {
  const {sources = {}, measures = {}, assessments = {}} = {...extension};
  if (source !== null) return sources[source].input(params);
  const describe = (all, needs, isGood, about) => Object.fromEntries(Object.entries(all).map(([name, x]) => {
    if (!isGood(x)) throw new Error(name + " must be " + needs);
    return [name, about(x)];
  }));
  const isFunction = f => typeof f === "function";
  return {
    sources: describe(sources, "{input(params), transform?(row, params)}", s => isFunction(s?.input), s => ({transforms: isFunction(s.transform)})),
    measures: describe(measures, "{columns, compute(data)}", m => isFunction(m?.compute) && Array.isArray(m.columns) && m.columns.length > 0,
      m => ({columns: m.columns.map(String), sortBy: m.sortByColumn ?? null, desc: Boolean(m.desc)})),
    assessments: describe(assessments, "a function", isFunction, () => ({})),
  };
}`

// LoadExtensions loads modules. A folder stands for its modules whose names do
// not start with _. With no paths the result is nil, which is also usable.
func LoadExtensions(paths ...string) (*Extensions, error) { return LoadJailed(nil, paths...) }

// LoadJailed is LoadExtensions for a server, whose pipelines might have written a module.
func LoadJailed(jail *component.Jail, paths ...string) (*Extensions, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	x := new(Extensions)
	for _, path := range paths {
		modules, err := modulesAt(path)
		if err != nil {
			return nil, err
		}
		for _, module := range modules {
			if err := x.load(module, jail); err != nil {
				return nil, err
			}
		}
	}
	return x, nil
}

func modulesAt(path string) (modules []string, err error) {
	isModule := func(name string) bool { return slices.Contains([]string{".js", ".mjs", ".ts"}, filepath.Ext(name)) }
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, component.Usagef("cannot read the extensions: %v", err)
	case !info.IsDir() && isModule(path):
		return []string{path}, nil
	case !info.IsDir():
		return nil, component.Usagef("%s is not a .js or .ts module; Weir's extensions are JavaScript, as docs/migrating-streamdaq.md shows", path)
	}
	entries, err := os.ReadDir(path)
	for _, e := range entries {
		if !e.IsDir() && isModule(e.Name()) && !strings.HasPrefix(e.Name(), "_") {
			modules = append(modules, filepath.Join(path, e.Name()))
		}
	}
	if err == nil && len(modules) == 0 {
		err = component.Usagef("%s holds no .js or .ts module", path)
	}
	return modules, err
}

func (x *Extensions) load(path string, jail *component.Jail) error {
	at := component.Position{File: path}
	code := component.Text{Value: fmt.Sprintf(hostCode, draft.Quote("./"+filepath.Base(path))), At: at}
	host, err := js.CompileFunction(code, &component.Build{Dir: filepath.Dir(path), Files: &component.Files{Jail: jail}})
	if err != nil {
		return err
	}
	exports, err := ask(host, record.Null(), record.Null())
	if err != nil {
		return component.Usagef("cannot load the extensions: %v", err)
	}
	before := len(x.all)
	for kind, members := range exports.Members() {
		for name, about := range members.Members() {
			e := &extension{kind.String(), name.String(), fullPath(path), host, about}
			known := Known(x)
			taken := map[string][]string{sourceKind: known.Inputs, measureKind: known.Measures, assessmentKind: x.names(assessmentKind)}
			if slices.Contains(taken[e.kind], e.name) {
				return at.Errorf("%q is already among the %s; choose another name", e.name, e.kind)
			}
			x.all = append(x.all, e)
		}
	}
	if len(x.all) == before {
		return at.Errorf("it exports no sources, measures or assessments")
	}
	return nil
}

func fullPath(path string) string {
	full, _ := filepath.Abs(path) // without a working directory, the module could not have been read
	return component.RealPath(full)
}

func ask(host *js.Program, args ...record.Value) (record.Value, error) {
	f, err := js.NewFunction(host)
	if err != nil {
		return record.Null(), err
	}
	answer, err := f.Call(nil, args...)
	return record.JSON(answer), err
}

func (x *Extensions) list() []*extension {
	if x == nil {
		return nil
	}
	return x.all
}

func (x *Extensions) names(kind string) (names []string) {
	for _, e := range x.list() {
		if e.kind == kind {
			names = append(names, e.name)
		}
	}
	return names
}

func (x *Extensions) find(kind, name string) *extension {
	for _, e := range x.list() {
		if e.kind == kind && e.name == name {
			return e
		}
	}
	return nil
}
