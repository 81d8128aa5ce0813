package cli

import (
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/replay"
	"github.com/weir-stream/weir/internal/state"
)

// A replayCommand is what the commands that run a pipeline again share.
type replayCommand struct {
	registry *component.Registry
	loader   loader
	options  replay.Options
	memory   string
	quiet    bool
	asJSON   bool
	// stopProgress may be called many times.
	stopProgress func()
}

func (r *replayCommand) addFlags(cmd *cobra.Command, stateUsage string) {
	r.loader.addFlags(cmd)
	cmd.ValidArgsFunction = completePipeline
	flags := cmd.Flags()
	flags.StringVar(&r.options.StateDir, "state", "", stateUsage)
	flags.IntVar(&r.options.Workers, "workers", 0, "use `N` workers (default: one for each core)")
	flags.StringVar(&r.memory, "memory", "", "spill state to disk to stay within `SIZE` (default: a third of the machine or cgroup)")
	flags.BoolVarP(&r.quiet, "quiet", "q", false, "show no progress")
	_ = cmd.MarkFlagDirname("state") // the flag exists
}

func (r *replayCommand) addQuestionFlags(cmd *cobra.Command) {
	r.addFlags(cmd, "read the journal in `DIR`, also while its pipeline runs")
	cmd.Flags().BoolVar(&r.asJSON, "json", false, "write JSON Lines, also to a terminal")
}

// prepare takes the state folder beside a live pipeline if no input is named.
func (r *replayCommand) prepare(pipelinePath string, files []string) (err error) {
	r.options.Files, r.stopProgress = files, func() {}
	beside := strings.TrimSuffix(pipelinePath, filepath.Ext(pipelinePath)) + ".state"
	if r.options.StateDir == "" && len(files) == 0 && state.Exists(beside) {
		r.options.StateDir = beside
	}
	if !r.quiet {
		r.options.Progress = func(progress func() engine.Progress) { r.stopProgress = sync.OnceFunc(followProgress(progress)) }
	}
	r.options.Memory, err = setLimits(r.options.Workers, r.memory)
	return err
}

func (r *replayCommand) builder(path string) replay.Builder {
	return func(options pipeline.Options) (*pipeline.Pipeline, error) {
		options.Registry, options.Log = r.registry, slog.New(slog.DiscardHandler)
		return r.loader.load(path, options)
	}
}

// rowsTo returns where a question's rows go.
func (r *replayCommand) rowsTo(cmd *cobra.Command, layout tableLayout) *rowPrinter {
	return newRowPrinter(cmd.OutOrStdout(), layout, r.asJSON, func() { r.stopProgress() })
}

func printWarnings(cmd *cobra.Command, warnings []string) {
	for _, warning := range warnings {
		cmd.PrintErrln("warning:", warning)
	}
}

func newTrace(registry *component.Registry) *cobra.Command {
	r := &replayCommand{registry: registry}
	var question replay.Question
	cmd := &cobra.Command{
		Use:   "trace PIPELINE [FILE...] --where EXPR",
		Short: "Show the input records behind some rows",
		Long: "Show the input records behind the rows for which EXPR is true, in open windows too.\n" +
			"It reads a state's journal, or FILEs, or the pipeline's own inputs, and writes no output.",
		Example: `  weir trace usage.yaml --state usage.state --where 'customer == "acme" && window_start == "2026-03-01T00:00:00Z"'`,
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := r.prepare(args[0], args[1:]); err != nil {
				return err
			}
			rows := r.rowsTo(cmd, tracedCells)
			traced, err := replay.Trace(cmd.Context(), r.builder(args[0]), question, r.options, rows.print)
			if err := errors.Join(err, rows.flush()); err != nil {
				return err
			}
			printWarnings(cmd, traced.Warnings)
			cmd.PrintErrf("%s, from %s\n", plural(traced.Rows, "row"), plural(traced.Records, "input record"))
			return nil
		},
	}
	r.addQuestionFlags(cmd)
	cmd.Flags().StringVar(&question.Where, "where", "", "trace the rows for which `EXPR` is true")
	cmd.Flags().StringVar(&question.Step, "step", "", "take the rows of `STEP`, or STEP.SIDE (default: the last step)")
	_ = cmd.MarkFlagRequired("where") // the flag exists
	return cmd
}

