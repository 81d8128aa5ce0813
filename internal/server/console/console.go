// Package console holds the pages that people see: plain ES modules, served as
// they are written, and bundled into one file for a report.
package console

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

//go:embed assets/*.* assets/lib/*.js
var files embed.FS

// The system's own table of types may be missing or wrong, and browsers refuse a module of the wrong type.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml",
}

// Has reports whether a URL's path is that of one of the console's files.
func Has(urlPath string) bool {
	info, err := fs.Stat(files, strings.TrimPrefix(urlPath, "/"))
	return err == nil && !info.IsDir()
}

// Register serves the console at the top of a site.
func Register(mux *http.ServeMux) {
	serve := func(w http.ResponseWriter, r *http.Request, name string) {
		content, err := files.ReadFile(path.Join("assets", name))
		if err != nil {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", contentTypes[path.Ext(name)])
		_, _ = w.Write(content) // the client may have gone
	}
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { serve(w, r, "index.html") })
	mux.HandleFunc("GET /assets/{name...}", func(w http.ResponseWriter, r *http.Request) { serve(w, r, r.PathValue("name")) })
}

const reportPage = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src '%s'; style-src '%s'; img-src data:; require-trusted-types-for 'script'">
<title>%s · Weir report</title>
<link rel="icon" href="data:image/svg+xml;base64,%s">
<style>%s</style>
<body>
<noscript>This report needs JavaScript.</noscript>
<script type="application/json" id="report">%s</script>
<script type="module">%s</script>
`

// WriteReport writes a page that needs no other file, and shows data through the console's views.
func WriteReport(w io.Writer, title string, data any) error {
	// Marshal escapes <, so that no record can end the element.
	embedded, err := json.Marshal(data)
	if err != nil {
		return err
	}
	script, err := bundle("report.js", api.LoaderJS)
	if err != nil {
		return err
	}
	style, err := bundle("style.css", api.LoaderCSS)
	if err != nil {
		return err
	}
	icon, _ := files.ReadFile("assets/icon.svg") // it is embedded
	_, err = fmt.Fprintf(w, reportPage, hash(script), hash(style), html.EscapeString(title), base64.StdEncoding.EncodeToString(icon), style, embedded, script)
	return err
}

// IsReport reports whether a file is one that WriteReport wrote.
func IsReport(name string) bool {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 2<<10)) // what cannot be read is not one
	return strings.HasPrefix(string(start), "<!doctype html>") && strings.Contains(string(start), " · Weir report</title>")
}

func hash(content []byte) string {
	sum := sha256.Sum256(content)
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}

func bundle(entry string, loader api.Loader) ([]byte, error) {
	embedded := func(build api.PluginBuild) {
		build.OnResolve(api.OnResolveOptions{Filter: `.`}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			if strings.HasPrefix(args.Path, "data:") {
				return api.OnResolveResult{Path: args.Path, External: true}, nil
			}
			dir := "assets"
			if args.Importer != "" {
				dir = path.Dir(args.Importer)
			}
			return api.OnResolveResult{Path: path.Join(dir, args.Path), Namespace: "console"}, nil
		})
		build.OnLoad(api.OnLoadOptions{Filter: `.`}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			content, err := files.ReadFile(args.Path)
			return api.OnLoadResult{Contents: new(string(content)), Loader: loader}, err
		})
	}
	result := api.Build(api.BuildOptions{
		EntryPoints: []string{entry}, Bundle: true, Format: api.FormatESModule, MinifyWhitespace: true,
		LogLevel: api.LogLevelSilent, Plugins: []api.Plugin{{Name: "embedded", Setup: embedded}},
	})
	if len(result.Errors) > 0 {
		return nil, fmt.Errorf("cannot bundle %s: %s", entry, result.Errors[0].Text)
	}
	return result.OutputFiles[0].Contents, nil
}
