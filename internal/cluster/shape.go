package cluster

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/exchange"
	"github.com/weir-stream/weir/internal/state"
)

// A partition's notes, under engine.ClusterNotes.
const (
	shapeNote    = "shape"
	exchangeNote = "exchange"
)

// A shape is all that decides which partition has which key. Each partition stores it.
type shape struct {
	Format int                  `json:"format"`
	Topics map[string]topic     `json:"topics"`
	Steps  []exchange.Placement `json:"steps"`
}

func (m *Member) shape() shape {
	return shape{state.FormatVersion, m.topics.found, m.layout.Placements()}
}

// id tells the exchange's messages from those of another changelog or pipeline.
func (now shape) id(changelog string) uint64 {
	text := []byte(now.Topics[changelog].ID)
	for _, p := range now.Steps {
		text = fmt.Appendf(text, "\n%s %d %s %s", p.Step, p.Ports, p.Field, p.Partitioner)
	}
	return xxh3.Hash(text)
}

// keep refuses a store that has another shape, and otherwise sees that it has this one.
func (now shape) keep(store *state.Store) error {
	stored, err := store.Notes(engine.ClusterNotes).Get(shapeNote)
	if err != nil {
		return err
	}
	was := shape{Format: now.Format, Steps: now.Steps}
	if stored != nil {
		was.Steps = nil
		if err := json.Unmarshal(stored, &was); err != nil {
			return fmt.Errorf("the cluster's stored shape is damaged: %w", err)
		}
	}
	if was.Format > now.Format {
		return fmt.Errorf("the cluster's state has format %d, and this Weir reads up to %d; use a newer Weir", was.Format, now.Format)
	}
	if !slices.Equal(was.Steps, now.Steps) {
		return component.Usagef("the pipeline's keyed steps are not those that the cluster began with. Then:\n  %s\nNow:\n  %s\n"+
			"Undo the change, or start a cluster with another name.", strings.Join(exchange.Describe(was.Steps), "\n  "), strings.Join(exchange.Describe(now.Steps), "\n  "))
	}
	for name, is := range now.Topics {
		if old, ok := was.Topics[name]; ok {
			if err := old.check(name, is); err != nil {
				return err
			}
		}
	}
	if maps.Equal(was.Topics, now.Topics) {
		return nil
	}
	text, _ := json.Marshal(now) // it holds only text and numbers
	commit := store.NewCommit()
	commit.SetNotes(engine.ClusterNotes, component.Note{Key: shapeNote, Value: text})
	return commit.Apply()
}
