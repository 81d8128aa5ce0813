package host

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/server/monitor"
	"github.com/weir-stream/weir/internal/storage"
)

// An Intake is the files that an input takes from a folder.
type Intake struct {
	// Folder is as it was written, and Dir as component.RealPath gives it.
	Folder, Dir string
	// Patterns are in lower case.
	Patterns, Ignore []string
	Regex            string
	// Leaves says that the files stay where they are.
	Leaves bool
}

func intakesOf(plan *pipeline.Pipeline, root string) (intakes []Intake) {
	lower := func(settings *component.Node, name string) []string {
		texts := monitor.Texts(settings, name)
		for i := range texts {
			texts[i] = strings.ToLower(texts[i])
		}
		return texts
	}
	for _, input := range plan.Inputs {
		if input.Kind != "folder" {
			continue
		}
		in := Intake{
			Folder: strings.Join(monitor.Texts(input.Settings, "path"), ""), Regex: strings.Join(monitor.Texts(input.Settings, "regex"), ""),
			Patterns: lower(input.Settings, "pattern"), Ignore: lower(input.Settings, "ignore"), Leaves: monitor.LeavesFiles(input.Settings),
		}
		if in.Dir = in.Folder; !storage.IsRemote(in.Dir) && !filepath.IsAbs(in.Dir) {
			in.Dir = filepath.Join(root, in.Dir)
		}
		in.Dir = component.RealPath(in.Dir)
		if len(in.Patterns) == 0 {
			in.Patterns = []string{"*"}
		}
		intakes = append(intakes, in)
	}
	return intakes
}

// Competes reports whether one of two inputs could move a file that the other wants. Of two regular
// expressions it knows only whether they are the same, and of one whether the other input takes everything.
func (a Intake) Competes(b Intake) bool {
	if a.Dir != b.Dir || a.Leaves && b.Leaves {
		return false
	}
	if a.Regex != b.Regex && !a.takesAll() && !b.takesAll() {
		return false
	}
	for _, p := range a.Patterns {
		for _, q := range b.Patterns {
			if !slices.Contains(a.Ignore, q) && !slices.Contains(b.Ignore, p) && mayShareAName(p, q) {
				return true
			}
		}
	}
	return false
}

func (a Intake) takesAll() bool {
	return a.Regex == "" && len(a.Ignore) == 0 && slices.Contains(a.Patterns, "*")
}

// mayShareAName reports whether one pattern takes the plainest name of the other, or their starts and ends could be
// put together. Patterns that differ only in the middle, as `*_a_*` and `*_b_*` do, are taken to be meant for different files.
func mayShareAName(p, q string) bool {
	wildcard := regexp.MustCompile(`\*|\?|\[[^]]*]`)
	takes := func(pattern, name string) bool {
		matched, _ := filepath.Match(pattern, wildcard.ReplaceAllString(name, "0")) // the input has checked it
		return matched
	}
	start := func(pattern string) string { return pattern[:max(strings.IndexByte(pattern, '*'), 0)] }
	end := func(pattern string) string { return pattern[strings.LastIndexByte(pattern, '*')+1:] }
	return slices.ContainsFunc([]string{p, q, start(p) + end(q), start(q) + end(p)}, func(name string) bool { return takes(p, name) && takes(q, name) })
}
