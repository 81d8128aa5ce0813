package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/component"
)

func TestEveryCommandAndFlagIsExplained(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if cmd.Short == "" && !cmd.Hidden {
			t.Errorf("%s has no summary", cmd.CommandPath())
		}
		for line := range strings.Lines(cmd.LocalFlags().FlagUsages()) {
			if len(strings.Fields(line)) < 3 {
				t.Errorf("%s: no help for %s", cmd.CommandPath(), line)
			}
		}
		for _, below := range cmd.Commands() {
			visit(below)
		}
	}
	visit(newRoot(builtin.Registry()))
}

func TestHowARunEnds(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"p.yaml": "steps: [set: {double: n * 2}]\n", "good.csv": "id,n\na,1\n", "bad.csv": "id,n\na,1\nb,\x1b[2Jx\n"} {
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	isUsage := func(err error) bool { return errors.As(err, new(*component.UsageError)) }
	for _, c := range []struct {
		args, says string
		ends       func(error) bool
	}{
		{"good.csv", "read 1, wrote 1, rejected 0", func(err error) bool { return err == nil }},
		{"bad.csv", "bad.csv:3: bad_value", func(err error) bool { return errors.Is(err, exitStatus(statusRejects)) }},
		{"bad.csv --rejects kept.jsonl", "rejected 1", func(err error) bool { return err == nil }},
		{"absent.csv", "", func(err error) bool { return err != nil && !isUsage(err) }},
		{"good.csv --memory lots", "", isUsage},
		{"good.csv --workers -1", "", isUsage},
	} {
		var said strings.Builder
		root := newRoot(builtin.Registry())
		root.SetErr(&said)
		root.SetArgs(append([]string{"run", "p.yaml", "-o", filepath.Join(t.TempDir(), "out.csv")}, strings.Fields(c.args)...))
		err := root.ExecuteContext(context.Background())
		if !c.ends(err) || !strings.Contains(said.String(), c.says) || strings.Contains(said.String(), "\x1b") {
			t.Errorf("%s: got %v and %q", c.args, err, said.String())
		}
	}
}
