package record_test

import (
	"testing"

	"github.com/weir-stream/weir/internal/record"
)

func TestZoneNames(t *testing.T) {
	for _, c := range []struct {
		layout, zone string
		accepted     bool
	}{{"%Z", "UTC", true}, {"%Z", "GMT", true}, {"%Z", "EST", false}, {"%Z", "XYZ", false}, {"%z %Z", "-0500 EST", true}} {
		_, err := record.TimeFormat{Layout: "%F %R " + c.layout}.Parse(record.Text("2026-01-05 10:00 " + c.zone))
		if (err == nil) != c.accepted {
			t.Errorf("%s: got the error %v", c.zone, err)
		}
	}
}
