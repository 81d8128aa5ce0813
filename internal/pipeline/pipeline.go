// Package pipeline reads a pipeline file and builds its components into a plan
// that the engine can run.
package pipeline

import (
	"cmp"
	"log/slog"
	"path/filepath"
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/expr"
	"github.com/weir-stream/weir/internal/record"
)

// A Pipeline is a checked plan. It serves one run.
type Pipeline struct {
	Schema *record.Schema
	// Timing is that of the inputs together, which share one watermark.
	Timing  component.Timing
	Inputs  []Input
	Steps   []Step
	Outputs []Output
	// Rejects is nil when rejected records have nowhere to go.
	Rejects *Output
	// RejectsNamed says that the user chose Rejects.
	RejectsNamed bool
	// Statistics takes a record for each file and group, or is nil.
	Statistics *Output
	// Journal is how much of its input a durable run keeps, or nil.
	Journal *time.Duration
	// Live says that some input never ends.
	Live bool
	// Registry and Files are what it was built from, and the files that it uses.
	Registry *component.Registry
	Files    *component.Files

	// foreign says that it stands for another system's file, in which any field may be absent.
	foreign bool
}

// KeepsJournal reports whether a durable run adds to a journal.
func (p *Pipeline) KeepsJournal() bool { return p.Journal != nil && *p.Journal > 0 }

// An Input is a built input.
type Input struct {
	Name, Kind string
	component.Input
	// Settings are as they were given, in their long form, with the environment's values.
	Settings *component.Node
	Timing   component.Timing
	// Needs is what the pipeline needs of its records.
	Needs Needs

	known component.Facts
}

// A Step is a built step. Steps refer only to inputs and earlier steps.
type Step struct {
	Name, Kind string
	component.Step
	// From has all the streams that feed it, by any port.
	From From
	// Ports is nil for a step that names none.
	Ports []Port
	// PortsAgree says that it has ports, and that their records come in step with one watermark.
	PortsAgree bool
	Sides      []string
	// Timing is that of the stream that reaches it, or its first port.
	Timing  component.Timing
	Sources SourceClocks
	// MovesTime says that its records may show another time than the one that they have, which then takes its place.
	MovesTime bool
	// Digest is a hash of its settings and those of every step before it.
	Digest uint64
	// Saved is set for a step that holds state.
	Saved *Saved
	// Reads is what the step itself takes from the records that reach it, and Needs what later ones need of those that leave it.
	Reads, Needs Needs

	at component.Position
	// conditional says that it has `when`, and lets some records past.
	conditional bool
	// before is what is known of the records that reach it, and after of those that leave it.
	before, after component.Facts
	// revised describes the revised rows of earlier steps that it passes on.
	revised component.Revised
}

// An Output is a built output.
type Output struct {
	Name, Kind string
	component.Output
	// Settings are as an Input's.
	Settings *component.Node
	From     From
	When     *expr.Expr
	// Timing is that of the stream that reaches it.
	Timing component.Timing
	// ReadsFields says that records must reach it with their fields indexed.
	ReadsFields bool
}

// From is the streams that feed a step or output.
type From struct {
	Inputs  []int
	Streams []Stream
}

// SortedStreams are in the pipeline's order, so that a union does not depend on how `from` is written.
func (f From) SortedStreams() []Stream {
	return slices.SortedFunc(slices.Values(f.Streams), func(a, b Stream) int {
		return cmp.Or(cmp.Compare(a.Step, b.Step), cmp.Compare(a.Side, b.Side))
	})
}

// A Stream is one side of a step.
type Stream struct {
	Step int
	Side component.Side
}

// Options are what the pipeline file does not say.
type Options struct {
	Registry *component.Registry
	// Dir is the folder to which the file's paths are relative.
	Dir       string
	LookupEnv func(name string) (string, bool)
	Log       *slog.Logger
	// Jail, if set, confines the pipeline's files. Dir must then be absolute.
	Jail *component.Jail

	// Files, Output and Rejects replace the file's inputs, outputs and rejects.
	// They are relative to the working directory, and - is a standard stream.
	Files           []string
	Output, Rejects string
	// Mended says that Files hold mended rejects.
	Mended bool
	// Replay leaves out the file's rejects and statistics, which belong to another run.
	Replay bool
	// InputKind, OutputKind and RejectsKind replace them with components that take no settings.
	InputKind, OutputKind, RejectsKind string
	// Reads and Writes are other files that the command uses, which outputs must keep clear of.
	Reads, Writes []string
	// Topics is a folder whose files stand for the topics of brokers.
	Topics string
	// Tables, if set, gives tables as a journal has them.
	Tables func(source string) (rows []byte, ok bool)
	// Envelope makes every output write envelopes.
	Envelope bool
	// DefaultRejects gives the file for rejects when none is named, or "" for none.
	DefaultRejects func(live bool) string
}

// RejectsIn returns a state folder's file for rejects that have no named place, or "" if there is no folder.
func RejectsIn(stateDir string) string {
	if stateDir == "" {
		return ""
	}
	return filepath.Join(stateDir, "rejects.jsonl")
}
