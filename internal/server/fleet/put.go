package fleet

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"

	"github.com/weir-stream/weir/internal/component"
)

const maxPipelines = 1000

var validName = regexp.MustCompile(`^[\pL\pN_]([\pL\pN_. -]*[\pL\pN_-])?$`)

func checkName(name string) error {
	const longest = 100
	if len(name) > longest || !validName.MatchString(name) {
		return component.Usagef("a pipeline's name is up to %d letters, digits, spaces, dots, - and _, and starts with a letter or digit", longest)
	}
	return nil
}

// Check reports whether a definition could be put under a name. It changes nothing.
func (f *Fleet) Check(name string, d Definition) error {
	if err := checkName(name); err != nil {
		return err
	}
	_, _, err := f.newPipeline(name).build(d)
	return err
}

// An Outcome is what Put did.
type Outcome struct {
	Created bool
	// Reset names the steps whose state was discarded.
	Reset []string
	// SetAside names the files that were in the way of its outputs, as they are now called.
	SetAside []string
}

// Put starts a pipeline, or replaces one and hands its state over. If the new
// one cannot start, the old one goes on. reset discards state that would not fit.
func (f *Fleet) Put(name string, d Definition, reset bool) (*Pipeline, Outcome, error) {
	if err := checkName(name); err != nil {
		return nil, Outcome{}, err
	}
	p, created, err := f.obtain(name)
	if err != nil {
		return nil, Outcome{}, err
	}
	defer p.change.Unlock()
	if !created {
		steps, err := p.replace(d, reset)
		return p, Outcome{Reset: steps}, err
	}
	aside, err := p.create(d)
	if err != nil {
		return nil, Outcome{}, errors.Join(err, p.remove())
	}
	return p, Outcome{Created: true, SetAside: aside}, nil
}

// obtain finds or adds a pipeline, and takes its change lock.
func (f *Fleet) obtain(name string) (p *Pipeline, created bool, err error) {
	for {
		if p, created, err = f.findOrAdd(name); created || err != nil {
			return p, created, err
		}
		if p.begin() == nil {
			return p, false, nil
		}
	}
}

func (f *Fleet) findOrAdd(name string) (*Pipeline, bool, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.closed:
		return nil, false, conflictf("the server is stopping")
	case f.pipelines[name] != nil:
		return f.pipelines[name], false, nil
	case len(f.pipelines) >= maxPipelines:
		return nil, false, conflictf("a server holds up to %d pipelines; delete one first", maxPipelines)
	}
	p := f.newPipeline(name)
	// Where names ignore letter case, this is another pipeline's folder.
	if _, err := os.Lstat(p.dir); !errors.Is(err, fs.ErrNotExist) {
		return nil, false, conflictf("the name %q is too like that of another pipeline", name)
	}
	p.change.Lock()
	f.pipelines[name] = p
	return p, true, nil
}

// claim makes p the only writer of some files, and of no others.
func (f *Fleet) claim(p *Pipeline, files []component.Text) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, file := range files {
		if other := f.writers[component.RealPath(file.Value)]; other != nil && other != p {
			return conflictf("the pipeline %s already writes %s; name another file", other.Name, filepath.Base(file.Value))
		}
	}
	maps.DeleteFunc(f.writers, func(_ string, writer *Pipeline) bool { return writer == p })
	for _, file := range files {
		f.writers[component.RealPath(file.Value)] = p
	}
	return nil
}
