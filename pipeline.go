package weir

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/weir-stream/weir/internal/cli"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/dialect"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// A Pipeline has been checked, and may be run any number of times, also at once.
type Pipeline struct {
	root       *component.Node
	dir        string
	components []Component
}

// Load reads and checks any file that `weir run` takes. Paths in it are relative to the file.
func Load(path string, components ...Component) (*Pipeline, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parse(path, text, components)
}

// Parse checks a pipeline's text. Paths in it are relative to the working directory.
func Parse(text string, components ...Component) (*Pipeline, error) {
	return parse("pipeline", []byte(text), components)
}

func parse(path string, text []byte, components []Component) (*Pipeline, error) {
	translation, err := dialect.Read(path, text, dialect.Options{})
	if err != nil {
		return nil, err
	}
	p := &Pipeline{root: translation.Pipeline, dir: filepath.Dir(path), components: components}
	if _, err := p.build(Options{}, pipeline.Options{}); err != nil {
		return nil, err
	}
	return p, nil
}

// Options says how to run a pipeline. The zero value runs it once, as written.
type Options struct {
	// Input replaces the pipeline's inputs. It is a [Source]'s Read.
	Input func(ctx context.Context, feed *Feed) error
	// Live is that Source's Live.
	Live bool
	// Output replaces the pipeline's outputs, and takes the last step's records.
	// It is a [Sink]'s Write, so a record counts as delivered when it returns.
	Output func(Record) error
	// Rejects replaces the pipeline's `rejects` in the same way.
	Rejects func(Record) error

	// State is a folder, which makes the run durable. A live input needs one.
	State string
	// Finish makes a durable run close its windows, and seal its state, at the end of input.
	Finish bool
	// Once ends each live input when it is caught up. Finish implies it.
	Once bool
	// CloseThrough, unless it is zero, closes every window that ends by then, once the input at hand is read. The state is not sealed.
	CloseThrough time.Time

	// Workers defaults to one for each core.
	Workers int
	// Memory is a budget in bytes for the whole process, within which state
	// spills to disk. It defaults to a third of the machine or cgroup.
	Memory int64
	// Log defaults to [slog.Default].
	Log *slog.Logger
}

// A Summary accounts for one run.
type Summary struct {
	Read, Written, Rejected int64
	// Suspended says that the next run goes on from this one's state.
	Suspended bool
	// Warnings are about things such as a field that no record had.
	Warnings []string
}

// ErrRejects is wrapped by the error of a run that is otherwise complete, but
// that rejected records when neither the pipeline nor [Options] named a place for them.
var ErrRejects = errors.New("records were rejected")

// Run runs the pipeline until its input ends or ctx does. When ctx ends, a
// durable run commits and returns nil; any other writes no file and returns an
// error that wraps ctx's.
func (p *Pipeline) Run(ctx context.Context, options Options) (Summary, error) {
	if options.Log == nil {
		options.Log = slog.Default()
	}
	plan, err := p.build(options, pipeline.Options{})
	if err != nil {
		return Summary{}, err
	}
	var through *record.Time
	if !options.CloseThrough.IsZero() {
		through = new(record.TimeOf(options.CloseThrough))
	}
	run := engine.New(plan, engine.Options{
		StateDir: options.State, Finish: options.Finish, Once: options.Once, CloseThrough: through,
		Workers: options.Workers, Memory: options.Memory, Stdin: os.Stdin, Stdout: os.Stdout, Log: options.Log,
	})
	err = run.Run(ctx)
	s := run.Summary()
	switch {
	case errors.Is(err, engine.ErrInterrupted):
		err = fmt.Errorf("%w: %w", err, ctx.Err())
	case err != nil:
	case errors.Is(run.Unclosed(), engine.ErrNotOpen):
		err = fmt.Errorf("stopped before closing: %w", ctx.Err())
	case run.Unclosed() != nil:
		err = run.Unclosed()
	case options.Finish && s.Suspended:
		err = fmt.Errorf("stopped before finishing: %w", ctx.Err())
	case s.Rejected > 0 && !plan.RejectsNamed:
		err = fmt.Errorf("%w (%d), and Options.Rejects is not set; the first is %s", ErrRejects, s.Rejected, s.FirstRejects[0])
	case s.RejectedEarlier > 0:
		err = fmt.Errorf("%w (%d) by an earlier run, which crashed or failed; they are in the state folder", ErrRejects, s.RejectedEarlier)
	}
	return Summary{s.Read, s.Written, s.Rejected, s.Suspended, s.Warnings}, err
}

// The kinds that stand for the functions in Options. The first is part of the state format.
const (
	inputKind   = "go input"
	outputKind  = "go output"
	rejectsKind = "go rejects"
)

// build makes the plan for one run.
func (p *Pipeline) build(options Options, o pipeline.Options) (*pipeline.Pipeline, error) {
	o.Dir, o.Log, o.DefaultRejects = p.dir, options.Log, func(bool) string { return pipeline.RejectsIn(options.State) }
	var standIns []Component
	if options.Input != nil {
		o.InputKind = inputKind
		standIns = append(standIns, Input(inputKind, "", func(*Setup, struct{}) (Source, error) {
			return Source{Read: options.Input, Live: options.Live}, nil
		}))
	}
	receive := func(kind string, write func(Record) error) string {
		if write == nil {
			return ""
		}
		standIns = append(standIns, Output(kind, "", func(*Setup, struct{}) (Sink, error) { return Sink{Write: write}, nil }))
		return kind
	}
	o.OutputKind, o.RejectsKind = receive(outputKind, options.Output), receive(rejectsKind, options.Rejects)
	var err error
	if o.Registry, err = newRegistry(append(standIns, p.components...)); err != nil {
		return nil, err
	}
	return pipeline.Build(p.root, o)
}

// Main is the weir command, with more components. It takes the process's
// arguments and signals, and returns the exit status:
//
//	func main() { os.Exit(weir.Main(myStep)) }
func Main(components ...Component) int {
	registry, err := newRegistry(components)
	if err != nil {
		fmt.Fprintln(os.Stderr, "weir:", err)
		return 1
	}
	return cli.Main(registry)
}
