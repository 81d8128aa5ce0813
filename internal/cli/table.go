package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/replay"
)

// A tableCell is some text under a heading.
type tableCell struct{ heading, text string }

// A tableLayout gives a row's cells.
type tableLayout func(row record.Value) []tableCell

// A rowPrinter writes rows as a table to a terminal, and as JSON Lines anywhere else.
type rowPrinter struct {
	out *bufio.Writer
	// layout is nil for JSON Lines.
	layout tableLayout
	// clear takes any line of progress off the terminal.
	clear    func()
	onScreen bool

	headings []string
	rows     [][]tableCell
}

// rowsPerTable bounds those that wait to be aligned.
const rowsPerTable = 1000

func newRowPrinter(out io.Writer, layout tableLayout, asJSON bool, clearLine func()) *rowPrinter {
	file, isFile := out.(*os.File)
	p := &rowPrinter{out: bufio.NewWriterSize(out, 64<<10), clear: clearLine, onScreen: isFile && isTerminal(file)}
	if p.onScreen && !asJSON {
		p.layout = layout
	}
	return p
}

func (p *rowPrinter) print(row []byte) error {
	if p.onScreen {
		p.clear()
	}
	if p.layout == nil {
		_, _ = p.out.Write(row) // the next write reports a failure
		return p.out.WriteByte('\n')
	}
	cells := p.layout(record.JSON(row))
	for _, cell := range cells {
		if !slices.Contains(p.headings, cell.heading) {
			p.headings = append(p.headings, cell.heading)
		}
	}
	p.rows = append(p.rows, cells)
	if len(p.rows) < rowsPerTable {
		return nil
	}
	return p.flush()
}

func (p *rowPrinter) flush() error {
	p.clear()
	table := newTable(p.out)
	if len(p.rows) > 0 {
		writeLine(table, p.headings)
	}
	for _, cells := range p.rows {
		texts := make([]string, len(p.headings))
		for _, cell := range cells {
			texts[slices.Index(p.headings, cell.heading)] = cell.text
		}
		writeLine(table, texts)
	}
	p.rows = p.rows[:0]
	return cmp.Or(table.Flush(), p.out.Flush())
}

func newTable(out io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(out, 0, 0, 2, ' ', 0) }

// writeLine lets no user's text move the cursor.
func writeLine(table io.Writer, texts []string) {
	shown := make([]string, len(texts))
	for i, text := range texts {
		shown[i] = strings.Map(func(c rune) rune {
			if unicode.IsControl(c) {
				return unicode.ReplacementChar
			}
			return c
		}, text)
	}
	fmt.Fprintln(table, strings.Join(shown, "\t"))
}

func cellText(v record.Value) string {
	const widest = 60
	if v.IsNil() {
		return "-"
	}
	text := []rune(v.String())
	if len(text) > widest {
		return string(text[:widest-1]) + "…"
	}
	return string(text)
}

func tracedCells(row record.Value) []tableCell {
	cells := []tableCell{{"FROM", row.Member("source").String() + ":" + row.Member("line").String()}, {"ROLE", row.Member("role").String()}}
	for name, v := range row.Member("record").Members() {
		cells = append(cells, tableCell{name.String(), cellText(v)})
	}
	return cells
}

// comparedCells shows a row's key, and the fields that differ.
func comparedCells(row record.Value) []tableCell {
	key, was, is := row.Member("key"), row.Member("old"), row.Member("new")
	cells := []tableCell{{"CHANGE", row.Member("change").String()}}
	for name, v := range key.Members() {
		cells = append(cells, tableCell{name.String(), cellText(v)})
	}
	for _, side := range []record.Value{was, is} {
		for member := range side.Members() {
			name := member.String()
			before, after := was.Member(name), is.Member(name)
			isShown := slices.ContainsFunc(cells, func(c tableCell) bool { return c.heading == name })
			if isShown || bytes.Equal(before.AppendJSON(nil), after.AppendJSON(nil)) {
				continue
			}
			text := cellText(before) + " → " + cellText(after)
			if delta := row.Member("delta").Member(name); delta.Exists() {
				text += " (" + signed(delta.String()) + ")"
			}
			cells = append(cells, tableCell{name, text})
		}
	}
	return cells
}

func signed(number string) string {
	if strings.HasPrefix(number, "-") || number == "0" {
		return number
	}
	return "+" + number
}

func formatCompared(c replay.Compared) string {
	var text strings.Builder
	fmt.Fprintf(&text, "rows: %s changed, %s added, %s removed, %s the same\n",
		humanize.Comma(c.Changed), humanize.Comma(c.Added), humanize.Comma(c.Removed), humanize.Comma(c.Same))
	table := newTable(&text)
	for _, total := range c.Totals {
		writeLine(table, []string{"total " + total.Field + ":", total.Old.String(), "→", total.New.String(), "(" + signed(total.Delta.String()) + ")"})
	}
	_ = table.Flush() // it writes to memory
	return text.String()
}

func plural(n int64, noun string) string { return english.Plural(int(n), noun, "") }
