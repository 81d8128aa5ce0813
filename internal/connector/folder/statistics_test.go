package folder_test

import (
	"testing"

	"github.com/weir-stream/weir/internal/connector/filetest"
	"github.com/weir-stream/weir/internal/weirtest"
)

func TestEachRecordHasOneOutcome(t *testing.T) {
	got := weirtest.SameEverywhere(t, weirtest.Job{
		Pipeline: `
time: {field: at, unit: s, lateness: 1h}
inputs: [{name: one, file: in1.jsonl}, {name: two, file: in2.jsonl}]
steps:
  - group: {by: g, groups: [a, b]}
  - dedup: id
  - explode: parts
  - filter: parts > 0
  - {name: large, filter: parts > 100}
  - window: {tumbling: 1h, measures: {n: count}}
outputs:
  - file: out/windows.jsonl
  - {from: large, file: out/large.jsonl}
  - {from: dedup.duplicates, file: out/duplicates.jsonl}
  - {from: explode, when: parts == -1, file: out/odd.jsonl}
statistics: {file: out/statistics.jsonl}`,
		Files: map[string]string{
			"in1.jsonl": `{"at":1700000001,"g":"a","id":1,"parts":[200,300,0]}
{"at":1700000003,"g":"b","id":1,"parts":[0,5]}
not JSON
{"at":1700000005,"g":"a","id":2,"parts":[0,-1]}
`,
			"in2.jsonl": `{"at":1700000002,"g":"a","id":1,"parts":[200]}
{"at":1700000004,"g":"c","id":1,"parts":[200]}
{"at":1700000006,"g":"b","parts":[200]}
{"at":1700000007,"g":"b","id":3,"parts":[200]}
`,
		},
	}, 1)
	filetest.ExpectRows(t, filetest.Statistics(t, got, "file", "group", "read", "accepted", "rejected", "duplicate", "filtered"),
		"in1.jsonl <nil> 1 0 1 0 0", "in1.jsonl a 2 2 0 0 0", "in1.jsonl b 1 0 0 0 1",
		"in2.jsonl <nil> 1 0 1 0 0", "in2.jsonl a 1 0 0 1 0", "in2.jsonl b 2 1 1 0 0")
}

func TestRecordsTakenIntoStateAreAccepted(t *testing.T) {
	got := weirtest.SameEverywhere(t, weirtest.Job{
		Pipeline: `
time: {field: at, unit: s, lateness: 0s}
steps:
  - filter: id % 4 != 0
  - window: {key: region, tumbling: 1h, measures: {n: count}}
statistics: {file: out/statistics.jsonl}`,
		Files: map[string]string{"in1.jsonl": filetest.Calls(0, 100), "in2.jsonl": filetest.Calls(100, 140)},
	}, 2)
	filetest.ExpectRows(t, filetest.Statistics(t, got, "file", "accepted", "filtered"), "in1.jsonl 75 25", "in2.jsonl 30 10")
}

func TestMendedRejectsCountForTheFileThatBringsThem(t *testing.T) {
	mended := `{"reason":"missing_key","detail":"","step":"dedup","source":"old.jsonl","line":3,"record":{"id":1}}` + "\n"
	s := filetest.NewSite(t, watching("settle: 0s, format: rejects", "steps: [dedup: id]"), map[string]string{"in/a": mended, "in/b": mended + mended})
	filetest.ExpectRows(t, filetest.Statistics(t, s.Once(), "file", "accepted", "duplicate"), "a 1 0", "b 0 2")
}
