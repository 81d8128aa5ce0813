package server_test

import (
	"encoding/json"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/server/fleet"
	"github.com/weir-stream/weir/internal/server/host"
)

// pathSettings has, for every component, an entry for each way in which it can name a file, with PATH for the path.
// A new component must be listed here, and must get its paths from Build.Path or check them with Env.Jail.
var pathSettings = map[string][]string{
	"input file":     {`"PATH"`, `{path: "PATH", follow: true}`},
	"input folder":   {`"PATH"`, `{path: in, archive: "PATH"}`, `{path: in, duplicate: "PATH"}`, `{path: in, failed: "PATH"}`, `{path: in, reprocess: "PATH"}`},
	"input kafka":    {`{topic: t, brokers: "127.0.0.1:0", tls: {ca: "PATH"}}`, `{topic: t, brokers: "127.0.0.1:0", tls: {cert: "PATH", key: "PATH"}}`},
	"input mqtt":     {`{topic: t, url: "mqtts://127.0.0.1:0", tls: {ca: "PATH"}}`},
	"input http":     {`{listen: "127.0.0.1:0", tls: {cert: "PATH", key: "PATH"}}`},
	"input postgres": {`{query: "SELECT 1", url: "postgres://u@127.0.0.1:0/d?sslrootcert=PATH"}`},
	"input stdin":    nil,

	"step group":  {`{by: g, groups: "PATH.cfg"}`},
	"step lookup": {`{table: "PATH", key: k}`},
	"step script": {`"PATH.js"`, `{key: k, on_transform: "1", on_timeout: "PATH.js"}`, `'require("PATH.js")'`, `'import x from "PATH.js"; push(x)'`},
	"step window": {`{tumbling: 1s, measures: {m: {javascript: v, function: "PATH.js"}}}`},
	"step filter": nil, "step set": nil, "step keep": nil, "step drop": nil, "step rename": nil, "step explode": nil, "step jq": nil,
	"step time": nil, "step order": nil, "step dedup": nil, "step diff": nil, "step spread": nil, "step check": nil, "step sample": nil,
	"step join": nil, "step resample": nil,

	"output file":     {`"PATH"`, `"PATH/{k}.jsonl"`},
	"output kafka":    {`{topic: t, brokers: "127.0.0.1:0", tls: {ca: "PATH"}}`},
	"output mqtt":     {`{topic: t, url: "mqtts://127.0.0.1:0", tls: {ca: "PATH"}}`},
	"output http":     {`{url: "https://127.0.0.1:0", tls: {ca: "PATH"}}`},
	"output postgres": {`{table: t, url: "postgres://u@127.0.0.1:0/d?sslrootcert=PATH"}`},
	"output stdout":   nil,
}

func TestEveryComponentIsCoveredByTheJailTest(t *testing.T) {
	registry := builtin.Registry()
	var kinds []string
	for _, spec := range registry.Inputs {
		kinds = append(kinds, "input "+spec.Kind)
	}
	for _, spec := range registry.Steps {
		kinds = append(kinds, "step "+spec.Kind)
	}
	for _, spec := range registry.Outputs {
		kinds = append(kinds, "output "+spec.Kind)
	}
	for _, kind := range kinds {
		if _, listed := pathSettings[kind]; !listed {
			t.Errorf("add %q to pathSettings, with each of its settings that names a file, or nil", kind)
		}
	}
}

const (
	jailed = "outside the server's root folder"
	secret = `{"k":"x","v":"s3cret"}` + "\n"
)

// newJailedSite has secrets in a folder beside its root, and checks at the end that none went in or out.
func newJailedSite(t *testing.T) *site {
	s := newSite(t)
	outside := []string{"x", "x.js", "x.cfg", "x.json"}
	for _, name := range outside {
		s.write("../outside/"+name, secret)
	}
	s.write("data.jsonl", `{"t":1,"k":"x"}`+"\n")
	t.Cleanup(func() {
		s.stop()
		s.must(filepath.WalkDir(s.dir, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			text, err := os.ReadFile(path)
			if inside := strings.HasPrefix(path, s.root+"/"); inside && strings.Contains(string(text), "s3cret") {
				t.Errorf("the secret reached %s", path)
			} else if !inside && (string(text) != secret || !slices.Contains(outside, entry.Name())) {
				t.Errorf("%s was written", path)
			}
			return err
		}))
		if token := strings.TrimSpace(s.read(".weir/token")); token != s.token {
			t.Errorf("the token is now %q", token)
		}
	})
	return s
}

