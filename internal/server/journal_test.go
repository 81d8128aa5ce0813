package server_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/server/fleet"
	"github.com/weir-stream/weir/internal/server/host"
)

const journaled = "journal: 40d\n" + watching + `
time: {field: at, lateness: 1h}
steps:
  - dedup: {key: id}
  - set: {cost: minutes * 2}
  - {name: daily, window: {key: customer, calendar: day, measures: {due: {sum: cost}}}}`

const usage = `{"id":1,"at":"2026-03-10T09:00:00Z","customer":"Zebedee","minutes":7}
{"id":2,"at":"2026-03-11T09:00:00Z","customer":"ann","minutes":1}
{"id":2,"at":"2026-03-11T09:00:00Z","customer":"ann","minutes":1}
{"id":3,"at":"2026-03-11T10:00:00Z","customer":"Zebedee","minutes":5}
{"id":4,"at":"2026-03-11T11:00:00Z","customer":"ann","minutes":2}
{"id":5,"at":"2026-03-11T11:00:00Z","customer":"Zebedee","minutes":"lots"}
`

func newJournaledSite(t *testing.T) *site {
	s := newSite(t)
	s.create("a", journaled)
	s.write("in/1.jsonl", usage)
	s.await("/api/pipelines/a", `"read":6`)
	return s
}

func comparing(source string) string {
	body, _ := json.Marshal(host.CompareQuery{Pipeline: source})
	return string(body)
}

func TestTraceCompareRebuildAndCloseWhileThePipelineRuns(t *testing.T) {
	const a = "/api/pipelines/a"
	s := newJournaledSite(t)
	s.expect(200, "POST "+a+"/trace", `{"where":"customer == \"ann\"","limit":2}`, `"rows":1,"total":3,"roles":{"counted":2,"duplicate":1}`, `"line":3,"role":"duplicate"`)
	s.expect(422, "POST "+a+"/trace", `{"where":"customer =="}`)

	dearer := strings.Replace(journaled, "* 2", "* 3", 1)
	s.expect(200, "POST "+a+"/compare", comparing(dearer), `"changed":3`, `{"field":"due","old":30,"new":45,"delta":15}`)
	s.expect(422, "POST "+a+"/compare", comparing(strings.Replace(journaled, "- set:", "- lookup: {key: id, table: ../secret.csv}\n  - set:", 1)), jailed)
	s.expect(200, "PUT "+a+"?rebuild=true", dearer)
	s.expect(200, "GET "+a+"/state/daily?key=ann", "", `"due":9`)

	// A change that does not fit the state, with a step taken out besides.
	monthly := strings.NewReplacer("calendar: day", "calendar: month", "  - dedup: {key: id}\n", "").Replace(dearer)
	s.expect(409, "PUT "+a+"?dry_run=true", monthly, "?rebuild=true", "?reset=true")
	s.expect(200, "PUT "+a+"?dry_run=true&rebuild=true", monthly)
	s.expect(200, "GET "+a+"/source", "", "calendar: day")
	s.expect(200, "PUT "+a+"?rebuild=true", monthly)
	s.expect(200, "GET "+a+"/state/daily?key=Zebedee", "", `"due":36`)
	s.expect(200, "POST "+a+"/rebuild", `{"steps":["daily"]}`, `"rebuilt":["daily"]`)
	s.awaitStatus("a", fleet.Running)

	s.expect(422, "POST "+a+"/close", `{"through":"soon"}`, "not a time")
	s.expect(422, "POST "+a+"/close", `{"through":"2206-04-01"}`, "nothing was closed")
	s.expect(200, "POST "+a+"/close", `{"through":"2026-04-01"}`, `"through":"2026-04-01T00:00:00Z"`)
	holds(t, s.read("output/a.jsonl"), `"customer":"ann","due":12`)
	s.expect(200, "GET "+a, "", `"status":"running"`, `"read":6`)
}

func TestARejectThatARebuildCountsLeavesTheQueue(t *testing.T) {
	const a = "/api/pipelines/a"
	s := newJournaledSite(t)
	row := strings.Replace(s.expect(200, "GET "+a+"/rejects/download", ""), `"minutes":"lots"`, `"minutes":100`, 1)
	s.expect(200, "PUT "+a+"?rebuild=true", strings.Replace(journaled, "steps:\n", "steps:\n  - set: {minutes: 'minutes == \"lots\" ? 100 : minutes'}\n", 1))
	s.expect(200, "GET "+a+"/rejects", "", `"rows":[]`)
	s.expect(200, "POST "+a+"/rejects/resubmit", `{"rows":[`+row+`]}`, `"resubmitted":0`, `"not_open":1`)
	s.expect(200, "GET "+a+"/state/daily?key=Zebedee", "", `"due":210`)
}

