package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-stream/weir/internal/cluster"
	"github.com/weir-stream/weir/internal/collector"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/pipeline"
)

type runCommand struct {
	pipeline pipeline.Options
	engine   engine.Options
	loader   loader
	watch    watch

	summaryPath, memory, profilePath, cluster string
	closeThrough                              string
	quiet, failOnChecks, liveOutputs          bool
}

func newRun(registry *component.Registry) *cobra.Command {
	r := &runCommand{pipeline: pipeline.Options{Registry: registry}}
	cmd := &cobra.Command{
		Use:   "run PIPELINE [FILE...]",
		Short: "Run a pipeline",
		Long: "Run a pipeline. FILEs replace its inputs; with no inputs at all it reads standard input.\n" +
			"Data goes to standard output, and progress and the summary to standard error.",
		Example:           "  weir run usage.yaml readings/*.csv -o usage.csv\n  weir run usage.yaml --state usage.state",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completePipeline,
		RunE:              r.run,
	}
	r.loader.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&r.pipeline.Output, "output", "o", "", "write the last step's records to `FILE`, in place of the outputs")
	flags.StringVar(&r.pipeline.Rejects, "rejects", "", "write rejected records to `FILE`")
	flags.BoolVar(&r.pipeline.Mended, "mended", false, "the FILEs hold mended rejects, which enter at the steps that refused them")
	flags.BoolVar(&r.liveOutputs, "live-outputs", false, "let a one-shot run over FILEs write to the pipeline's servers")
	flags.StringVar(&r.summaryPath, "summary", "", "write the counts to `FILE` as JSON")
	flags.BoolVar(&r.pipeline.Envelope, "envelope", false, `write {"key", "meta", "payload"} in place of each payload`)
	flags.StringVar(&r.pipeline.Topics, "topics", "", "use `DIR`/TOPIC.jsonl, in envelope form, in place of each Kafka or MQTT topic")
	flags.IntVar(&r.engine.Workers, "workers", 0, "use `N` workers (default: one for each core)")
	flags.StringVar(&r.memory, "memory", "", "spill state to disk to stay within `SIZE` (default: a third of the machine or cgroup)")
	flags.StringVar(&r.engine.StateDir, "state", "", "keep state in `DIR`, and go on from there")
	flags.StringVar(&r.cluster, "cluster", "", "share the Kafka input's partitions with every other process that gives this `NAME`")
	flags.BoolVar(&r.engine.Finish, "finish", false, "at the end of input, close all windows and seal the state")
	flags.StringVar(&r.closeThrough, "close-through", "", "once the input at hand is read, close every window that ends by `TIME`")
	flags.BoolVar(&r.engine.Once, "once", false, "stop when live inputs are caught up")
	flags.BoolVar(&r.failOnChecks, "fail-on-checks", false, "exit with status 1 if any check failed; warnings do not count")
	flags.BoolVarP(&r.quiet, "quiet", "q", false, "show no progress, and no summary unless something needs attention")
	flags.StringVar(&r.profilePath, "cpu-profile", "", "write a Go CPU profile to `FILE`")
	r.watch.addFlags(cmd)
	_ = cmd.MarkFlagDirname("state") // the flag exists
	return cmd
}

func (r *runCommand) run(cmd *cobra.Command, args []string) (err error) {
	defer func() { r.watch.reportUnstarted(cmd, args[0], err) }()
	if r.engine.Memory, err = setLimits(r.engine.Workers, r.memory); err != nil {
		return err
	}
	log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	r.pipeline.Files, r.pipeline.Log = args[1:], log
	if r.cluster == "" {
		r.pipeline.DefaultRejects = func(live bool) string { return pipeline.RejectsIn(r.stateDir(args[0], live)) }
	} else if r.engine.Finish || r.engine.Once {
		return component.Usagef("a cluster has no end of input, so it cannot take --finish or --once; `time.idle` closes its last windows")
	} else if r.closeThrough != "" {
		return component.Usagef("a cluster's members cannot agree on what input is at hand, so it cannot take --close-through")
	}
	r.pipeline.Reads = []string{args[0]}
	if r.summaryPath != "" {
		r.pipeline.Writes = []string{r.summaryPath}
	}
	if err := r.spareLiveRun(args[0]); err != nil {
		return err
	}
	r.watch.prepare(&r.pipeline)
	plan, err := r.loader.load(args[0], r.pipeline)
	if err != nil {
		return err
	}
	r.engine.StateDir = r.stateDir(args[0], plan.Live)
	if err := cmp.Or(r.spareServers(plan), r.spareResults(plan), r.checkFiles(plan)); err != nil {
		return err
	}
	if r.closeThrough != "" {
		through, err := engine.ParseTime(plan, r.closeThrough)
		if err != nil {
			return fmt.Errorf("--close-through: %w", err)
		}
		r.engine.CloseThrough = &through
	}
	r.engine.Stdin, r.engine.Stdout, r.engine.Log = cmd.InOrStdin(), cmd.OutOrStdout(), log

	collector.Pace(plan.Live)
	execute, onward := (*engine.Engine).Run, aloneFrom(r.engine.StateDir)
	if r.cluster != "" {
		member, err := cluster.New(plan, cluster.Options{Name: r.cluster, StateDir: r.engine.StateDir, Memory: r.engine.Memory, Log: log})
		if err != nil {
			return err
		}
		execute = func(run *engine.Engine, ctx context.Context) error { return member.Run(ctx, run) }
		r.watch.member, onward = member, whereabouts{rejects: "the topic " + member.RejectsTopic()}
	}

	stopProfile, err := startProfile(r.profilePath)
	if err != nil {
		return err
	}
	run, stopWatching, err := r.watch.start(cmd, args[0], plan, r.engine)
	if err != nil {
		return err
	}
	start, stopProgress := time.Now(), func() {}
	if !r.quiet {
		stopProgress = showProgress(plan, run.Progress)
	}
	err = execute(run, cmd.Context())
	stopProgress()
	if err == nil && errors.Is(run.Unclosed(), engine.ErrNotOpen) {
		err = errors.New("stopped before closing; run the same command again")
	} else if err == nil {
		err = run.Unclosed()
	}
	if errors.Is(err, component.ErrReaderGone) && !lostOnlyOutput(plan, err) {
		err = errors.New("the reader of one output went away, so the others are not complete")
	}
	if err := errors.Join(err, stopProfile(), stopWatching(err)); err != nil {
		return err
	}
	return r.report(cmd, plan, run.Summary(), time.Since(start), onward)
}