func TestNoSettingCanNameAFileBeyondTheJail(t *testing.T) {
	s := newJailedSite(t)
	s.create("other", totals)
	s.link("door", "../outside")
	s.link("private", ".weir")
	for _, suffix := range []string{"", ".js", ".cfg"} {
		s.link("link"+suffix, "../outside/x"+suffix)
	}
	paths := []string{
		"../outside/x", s.dir + "/outside/x", "./door/x", "./door/new/x", "./link", s.root + "/door/../outside/x", s.root + "-beside/x",
		"./.weir/token", "./.WEIR/token", "./private/token", "./.weir/pipelines/other/state/FORMAT", "./.weir/pipelines/other/rejects/x",
	}
	for kind, settings := range pathSettings {
		role, kind, _ := strings.Cut(kind, " ")
		for _, setting := range settings {
			for _, path := range paths {
				filled := strings.ReplaceAll(setting, "PATH", path)
				source := "time: {field: t, unit: s}\n" + role + "s: [{" + kind + ": " + filled + "}]\n"
				if role != "input" {
					source += "inputs: [{file: data.jsonl}]"
				}
				status, body := s.send(http.MethodPut, "/api/pipelines/a", source)
				if status != http.StatusUnprocessableEntity || !strings.Contains(body, jailed) {
					t.Errorf("%s\nstatus %d: %s", source, status, body)
				}
			}
		}
	}
	for _, part := range []string{"rejects", "statistics"} {
		s.expect(422, "PUT /api/pipelines/a", watching+part+": {file: ../outside/new}", jailed)
		s.expect(422, "PUT /api/pipelines/a", watching+part+": stdout", "no standard output")
	}
	s.link("dangling", "../outside/new")
	s.expect(422, "PUT /api/pipelines/a", watching+"outputs: [{file: dangling}]", jailed)
	s.expect(422, "PUT /api/pipelines/a", "inputs: [{file: '*/x'}]", jailed)
	s.expect(422, "PUT /api/pipelines/a", "inputs: [{file: '.w*/tok*'}]", jailed)
	s.expect(422, "PUT /api/pipelines/a", "inputs: [stdin]", "no standard input")
	s.expect(422, "PUT /api/pipelines/a", watching+"outputs: [stdout]", "no standard output")
	for _, url := range []string{"host=/tmp", "postgres://u@/d", "postgres://u@127.0.0.1:0/d?host=/tmp", "postgres://u@127.0.0.1:0/d?passfile=x"} {
		s.expect(422, "PUT /api/pipelines/a", watching+`outputs: [{postgres: {table: t, url: "`+url+`"}}]`, "on a server")
	}
	holds(t, s.try(host.Trial{Pipeline: "steps: [{lookup: {table: link, key: k}}]"}).Problem.Message, jailed)
}

func TestScriptsCannotImportFromBeyondTheJail(t *testing.T) {
	s := newJailedSite(t)
	s.write("fine.json", `{"k":"fine"}`)
	s.write("tsconfig.json", `{"extends": "./.weir/token"}`)
	s.link("node_modules/pkg", "../../outside")
	s.write("node_modules/main/package.json", `{"main": "../../../outside/x.json"}`)
	s.link("bare.json", "../outside/x.json")
	run := func(module string) host.Result {
		return s.try(host.Trial{Pipeline: `steps: [{script: 'push(require("` + module + `"))'}]`, Records: "{}"})
	}
	if result := run("./fine"); result.Problem != nil {
		t.Errorf("an import within the root: %s", result.Problem.Message)
	}
	for _, module := range []string{"./bare", "pkg/x.json", "main", "../outside/absent"} {
		problem := run(module).Problem
		if problem == nil {
			t.Fatalf("%s was imported", module)
		}
		holds(t, problem.Message, jailed)
	}
}

