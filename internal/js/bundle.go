// Package js runs users' JavaScript and TypeScript. esbuild bundles it into a Program,
// which is shared. A Runner, which serves one goroutine, compiles that to closures
// where it can, and has goja run whatever they leave.
//
//	value      what both compute with, and the trees in which sessions are kept
//	library    the standard library for compiled code; Decimal
//	moment     the built-in moment
//	compile    from syntax to closures
//	sandbox    goja, its limits, and its views of the values
package js

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/weir-stream/weir/internal/component"
)

// A source is code as the user wrote it, in the pipeline or in a file.
type source struct {
	code string
	// at is where the code starts.
	at component.Position
	// path is empty for code in the pipeline.
	path string
	// isScript says that the code is a list of statements.
	isScript bool
}

var fileName = regexp.MustCompile(`^[^\n;=(){}'"]+\.[cm]?[jt]s$`)

// readSource takes a setting that is either code or the name of a file of code.
func readSource(text component.Text, b *component.Build) (source, error) {
	if !fileName.MatchString(text.Value) {
		return source{code: text.Value, at: text.At}, nil
	}
	path := b.Path(text.Value)
	code, err := os.ReadFile(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return source{}, text.At.Errorf("cannot read the script %s: %v", path, pathErr.Err)
	}
	b.Files.Reads(path, text.At)
	return source{code: strings.TrimPrefix(string(code), "\ufeff"), at: component.Position{File: path, Line: 1, Column: 1}, path: path}, err
}

var leadingImports = regexp.MustCompile(`^(?:(?:\s|//.*\n|/\*(?s:.*?)\*/)*import\b[\s\w$*,{}]*(?:"[^"\n]*"|'[^'\n]*')[ \t]*;?)*`)

// wrap encloses all but the code's leading imports, and keeps every line's number.
func (s source) wrap(opening, closing string) string {
	imports := leadingImports.FindString(s.code)
	return imports + ";" + opening + s.code[len(imports):] + "\n" + closing
}

// Names in a bundle.
const (
	entryFile   = "weir-entry"
	exportsName = "weirExports"
	momentName  = "weirMoment"
	hostName    = "weirHost"
	// reservedName is that of a function that mentions each global.
	reservedName = "weirNames"
)

// A bundle is a function, in one piece of JavaScript, that takes the host's
// globals and returns the entry's default export.
type bundle struct {
	code      string
	sourceMap []byte
}

func (s source) bundle(entry string, globals []string, dir string, jail *component.Jail) (bundle, error) {
	root, err := filepath.Abs(dir)
	if err != nil {
		return bundle{}, err
	}
	root = component.RealPath(root)
	stdin := &api.StdinOptions{Sourcefile: entryFile, ResolveDir: root, Loader: loaderFor(s.path), Contents: entry}
	if s.path != "" {
		stdin.ResolveDir = filepath.Dir(component.RealPath(s.path))
	}
	banner := "(function (" + hostName + ") {"
	for _, name := range append([]string{"require", momentName}, globals...) {
		banner += fmt.Sprintf("const %s = %s.%[1]s;", name, hostName)
	}
	result := api.Build(jailed(jail, api.BuildOptions{
		Stdin: stdin, AbsWorkingDir: root, Outfile: "bundle.js", Bundle: true, LogLevel: api.LogLevelSilent,
		Format: api.FormatIIFE, GlobalName: exportsName, Platform: api.PlatformBrowser, Target: api.ES2022,
		Supported: map[string]bool{"async-generator": false, "for-await": false, "dynamic-import": false},
		Banner:    map[string]string{"js": banner},
		Footer:    map[string]string{"js": "return " + exportsName + ".default ?? " + exportsName + "; })"},
		Sourcemap: api.SourceMapExternal, SourcesContent: api.SourcesContentExclude, LegalComments: api.LegalCommentsNone,
		Plugins: []api.Plugin{{Name: "moment", Setup: supplyMoment}, {Name: "variables", Setup: refuseVariables}},
	}))
	if len(result.Errors) > 0 {
		return bundle{}, s.explain(withinJail(s.inOwnWords(result.Errors[0]), root, jail), dir)
	}
	var out bundle
	for _, file := range result.OutputFiles {
		if strings.HasSuffix(file.Path, ".map") {
			out.sourceMap = file.Contents
		} else {
			out.code = string(file.Contents)
		}
	}
	return out, nil
}

func loaderFor(path string) api.Loader {
	if strings.HasSuffix(path, "ts") {
		return api.LoaderTS
	}
	return api.LoaderJS
}

// supplyMoment leaves the moment packages to the runtime unless they are installed.
func supplyMoment(build api.PluginBuild) {
	type lookingOnDisk struct{}
	build.OnResolve(api.OnResolveOptions{Filter: `^moment(-timezone)?$`}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
		if args.PluginData != nil {
			return api.OnResolveResult{}, nil
		}
		installed := build.Resolve(args.Path, api.ResolveOptions{ResolveDir: args.ResolveDir, Kind: args.Kind, PluginData: lookingOnDisk{}})
		if len(installed.Errors) == 0 {
			return api.OnResolveResult{Path: installed.Path}, nil
		}
		return api.OnResolveResult{Path: args.Path, External: true}, nil
	})
}

// inOwnWords finds a script's syntax error again in the user's text alone, since the first message may speak of what is wrapped around that.
func (s source) inOwnWords(message api.Message) api.Message {
	if !s.isScript || message.Location == nil || filepath.Base(message.Location.File) != entryFile {
		return message
	}
	// As in vet, esbuild must not follow a comment to a file.
	code := strings.ReplaceAll(s.code, "sourceMappingURL", "sourceMapping_RL")
	for _, own := range api.Transform(code, api.TransformOptions{Sourcefile: entryFile, Loader: loaderFor(s.path)}).Errors {
		if !strings.HasPrefix(own.Text, "Top-level") {
			return own
		}
	}
	return message
}

func (s source) explain(message api.Message, dir string) error {
	at, text := s.at, message.Text
	if l := message.Location; l != nil {
		at = s.locate(l.File, l.Line, dir)
		if strings.HasPrefix(strings.TrimSpace(l.LineText), "import ") && strings.HasPrefix(text, "Unexpected") {
			text += "; imports must come before everything else"
		}
	}
	if strings.HasSuffix(text, "end of file") {
		text = strings.TrimSuffix(text, "file") + "the script; is a closing bracket missing?"
	}
	if strings.HasPrefix(text, "Could not resolve") {
		text += "; start a file's name with ./, or install the package with npm beside the script. Node's own modules are not available"
	}
	return at.Errorf("%s", text)
}

// locate turns a line of one of the bundle's sources into a place that the user knows.
func (s source) locate(file string, line int, dir string) component.Position {
	if filepath.Base(file) != entryFile {
		return component.Position{File: filepath.Join(dir, file), Line: line, Column: 1}
	}
	at := s.at
	if at.Line > 0 {
		at.Line += min(line-1, strings.Count(strings.TrimRight(s.code, "\n"), "\n"))
	}
	return at
}
