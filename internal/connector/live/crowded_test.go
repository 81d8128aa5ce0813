package live

import (
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

func TestAMessageOfTooManyEntriesIsOneReject(t *testing.T) {
	for name, c := range map[string]struct {
		body    string
		records int
	}{
		"bad lines at the limit":   {"{}\n{}\n" + strings.Repeat("1\n", maxFaults), maxFaults + 2},
		"bad lines over the limit": {"{}\n{}\n" + strings.Repeat("1\n", maxFaults+1), 1},
		"a list of numbers":        {"[" + strings.Repeat("1,", maxFaults) + "1]", 1},
		"empty objects":            {strings.Repeat("{}\n", maxEntries+1), 1},
	} {
		var reading Reading
		into := &component.Decoded{Arena: record.NewArena(record.NewSchema())}
		for _, body := range []string{`{"before":1}`, c.body} {
			reading.Parse(Message{Body: []byte(body), Origin: new(record.Origin)}, into)
		}
		if got := into.Records; len(got) != 1+c.records || got[0].Fault != nil || got[len(got)-1].Fault == nil {
			t.Errorf("%s: got %d records, want a good one and then %d that end with a reject", name, len(got), c.records)
		}
	}
}
