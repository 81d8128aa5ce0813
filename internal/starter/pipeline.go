package starter

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/weir-stream/weir/internal/record"
)

// mostChecked keeps the pipeline for a wide file short enough to read.
const mostChecked = 12

// A draft is a pipeline being written.
type draft struct {
	strings.Builder
	*Profile
	// taken holds the names in use, so that no result replaces a field.
	taken map[string]bool
}

func (d *draft) line(format string, args ...any) { fmt.Fprintf(d, format+"\n", args...) }

// Pipeline returns a commented pipeline in YAML that reads input.
func (p *Profile) Pipeline(input string) string {
	d := &draft{Profile: p, taken: map[string]bool{}}
	for _, c := range p.columns {
		d.taken[c.path[0]] = true
	}
	d.line("# A starting point, from the first %s of %s. Review every guess.", english.Plural(p.records, "record", ""), scalar(input))
	if p.unreadable > 0 {
		d.line("# %d more could not be read. The first: %q", p.unreadable, p.firstFault)
	}
	if p.settings == "" {
		d.line("inputs:\n  - file: %s\n", scalar(input))
	} else {
		d.line("inputs:\n  - file:\n      path: %s\n      %s\n", scalar(input), strings.ReplaceAll(p.inputSettings(), "\n", "\n      "))
	}
	times := p.timeColumn()
	d.writeTime(times)

	d.line("steps:")
	if id := p.idColumn(); id != nil {
		d.line("  # %s seems to identify each record. To drop repeats:\n  # - dedup: {key: %[1]s}\n", scalar(id.name))
	}
	d.offerDiff()
	checked := slices.DeleteFunc(slices.Clone(p.columns), func(c *column) bool { return c == times })
	if len(checked) > mostChecked {
		d.line("  # Only %d of the fields are checked here, chosen from those that vary.", mostChecked)
		slices.SortStableFunc(checked, func(a, b *column) int { return min(len(b.distinct), 2) - min(len(a.distinct), 2) })
	}
	checked = checked[:min(len(checked), mostChecked)]
	if times == nil {
		d.writeRecordChecks(checked)
	} else {
		d.writeWindow(times, checked)
	}
	return d.String()
}

// offerDiff names the columns that only rise, since a sum of a counter's readings means nothing.
func (d *draft) offerDiff() {
	var key *column
	var settings string
	if keys := d.keyColumns(); len(keys) > 0 {
		key, settings = keys[0], "key: "+scalar(keys[0].name)+", "
	}
	var counters []string
	for _, c := range d.columns {
		if c.isCounter(key) {
			counters = append(counters, scalar(c.name))
		}
	}
	if len(counters) > 0 {
		d.line("  # Some numbers only rise, as a meter's do. To turn them into what was used since the last reading:")
		d.line("  # - diff: {%scounters: [%s]}\n", settings, strings.Join(counters, ", "))
	}
}

// Question returns what the user must settle before the pipeline can run, if anything.
func (p *Profile) Question() string {
	if times := p.timeColumn(); times != nil && len(times.likeliestOrders(times.clock())) > 1 {
		return "nothing in " + times.name + " tells the day from the month; choose the `layout` in the pipeline before you run it"
	}
	return ""
}

func (d *draft) writeTime(times *column) {
	if times == nil {
		d.line("# No field looks like a time. Name one to check windows of records too:\n# time: {field: NAME}\n")
		return
	}
	orders := times.likeliestOrders(times.clock())
	clock := orders[0]
	if len(orders) == 1 {
		d.line("# Times run from %s to %s.", clock.earliest, clock.latest)
	}
	d.line("time:\n  field: %s", scalar(times.name))
	switch {
	case len(orders) > 1:
		d.line("  # Nothing in the file tells the day from the month. Remove the # before the layout that is right:")
		for _, order := range orders {
			d.line("  # layout: %s # from %s to %s", scalar(order.format.Layout), order.earliest, order.latest)
		}
	case clock.format.Unit != "":
		d.line("  unit: %s # the only unit that gives likely dates", clock.format.Unit)
	case clock.format.SpreadsheetDays:
		d.line("  unit: excel # a spreadsheet's count of days")
	case clock.format.Layout != "":
		d.line("  layout: %s # the only order of day and month that fits the series", scalar(clock.format.Layout))
	}
	if clock.format.Unit == "" {
		d.line("  # zone: Europe/Paris # for times with no offset; the default is UTC")
	}
	d.line("  # lateness: 1m # for a live input: how long to wait for stragglers\n")
}

func (d *draft) writeRecordChecks(columns []*column) {
	d.line("  # Each check adds a true or false field. Those marked `warn` are guesses from the values seen.\n  - check:")
	for _, c := range columns {
		field := reference(c.path)
		if presence := d.name(c, "present") + ": " + scalar(field+" != nil"); c.values == d.records {
			d.line("      %s", presence)
		} else {
			d.line("      # %s # missing in %s today", presence, english.Plural(d.records-c.values, "record", ""))
		}
		switch low, high := c.bounds(); {
		case c.isQuantity():
			d.line("      %s: {warn: %s} # seen: %s to %s", d.name(c, "in_range"),
				scalar(fmt.Sprintf("%s == nil || %[1]s >= %s && %[1]s <= %[3]s", field, low, high)), c.least, c.greatest)
		case c.isEnumeration():
			d.line("      %s: {warn: %s}", d.name(c, "known"), scalar(fmt.Sprintf("%s == nil || %[1]s in %s", field, c.list())))
		}
	}
	if !slices.ContainsFunc(columns, func(c *column) bool { return c.values == d.records }) {
		d.line("      %s: len($env) > 0", d.name(nil, "has_fields"))
	}
	d.writeOutputs("check", "records")
}

