package filesink_test

import (
	"testing"

	"github.com/weir-stream/weir/internal/connector/filetest"
	"github.com/weir-stream/weir/internal/weirtest"
)

func TestEachFileHasItsOwnHeaderAndTotals(t *testing.T) {
	files := weirtest.SameEverywhere(t, weirtest.Job{
		Pipeline: `outputs:
  - file:
      path: out/{seq}.csv
      roll: {count: 2}
      totals: {owed: cost}
      header: '"H," + string($file.seq) + "," + id'
      trailer: '"T," + string($file.count) + "," + string($file.owed)'`,
		Files: map[string]string{"in.csv": "id,cost\na,0.1\nb,none\nc,0.2\nd,4\n"},
	}, 1).Files
	filetest.ExpectRows(t, []string{files["000001.csv"], files["000002.csv"]}, "H,1,a\nid,cost\na,0.1\nc,0.2\nT,2,0.3\n", "H,2,d\nid,cost\nd,4\nT,1,4\n")
}
