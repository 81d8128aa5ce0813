package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/weirtest"
)

// hold keeps each key's records in a list for a minute, and then emits each 40 times.
type hold struct{ key record.Key }

const copies = 40

func (h *hold) Settings() []component.Setting {
	return []component.Setting{{Name: "key", Into: &h.key, Main: true}}
}

func (h *hold) Build(*component.Build) (component.Step, error) {
	return component.Step{Keyed: &component.Keyed{
		Routes: []component.Route{func(dst []byte, r *record.Record) ([]byte, component.Sub, error) {
			key, err := h.key.AppendRequired(dst, r)
			return key, component.Sub{}, err
		}},
		NewOperator: func() (component.Operator, error) { return h, nil },
		Contents:    component.Contents{Codec: h},
	}}, nil
}

func (*hold) AppendState(dst []byte) []byte                                   { return dst }
func (h *hold) Decode(component.Sub, *record.Reader) (component.Value, error) { return h, nil }
func (*hold) Describe(dst, _ []byte, _ component.Sub, _ component.Value) []byte {
	return dst
}

func (h *hold) Process(c *component.Context, r *record.Record, cell *component.Cell) error {
	if cell.Value == nil {
		cell.Value, cell.Due = h, r.Time.Add(time.Minute)
	}
	c.State.Append(c.Key, c.Sub, r.AppendBinary(nil))
	return nil
}

func (*hold) Timer(c *component.Context, cell *component.Cell) error {
	for item := range c.State.Items(c.Key, c.Sub) {
		reader := record.NewReader(item)
		r := reader.Record(c.Arena)
		if err := reader.Err(); err != nil {
			return err
		}
		r.Watermark, r.Tick = c.Base.Watermark, c.Base.Tick
		for range copies {
			c.Pass(component.Main, r)
		}
	}
	c.State.Clear(c.Key, c.Sub)
	cell.Value = nil
	return nil
}

// The lists have many pages, and one jump of the watermark fires more than a part holds.
func TestListsAndBursts(t *testing.T) {
	registry := builtin.Registry()
	registry.Steps = append(registry.Steps, component.Spec[component.Step]{Kind: "hold", New: func() component.Builder[component.Step] { return new(hold) }})
	const records = 3000
	var input strings.Builder
	for i := range records {
		fmt.Fprintf(&input, `{"t":%d,"k":%d,"i":%d}`+"\n", i/2000*100+i%7, i%4+i%3/2*(i%29), i)
	}
	result := weirtest.SameEverywhere(t, weirtest.Job{Registry: registry, Files: map[string]string{"in.jsonl": input.String()}, Pipeline: `
time: {field: t, unit: s, lateness: 10s}
steps:
  - hold: k
  - filter: i % 5 == 0
  - {from: [hold, filter], dedup: i}`}, 1)
	if in, out := result.Summary.Steps[2].In, result.Summary.Written; in != records*copies*6/5 || out != records {
		t.Errorf("%d records reached dedup and %d left it", in, out)
	}
}
