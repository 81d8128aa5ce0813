package cli

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/dialect/draft"
	"github.com/weir-stream/weir/internal/pipeline"
)

func newConvert(registry *component.Registry) *cobra.Command {
	var l loader
	cmd := &cobra.Command{
		Use:   "convert FILE",
		Short: "Print the pipeline for a Normalizer plan, streamdaq tasks or a TEDA config.cfg",
		Long: "Print the pipeline that `weir run` makes of a Normalizer plan, streamdaq tasks or a TEDA config.cfg.\n" +
			"Its paths are relative to FILE, so save it in the same folder.",
		Example:           "  weir convert plan.json --brokers kafka-1:9092 > plan.yaml",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completePipeline,
		RunE: func(cmd *cobra.Command, args []string) error {
			root, err := l.read(args[0])
			if err != nil {
				return err
			}
			if _, err := pipeline.Build(root, pipeline.Options{Registry: registry, Dir: filepath.Dir(args[0])}); err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "# Converted from %q. Paths are relative to its folder.\n%s", filepath.Base(args[0]), draft.YAML(root))
			return err
		},
	}
	l.addFlags(cmd)
	return cmd
}
