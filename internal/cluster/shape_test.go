package cluster

import (
	"testing"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/exchange"
	"github.com/weir-stream/weir/internal/state"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

func TestAShapeOfFormat1IsStillThatOfItsPipeline(t *testing.T) {
	const stored = `{"format":1,"topics":{"log":{"id":"0a","partitions":4}},"steps":[{"step":"dedup","ports":1},` +
		`{"step":"diff","ports":1},{"step":"window","ports":1},{"step":"script","ports":1}]}`
	store := must.Get(state.Open(t.TempDir(), state.Options{FS: disk.OS}))(t)
	defer store.Close()
	commit := store.NewCommit()
	commit.SetNotes(engine.ClusterNotes, component.Note{Key: shapeNote, Value: []byte(stored)})
	must.Succeed(t, commit.Apply())

	layout := must.Get(exchange.NewLayout((&Site{T: t, Brokers: "127.0.0.1:1", Pipeline: Chain}).plan("out"), 4))(t)
	now := shape{state.FormatVersion, map[string]topic{"log": {"0a", 4}}, layout.Placements()}
	must.Succeed(t, now.keep(store))
	if id := now.id("log"); id != 0xe05247011050fc4 {
		t.Errorf("its messages would have the id %#x", id)
	}
}