func newCompare(registry *component.Registry) *cobra.Command {
	r := &replayCommand{registry: registry}
	var key []string
	cmd := &cobra.Command{
		Use:   "compare OLD NEW [FILE...]",
		Short: "Show the rows that another pipeline would change",
		Long: "Run two pipelines over the same input, and show the rows of their last steps that differ, in open windows too.\n" +
			"Over a journal, OLD has the tables as they were, and NEW the tables as they are now. No output is written.",
		Example: "  weir compare usage.yaml new-prices.yaml --state usage.state",
		Args:    cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := r.prepare(args[0], args[2:]); err != nil {
				return err
			}
			rows := r.rowsTo(cmd, comparedCells)
			compared, err := replay.Compare(cmd.Context(), r.builder(args[0]), r.builder(args[1]), key, r.options, rows.print)
			if err := errors.Join(err, rows.flush()); err != nil {
				return err
			}
			printWarnings(cmd, compared.Warnings)
			cmd.PrintErr(formatCompared(compared))
			return nil
		},
	}
	r.addQuestionFlags(cmd)
	cmd.Flags().StringSliceVar(&key, "key", nil, "pair rows by these `FIELDS` (default: the last window's bounds and key)")
	return cmd
}

func newRebuild(registry *component.Registry) *cobra.Command {
	r := &replayCommand{registry: registry}
	var steps []string
	cmd := &cobra.Command{
		Use:   "rebuild PIPELINE [FILE...]",
		Short: "Give new and changed steps the state that they would have had",
		Long: "Make the state of new and changed steps, and of those after them, what it would have been, from the journal or from FILEs.\n" +
			"The pipeline must be stopped. No output is written, and closed rows are not sent again.",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := r.prepare(args[0], args[1:]); err != nil {
				return err
			}
			rebuilt, err := replay.Rebuild(cmd.Context(), r.builder(args[0]), steps, r.options)
			r.stopProgress()
			if err != nil {
				return err
			}
			printWarnings(cmd, rebuilt.Warnings)
			if len(rebuilt.Steps) > 0 {
				cmd.PrintErrf("rebuilt %s from %s\n", strings.Join(rebuilt.Steps, ", "), plural(rebuilt.Read, "record"))
			}
			if rebuilt.Counted > 0 {
				cmd.PrintErrf("%s now counted, and no longer open\n", plural(rebuilt.Counted, "reject"))
			}
			if rebuilt.Unsure > 0 {
				return exitStatus(statusRejects)
			}
			return nil
		},
	}
	r.addFlags(cmd, "the state folder, `DIR`")
	cmd.Flags().StringArrayVar(&steps, "step", nil, "also rebuild from `STEP` on, as after an edit to a script's file")
	_ = cmd.MarkFlagRequired("state") // the flag exists
	return cmd
}

func newForget(registry *component.Registry) *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "forget FIELD=VALUE...",
		Short: "Erase a key from every step, the journal and the kept rejects",
		Long: "Remove a key from every step, and its records and table rows from the journal and the kept rejects, down to the bytes on disk.\n" +
			"The pipeline must be stopped. Outputs and backups are left as they are.",
		Example: "  weir state forget customer=acme --state usage.state",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, arg := range args {
				field, value, _ := strings.Cut(arg, "=")
				forgotten, err := replay.Forget(cmd.Context(), dir, registry, field, value)
				if err != nil {
					return err
				}
				printWarnings(cmd, forgotten.Warnings)
				cmd.PrintErrf("forgot %s: %s of state, %s and %s in the journal, and %s\n", field,
					plural(forgotten.State, "piece"), plural(forgotten.Records, "record"), plural(forgotten.TableRows, "table row"), plural(forgotten.Rejects, "reject"))
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&dir, "state", "", "the state folder, `DIR`")
	_ = errors.Join(cmd.MarkFlagDirname("state"), cmd.MarkFlagRequired("state")) // the flag exists
	return cmd
}
