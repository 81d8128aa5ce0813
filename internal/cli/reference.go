package cli

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/reference"
)

func newExplain(registry *component.Registry) *cobra.Command {
	topics := reference.Topics(registry)
	var names []string
	for _, topic := range topics {
		names = append(names, topic.Name)
	}
	return &cobra.Command{
		Use:       "explain [KIND]",
		Short:     "Describe a step, input or output and its settings, or list them all",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: names,
		RunE: func(cmd *cobra.Command, args []string) error {
			var text strings.Builder
			for _, topic := range topics {
				if len(args) == 0 {
					fmt.Fprintf(&text, "%-12s %-7s %s\n", topic.Name, topic.Role, topic.Summary)
				} else if topic.Name == args[0] {
					text.WriteString(topic.Text())
				}
			}
			if text.Len() == 0 {
				return component.Position{}.Unknown("kind", args[0], names)
			}
			_, err := fmt.Fprint(cmd.OutOrStdout(), text.String())
			return err
		},
	}
}

func newSchema(registry *component.Registry) *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of pipeline files, for editors",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			encoder := json.NewEncoder(cmd.OutOrStdout())
			encoder.SetIndent("", "  ")
			return encoder.Encode(reference.Schema(registry))
		},
	}
}
