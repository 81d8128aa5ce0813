package server_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/server/fleet"
)

const task = `{
	"name": "units",
	"input": {"type": "jsonlines", "params": {"connector_params": {"path": "readings.jsonl", "mode": "streaming"}}},
	"output": {"type": "jsonlines", "params": {"filename": "quality.jsonl"}},
	"window_checks_config": {
		"windowby_column": "time", "groupby_column": "unit", "window": {"type": "tumbling", "params": {"duration": 60000}},
		"checks": [{"name": "n", "measure": {"type": "Count", "params": {"column": "time"}}}]
	}
}`

// quality is what a task has written about its windows.
func (s *site) quality() string { return s.read("quality.jsonl") + s.read("quality_window.jsonl") }

func TestStreamdaqRoutes(t *testing.T) {
	s := newSite(t)
	const first = `{"time":1000,"unit":"a"}` + "\n" + `{"time":2000,"unit":"a"}` + "\n"
	s.write("readings.jsonl", first)
	s.expect(200, "GET /api/v1/heartbeat", "", `{"status":"OK","service":"streamdaq"}`)
	s.expect(200, "GET /api/v1/config/options", "", `"windows":[`, `"Count"`)

	changed := func(old, replacement string) string { return strings.Replace(task, old, replacement, 1) }
	s.expect(422, "POST /api/v1/bulk_create", task, `"detail"`)
	s.expect(422, "POST /api/v1/bulk_create", `[{"name": "bare"}]`)
	s.expect(400, "POST /api/v1/bulk_create", "["+changed("units", "other")+","+changed("Count", "Cont")+"]", "Cont")
	s.expect(400, "POST /api/v1/bulk_create", "["+changed("readings", "../readings")+"]", jailed)
	s.expect(200, "GET /api/v1/session", "", `{"status":"running","active_tasks_count":0,"version":"test"}`)
	s.expect(404, "PUT /api/v1/tasks/units", task)

	s.expect(201, "POST /api/v1/bulk_create", "["+task+"]", `"task_ids":["units"]`, `"details":["units was created and started"]`)
	s.await("/api/pipelines/units", `"read":2`)
	if body := s.expect(201, "POST /api/v1/bulk_create", "["+task+"]", "units was hot-swapped"); strings.Contains(body, "warnings") {
		t.Errorf("the same task lost its state: %s", body)
	}
	s.expect(500, "POST /api/v1/bulk_create", "["+changed("units", "other")+"]", "already writes")
	s.restart()
	s.expect(200, "GET /api/v1/tasks", "", `{"units":{`, `"status":"running"`, `"groupby_column":"unit"`)
	s.expect(200, "GET /api/v1/session", "", `"active_tasks_count":1`)
	s.expect(200, "POST /api/pipelines/units/finish", "")
	s.await("/api/v1/tasks/units", `"status":"finished"`)
	holds(t, s.quality(), `"unit":"a","n":2`, `"task_version":2`)

	s.expect(200, "PUT /api/v1/tasks/units", changed("60000", "30000"), `"task_id":"units"`, "starts afresh")
	s.expect(204, "DELETE /api/v1/tasks/units", "")
	s.expect(404, "GET /api/v1/tasks/units", "")
	s.expect(404, "DELETE /api/v1/tasks/units", "")

	s.expect(201, "POST /api/v1/bulk_create", "["+task+"]", "renamed to quality_window.jsonl.1")
	holds(t, s.read("quality_window.jsonl.1"), `"unit":"a","n":2`)
}

func TestATaskMayUseTheOperatorsExtensionsAndNothingBesideThem(t *testing.T) {
	s := newSite(t, func(s *site) {
		s.write("../measures.js", `export const measures = {Twice: {columns: ["time"], compute: ({time}) => 2 * time.length}};`)
		s.write("../beside.json", "{}")
		s.options.Extensions = []string{filepath.Join(s.dir, "measures.js")}
	})
	s.write("readings.jsonl", `{"time":1000,"unit":"a"}`+"\n")
	static := strings.NewReplacer("streaming", "static", `"Count", "params": {"column": "time"}`, `"Twice", "params": {}`).Replace(task)
	s.expect(201, "POST /api/v1/bulk_create", "["+static+"]")
	s.await("/api/v1/tasks/units", `"status":"finished"`)
	holds(t, s.quality(), `"n":2`)
	s.expect(422, "PUT /api/pipelines/a", watching+`steps: [{script: 'require("../beside.json")'}]`, jailed)
	s.expect(422, "PUT /api/pipelines/a", watching+`outputs: [{file: ../measures.js}]`, jailed)

	s.stop()
	s.write("planted.js", `import x from "../beside.json"; export const measures = {...x};`)
	s.options.Extensions = []string{filepath.Join(s.root, "planted.js")}
	if _, err := fleet.Open(s.options); err == nil || !strings.Contains(err.Error(), jailed) {
		t.Errorf("a module that a pipeline could have written left the root: %v", err)
	}
}
