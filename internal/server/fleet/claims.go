package fleet

import (
	"path/filepath"
	"slices"
	"sync"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/server/host"
)

// claims keep two pipelines from writing one file, or taking the same files from a folder.
type claims struct {
	mu   sync.Mutex
	held map[*Pipeline]claim
}

type claim struct {
	// written holds real paths.
	written []string
	takes   []host.Intake
}

// take replaces p's claim. A folder that p already shares, or that it had before this start, is not refused now.
func (c *claims) take(p *Pipeline, o host.Outline, isRestored bool) error {
	wanted := claim{takes: o.Takes}
	for _, path := range o.Written {
		wanted.written = append(wanted.written, component.RealPath(path))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for other, theirs := range c.held {
		if other == p {
			continue
		}
		for _, path := range wanted.written {
			if slices.Contains(theirs.written, path) {
				return host.Conflictf("the pipeline %s already writes %s; name another file", other.Name, filepath.Base(path))
			}
		}
		switch folder := wanted.competesFor(theirs); {
		case folder == "":
		case isRestored || c.held[p].competesFor(theirs) != "":
			p.log.Warn("two pipelines take the same files, and each file goes to only one", "other", other.Name, "folder", folder)
		default:
			return host.Conflictf("the pipeline %s already takes those files from %s, and each file would go to only one of the two; "+
				"give each its own folder or `pattern`, or give both `leave: true`", other.Name, folder)
		}
	}
	c.held[p] = wanted
	return nil
}

func (c claim) competesFor(other claim) (folder string) {
	for _, intake := range c.takes {
		if slices.ContainsFunc(other.takes, intake.Competes) {
			return intake.Folder
		}
	}
	return ""
}

func (c *claims) release(p *Pipeline) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.held, p)
}
