package teda

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/dialect/draft"
)

var settingLine = regexp.MustCompile(`^\s*([\w.]+)\s*=\s*(.*?)\s*$`)

// parse reads name=value lines. An empty value is a setting left out.
func parse(path string, text []byte) (*draft.Node, error) {
	root := draft.Map(component.Position{File: path, Line: 1, Column: 1})
	for i, line := range lines(text) {
		if line == "" {
			continue
		}
		at := func(offset int) component.Position {
			return component.Position{File: path, Line: i + 1, Column: offset + 1}
		}
		m := settingLine.FindStringSubmatchIndex(line)
		if m == nil {
			return nil, at(0).Errorf("expected name=value, as in TEDA's config.cfg")
		}
		value := component.Scalar(line[m[4]:m[5]], at(m[4]))
		if value.Text == "" {
			value.Kind = component.NullNode
		}
		root.Entries = append(root.Entries, component.Entry[*draft.Node]{Name: line[m[2]:m[3]], At: at(m[2]), Value: value})
	}
	return root, nil
}

// lines returns every line, with comments and blank ones made empty.
func lines(text []byte) []string {
	return draft.Each(strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n"), func(line string) string {
		if trimmed := strings.TrimSpace(line); trimmed == "" || trimmed[0] == '#' {
			return ""
		}
		return line
	})
}

func (a *application) isOn(name string, fallback bool) bool {
	return a.Choice(name, map[bool]string{true: "on", false: "off"}[fallback], "on", "off") == "on"
}

var durationForm = regexp.MustCompile(`^(\d+d)?(\d+h)?(\d+m)?$`)

func (a *application) retention(name string) *draft.Node {
	text := strings.ToLower(strings.ReplaceAll(a.TextOr(name, "1d"), " ", ""))
	if !durationForm.MatchString(text) {
		a.Errorf(a.Where(name), "%s takes days, hours and minutes in that order, such as 1d12h, not %q", name, text)
	}
	return component.Scalar(text, a.Where(name))
}

// Paths are kept relative to the folder of config.cfg, as a pipeline's are.

func under(base, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(base, path)
}

// path returns a setting without any quotes around it.
func (a *application) path(name, fallback string) string {
	text := a.TextOr(name, fallback)
	if last := len(text) - 1; last > 0 && text[0] == text[last] && strings.ContainsAny(text[:1], `"'`) {
		return text[1:last]
	}
	return text
}

// firstFound returns the first path that exists, or else the last.
func (a *application) firstFound(paths ...string) string {
	found := slices.IndexFunc(paths, func(path string) bool {
		_, err := os.Stat(under(a.dir, path))
		return err == nil
	})
	return paths[(found+len(paths))%len(paths)]
}

// findFolders works out the application and data directories from where config.cfg is.
func (a *application) findFolders() {
	a.home = "."
	if full, _ := filepath.Abs(a.dir); filepath.Base(full) == "config" {
		a.home = ".."
	}
	a.data = a.firstFound(under(a.home, "data"), a.home)
	if given := a.path("weir.dataDirectory", ""); given != "" {
		a.data = under(a.home, given)
	}
}

// findFile looks in each place where TEDA's manuals say that a file of settings goes, and beside config.cfg.
func (a *application) findFile(name, fallback string) (path string, text []byte) {
	given := a.path(name, fallback)
	path = a.firstFound(under(a.home, given), under(a.data, given), strings.TrimPrefix(filepath.Clean(given), "config/"), under(a.home, given))
	text, err := os.ReadFile(under(a.dir, path))
	if err != nil {
		a.Errorf(a.Where(name), "cannot read the file for %s: %v", name, err)
	}
	return path, text
}

// meaningless holds why each of TEDA's other settings has no effect.
var meaningless = [][2]string{
	{recordDedup + ".probability", exact},
	{recordDedup + ".partitioning", exact},
	{recordDedup + ".partitioning.count", exact},
	{recordDedup + ".partitioning.searchAllPartitions", exact},
	{recordDedup + ".checkpointing", "history is always kept"},
	{grouping + ".custom", code},
	{grouping + ".custom.checkpointing", code},
	{grouping + ".custom.timeToKeep", code},
	{"ite.businessLogic.transformation.lookup", "convert the settings and add a `lookup` step"},
	{"ite.checkpointing.directory", "name the state folder with --state"},
	{"ite.cleanup.schedule.minute", continual},
	{"ite.cleanup.schedule.hour", continual},
	{"ite.cleanup.schedule.dayOfWeek", continual},
	{"ite.cleanup.schedule.dayOfMonth", continual},
	{"ite.embeddedSampleCode", code},
	{"ite.ingest.deduplication.reprocessFilePattern", "to read a file again, put it in the folder reprocess"},
	{scan + "specialFileTime", "names are remembered from when they were read; to order files by a time in their names, sort by name"},
	{"ite.ingest.loadDistribution", "every core works on each file"},
	{"ite.ingest.reader.parserList", "describe the files with weir.input.format and weir.input.columns"},
	{"ite.ingest.reader.compression", "compression is recognised by itself"},
	{"ite.jobName", "there is no job to name"},
}

const (
	exact     = "deduplication is exact, with no Bloom filter"
	continual = "old history is dropped as Weir runs, with no pause"
	code      = "Weir runs no SPL; convert the settings and add steps"
)
