package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-stream/weir/internal/cluster"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/dialect"
	"github.com/weir-stream/weir/internal/dialect/streamdaq"
	"github.com/weir-stream/weir/internal/pipeline"
)

const maxPipelineSize = 4 << 20

// A loader reads pipeline files, in any dialect. Its zero value takes no flags and shows no notes.
type loader struct {
	// oneOutput is set when -o replaces the outputs.
	oneOutput           bool
	brokers, extensions []string
	cmd                 *cobra.Command
}

func (l *loader) addFlags(cmd *cobra.Command) {
	l.cmd = cmd
	cmd.Flags().StringSliceVar(&l.brokers, "brokers", nil, "use the Kafka cluster at `HOST:PORT,...` for every Kafka input and output")
	cmd.Flags().StringArrayVar(&l.extensions, "files", nil, "load extensions for streamdaq tasks from `PATH`, a JavaScript module or a folder of them")
}

// read returns the pipeline that a file holds or stands for.
func (l *loader) read(path string) (*component.Node, error) {
	text, err := readPipelineFile(path)
	if err != nil {
		return nil, err
	}
	extensions, err := streamdaq.LoadExtensions(l.extensions...)
	if err != nil {
		return nil, err
	}
	translation, err := dialect.Read(path, text, dialect.Options{Brokers: l.brokers, OneOutput: l.oneOutput, Extensions: extensions})
	if err != nil {
		return nil, err
	}
	if l.cmd != nil {
		for _, note := range translation.Notes {
			l.cmd.PrintErrln(note)
		}
	}
	return translation.Pipeline, nil
}

// load reads and builds a pipeline file.
func (l *loader) load(path string, options pipeline.Options) (*pipeline.Pipeline, error) {
	l.oneOutput = options.Output != ""
	root, err := l.read(path)
	if err != nil {
		return nil, err
	}
	options.Dir = filepath.Dir(path)
	return pipeline.Build(root, options)
}

func readPipelineFile(path string) (text []byte, err error) {
	file, err := os.Open(path)
	if err == nil {
		text, err = io.ReadAll(io.LimitReader(file, maxPipelineSize+1))
		err = errors.Join(err, file.Close())
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, component.Usagef("cannot read the pipeline %s: %v", path, pathErr.Err)
	}
	if len(text) > maxPipelineSize {
		return nil, component.Usagef("%s is over %d MiB, which is too large for a pipeline; the pipeline comes first, then its data", path, maxPipelineSize>>20)
	}
	return text, err
}

func completePipeline(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return []string{"yaml", "yml", "json", "cfg"}, cobra.ShellCompDirectiveFilterFileExt
}

func newCheck(registry *component.Registry) *cobra.Command {
	var l loader
	var onCluster bool
	cmd := &cobra.Command{
		Use:               "check PIPELINE...",
		Short:             "Check pipelines without running them",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completePipeline,
		RunE: func(cmd *cobra.Command, paths []string) error {
			for _, path := range paths {
				plan, err := l.load(path, pipeline.Options{Registry: registry})
				if err != nil {
					return err
				}
				var layout []string
				if onCluster {
					if layout, err = cluster.Check(plan); err != nil {
						return err
					}
				}
				lines := slices.Concat([]string{outline(plan)}, remarks(plan), layout)
				if _, err := fmt.Fprintf(cmd.OutOrStdout(), "%s: ok: %s\n", path, strings.Join(lines, "\n  ")); err != nil {
					return err
				}
			}
			return nil
		},
	}
	l.addFlags(cmd)
	cmd.Flags().BoolVar(&onCluster, "cluster", false, "also check that they can run on a cluster, and show where records change partition")
	return cmd
}

func remarks(plan *pipeline.Pipeline) (lines []string) {
	for _, step := range plan.Steps {
		for _, remark := range step.Remarks {
			lines = append(lines, step.Name+": "+remark)
		}
	}
	return lines
}

func outline(plan *pipeline.Pipeline) string {
	var inputs, outputs, stages []string
	for _, input := range plan.Inputs {
		inputs = append(inputs, input.Name)
	}
	stages = append(stages, strings.Join(inputs, ", "))
	for _, step := range plan.Steps {
		stages = append(stages, step.Name)
	}
	for _, output := range plan.Outputs {
		outputs = append(outputs, output.Name)
	}
	return strings.Join(append(stages, strings.Join(outputs, ", ")), " → ")
}
