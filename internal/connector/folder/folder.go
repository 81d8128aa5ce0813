// Package folder watches a folder, and takes each file in it through its life.
package folder

import (
	"cmp"
	"context"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/storage"
)

// Input declares the `folder` input.
var Input = component.Spec[component.Input]{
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
	New: func() component.Builder[component.Input] { return new(config) },
}

type config struct {
	codec.Reading
	path, regex      component.Text
	patterns, ignore []component.Text
	order, marker    string
	descending       bool
	settle, poll     time.Duration
	chains           int

	archive, duplicate, failed, reprocess string
	dated, leave                          bool

	duplicates []string
	remember   time.Duration
	sequence   *numbering
	trailer    *trailerRule

	// dir is the folder, and ends says where files go, by status.
	dir string
	// store is set only in a run's own copy.
	store   storage.Store
	files   *component.Files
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

func (c *config) Settings() []component.Setting {
	return append([]component.Setting{
		{Name: "path", Into: &c.path, Main: true, Required: true, Doc: "The folder, which is made if it is on this machine. Folders inside it are not read, and links are not followed."},
		{Name: "pattern", Into: &c.patterns, Doc: "The names to take, with `*`, `?` and `[...]`, in any letter case. The default is all."},
		{Name: "regex", Into: &c.regex, Doc: "A regular expression that names must match."},
		{Name: "ignore", Into: &c.ignore, Doc: "Names of files that are still being written, besides `" + strings.Join(temporaryNames, "`, `") + "`."},
		{Name: "settle", Into: &c.settle, Default: "3s", Doc: "How long a file must be unchanged, besides having no writer that the system can tell of. `0s` is safe if senders rename finished files into the folder."},
		{Name: "marker", Into: &c.marker, Doc: "A suffix such as `.done`. A file is then complete, at once, when a file of its name plus this suffix exists."},
		{Name: "poll", Into: &c.poll, Positive: true, Doc: "How often an idle folder is looked at. The default is 500ms, or 2s on a server."},
		{Name: "order", Into: &c.order, Default: "name", OneOf: []string{"name", "time", "size"}, Doc: "The order in which waiting files are read."},
		{Name: "descending", Into: &c.descending, Doc: "Reverse `order`."},
		{Name: "chains", Into: &c.chains, Positive: true, Doc: "How many files are checked at once. The default is one for each core, or 32 on a server. It never changes a result."},
		{Name: "archive", Into: &c.archive, Doc: "Where files go once read. The default is `archive` inside the folder. All four places must be on its file system."},
		{Name: "duplicate", Into: &c.duplicate, Doc: "Where repeated files go, unread. The default is `duplicate` inside the folder."},
		{Name: "failed", Into: &c.failed, Doc: "Where files that fail the check go, unread. The default is `failed` inside the folder."},
		{Name: "reprocess", Into: &c.reprocess, Doc: "Files put here are read even if they are repeats. The default is `reprocess` inside the folder."},
		{Name: "leave", Into: &c.leave, Doc: "Leave every file where it is, and remember it instead, as for a folder that is read-only."},
		{Name: "dated", Into: &c.dated, Doc: "Archive into a folder for each day (UTC), such as `archive/20260131`."},
		{Name: "duplicates", Into: &c.duplicates, OneOf: []string{"content", "name", "none"}, Doc: "What makes a file a repeat of an archived one. The default is either `content` or `name`."},
		{Name: "remember", Into: &c.remember, Default: "30d", Positive: true, Doc: "How long, by the wall clock, an archived file is remembered."},
		{Name: "sequence", Into: &c.sequence, Doc: "Report gaps in the numbers in files' names."},
		{Name: "trailer", Into: &c.trailer, Doc: "Check each file against its last line, which is then not a record."},
	}, c.Reading.Settings()...)
}

func (c *config) Build(b *component.Build) (input component.Input, err error) {
	c.dir, c.files = b.Location(c.path.Value), b.Files
	for _, prepare := range []func(*component.Build) error{c.prepareNames, c.preparePlaces, c.sequence.prepare, c.trailer.prepare, c.Prepare} {
		if err := prepare(b); err != nil {
			return input, err
		}
	}
	chains, poll := runtime.GOMAXPROCS(0), 500*time.Millisecond
	if c.isRemote() {
		chains, poll = 32, 2*time.Second
	}
	const mostChains = 256
	c.chains, c.poll = min(cmp.Or(c.chains, chains), mostChains), cmp.Or(c.poll, poll)
	if c.duplicates == nil {
		c.duplicates = []string{"content", "name"}
	}
	open := func(ctx context.Context, env *component.Env) ([]component.Source, error) {
		opened := *c
		opened.store = c.files.Store(c.dir, env, disk.OS)
		source, err := openFolder(ctx, &opened, env)
		return []component.Source{source}, err
	}
	return component.Input{Resumes: c.Resumes(), Open: open, Live: true}, nil
}

func (c *config) isRemote() bool { return storage.IsRemote(c.dir) }

func (c *config) prepareNames(b *component.Build) (err error) {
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
		b.Files.Reads(storage.Join(storage.Escape(c.dir), pattern.Value), pattern.At)
	}
	b.Files.Watches(c.dir, c.takes)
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
func (c *config) takes(name string) bool {
	return matchesAny(c.patterns, name) && !c.isTemporary(name) && c.matcher.MatchString(name) && (c.marker == "" || !strings.HasSuffix(name, c.marker))
}

func (c *config) isTemporary(name string) bool { return matchesAny(c.ignore, name) }

func matchesAny(patterns []component.Text, name string) bool {
	lower := strings.ToLower(name)
	return slices.ContainsFunc(patterns, func(pattern component.Text) bool {
		matched, _ := filepath.Match(strings.ToLower(pattern.Value), lower) // Build checked the pattern
		return matched
	})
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

func (c *config) pathOf(d drop) string {
	if d.again {
		return storage.Join(c.reprocess, d.name)
	}
	return storage.Join(c.dir, d.name)
}
