// Package teda translates the config.cfg of an ITE application, from IBM Streams' TEDA toolkit.
package teda

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/dialect/draft"
	"github.com/weir-stream/weir/internal/pipeline"
)

// The settings that are named in more than one place.
const (
	fileSplit    = "ite.ingest.fileGroupSplit"
	splitPattern = fileSplit + ".pattern"
	grouping     = "ite.businessLogic.group"
	tupleSplit   = "ite.businessLogic.transformation.tupleGroupSplit"
	recordDedup  = grouping + ".deduplication"
	groupsFile   = "ite.ingest.loadDistribution.groupConfigFile"
	resilience   = "ite.resilienceOptimization"
	scan         = "ite.ingest.directoryScan."
	groupLogic   = "weir.groupID"
	dedupKey     = "weir.dedupKey"
)

type application struct {
	*draft.Object
	// dir holds config.cfg. home and data are the application and data directories, relative to it.
	dir, home, data string
}

// Translate turns a config.cfg into a pipeline.
func Translate(path string, text []byte) (*draft.Translation, error) {
	root, err := parse(path, text)
	if err != nil {
		return nil, err
	} else if len(root.Entries) == 0 {
		return nil, root.At.Errorf("there are no settings here; give the application's config.cfg")
	}
	a := &application{Object: new(draft.Draft).Read(root, draft.Object{Noun: "parameter"}), dir: filepath.Dir(path)}
	a.findFolders()
	out := under(a.data, a.path("ite.storage.directory.outputs", "./out"))
	flow := a.readFolders(root)
	if a.group(&flow) {
		a.deduplicate(&flow, out)
	}
	a.store(flow, out)
	for _, setting := range meaningless {
		a.Ignore(setting[0], setting[1])
	}
	for _, name := range []string{splitPattern, groupsFile, groupLogic, dedupKey, recordDedup, recordDedup + ".timeToKeep", resilience} {
		if !a.WasAsked(name) {
			a.Ignore(name, "this variant does not use it")
		}
	}
	for _, e := range root.Entries {
		if strings.HasPrefix(e.Name, "global.") || strings.HasPrefix(e.Name, "lm.") {
			a.Ignore(e.Name, "it is for the Streams runtime or the Lookup Manager")
		}
	}
	return a.Finish(root.At,
		"rejects", draft.Pairs{"file", filepath.Join(out, "rejected", "{input}.rej.csv")},
		"statistics", draft.Pairs{"file", filepath.Join(out, "statistics", "{date}_statistics.jsonl")})
}

func (a *application) readFolders(root *draft.Node) (merged draft.Flow) {
	const single, listFile = "ite.ingest.directory.input", "ite.ingest.directory.inputListFile"
	folders := []string{a.path(single, "./in")}
	if a.Value(listFile) != nil {
		_, text := a.findFile(listFile, "")
		if folders = slices.DeleteFunc(lines(text), func(line string) bool { return line == "" }); len(folders) == 0 {
			a.Errorf(a.Where(listFile), "the list names no directory")
			folders = []string{"."}
		}
		a.Ignore(single, "the list takes its place")
	}
	settings, given := a.scanSettings(), a.inputSettings(root)
	if a.Value("weir.input.path") != nil {
		folders = folders[:1]
		a.Ignore(single, "weir.input.path takes its place")
		a.Ignore(listFile, "weir.input.path takes its place")
	}
	for _, folder := range folders {
		path := under(a.data, strings.TrimSpace(folder))
		merged.Merge(a.Input(filepath.Base(path), a.At, "folder", overridden(append(draft.Pairs{"path", path}, settings...), given)))
	}
	return merged
}

// overridden returns the given settings, after those of the generated ones that they do not replace.
func overridden(generated, given draft.Pairs) (settings draft.Pairs) {
	for pair := range slices.Chunk(generated, 2) {
		if !slices.Contains(given, pair[0]) {
			settings = append(settings, pair...)
		}
	}
	return append(settings, given...)
}

func (a *application) scanSettings() draft.Pairs {
	pattern := `.*\.DAT$`
	if a.Value(scan+"processFilePattern") != nil {
		pattern = a.Regex(scan + "processFilePattern").String()
	}
	sleep := a.Count(scan+"sleepTime", 5)
	if sleep < 1 || sleep > 3600 {
		a.Errorf(a.Where(scan+"sleepTime"), "sleepTime takes 1 to 3600 seconds")
	}
	sort, by := a.Choice(scan+"sort", "off", "off", "ascending", "descending"), a.Choice(scan+"sort.attribute", "time", "time", "name", "size")
	duplicates, remember := "none", a.retention("ite.ingest.deduplication.timeToKeep")
	if a.isOn("ite.ingest.deduplication", true) {
		duplicates = "name"
	} else {
		a.Ignore("ite.ingest.deduplication.timeToKeep", "ite.ingest.deduplication is off")
	}
	if sort == "off" {
		a.Ignore(scan+"sort.attribute", "sort is off")
	}
	return draft.Pairs{
		"regex", pattern, "poll", fmt.Sprint(sleep, "s"),
		"order", draft.If(sort != "off", by), "descending", draft.If(sort == "descending", true),
		"chains", a.Value("ite.ingest.loadDistribution.numberOfParallelChains"),
		"duplicates", duplicates, "remember", remember,
		"dated", draft.If(a.isOn("ite.archive.inputFilesIntoDateDirectory", false), true),
	}
}

