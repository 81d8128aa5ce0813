package fleet

import (
	"errors"
	"io/fs"
	"os"
	"regexp"
	"sync"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/server/host"
)

const maxPipelines = 1000

var validName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN_]([\pL\pN_. -]*[\pL\pN_-])?$`) })

func checkName(name string) error {
	const longest = 100
	if len(name) > longest || !validName().MatchString(name) {
		return component.Usagef("a pipeline's name is up to %d letters, digits, spaces, dots, - and _, and starts with a letter or digit", longest)
	}
	return nil
}

// Check returns why a definition could not be put under a name, or nil. It changes nothing.
func (f *Fleet) Check(name string, d host.Definition) (*host.Failure, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	c, err := f.newPipeline(name).load(f.life, d)
	if err != nil {
		return nil, err
	}
	c.process.Kill()
	return c.Failure, nil
}

// An Outcome is what Put did.
type Outcome struct {
	Created bool
	// Reset names the steps whose state was discarded.
	Reset []string
	// SetAside names the files that were in the way of its outputs, as they are now called.
	SetAside []string
}

// Misfits says what to do about state that a replacement cannot take over.
type Misfits int

// The choices.
const (
	Refuse Misfits = iota
	Reset
	Rebuild
)

// Put starts a pipeline, or replaces one and hands its state over. If the new
// one cannot start, the old one goes on.
func (f *Fleet) Put(name string, d host.Definition, misfits Misfits) (*Pipeline, Outcome, error) {
	if err := checkName(name); err != nil {
		return nil, Outcome{}, err
	}
	p, created, err := f.obtain(name)
	if err != nil {
		return nil, Outcome{}, err
	}
	defer p.change.Unlock()
	if !created {
		steps, err := p.replace(d, misfits)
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
	case f.life.Err() != nil:
		return nil, false, host.Conflictf("the server is stopping")
	case f.pipelines[name] != nil:
		return f.pipelines[name], false, nil
	case len(f.pipelines) >= maxPipelines:
		return nil, false, host.Conflictf("a server holds up to %d pipelines; delete one first", maxPipelines)
	}
	p := f.newPipeline(name)
	// Where names ignore letter case, this is another pipeline's folder.
	if _, err := os.Lstat(p.dir); !errors.Is(err, fs.ErrNotExist) {
		return nil, false, host.Conflictf("the name %q is too like that of another pipeline", name)
	}
	p.change.Lock()
	f.pipelines[name] = p
	return p, true, nil
}
