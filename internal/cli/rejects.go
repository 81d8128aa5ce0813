package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/server"
)

// A rejectsCommand works on the queue of one of a server's pipelines.
type rejectsCommand struct {
	where          serverFlags
	pipeline, file string
	choice         server.Choice
	client         *server.Client
}

func newRejects() *cobra.Command {
	r := new(rejectsCommand)
	cmd := &cobra.Command{
		Use:   "rejects",
		Short: "List, resubmit and dismiss a served pipeline's open rejects",
		Long:  "List, resubmit and dismiss a served pipeline's open rejects, while it runs. Results are JSON Lines.\nA reject counts once, however often it is resubmitted.",
		Example: "  weir rejects resubmit --reason no_match --root data\n" +
			"  weir rejects list --reason bad_value --root data > bad.jsonl\n  weir rejects resubmit --file bad.jsonl --root data",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	add := func(use, short string, args cobra.PositionalArgs, run func(*cobra.Command) error) *cobra.Command {
		sub := &cobra.Command{Use: use, Short: short, Args: args, RunE: func(cmd *cobra.Command, ids []string) (err error) {
			r.choice.IDs = ids
			if r.client, r.pipeline, err = r.where.dialPipeline(cmd.Context(), r.pipeline); err != nil {
				return err
			}
			return run(cmd)
		}}
		r.where.add(sub)
		sub.Flags().StringVar(&r.pipeline, "pipeline", "", "the server's pipeline, `NAME`, if it has several")
		cmd.AddCommand(sub)
		return sub
	}
	add("count", "Count them by reason", cobra.NoArgs, r.count)
	list := add("list", "Write their rows, oldest first", cobra.NoArgs, r.list)
	resubmit := add("resubmit [ID...]", "Have them enter the pipeline again; the exit status is 3 if some stay open", cobra.ArbitraryArgs, r.send)
	dismiss := add("dismiss [ID...]", "Take them out of the queue without counting them", cobra.ArbitraryArgs, r.send)
	for _, sub := range []*cobra.Command{list, resubmit, dismiss} {
		sub.Flags().StringVar(&r.choice.Reason, "reason", "", "only those with this `REASON`")
		sub.Flags().StringVar(&r.choice.Step, "step", "", "only those that the input, step or output `NAME` refused")
	}
	for _, sub := range []*cobra.Command{resubmit, dismiss} {
		sub.Flags().BoolVar(&r.choice.All, "all", false, "all that are open")
		sub.Flags().StringVar(&r.file, "file", "", "those whose rows are in `FILE`, as they now stand there; - is standard input")
	}
	return cmd
}

func (r *rejectsCommand) path(under ...string) string {
	return server.PipelinePath(r.pipeline, append([]string{"rejects"}, under...)...)
}

func (r *rejectsCommand) count(cmd *cobra.Command) error {
	var page engine.RejectPage
	err := r.client.Call(cmd.Context(), http.MethodGet, r.path(), url.Values{"limit": {"1"}}, &page)
	for _, reason := range slices.Sorted(maps.Keys(page.Reasons)) {
		if err == nil {
			err = json.NewEncoder(cmd.OutOrStdout()).Encode(struct {
				Reason string `json:"reason"`
				engine.Backlog
			}{reason, page.Reasons[reason]})
		}
	}
	return err
}

func (r *rejectsCommand) list(cmd *cobra.Command) error {
	return r.client.Download(cmd.Context(), r.path("download"), url.Values{"reason": {r.choice.Reason}, "step": {r.choice.Step}}, cmd.OutOrStdout())
}

func (r *rejectsCommand) send(cmd *cobra.Command) error {
	choices, err := r.choices(cmd.InOrStdin())
	if err != nil {
		return err
	}
	var total engine.Outcome
	for _, choice := range choices {
		var o engine.Outcome
		if err := r.client.Post(cmd.Context(), r.path(cmd.Name()), choice, &o); err != nil {
			return err
		}
		total = engine.Outcome{
			Resubmitted: total.Resubmitted + o.Resubmitted, RejectedAgain: total.RejectedAgain + o.RejectedAgain,
			Dismissed: total.Dismissed + o.Dismissed, NotOpen: total.NotOpen + o.NotOpen, Incomplete: total.Incomplete + o.Incomplete,
		}
	}
	if err := json.NewEncoder(cmd.OutOrStdout()).Encode(total); err != nil || total.RejectedAgain+total.Incomplete == 0 {
		return err
	}
	return exitStatus(statusRejects)
}

// choices returns what to ask for, in requests that are not too large.
func (r *rejectsCommand) choices(stdin io.Reader) ([]server.Choice, error) {
	ways := []bool{len(r.choice.IDs) > 0, r.choice.All || r.choice.Reason+r.choice.Step != "", r.file != ""}
	if len(slices.DeleteFunc(ways, func(isUsed bool) bool { return !isUsed })) != 1 {
		return nil, component.Usagef("pick the rejects in one way: by their ids, by --reason or --step, with --file, or with --all")
	}
	switch r.file {
	case "":
		return []server.Choice{r.choice}, nil
	case "-":
		return readChoices(stdin, "standard input")
	}
	file, err := os.Open(r.file)
	if err != nil {
		return nil, component.Usagef("%v", err)
	}
	defer file.Close()
	return readChoices(file, r.file)
}

// readChoices checks every row before any is sent. An editor may have added a byte-order mark, or spread rows over lines.
func readChoices(from io.Reader, name string) (choices []server.Choice, _ error) {
	const requestSize = 1 << 20
	text := bufio.NewReader(from)
	if start, _ := text.Peek(3); bytes.Equal(start, []byte("\ufeff")) {
		_, _ = text.Discard(3) // they have been read
	}
	rows, size := json.NewDecoder(text), requestSize
	for n := 1; ; n++ {
		var row json.RawMessage
		if err := rows.Decode(&row); err == io.EOF {
			return choices, nil
		} else if err != nil {
			return nil, component.Usagef("row %d of %s is not JSON (%v); nothing was sent", n, name, err)
		}
		if _, id := server.RejectRow(row); id == "" {
			return nil, component.Usagef("row %d of %s lacks the `id` or the `record` of a reject; nothing was sent", n, name)
		}
		size += len(row)
		if size > requestSize {
			choices, size = append(choices, server.Choice{}), len(row)
		}
		last := &choices[len(choices)-1]
		last.Rows = append(last.Rows, row)
	}
}

// dialPipeline finds the server, and the name of its only pipeline unless one is given.
func (s *serverFlags) dialPipeline(ctx context.Context, name string) (*server.Client, string, error) {
	client, err := server.Dial(s.address, s.root)
	if err == nil && name == "" {
		name, err = onlyPipeline(ctx, client)
	}
	return client, name, err
}