// checkFiles finds, before anything is written, what the pipeline file cannot show.
func (r *runCommand) checkFiles(plan *pipeline.Pipeline) error {
	if r.summaryPath != "" {
		dir := filepath.Dir(component.RealPath(r.summaryPath))
		if _, err := os.Stat(dir); err != nil {
			return component.Usagef("cannot write the summary: there is no folder %s", filepath.Dir(r.summaryPath))
		}
		if r.engine.StateDir != "" && strings.HasPrefix(dir+string(filepath.Separator), component.RealPath(r.engine.StateDir)+string(filepath.Separator)) {
			return component.Usagef("--summary cannot be in the state folder")
		}
	}
	return plan.Files.CheckStreams(slices.ContainsFunc(plan.Inputs, func(i pipeline.Input) bool { return i.Kind == "stdin" }), writesStdout(plan))
}

func writesStdout(plan *pipeline.Pipeline) bool {
	return slices.ContainsFunc(plan.Outputs, func(o pipeline.Output) bool { return o.Kind == "stdout" })
}

// lostOnlyOutput reports whether the reader that went away must be that of the only output.
func lostOnlyOutput(plan *pipeline.Pipeline, gone error) bool {
	return len(plan.Outputs) == 1 && (writesStdout(plan) && errors.Is(gone, component.ErrStdoutGone) || !plan.RejectsNamed && plan.Statistics == nil)
}

// stateDir is the folder that was named or, for a live pipeline, one beside it.
func (r *runCommand) stateDir(pipelinePath string, live bool) string {
	if r.engine.StateDir != "" || !live {
		return r.engine.StateDir
	}
	return strings.TrimSuffix(pipelinePath, filepath.Ext(pipelinePath)) + ".state"
}

// setLimits checks --workers and --memory, and returns the budget.
func setLimits(workers int, memory string) (budget int64, _ error) {
	const mostWorkers = 1024
	if workers < 0 || workers > mostWorkers {
		return 0, component.Usagef("--workers takes a number from 1 to %d", mostWorkers)
	}
	if memory == "" {
		budget = engine.DefaultMemory()
	} else if size, err := component.ParseSize(memory); err != nil || size < 1e6 {
		return 0, component.Usagef("--memory takes a size of at least 1MB, such as 512MB or 4GiB, not %q", memory)
	} else {
		budget = int64(size)
	}
	collector.LimitHeap(budget)
	collector.Pace(false)
	return budget, nil
}

func (r *runCommand) report(cmd *cobra.Command, plan *pipeline.Pipeline, summary engine.Summary, took time.Duration, onward whereabouts) error {
	unattended := summary.Rejected+summary.RejectedEarlier > 0 && !plan.RejectsNamed
	if !r.quiet || unattended || len(summary.Warnings) > 0 {
		cmd.PrintErr(formatSummary(summary, took, onward, unattended))
	}
	if r.summaryPath != "" {
		text, _ := json.MarshalIndent(summary, "", "  ") // it holds only text and numbers
		if err := os.WriteFile(r.summaryPath, append(text, '\n'), 0o666); err != nil {
			return fmt.Errorf("cannot write the summary: %w", err)
		}
	}
	if r.engine.Finish && summary.Suspended {
		return errors.New("stopped before finishing; run the same command again")
	}
	if failed := failedChecks(summary); r.failOnChecks && failed != "" {
		return errors.New("checks failed: " + failed)
	}
	if unattended || summary.LeftRecordsUnread() {
		return exitStatus(statusRejects)
	}
	return nil
}

func startProfile(path string) (stop func() error, err error) {
	if path == "" {
		return func() error { return nil }, nil
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	return func() error {
		pprof.StopCPUProfile()
		return file.Close()
	}, pprof.StartCPUProfile(file)
}
