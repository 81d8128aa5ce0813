package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/starter"
	"github.com/weir-stream/weir/internal/storage"
)

func newInit() *cobra.Command {
	var output string
	var schema []string
	cmd := &cobra.Command{
		Use:   "init FILE",
		Short: "Write a starter pipeline for a data file",
		Long: "Look at the start of a data file, and write a commented pipeline with its time field,\n" +
			"a likely key, and checks that the data does not fail today.",
		Example: "  weir init readings.csv -o quality.yaml\n  weir run quality.yaml",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if storage.IsRemote(args[0]) {
				return component.Usagef("init looks at a file on this machine; fetch one, and then put the server's path in the pipeline")
			}
			profile, err := starter.Read(args[0], schema...)
			if err != nil {
				return err
			}
			if question := profile.Question(); question != "" {
				fmt.Fprintln(cmd.ErrOrStderr(), "weir:", question)
			}
			if output == "" {
				_, err = io.WriteString(cmd.OutOrStdout(), profile.Pipeline(args[0]))
				return err
			}
			input, err := pathFrom(filepath.Dir(output), args[0])
			if err != nil {
				return err
			}
			for i, path := range profile.Schema {
				if profile.Schema[i], err = pathFrom(filepath.Dir(output), path); err != nil {
					return err
				}
			}
			return writeNew(output, profile.Pipeline(input))
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the pipeline to a new `FILE`, in place of standard output")
	cmd.Flags().StringArrayVar(&schema, "schema", nil, "read Protobuf with the .proto file at `PATH`, or BER with the ASN.1 modules there; may be repeated")
	return cmd
}

// pathFrom respells a relative path for a pipeline in dir.
func pathFrom(dir, path string) (string, error) {
	if filepath.IsAbs(path) {
		return path, nil
	}
	return filepath.Rel(component.RealPath(dir), component.RealPath(path))
}

func writeNew(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return component.Usagef("%s already exists; name a new file", path)
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
