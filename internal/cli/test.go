package cli

import (
	"fmt"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/tester"
)

func newTest(registry *component.Registry) *cobra.Command {
	var l loader
	t := &tester.Tester{Registry: registry, Load: l.load}
	var only string
	cmd := &cobra.Command{
		Use:   "test [PATH...]",
		Short: "Run pipelines' tests on a virtual clock",
		Long: "Run the tests in NAME" + tester.Suffix + ", beside a pipeline NAME.yaml. A PATH is such a file, a pipeline, or a\n" +
			"folder to search; the default is this folder. No input is read and no output is written.",
		Example:           "  weir test\n  weir test usage.yaml --run timeout --update",
		ValidArgsFunction: completePipeline,
		RunE: func(cmd *cobra.Command, paths []string) (err error) {
			if t.Only, err = regexp.Compile(only); err != nil {
				return component.Usagef("--run takes a regular expression: %v", err)
			}
			t.Out = cmd.OutOrStdout()
			if len(paths) == 0 {
				paths = []string{"."}
			}
			return runTests(cmd, t, paths)
		},
	}
	cmd.Flags().BoolVar(&t.Update, "update", false, "rewrite the expectations that are not met")
	cmd.Flags().StringVar(&only, "run", "", "run only the tests whose names match `REGEXP`")
	l.addFlags(cmd)
	return cmd
}

func runTests(cmd *cobra.Command, t *tester.Tester, paths []string) error {
	for _, path := range paths {
		files, err := tester.Find(path)
		for i := 0; err == nil && i < len(files); i++ {
			err = t.Run(cmd.Context(), files[i])
		}
		if err != nil {
			return err
		}
	}
	if t.Passed+t.Failed+t.Updated == 0 {
		return component.Usagef("no test's name matches %q", t.Only)
	}
	fmt.Fprintf(t.Out, "%d passed, %d failed", t.Passed, t.Failed)
	if t.Update {
		fmt.Fprintf(t.Out, ", %d updated", t.Updated)
	}
	fmt.Fprintln(t.Out)
	if t.Failed > 0 {
		return exitStatus(statusFailed)
	}
	return nil
}
