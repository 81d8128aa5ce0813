package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/server/host"
)

// A stateCommand is one use of `weir state` on an open folder or a server.
type stateCommand struct {
	stateStore
	out *bufio.Writer
}

func newState(registry *component.Registry) *cobra.Command {
	var place stateLocation
	cmd := &cobra.Command{
		Use:   "state",
		Short: "Look at, edit, back up and restore a state folder",
		Long: "Look at, edit, back up and restore a state folder, or query a running server. Results are JSON Lines.\n" +
			"A KEY is one word for each key field; \\N stands for null. Put -- before one that starts with a minus.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	add := func(use, short string, args cobra.PositionalArgs, run func(*stateCommand, []string) error) *cobra.Command {
		sub := &cobra.Command{Use: use, Short: short, Args: args, RunE: func(cmd *cobra.Command, args []string) error {
			inspector, err := place.open(cmd.Context(), registry)
			if err != nil {
				return err
			}
			s := &stateCommand{inspector, bufio.NewWriter(cmd.OutOrStdout())}
			return errors.Join(run(s, args), s.out.Flush(), inspector.Close())
		}}
		sub.Flags().StringVar(&place.dir, "state", "", "the state folder, `DIR`")
		_ = sub.MarkFlagDirname("state") // the flag exists
		place.add(sub)
		sub.Flags().StringVar(&place.pipeline, "pipeline", "", "the server's pipeline, `NAME`, if it has several")
		cmd.AddCommand(sub)
		return sub
	}
	addForFolder := func(use, short string, args cobra.PositionalArgs, run func(*cobra.Command, []string) error) *cobra.Command {
		sub := &cobra.Command{Use: use, Short: short, Args: args, RunE: run}
		sub.Flags().StringVar(&place.dir, "state", "", "the state folder, `DIR`")
		_ = errors.Join(sub.MarkFlagDirname("state"), sub.MarkFlagRequired("state")) // the flag exists
		cmd.AddCommand(sub)
		return sub
	}
	add("list", "List the steps that have state", cobra.NoArgs, (*stateCommand).list)
	add("get STEP [KEY...]", "Show what a step holds under a key, or the start of one", cobra.MinimumNArgs(1), (*stateCommand).get)
	add("export [STEP...]", "Show everything that steps hold", cobra.ArbitraryArgs, (*stateCommand).export)
	add("delete STEP [KEY...]", "Delete what a step holds under one key", cobra.MinimumNArgs(1), (*stateCommand).delete)
	add("reset STEP...", "Delete all that steps hold, so that they can be changed or removed", cobra.MinimumNArgs(1), (*stateCommand).reset)
	vault := &vault{registry: registry}
	vault.serve(add("backup FILE", "Write the whole state to a new file", cobra.ExactArgs(1), vault.backup))
	vault.serve(addForFolder("restore FILE", "Make a new state folder from a backup", cobra.ExactArgs(1), func(_ *cobra.Command, args []string) error {
		return vault.restore(args[0], place.dir)
	}))
	addForFolder("accept", "Let the next run go on from output files that are not as the state left them", cobra.NoArgs, func(cmd *cobra.Command, _ []string) error {
		return accept(cmd.OutOrStdout(), place.dir, registry)
	})
	cmd.AddCommand(newRebuild(registry), newForget(registry))
	return cmd
}

func (s *stateCommand) print(row []byte) error {
	_, err := s.out.Write(append(row, '\n'))
	return err
}

func (s *stateCommand) list([]string) error {
	for _, step := range s.Steps() {
		row, err := s.Overview(step)
		if err == nil {
			err = s.print(row)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func nothingUnder(args []string) error {
	return fmt.Errorf("step %s holds nothing under the key [%s]", args[0], strings.Join(args[1:], ", "))
}

func (s *stateCommand) get(args []string) error {
	found := false
	err := s.Rows(args[0], host.KeyParts(args[1:]), func(row []byte) error {
		found = true
		return s.print(row)
	})
	switch {
	case err != nil || found:
		return err
	case len(args) == 1:
		return fmt.Errorf("step %s holds nothing", args[0])
	}
	return nothingUnder(args)
}

func (s *stateCommand) export(steps []string) error {
	if len(steps) == 0 {
		steps = s.Steps()
	}
	for _, step := range steps {
		if err := s.Rows(step, nil, s.print); err != nil {
			return err
		}
	}
	return nil
}

func (s *stateCommand) delete(args []string) error {
	deleted, err := s.Delete(args[0], host.KeyParts(args[1:]))
	if err != nil {
		return err
	}
	if deleted == 0 {
		return fmt.Errorf("%w; delete takes a whole key", nothingUnder(args))
	}
	return s.print(fmt.Appendf(nil, `{"step":%s,"deleted":%d}`, record.Text(args[0]).AppendJSON(nil), deleted))
}

func (s *stateCommand) reset(steps []string) error {
	for _, step := range steps {
		if !slices.Contains(s.Steps(), step) {
			return s.Reset(step) // which says what there is instead
		}
	}
	for _, step := range steps {
		if err := s.Reset(step); err != nil {
			return err
		}
		if err := s.print(fmt.Appendf(nil, `{"step":%s,"reset":true}`, record.Text(step).AppendJSON(nil))); err != nil {
			return err
		}
	}
	return nil
}

func accept(out io.Writer, dir string, registry *component.Registry) error {
	inspector, err := engine.Inspect(dir, registry)
	if err != nil {
		return err
	}
	if err := errors.Join(inspector.Accept(), inspector.Close()); err != nil {
		return err
	}
	_, err = fmt.Fprintln(out, `{"accepted":true}`)
	return err
}
