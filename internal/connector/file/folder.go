package file

import (
	"context"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
)

// Folder declares the `folder` input.
var Folder = component.Spec[component.Input]{
	Kind:    "folder",
	Summary: "Watches a folder, reads each file once and moves it away.",
	Doc: "A file is taken when it is complete, and checked whole before any of its records counts. " +
		"It then ends in `archive`, `duplicate` or `failed`. The input is live; `--once` drains the folder and exits. " +
		"Each record has `$meta.file` and `$meta.path`.",
	Example: `
inputs:
  - folder:
      path: in
      pattern: CDR_*.csv
      sequence: '^CDR_(\w+)_(\d+)\.'
      trailer: {regex: '^T,(?<count>\d+),(?<total>[\d.]+)', sum: amount}
statistics:
  file: statistics.jsonl`,
	New: func() component.Builder[component.Input] { return new(folderConfig) },
}

type folderConfig struct {
	codec.Reading
	path, regex      component.Text
	patterns, ignore []component.Text
	order, marker    string
	descending       bool
	settle, poll     time.Duration
	chains           int

	archive, duplicate, failed, reprocess string
	dated                                 bool

	duplicates []string
	remember   time.Duration
	sequence   *numbering
	trailer    *trailerRule

	// dir is the folder, and ends says where files go, by status.
	dir     string
	ends    map[status]string
	matcher *regexp.Regexp
	// reserved holds the names in the folder that its places need.
	reserved []string
}

// A status is how a file ended.
type status string

const (
	archived   status = "archived"
	duplicated status = "duplicate"
	failed     status = "failed"
)

var temporaryNames = []string{".*", "~*", "*~", "*.tmp", "*.temp", "*.part", "*.partial", "*.filepart", "*.crdownload"}

func (c *folderConfig) Settings() []component.Setting {
	return append([]component.Setting{
		{Name: "path", Into: &c.path, Main: true, Required: true, Doc: "The folder. It is made if need be. Folders inside it are not read."},
		{Name: "pattern", Into: &c.patterns, Doc: "The names to take, with `*`, `?` and `[...]`, in any letter case. The default is all."},
		{Name: "regex", Into: &c.regex, Doc: "A regular expression that names must match."},
		{Name: "ignore", Into: &c.ignore, Doc: "Names of files that are still being written, besides `" + strings.Join(temporaryNames, "`, `") + "`."},
		{Name: "settle", Into: &c.settle, Default: "3s", Doc: "How long a file must be unchanged. `0s` is safe if senders rename finished files into the folder."},
		{Name: "marker", Into: &c.marker, Doc: "A suffix such as `.done`. A file is then complete, at once, when a file of its name plus this suffix exists."},
		{Name: "poll", Into: &c.poll, Default: "500ms", Positive: true, Doc: "How often an idle folder is looked at."},
		{Name: "order", Into: &c.order, Default: "name", OneOf: []string{"name", "time", "size"}, Doc: "The order in which waiting files are read."},
		{Name: "descending", Into: &c.descending, Doc: "Reverse `order`."},
		{Name: "chains", Into: &c.chains, Positive: true, Doc: "How many files are checked at once. The default is one for each core. It never changes a result."},
		{Name: "archive", Into: &c.archive, Doc: "Where files go once read. The default is `archive` inside the folder. All four places must be on its file system."},
		{Name: "duplicate", Into: &c.duplicate, Doc: "Where repeated files go, unread. The default is `duplicate` inside the folder."},
		{Name: "failed", Into: &c.failed, Doc: "Where files that fail the check go, unread. The default is `failed` inside the folder."},
		{Name: "reprocess", Into: &c.reprocess, Doc: "Files put here are read even if they are repeats. The default is `reprocess` inside the folder."},
		{Name: "dated", Into: &c.dated, Doc: "Archive into a folder for each day (UTC), such as `archive/20260131`."},
		{Name: "duplicates", Into: &c.duplicates, OneOf: []string{"content", "name", "none"}, Doc: "What makes a file a repeat of an archived one. The default is either `content` or `name`."},
		{Name: "remember", Into: &c.remember, Default: "30d", Positive: true, Doc: "How long, by the wall clock, an archived file is remembered."},
		{Name: "sequence", Into: &c.sequence, Doc: "Report gaps in the numbers in files' names."},
		{Name: "trailer", Into: &c.trailer, Doc: "Check each file against its last line, which is then not a record."},
	}, c.Reading.Settings()...)
}

