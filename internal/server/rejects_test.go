package server_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/server/fleet"
)

const priced = `
time: {field: t, unit: s, lateness: 1h}
steps:
  - lookup: {table: prices.csv, key: plan}
  - set: {cost: v * price}
  - {name: bill, window: {key: k, tumbling: 1h, measures: {n: count, due: {sum: cost}}}}`

// calls has 10 records that are sound, 250 with a plan that the table lacks, one with a bad value and one that is malformed.
func calls() string {
	var text strings.Builder
	text.WriteString("t,k,plan,v\n")
	for i := range 260 {
		fmt.Fprintf(&text, "%d,Café,%s,1\n", i+1, map[bool]string{true: "gold", false: "bronze"}[i < 10])
	}
	return text.String() + "300,Café,gold,lots\n301,Café,gold,1,extra\n"
}

const (
	goldOnly      = "plan,price\ngold,2\n"
	goldAndBronze = goldOnly + "bronze,0.1\n"
)

func TestEachRejectIsCountedOnceWhileThePipelineRuns(t *testing.T) {
	const rejects = "/api/pipelines/a/rejects"
	s := newSite(t)
	s.write("prices.csv", goldOnly)
	s.create("a", watching+priced)
	s.write("in/1.csv", calls())
	s.await("/api/pipelines/a", `"open_rejects":252`)

	first := decode[engine.RejectPage](t, s.expect(200, "GET "+rejects+"?reason=no_match&order=oldest&limit=200", "", `"line":12,`))
	second := decode[engine.RejectPage](t, s.expect(200, fmt.Sprint("GET ", rejects, "?reason=no_match&order=oldest&cursor=", first.Next), ""))
	all := s.expect(200, "GET "+rejects+"/download", "")
	if len(first.Rows) != 200 || len(second.Rows) != 50 || second.Next != 0 || strings.Count(all, "\n") != 252 {
		t.Fatalf("pages of %d and %d, and a download of %d lines", len(first.Rows), len(second.Rows), strings.Count(all, "\n"))
	}
	for _, unclear := range []string{`{}`, `{"ids":["x"],"all":true}`, `{"rows":[{"record":{}}]}`} {
		s.expect(422, "POST "+rejects+"/dismiss", unclear)
	}

	s.expect(200, "POST "+rejects+"/resubmit", `{"reason":"no_match"}`, `"resubmitted":250,"rejected_again":250`)
	s.write("prices.csv", goldAndBronze)
	s.expect(200, "POST "+rejects+"/resubmit", `{"reason":"no_match"}`, `"resubmitted":250,"rejected_again":0`)
	s.expect(200, "GET /api/pipelines/a/state/bill", "", `"n":260,"due":45`)

	lines := strings.Split(strings.TrimSpace(all), "\n")
	edited := strings.NewReplacer(`"lots"`, "9007199254740993", `"301,Café,gold,1,extra"`, `{"t":301,"k":"Café","plan":"gold","v":1}`).Replace(`{"rows":[` + strings.Join(lines, ",") + `]}`)
	s.expect(200, "POST "+rejects+"/resubmit", edited, `"resubmitted":2,"rejected_again":0,"dismissed":0,"not_open":250`)
	s.restart()
	s.expect(200, "POST "+rejects+"/resubmit", edited, `"resubmitted":0`, `"not_open":252`)
	s.expect(200, "GET /api/pipelines/a/state/bill", "", `"n":262,"due":18014398509482033`)
	s.expect(200, "GET /api/pipelines/a", "", `"read":262`, `"open_rejects":0`)
}

func TestRejectsOfAPipelineThatIsNotRunning(t *testing.T) {
	const rejects = "/api/pipelines/a/rejects"
	s := newSite(t)
	s.write("prices.csv", goldOnly)
	s.write("1.csv", calls())
	s.create("a", "inputs: [{file: 1.csv}]\nrejects: {file: own.jsonl}"+priced)
	s.awaitStatus("a", fleet.Suspended)
	s.restart()
	s.awaitStatus("a", fleet.Suspended)
	s.expect(200, "GET "+rejects+"?reason=malformed", "", `"record":"301,Café,gold,1,extra"`, `"no_match":{"open":250`)

	s.write("prices.csv", goldAndBronze)
	s.expect(200, "POST "+rejects+"/resubmit", `{"step":"lookup"}`, `"resubmitted":250,"rejected_again":0`)
	s.awaitStatus("a", fleet.Suspended)
	s.expect(200, "POST /api/pipelines/a/pause", "")
	s.expect(409, "POST "+rejects+"/resubmit", `{"all":true}`, "is paused")
	s.expect(200, "POST "+rejects+"/dismiss", `{"reason":"malformed"}`, `"dismissed":1`)
	s.expect(200, "GET /metrics", "", `weir_rejects_open{pipeline="a"} 1`)
	s.expect(200, "POST /api/pipelines/a/finish", "")
	s.awaitStatus("a", fleet.Finished)
	s.expect(409, "POST "+rejects+"/resubmit", `{"all":true}`, "sealed")
	holds(t, s.read("output/a.jsonl"), `"n":260,"due":45`)
}

func TestALargeRejectIsKeptWhole(t *testing.T) {
	s := newSite(t)
	s.write("in.jsonl", `{"a":"`+strings.Repeat("é", 1<<19)+`","last":"<b>"}`)
	s.create("a", "{inputs: [{file: in.jsonl}], steps: [{dedup: {key: id}}]}")
	if text := s.await("/api/pipelines/a/rejects/download", `é","last":"<b>"}`); len(text) < 1<<20 {
		t.Errorf("%d bytes", len(text))
	}
}

func TestWhatAFailedRunDidNotCommitIsNotCounted(t *testing.T) {
	s := newSite(t)
	s.write("1.jsonl", strings.Repeat(`{"a":1}`+"\n", 1000))
	s.create("a", "inputs: [{file: '?.jsonl*'}]")
	s.awaitStatus("a", fleet.Suspended)
	s.write("2.jsonl.gz", truncatedGzip(t))
	for range 2 {
		s.send("POST", "/api/pipelines/a/resume", "")
		holds(t, s.awaitStatus("a", fleet.Failed), `"read":1000,"written":1000`)
	}
	if lines := strings.Count(s.read("output/a.jsonl"), "\n"); lines != 1000 {
		t.Errorf("%d lines", lines)
	}
}

func truncatedGzip(t *testing.T) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	for i := range 200_000 {
		fmt.Fprintf(w, `{"b":%d}`+"\n", i)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return packed.String()[:packed.Len()*3/4]
}