// inputSettings returns the settings of the folder input that are given as weir.input.NAME=VALUE.
func (a *application) inputSettings(root *draft.Node) (settings draft.Pairs) {
	for _, e := range root.Entries {
		name, isInput := strings.CutPrefix(e.Name, "weir.input.")
		value := e.Value
		if !isInput || a.Value(e.Name) == nil || draft.IsNull(value) {
			continue
		}
		if at := value.At; strings.ContainsAny(value.Text[:1], "[{") {
			parsed, err := pipeline.ParseYAML(at.File, []byte(strings.Repeat("\n", at.Line-1)+strings.Repeat(" ", at.Column-1)+value.Text))
			a.Fail(err)
			value = parsed
		}
		settings = append(settings, name, value)
	}
	return settings
}

// group adds the step for variant B or C, and reports whether it did.
func (a *application) group(flow *draft.Flow) bool {
	byFile, byTuple, grouped := a.isOn(fileSplit, false), a.isOn(tupleSplit, false), a.isOn(grouping, false)
	if grouped != (byFile || byTuple) || byFile && byTuple {
		a.Errorf(a.Where(grouping), "these settings are none of TEDA's variants: for A all three are off; for B turn on %s and %s; for C turn on %[1]s and %[3]s",
			grouping, tupleSplit, fileSplit)
	}
	if !grouped {
		return false
	}
	groups, list := a.findFile(groupsFile, "./config/groups.cfg")
	settings := draft.Pairs{"groups", component.Scalar(groups, a.Where(groupsFile))}
	if byFile {
		if !defaultGroup.Match(list) {
			a.Errorf(a.Where(groupsFile), `%s must list the group "default", for the files that match no other`, groups)
		}
		a.Regex(splitPattern)
		settings = append(settings, "by", "$meta.file", "pattern", a.Value(splitPattern), "unknown", "default")
	} else {
		by := a.expression(groupLogic, tupleSplit, `the SPL code that set groupID`, `region == "north" ? "01" : "00"`)
		settings = append(settings, "by", by, "unknown", draft.If(!a.isOn(resilience, true), "stop"))
	}
	flow.Name, flow.At = "group", a.Where(grouping)
	flow.Step("group", settings)
	return true
}

var (
	defaultGroup = regexp.MustCompile(`(?m)^\x{feff}?\s*"?default"?\s*(,|$)`)
	fieldList    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\*|[\pL_][\pL\pN_]*(\s*,\s*[\pL_][\pL\pN_]*)*)$`) })
)

// expression asks for what was code in the application.
func (a *application) expression(name, cause, was, example string) *draft.Node {
	if a.Value(name) == nil {
		a.Errorf(a.Where(cause), "Weir needs an expression in place of %s; add a line such as %s=%s", was, name, example)
		return &draft.Node{}
	}
	return a.Value(name)
}

func (a *application) deduplicate(flow *draft.Flow, out string) {
	if !a.isOn(recordDedup, true) {
		return
	}
	given := a.expression(dedupKey, grouping, "the SPL code that set hashcode", "caller, start_time")
	if isSum(given.Text) {
		a.Errorf(given.At, "+ adds numbers, so different records would get one key; list the fields: a, b")
	}
	key := draft.OneOrList(strings.Fields(strings.ReplaceAll(given.Text, ",", " ")))
	flow.At = given.At
	if !fieldList().MatchString(given.Text) {
		flow.Name, key = "dedup key", "$meta.dedup_key"
		flow.Step("set", draft.Pairs{"$meta.dedup_key", given})
	}
	flow.Name = "dedup"
	flow.Step("dedup", draft.Pairs{"key", key, "keep", a.retention(recordDedup + ".timeToKeep")})
	duplicates := flow.Side("duplicates")
	duplicates.Output("file", filepath.Join(out, "rejected", "{input}.duplicates.csv"))
}

func isSum(expression string) bool {
	tree, err := parser.Parse(expression)
	if err != nil {
		return false // building the step reports it
	}
	top, isBinary := tree.Node.(*ast.BinaryNode)
	return isBinary && top.Operator == "+"
}

func (a *application) store(flow draft.Flow, out string) {
	const storage = "ite.storage.type"
	structure := a.Choice("ite.storage.outputDirectoryStructure", "allInOne", "allInOne", "perFile", "perDay")
	switch flow.At = a.Where(storage); a.Choice(storage, "recordFile", "recordFile", "tableFile", "custom", "noFile") {
	case "noFile":
		a.Ignore("ite.storage.outputDirectoryStructure", "noFile writes no records")
		flow.Name = "no file"
		flow.Step("filter", "false")
		return
	case "tableFile", "custom":
		a.Ignore(storage, "records are written as for recordFile; convert the settings to add other outputs")
	}
	flow.Name = "load"
	flow.Output("file", filepath.Join(out, "load", map[string]string{"perFile": "{input}", "perDay": "{date}"}[structure], "{input}.csv"))
}
