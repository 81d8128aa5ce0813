package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/weir-stream/weir/internal/cluster"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/server"
	"github.com/weir-stream/weir/internal/server/fleet"
)

// A serverFlags says which running server a command is for.
type serverFlags struct{ address, root string }

func (s *serverFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.address, "server", "", "ask the server at `ADDR`, or at the link that it printed (default: the one in --root, or "+server.DefaultAddress+")")
	cmd.Flags().StringVar(&s.root, "root", "", "find the server's address and token in its root folder, `DIR`; WEIR_TOKEN comes first")
	_ = cmd.MarkFlagDirname("root") // the flag exists
}

func newStatus() *cobra.Command {
	var where serverFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status [PIPELINE]",
		Short: "Show what a running server's pipelines are doing",
		Long:  "Show what a running server's pipelines are doing, or one pipeline's steps.\nThe exit status is 1 if the server cannot be reached or a pipeline has failed.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := server.Dial(where.address, where.root)
			if err != nil {
				return err
			}
			list := make([]fleet.Description, 1)
			if len(args) == 0 {
				list, err = client.Pipelines(cmd.Context())
			} else {
				err = client.Call(cmd.Context(), http.MethodGet, server.PipelinePath(args[0]), nil, &list[0])
			}
			if err != nil {
				return err
			}
			if err := printStatus(cmd.OutOrStdout(), client.URL, list, asJSON); err != nil || asJSON || len(list) != 1 || list[0].Cluster == "" {
				return err
			}
			var roster cluster.Roster
			if err = client.Call(cmd.Context(), http.MethodGet, server.PipelinePath(list[0].Name)+"/cluster", nil, &roster); err == nil {
				_, err = io.WriteString(cmd.OutOrStdout(), formatRoster(roster))
			}
			return err
		},
	}
	where.add(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "write a JSON line for each pipeline")
	return cmd
}

func printStatus(w io.Writer, url string, list []fleet.Description, asJSON bool) (err error) {
	var text strings.Builder
	for _, d := range list {
		if d.Status == fleet.Failed {
			err = exitStatus(statusFailed)
		}
		if asJSON {
			_ = json.NewEncoder(&text).Encode(d) // it came from JSON
		}
	}
	if !asJSON {
		text.WriteString(formatStatus(url, list))
	}
	if _, writeErr := io.WriteString(w, text.String()); writeErr != nil {
		return writeErr
	}
	return err
}

func formatStatus(url string, list []fleet.Description) string {
	if len(list) == 0 {
		return url + " is up, and has no pipelines\n"
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "PIPELINE\tSTATUS\tREAD\tWRITTEN\tREJECTED\tLAG\tSTATE")
	for _, d := range list {
		status, lag := conditionOf(d), "-"
		if d.LagSeconds != nil && status == string(fleet.Running) {
			lag = time.Duration(*d.LagSeconds * float64(time.Second)).Round(time.Second).String()
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", printable(d.Name), status,
			humanize.Comma(d.Read), humanize.Comma(d.Written), humanize.Comma(d.Rejected), lag, humanize.Bytes(uint64(d.StateBytes)))
	}
	_ = table.Flush() // it writes to memory
	for _, d := range list {
		for _, node := range d.Nodes {
			fmt.Fprintf(table, "  %s\t%s in, %s out%s\n", printable(node.Name), humanize.Comma(node.In), humanize.Comma(node.Out), remarksOn(node.Figures))
		}
		_ = table.Flush()
		for _, c := range d.Connections {
			// A list of pipelines shows only what is amiss.
			if len(d.Nodes) > 0 || c.State == component.Retrying || c.State == component.Connecting {
				fmt.Fprintln(&text, printable(d.Name+": "+formatConnection(c, d.Taken)))
			}
		}
		for _, remark := range remarksAbout(d) {
			fmt.Fprintln(&text, printable(d.Name)+": "+remark)
		}
		if d.Status == fleet.Failed {
			fmt.Fprintln(&text, printable(d.Name+" failed: "+d.Error))
		}
	}
	return text.String()
}

// conditionOf adds to a status whatever keeps records from flowing.
func conditionOf(d fleet.Description) string {
	has := func(state component.LinkState) bool {
		return slices.ContainsFunc(d.Connections, func(c engine.Connection) bool { return c.State == state })
	}
	switch {
	case d.Stalled:
		return "not answering"
	case has(component.Retrying):
		return string(d.Status) + ", retrying"
	case has(component.Connecting) && d.Status == fleet.Running:
		return string(d.Status) + ", connecting"
	}
	return string(d.Status)
}

func remarksAbout(d fleet.Description) (remarks []string) {
	if d.Stalled {
		remarks = append(remarks, "its process is not answering, so these figures are the last that it gave")
	}
	if d.OpenRejects != nil && *d.OpenRejects > 0 {
		remarks = append(remarks, fmt.Sprintf("open rejects: %s; `weir rejects list --pipeline %q` lists them", humanize.Comma(*d.OpenRejects), d.Name))
	}
	if d.FailedFiles > 0 {
		remarks = append(remarks, "files that went to the failed folder: "+humanize.Comma(d.FailedFiles))
	}
	if d.HeldBy != "" {
		remarks = append(remarks, heldBy(d.HeldBy))
	}
	if d.Error != "" && d.Status != fleet.Failed {
		remarks = append(remarks, printable(d.Error))
	}
	return remarks
}

func formatConnection(c engine.Connection, now time.Time) string {
	text := fmt.Sprintf("%s %s has been %s for %s", c.Role, c.Name, c.State, now.Sub(c.Since).Round(time.Second))
	if c.Lag != nil {
		text += ", and has " + humanize.Comma(*c.Lag) + " offsets to read"
	}
	if c.Fresh != nil {
		text += fmt.Sprintf(", and its rows are %s old", max(now.Sub(*c.Fresh), 0).Round(time.Second))
	}
	if c.Error != "" {
		text += ": " + strings.Join(strings.Fields(c.Error), " ")
	}
	return text
}

func formatRoster(roster cluster.Roster) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nMEMBER\tPARTITION\tLAG\tSTATUS")
	for _, member := range roster.Members {
		if len(member.Partitions) == 0 {
			fmt.Fprintf(table, "%s\t-\t-\tstanding by\n", printable(member.Name))
		}
		for _, p := range member.Partitions {
			detail := p.Error
			if p.Phase == cluster.Restoring {
				detail = humanize.Comma(p.Restored) + " of " + humanize.Comma(p.ToRestore)
			}
			fmt.Fprintf(table, "%s\t%d\t%s\t%s\n", printable(member.Name), p.Number, humanize.Comma(p.Lag), printable(strings.TrimSpace(string(p.Phase)+" "+detail)))
		}
	}
	for _, number := range roster.Unassigned {
		fmt.Fprintf(table, "-\t%d\t-\tmoving\n", number)
	}
	_ = table.Flush() // it writes to memory
	return text.String()
}
