package server_test

import (
	"os"
	"testing"

	"github.com/weir-stream/weir/internal/server/fleet"
)

// testdata/root-1 is the root of the first release's server. Each of its pipelines has read ids 1 and 2, and
// rejected id 3 and a malformed line. Never write it again: a change that fails here needs a migration.
func TestAReleasedRootIsContinued(t *testing.T) {
	s := newSite(t, func(s *site) { s.must(os.CopyFS(s.root, os.DirFS("testdata/root-1"))) })
	for name, status := range map[string]fleet.Status{"live": fleet.Running, "paused": fleet.Paused, "finished": fleet.Finished} {
		s.awaitStatus(name, status)
		s.expect(200, "GET /api/pipelines/"+name+"/rejects", "", `"malformed":{"open":1`, `"no_match":{"open":1`)
	}
	s.expect(200, "GET /api/pipelines/paused/state/bill?key=ann", "", `"n":1,"due":2`)

	s.write("prices.csv", goldAndBronze)
	s.expect(200, "POST /api/pipelines/live/rejects/resubmit", `{"reason":"no_match"}`, `"resubmitted":1,"rejected_again":0`)
	s.write("live/2.jsonl", `{"id":2,"t":63,"k":"ann","plan":"gold"}`+"\n"+`{"id":4,"t":64,"k":"ann","plan":"gold"}`)
	s.await("/api/pipelines/live", `"read":2`)
	s.expect(200, "POST /api/pipelines/live/finish", "")
	s.awaitStatus("live", fleet.Finished)
	const want = `{"window_start":0,"window_end":60,"k":"ann","n":1,"due":2,"some":false}
{"window_start":60,"window_end":120,"k":"ann","n":3,"due":4.1,"some":true}
`
	if got := s.read("output/live.jsonl"); got != want {
		t.Errorf("the output is:\n%s", got)
	}
}
