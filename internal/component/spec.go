// Package component defines how steps, inputs and outputs are declared, and the
// interfaces through which the engine runs them.
package component

import (
	"log/slog"
	"path/filepath"

	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/storage"
)

// A Spec declares a kind of step, input or output. T is Step, Input or Output.
type Spec[T any] struct {
	Kind string
	// Summary is one line, and Doc is Markdown for the reference page.
	Summary, Doc string
	// Example is a pipeline, or part of one, in YAML. A test loads it.
	Example string
	// Sides names a step's side streams: side 1, side 2 and so on.
	Sides []string
	// Ports names the settings of a keyed step that each name a stream for it to read, in place of `from`.
	Ports []string
	New   func() Builder[T]
}

// A Builder is a component's settings, and makes the component once they are decoded.
type Builder[T any] interface {
	Config
	// Build checks the settings and prepares to run. It changes nothing outside
	// the process, because `weir check` calls it too.
	Build(b *Build) (T, error)
}

// A Registry holds the kinds that pipelines may use.
type Registry struct {
	Inputs  []Spec[Input]
	Steps   []Spec[Step]
	Outputs []Spec[Output]
	// Storage holds the kinds of remote storage, each named by its scheme.
	Storage []Spec[Storage]
}

// Build is what a component may know about its pipeline.
type Build struct {
	// Name and At are the component's own.
	Name string
	At   Position
	// Schema takes every field that the component will read or edit.
	Schema *record.Schema
	// NeedsWhole, for an input, reports whether more than the schema's fields can reach an output.
	// It may be nil, and may be called only once the pipeline is built.
	NeedsWhole func() bool
	// Timing is that of the stream that reaches a step or output.
	Timing Timing
	// Ports describes the stream at each of Spec.Ports. Timing and Known are those of the first.
	Ports []Port
	// Known is what is known of that stream's fields.
	Known Facts
	// Revised says whether that stream has rows that revise earlier ones.
	Revised Revised
	// Merged says which earlier steps have left an output's records without a group or an input file.
	Merged Merged
	// Live says that some input never ends.
	Live bool
	// Dir is the folder to which the component's paths are relative.
	Dir string
	// Home is the pipeline file's folder, which Dir is not for a path from the command line.
	Home string
	// Files takes the files that the component reads and writes.
	Files *Files
	Log   *slog.Logger
	// Claim reports whether this is the pipeline's first claim to something that only one component can have.
	Claim func(name string) bool
	// Journaled says that the pipeline has a journal.
	Journaled bool
	// PastTable, if set, returns a table's rows from a journal. If it has them, the table itself must not be read.
	PastTable func(source string) (rows []byte, ok bool)
	// Inspecting says that the step will only decode and describe stored state,
	// so it must not load scripts or tables.
	Inspecting bool
}

// A Port is one of the streams that reach a step by name.
type Port struct {
	// Name is the setting's, and Stream its value.
	Name, Stream string
	Timing       Timing
	Known        Facts
}

// Revised describes the revised rows in a stream.
type Revised struct {
	// Stream names where they come from, or is empty if there are none.
	Stream string
	// Mixed says that other records come with them, and Retimed that a `time` step has placed them.
	Mixed, Retimed bool
}

// Merged names the step, if any, at which a stream's records lost their group, and that at which they lost their input file.
type Merged struct{ Groups, Files string }

// Path resolves a path that the user wrote. For one beyond the jail it returns
// a path that cannot be opened, and the pipeline is refused.
func (b *Build) Path(path string) string {
	if storage.IsRemote(path) && b.Files != nil {
		b.Files.refuse(b.At.Errorf("%s must be on this machine; only data, tables and backups may be on a server", withoutPassword(path)))
		return nowhere
	}
	resolved := path
	if !filepath.IsAbs(path) {
		resolved = filepath.Join(b.Dir, path)
	}
	if b.Files != nil && !b.Files.admit(resolved, Text{path, b.At}) {
		return nowhere
	}
	return resolved
}

// Jail returns the pipeline's jail, or nil.
func (b *Build) Jail() *Jail {
	if b.Files == nil {
		return nil
	}
	return b.Files.Jail
}

// No system call takes a path with a zero byte.
const nowhere = "\x00"