func (c *folderConfig) Build(b *component.Build) (input component.Input, err error) {
	c.dir = b.Path(c.path.Value)
	for _, prepare := range []func(*component.Build) error{c.prepareNames, c.preparePlaces, c.sequence.prepare, c.trailer.prepare, c.Prepare} {
		if err := prepare(b); err != nil {
			return input, err
		}
	}
	if c.chains == 0 {
		c.chains = runtime.GOMAXPROCS(0)
	}
	const mostChains = 256
	if c.chains = min(c.chains, mostChains); c.duplicates == nil {
		c.duplicates = []string{"content", "name"}
	}
	open := func(ctx context.Context, env *component.Env) ([]component.Source, error) {
		source, err := openFolder(ctx, c, env)
		return []component.Source{source}, err
	}
	return component.Input{Resumes: c.Resumes(), Open: open, Live: true}, nil
}

func (c *folderConfig) prepareNames(b *component.Build) (err error) {
	for _, pattern := range slices.Concat(c.patterns, c.ignore) {
		if _, err := filepath.Match(pattern.Value, ""); err != nil || strings.Contains(pattern.Value, "/") {
			return pattern.At.Errorf("%s is not a pattern for a file's name", pattern.Value)
		}
	}
	for _, name := range temporaryNames {
		c.ignore = append(c.ignore, component.Text{Value: name})
	}
	if c.matcher, err = compileRegex(c.regex); err != nil {
		return err
	}
	if len(c.patterns) == 0 && c.regex.Value == "" && component.RealPath(c.dir) == component.RealPath(b.Home) {
		return c.path.At.Errorf("this folder holds the pipeline, which would be read and archived; watch another, or give a `pattern`")
	}
	if len(c.patterns) == 0 {
		c.patterns = []component.Text{{Value: "*", At: c.path.At}}
	}
	for _, pattern := range c.patterns {
		b.Files.Reads(filepath.Join(literal(c.dir), pattern.Value), pattern.At)
	}
	return nil
}

func compileRegex(source component.Text) (*regexp.Regexp, error) {
	compiled, err := regexp.Compile(source.Value)
	if err != nil {
		return nil, source.At.Errorf("this is not a regular expression: %v", err)
	}
	return compiled, nil
}

// takes reports whether a name is one of this input's, and not a temporary one.
func (c *folderConfig) takes(name string) bool {
	lower := strings.ToLower(name)
	matches := func(pattern component.Text) bool {
		matched, _ := filepath.Match(strings.ToLower(pattern.Value), lower) // Build checked the pattern
		return matched
	}
	return slices.ContainsFunc(c.patterns, matches) && !slices.ContainsFunc(c.ignore, matches) &&
		c.matcher.MatchString(name) && (c.marker == "" || !strings.HasSuffix(name, c.marker))
}

// A drop names a file that is waiting in the folder, or in its reprocess folder.
type drop struct {
	name  string
	again bool
}

const againPrefix = "reprocess/"

func (d drop) key() string {
	if d.again {
		return againPrefix + d.name
	}
	return d.name
}

func dropOf(key string) drop {
	name, again := strings.CutPrefix(key, againPrefix)
	return drop{name, again}
}

func (c *folderConfig) pathOf(d drop) string {
	if d.again {
		return filepath.Join(c.reprocess, d.name)
	}
	return filepath.Join(c.dir, d.name)
}