func TestAResubmittedRejectIsInTracesAndRebuilds(t *testing.T) {
	const a = "/api/pipelines/a"
	s := newJournaledSite(t)
	row := strings.Replace(s.expect(200, "GET "+a+"/rejects/download", ""), `"minutes":"lots"`, `"minutes":100`, 1)
	s.expect(200, "POST "+a+"/rejects/resubmit", `{"rows":[`+row+`]}`, `"resubmitted":1,"rejected_again":0`)
	s.expect(200, "POST "+a+"/trace", `{"where":"due == 210"}`, `"rows":1,"total":2`, `"line":6`, `"minutes":100`)
	s.expect(200, "PUT "+a+"?rebuild=true", strings.Replace(journaled, "* 2", "* 3", 1))
	s.expect(200, "GET "+a+"/state/daily?key=Zebedee", "", `"due":315`)
}

func TestAReplacementThatCannotStartUndoesItsRebuild(t *testing.T) {
	s := newJournaledSite(t)
	s.write("taken.jsonl", "someone else's\n")
	s.expect(422, "PUT /api/pipelines/a?rebuild=true", strings.Replace(journaled, "* 2", "* 3", 1)+"\noutputs: [{file: taken.jsonl}]", "could not start")
	s.awaitStatus("a", fleet.Running)
	s.expect(200, "GET /api/pipelines/a/state/daily?key=ann", "", `"due":6`)
	s.expect(200, "POST /api/pipelines/a/trace", `{"where":"true"}`, `"rows":3`)
}

func TestAKeyThatIsForgottenLeavesNothingInTheServersFiles(t *testing.T) {
	s := newJournaledSite(t)
	s.await("/api/pipelines/a/quality/daily", "Zebedee")
	s.write(".weir/pipelines/a/undo/backup", "what a rebuild that was killed had saved of Zebedee")
	s.expect(200, "POST /api/pipelines/a/forget", `{"field":"customer","value":"Zebedee"}`, `"records":3`, `"rejects":1`)
	s.awaitStatus("a", fleet.Running)
	for _, path := range []string{"quality/daily", "rejects", "state/daily"} {
		if text := s.expect(200, "GET /api/pipelines/a/"+path, ""); strings.Contains(text, "Zebedee") {
			t.Errorf("%s has %s", path, text)
		}
	}
	s.write("in/2.jsonl", `{"id":6,"at":"soon"}`)
	s.await("/api/pipelines/a", `"open_rejects":1`)
	s.stop()
	s.must(filepath.WalkDir(filepath.Join(s.root, ".weir"), func(path string, _ fs.DirEntry, err error) error {
		if text, _ := os.ReadFile(path); strings.Contains(string(text), "Zebedee") {
			t.Errorf("%s still has the key", path)
		}
		return err
	}))
}

func TestWithNoJournalOnlyFilesCanBeRunAgain(t *testing.T) {
	s := newSite(t)
	live := strings.Replace(journaled, "journal: 40d\n", "", 1)
	s.create("live", live)
	s.expect(409, "POST /api/pipelines/live/trace", `{"where":"true"}`, "journal: 40d")
	s.expect(409, "PUT /api/pipelines/live?rebuild=true", live, "journal: 40d")
	s.awaitStatus("live", fleet.Running)

	s.write("1.jsonl", usage)
	s.create("a", strings.Replace(live, watching, "inputs: [{file: 1.jsonl}]", 1))
	s.awaitStatus("a", fleet.Suspended)
	s.expect(200, "POST /api/pipelines/a/trace", `{"where":"customer == \"ann\""}`, `"total":3`)
	s.expect(422, "POST /api/pipelines/a/close", `{"through":"soon"}`, "not a time")
	s.expect(422, "POST /api/pipelines/a/close", `{"through":"2206-03-12"}`, "nothing was closed")
	s.expect(200, "POST /api/pipelines/a/close", `{"through":"2026-03-12"}`)
	holds(t, s.read("output/a.jsonl"), `"customer":"ann","due":6`)
	s.expect(200, "POST /api/pipelines/a/pause", "")
	s.expect(409, "POST /api/pipelines/a/close", `{"through":"2026-03-13"}`, "is paused")
}
