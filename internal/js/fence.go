package js

import (
	"path/filepath"
	"slices"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/weir-stream/weir/internal/component"
)

// fenced keeps a bundle to the files within a fence.
func fenced(fence *component.Fence, options api.BuildOptions) api.BuildOptions {
	if fence == nil {
		return options
	}
	// A tsconfig.json can extend any file, and errors quote what it holds.
	options.TsconfigRaw = "{}"
	// It goes first, because other plugins read files.
	options.Plugins = slices.Insert(options.Plugins, 0, api.Plugin{Name: "fence", Setup: func(build api.PluginBuild) {
		// Refusing a path before it is looked for does not reveal whether it exists.
		build.OnResolve(api.OnResolveOptions{Filter: `^[./]|^[A-Za-z]:|\.\.`}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			path := args.Path
			if !filepath.IsAbs(path) {
				path = filepath.Join(args.ResolveDir, path)
			}
			return api.OnResolveResult{}, fence.CheckImport(path)
		})
		build.OnLoad(api.OnLoadOptions{Filter: `.`, Namespace: "file"}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			return api.OnLoadResult{}, fence.CheckImport(args.Path)
		})
	}})
	return options
}