func TestTheBundlerLooksAtNothingBeyondTheJail(t *testing.T) {
	s := newJailedSite(t)
	run := func(code string) string {
		quoted, _ := json.Marshal(code)
		trial, _ := json.Marshal(host.Trial{Pipeline: "steps: [{script: " + string(quoted) + "}]", Records: "{}"})
		return s.expect(200, "POST /api/playground", string(trial))
	}
	for _, computed := range []string{
		`require("../outside/" + payload.k + ".json")`, "require(`../outside/${payload.k}`)", `import("./../outside/" + payload.k)`,
		`require(payload.k ? "../outside/" + payload.k : "moment")`, `require("" + ("\x2e./outside/" + payload.k))`,
	} {
		s.write("computed.js", "module.exports = (payload) => "+computed)
		holds(t, run("push("+computed+")"), "cannot be computed")
		holds(t, run(`push(require("./computed.js")(payload))`), "cannot be computed")
	}
	holds(t, run(`require("data:text/javascript,1")`), "cannot import a data: URL")

	// Were the map read, the error would be placed in the file that it names.
	s.write("../outside/x.map", `{"version":3,"sources":["s3cret.js"],"names":[],"mappings":"AAAA,CAAC,CAAC,CAAC,CAAC,CAAC,CAAC"}`)
	const mapped = "push(payload); throw new Error('thrown')\n//# sourceMappingURL=../outside/x.map"
	s.write("mapped.js", "module.exports = (push, payload) => {"+mapped+"\n}")
	for _, code := range []string{mapped, `require("./mapped.js")(() => {}); push(payload)`} {
		if said := run(code); !strings.Contains(said, "thrown") || strings.Contains(said, "s3cret") {
			t.Errorf("%s gave %s", code, said)
		}
	}
	s.must(os.Remove(filepath.Join(s.dir, "outside", "x.map")))
	holds(t, run(`push({text: "//# sourceMappingURL=x"})`), `"//# sourceMappingURL=x"`)

	s.write("../package.json", "s3cret")
	if said := run(`require("./mapped.js")`); !strings.Contains(said, "package.json") || strings.Contains(said, "s3cret") {
		t.Errorf("a package.json above the root gave %s", said)
	}
	s.must(os.Remove(filepath.Join(s.dir, "package.json")))
}

func TestPathsFoundWhileRunningStayWithinTheJail(t *testing.T) {
	t.Run("a link dropped into a folder", func(t *testing.T) {
		s := newJailedSite(t)
		s.create("a", watching)
		s.link("in/1.jsonl", "../../outside/x")
		s.await("/api/pipelines/a", "it is a link")
	})
	t.Run("a link where files are archived", func(t *testing.T) {
		s := newJailedSite(t)
		s.create("a", watching)
		s.link("in/archive", "../../outside")
		s.write("in/1.jsonl", "{}")
		s.await("/api/pipelines/a", jailed)
	})
	t.Run("a followed file that turns out to be a link", func(t *testing.T) {
		s := newJailedSite(t)
		s.create("a", "inputs: [{file: {path: log.jsonl, follow: true}}]")
		s.link("log.jsonl", "../outside/x")
		s.await("/api/pipelines/a", jailed)
	})
	t.Run("a table that becomes a link", func(t *testing.T) {
		s := newJailedSite(t)
		s.write("table.jsonl", `{"k":"x","v":1}`)
		s.create("a", watching+"steps: [{lookup: {table: table.jsonl, key: k}}]")
		// A table that has only just been written is not reloaded.
		s.must(os.Chtimes(filepath.Join(s.dir, "outside", "x"), time.Time{}, time.Now().Add(-time.Hour)))
		s.link("new", "../outside/x")
		s.must(os.Rename(filepath.Join(s.root, "new"), filepath.Join(s.root, "table.jsonl")))
		s.write("in/1.jsonl", `{"k":"x"}`)
		s.await("/api/pipelines/a", `"failed reloads":1`)
	})
	for name, value := range map[string]string{"a link": "door", "the parent": "../outside", "the private folder": ".weir"} {
		t.Run("an output path from a field that names "+name, func(t *testing.T) {
			s := newJailedSite(t)
			s.link("door", "../outside")
			s.write("data.jsonl", `{"k":"`+value+`"}`+"\n")
			s.create("a", `{inputs: [{file: data.jsonl}], outputs: [{file: "{k}/new.jsonl"}]}`)
			await(t, "ended", func() string {
				status := decode[fleet.Description](t, s.expect(200, "GET /api/pipelines/a", "")).Status
				return map[fleet.Status]string{fleet.Failed: "ended", fleet.Suspended: "ended"}[status]
			})
			if s.read(".weir/new.jsonl") != "" {
				t.Error("it wrote in the private folder")
			}
		})
	}
}
