package js

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/weir-stream/weir/internal/component"
)

// jailed keeps a bundle to the files within a jail.
func jailed(jail *component.Jail, options api.BuildOptions) api.BuildOptions {
	if jail == nil {
		return options
	}
	// A tsconfig.json can extend any file, and errors quote what it holds.
	options.TsconfigRaw = "{}"
	// It goes first, because other plugins read files.
	options.Plugins = slices.Insert(options.Plugins, 0, api.Plugin{Name: "jail", Setup: func(build api.PluginBuild) {
		// Refusing a path before it is looked for does not reveal whether it exists.
		build.OnResolve(api.OnResolveOptions{Filter: `^[./]|^[A-Za-z]:|\.\.`}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			path := args.Path
			if !filepath.IsAbs(path) {
				path = filepath.Join(args.ResolveDir, path)
			}
			return api.OnResolveResult{}, jail.CheckImport(path)
		})
		build.OnResolve(api.OnResolveOptions{Filter: `^data:`}, func(api.OnResolveArgs) (api.OnResolveResult, error) {
			return api.OnResolveResult{}, errors.New("on a server, a script cannot import a data: URL")
		})
		build.OnLoad(api.OnLoadOptions{Filter: `.`, Namespace: "file"}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			return api.OnLoadResult{}, jail.CheckImport(args.Path)
		})
	}})

	entry := *options.Stdin
	code, mistakes := vet(entry.Contents, entry.Sourcefile, entry.Loader)
	entry.Contents, options.Stdin = code, &entry
	// This one goes last, because it supplies the files' text.
	options.Plugins = append(options.Plugins, api.Plugin{Name: "vet", Setup: func(build api.PluginBuild) {
		build.OnStart(func() (api.OnStartResult, error) { return api.OnStartResult{Errors: mistakes}, nil })
		build.OnLoad(api.OnLoadOptions{Filter: `.`, Namespace: "file"}, loadVetted)
	}})
	return options
}

// withinJail hides a message about a file beyond the jail. esbuild reads the
// package.json of every folder above a script, and quotes one that is malformed.
func withinJail(message api.Message, root string, jail *component.Jail) api.Message {
	if l := message.Location; jail != nil && l != nil && filepath.Base(l.File) == "package.json" && jail.CheckImport(filepath.Join(root, l.File)) != nil {
		return api.Message{Text: "a package.json above the server's root is malformed; its operator must mend or move it"}
	}
	return message
}

var loaders = map[string]api.Loader{
	".js": api.LoaderJS, ".mjs": api.LoaderJS, ".cjs": api.LoaderJS, ".jsx": api.LoaderJSX,
	".ts": api.LoaderTS, ".mts": api.LoaderTS, ".cts": api.LoaderTS, ".tsx": api.LoaderTSX, ".css": api.LoaderCSS,
}

func loadVetted(args api.OnLoadArgs) (api.OnLoadResult, error) {
	loader, isCode := loaders[filepath.Ext(args.Path)]
	if !isCode {
		return api.OnLoadResult{}, nil
	}
	text, err := os.ReadFile(args.Path)
	code, mistakes := vet(string(text), args.Path, loader)
	return api.OnLoadResult{Contents: &code, Loader: api.LoaderDefault, Errors: mistakes}, err
}

// These match code as esbuild prints it.
var (
	plainImport    = regexp.MustCompile(`\("[^"\\]*"[),]`)
	relativeImport = regexp.MustCompile("(?:\\b|_)(?:require|import(?:\\.\\w+)?)\\([(+${}]*[\"'`][(+${}\"'`]*\\.")
)

// vet deals with the two ways in which esbuild reads files without asking a plugin. It opens
// whatever a sourceMappingURL comment names, and lists every folder that a computed import could reach.
func vet(code, path string, loader api.Loader) (string, []api.Message) {
	// In a string or a pattern, the escape means the same as the letter.
	code = strings.ReplaceAll(code, " sourceMappingURL=", ` sourceMapping\u0055RL=`)
	printed := api.Transform(code, api.TransformOptions{Sourcefile: path, Loader: loader, Format: api.FormatESModule, MinifyWhitespace: true})
	if len(printed.Errors) > 0 {
		return "", printed.Errors
	}
	if relativeImport.Match(plainImport.ReplaceAll(printed.Code, nil)) {
		return "", []api.Message{{Text: "on a server, an import's path cannot be computed; import each file by its name", Location: &api.Location{File: path, Line: 1}}}
	}
	return code, nil
}
