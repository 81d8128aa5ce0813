// Package cli is the weir command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-stream/weir/internal/component"
)

// Exit statuses.
const (
	statusDone    = 0
	statusFailed  = 1
	statusUsage   = 2
	statusRejects = 3
)

// An exitStatus ends a command that has said all it has to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Main runs the command that the process was started with, and returns its exit status.
func Main(registry *component.Registry) int {
	// The command's logs and reports are in UTC. Results do not depend on this.
	time.Local = time.UTC
	// A closed pipe then comes back as an error, so that the run can tidy up.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	started := false
	root := newRoot(registry)
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := cmd.ValidateRequiredFlags()
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	usage, isUsage := errors.AsType[*component.UsageError](err)
	switch {
	case err == nil || errors.Is(err, component.ErrReaderGone) || isStdoutClosed(err):
		return statusDone
	case !started:
		root.PrintErrf("weir: %v\nSee `%s --help`.\n", err, cmd.CommandPath())
		return statusUsage
	case isUsage && usage.At.File != "":
		root.PrintErrln(usage)
		return statusUsage
	case isUsage:
		root.PrintErrln("weir:", err)
		return statusUsage
	}
	root.PrintErrln("weir:", err)
	return statusFailed
}

// isStdoutClosed tells a reader that has seen enough, as `head` has, from a server that hung up.
func isStdoutClosed(err error) bool {
	pathErr, ok := errors.AsType[*fs.PathError](err)
	return ok && pathErr.Path == os.Stdout.Name() && errors.Is(pathErr, syscall.EPIPE)
}

func newRoot(registry *component.Registry) *cobra.Command {
	root := &cobra.Command{
		Use:   "weir",
		Short: "Weir turns raw usage and sensor records into numbers that can be billed and trusted.",
		Long: "Weir turns raw usage and sensor records into numbers that can be billed and trusted.\n\n" +
			"Exit status: 0 done, 1 failed, 2 bad pipeline or usage, 3 done, but records\nwere rejected and no place for rejects was named, or a file's were left unread.",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		newRun(registry),
		newCheck(registry),
		newConvert(registry),
		newInit(),
		newTest(registry),
		newTrace(registry),
		newCompare(registry),
		newState(registry),
		newServe(),
		newHost(registry),
		newStatus(),
		newRejects(),
		newExplain(registry),
		newSchema(registry),
		&cobra.Command{
			Use: "version", Short: "Print the version", Args: cobra.NoArgs,
			RunE: func(cmd *cobra.Command, _ []string) error {
				_, err := fmt.Fprintln(cmd.OutOrStdout(), "weir", version())
				return err
			},
		},
	)
	return root
}

// release is set by the linker for a release.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); release == "" && ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return release
}
