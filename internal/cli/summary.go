package cli

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// whereabouts are those of what a run leaves: its state, unless that is a cluster's, and rejects that had no named place.
type whereabouts struct{ state, rejects string }

func aloneFrom(stateDir string) whereabouts {
	return whereabouts{stateDir, pipeline.RejectsIn(stateDir)}
}

// formatSummary is the closing summary. unattended says that rejects had no named place.
func formatSummary(s engine.Summary, took time.Duration, kept whereabouts, unattended bool) string {
	var text strings.Builder
	fmt.Fprintf(&text, "read %s, wrote %s, rejected %s in %s\n",
		humanize.Comma(s.Read), humanize.Comma(s.Written), humanize.Comma(s.Rejected), took.Round(time.Millisecond))

	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for i, f := range slices.Concat(s.Inputs, s.Steps, s.Outputs) {
		isStep := i >= len(s.Inputs) && i < len(s.Inputs)+len(s.Steps)
		if remarks := remarksOn(f); isStep || remarks != "" {
			fmt.Fprintf(table, "  %s\t%s in, %s out%s\n", f.Name, humanize.Comma(f.In), humanize.Comma(f.Out), remarks)
		}
	}
	_ = table.Flush() // it writes to memory

	if s.Suspended && kept.state != "" {
		fmt.Fprintf(&text, "suspended: %s; the next run goes on from %s, and --finish closes everything\n", stillOpen(s.Steps), kept.state)
	}
	if s.HeldBy != "" {
		fmt.Fprintln(&text, heldBy(s.HeldBy))
	}
	for _, warning := range s.Warnings {
		fmt.Fprintf(&text, "warning: %s\n", printable(warning))
	}
	if !unattended {
		return text.String()
	}
	if s.RejectedEarlier > 0 {
		fmt.Fprintf(&text, "an earlier run, which crashed or failed, rejected %s\n", humanize.Comma(s.RejectedEarlier))
	}
	for _, row := range s.FirstRejects {
		text.WriteString(describeReject(record.JSON([]byte(row))))
	}
	if kept.rejects != "" {
		fmt.Fprintf(&text, "all rejects are in %s\n", kept.rejects)
	} else {
		text.WriteString("to keep every rejected record, add --rejects FILE\n")
	}
	return text.String()
}

func heldBy(input string) string {
	return printable("the watermark is held by the input " + input + ", whose times are behind the others'")
}

func remarksOn(f engine.Figures) string {
	remarks := ""
	for _, group := range []struct {
		verb   string
		counts map[string]int64
	}{{"dropped ", f.Dropped}, {"rejected ", f.Rejected}, {"", f.Counts}} {
		if list := listCounts(group.counts); list != "" {
			remarks += "; " + group.verb + list
		}
	}
	separator := "; audit "
	for _, name := range slices.Sorted(maps.Keys(f.Audit)) {
		remarks, separator = remarks+separator+name+" = "+string(f.Audit[name]), ", "
	}
	return printable(remarks)
}

// countedNoun matches the plural that begins a figure's name. Checks' names, which are the user's, never come first.
var countedNoun = regexp.MustCompile(`^(failed reload|stored value|[a-z]*[a-rt-z])s\b`)

func listCounts(counts map[string]int64) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if counts[name] == 1 {
			parts = append(parts, "1 "+countedNoun.ReplaceAllString(name, "$1"))
		} else {
			parts = append(parts, humanize.Comma(counts[name])+" "+name)
		}
	}
	return strings.Join(parts, ", ")
}

func stillOpen(steps []engine.Figures) string {
	open := map[string]int64{}
	for _, step := range steps {
		for noun, n := range step.Open {
			if n > 0 {
				open[noun] += n
			}
		}
	}
	if len(open) == 0 {
		return "nothing is open"
	}
	return listCounts(open) + " open"
}

func describeReject(row record.Value) string {
	place := "step " + row.Member("step").String()
	if source := row.Member("source"); !source.IsNil() {
		place = source.String() + ":" + row.Member("line").String()
	}
	return printable(fmt.Sprintf("%s: %s: %s", place, row.Member("reason"), row.Member("detail"))) + "\n"
}

// printable keeps text from records from controlling the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
