package engine

import (
	"github.com/weir-stream/weir/internal/component"
)

// tableVersions has, by step, the version of its table that a batch uses. It is nil if no step has a table, and is never changed.
type tableVersions []component.TableVersion

func (t tableVersions) of(step int) component.TableVersion {
	if t == nil {
		return nil
	}
	return t[step]
}

func (t tableVersions) with(e *Engine, step int, version component.TableVersion) tableVersions {
	if t.of(step) == version {
		return t
	}
	changed := make(tableVersions, len(e.steps))
	copy(changed, t)
	changed[step] = version
	return changed
}

// pinTables gives a batch the tables as they are now, unless it has them as they were.
func (s *sequencer) pinTables(b *batch) {
	e := s.engine
	for i, step := range e.steps {
		if step.Table == nil {
			continue
		}
		version := b.tables.of(i)
		// How many batches it takes to finish depends on the workers, so no table changes among them.
		if version == nil && b.finishing {
			version = s.tables.of(i)
		}
		if version == nil {
			version = step.Table.Current(func(figure string) { step.account.count(figure, 1) })
		}
		s.tables = s.tables.with(e, i, version)
	}
	b.tables = s.tables
}
