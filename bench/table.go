package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// A table gathers the rows of one group of jobs, which share what comes before a slash in their names.
type table struct {
	group string
	// weirs and others are the columns.
	weirs, others []string
	rows          []row
}

type row struct {
	job     string
	records int
	cells   map[string]string
	peak    int64
}

// add adds a job's row, after printing the table if the job starts another group.
func (t *table) add(name string, records int, contenders []contender, results [][]result) {
	group, job, grouped := strings.Cut(name, "/")
	if !grouped {
		group, job = "", name
	}
	if group != t.group {
		t.flush()
	}
	t.group = group
	r, fastest := row{job, records, map[string]string{}, summarise(results[0]).peak}, fastestPeer(contenders, results)
	for i, c := range contenders {
		took, columns := summarise(results[i]).took, &t.weirs
		r.cells[c.name] = fmt.Sprintf("%.2f s", took.Seconds())
		if fastest > 0 && !c.isPeer {
			r.cells[c.name] += fmt.Sprintf(" (%.2f×)", fastest.Seconds()/took.Seconds())
		}
		if c.isPeer || c.name == diskAlone {
			columns = &t.others
		}
		if !slices.Contains(*columns, c.name) {
			*columns = append(*columns, c.name)
		}
	}
	t.rows = append(t.rows, r)
	fmt.Fprintln(os.Stderr, "timed", name)
}

func (t *table) flush() {
	if len(t.rows) == 0 {
		return
	}
	columns := slices.Concat(t.weirs, t.others)
	printHeader(t.group, slices.Concat([]string{"Records"}, columns, []string{"Weir's peak memory"}))
	for _, r := range t.rows {
		cells := []string{r.job, spellCount(r.records)}
		for _, name := range columns {
			cells = append(cells, r.cells[name])
		}
		printRow(append(cells, spellMemory(r.peak))...)
	}
	*t = table{}
}

// printHeader starts a table of jobs and figures.
func printHeader(group string, figures []string) {
	fmt.Println()
	printRow(append([]string{headings[group]}, figures...)...)
	fmt.Println("|---|" + strings.Repeat("--:|", len(figures)))
}

// headings say what each group's rows are.
var headings = map[string]string{
	"": "Job", "tmpfs": "Job, with outputs on tmpfs", "everyday": "Job", "shape": "Shape/job", "interface": "Job, with outputs on tmpfs",
	"read": "Input format", "write": "Output format", "step": "Step", "folder": "Folder job", "large": "Job", "journal": "Job", "growth": "Job, with outputs on tmpfs",
}

func printRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func spellMemory(bytes int64) string { return fmt.Sprintf("%d MB", bytes/1e6) }

func spellCount(n int) string {
	if n < 100_000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%gM", float64(n)/1e6)
}
