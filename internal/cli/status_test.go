package cli

import (
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/server/fleet"
)

func TestStatusGivesALagOnlyWhileRecordsCanFlow(t *testing.T) {
	linked := func(state component.LinkState) func(*fleet.Description) {
		return func(d *fleet.Description) {
			d.Connections = []engine.Connection{{Role: "input", Name: "mqtt", Health: component.Health{State: state}}}
		}
	}
	for want, change := range map[string]func(*fleet.Description){
		"a running 0 0 0 2s 0 B":            linked(component.Connected),
		"a running, retrying 0 0 0 - 0 B":   linked(component.Retrying),
		"a running, connecting 0 0 0 - 0 B": linked(component.Connecting),
		"a not answering 0 0 0 - 0 B":       func(d *fleet.Description) { d.Stalled = true },
		"a starting 0 0 0 - 0 B a: crashed": func(d *fleet.Description) { d.Status, d.Error = fleet.Starting, "crashed" },
	} {
		d := fleet.Description{Name: "a", Status: fleet.Running}
		d.LagSeconds = new(2.0)
		change(&d)
		got := strings.Join(strings.Fields(formatStatus("", []fleet.Description{d})), " ")
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