func (d *draft) writeWindow(times *column, columns []*column) {
	d.line("  # One row for each key and window. Checks marked `warn` are guesses from the values seen.\n  - window:")
	keys, groups := d.keyColumns(), 1
	if len(keys) > 0 {
		key := keys[0]
		groups, columns = len(key.distinct), slices.DeleteFunc(columns, func(c *column) bool { return c == key })
		d.line("      key: %s # %d values", scalar(key.name), groups)
		for _, other := range keys[1:min(len(keys), 4)] {
			d.line("      # or: %s, with %d", scalar(other.name), len(other.distinct))
		}
	}
	records := d.name(nil, "records")
	d.line("      tumbling: %s\n      measures:\n        %s: count", windowFor(times.clock(), groups), records)
	checks := []string{fmt.Sprintf("%s: {warn: %s >= 1} # when a key falls silent; use `fail` if none ever should", d.name(nil, "reporting"), records)}
	measure := func(c *column, suffix, kind, settings string) string {
		name := d.name(c, suffix)
		d.line("        %s: {%s: %s%s}", name, kind, scalar(c.name), settings)
		return name
	}
	for _, c := range columns {
		if c.values == d.records {
			missing := measure(c, "missing", "missing_count", "")
			checks = append(checks, fmt.Sprintf("%s: %s == 0", d.name(c, "complete"), missing))
		} else {
			measure(c, "missing", "missing_fraction", ", precision: 3")
		}
		switch low, high := c.bounds(); {
		case c.isQuantity():
			least, greatest := measure(c, "min", "min", ""), measure(c, "max", "max", "")
			measure(c, "mean", "mean", ", precision: 6")
			checks = append(checks, fmt.Sprintf("%s: {warn: %s == nil || %[2]s >= %s && %s <= %s} # seen: %s to %s",
				d.name(c, "in_range"), least, low, greatest, high, c.least, c.greatest))
		case c.isEnumeration():
			known := measure(c, "known_share", "in_set_fraction", ", allowed_values: "+c.list())
			checks = append(checks, fmt.Sprintf("%s: {warn: %s == nil || %[2]s == 1}", d.name(c, "known"), known))
		}
	}
	d.line("      checks:\n        %s", strings.Join(checks, "\n        "))
	d.writeOutputs("window", "windows")
}

func (d *draft) writeOutputs(step, noun string) {
	d.line("\n# Rows go to standard output, and `weir run --fail-on-checks` sets the exit status. To keep them:")
	d.line("# outputs:\n#   - file: %s.jsonl\n#   - {from: %s.failed, file: failed.jsonl}", noun, step)
}

var (
	notInNames = regexp.MustCompile(`[^a-z0-9]+`)
	wordStart  = regexp.MustCompile(`([a-z])([A-Z])`)
	identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	plainText  = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_./-]*$`)
	// reserved are the words that YAML or an expression would not take for a name.
	reserved = strings.Fields("true false null nil and or not in matches contains startswith endswith let if else")
)

func isReserved(word string) bool { return slices.Contains(reserved, strings.ToLower(word)) }

// name returns a new identifier for a result about a column, which may be nil.
func (d *draft) name(c *column, suffix string) string {
	stem := suffix
	if c != nil {
		if stem = strings.Trim(notInNames.ReplaceAllString(strings.ToLower(wordStart.ReplaceAllString(c.name, "${1}_${2}"))+"_"+suffix, "_"), "_"); !identifier.MatchString(stem) {
			stem = "field_" + stem
		}
	}
	name := stem
	for n := 2; d.taken[name]; n++ {
		name = stem + "_" + strconv.Itoa(n)
	}
	d.taken[name] = true
	return name
}

// reference spells a field in an expression.
func reference(path []string) string {
	if !slices.ContainsFunc(path, func(part string) bool { return !identifier.MatchString(part) || isReserved(part) }) {
		return strings.Join(path, ".")
	}
	text := "$env"
	for _, part := range path {
		text += "[" + strconv.Quote(part) + "]"
	}
	return text
}

// list spells the column's values, for YAML and for an expression alike.
func (c *column) list() string {
	var items []string
	for _, json := range slices.Sorted(slices.Values(c.categories)) {
		if v := record.JSON([]byte(json)); v.Kind() == record.KindText {
			json = strconv.Quote(v.String())
		}
		items = append(items, json)
	}
	return "[" + strings.Join(items, ", ") + "]"
}

// scalar spells text in YAML, as plainly as it can.
func scalar(text string) string {
	switch {
	case plainText.MatchString(text) && !isReserved(text):
		return text
	case strings.Contains(text, `"`) && !strings.Contains(text, "'") && strconv.CanBackquote(text):
		return "'" + text + "'"
	}
	return strconv.Quote(text)
}
