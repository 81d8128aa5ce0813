// Package join is the `join` step.
//
// Each key has a cell with a queue for each side. Records wait there until the watermark
// shows that every possible partner has come, and are then decided one by one, by the
// cell's timer. Timers are ranked by arrival, which puts the results of all keys in order.
//
// Cells can spill and be stored one by one, but cost much more than the pairing does. So while all
// that waits fits in memory, a join takes a shortcut, which keeps the records of all keys in order of time.
package join

import (
	"slices"
	"strings"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Spec declares the step.
var Spec = component.Spec[component.Step]{
	Kind:    "join",
	Summary: "Pairs the records of two streams that have the same key and are near in time.",
	Doc: "A result is the left record with the right one in a new field, at the left one's time. Results come in order of that time, then of arrival. " +
		"A record with no partner goes to the side stream `left_only` or `right_only` or, if nothing reads that, is rejected as `no_match`. " +
		"One that is behind the watermark is rejected as `late`. [Joins](../joins.md) has the rules.",
	Example: `
time: {field: at, lateness: 1m}
inputs:
  - {name: starts, file: starts.jsonl}
  - {name: stops, file: stops.jsonl}
steps:
  - join: {left: starts, right: stops, key: call_id, within: 4h}`,
	Sides: []string{"left_only", "right_only"},
	Ports: ports[:],
	New:   func() component.Builder[component.Step] { return new(config) },
}

// The ports.
const (
	left = iota
	right
)

var ports = [...]string{left: "left", right: "right"}

const (
	leftOnly component.Side = 1 + iota
	rightOnly
)

// What `unmatched` may say.
const (
	reject = "reject"
	keep   = "keep"
	drop   = "drop"
)

type config struct {
	streams      [2]string
	keys         keys
	within, asOf *time.Duration
	many         bool
	as           string
	unmatched    string

	name   string
	schema *record.Schema
	format record.TimeFormat
	// reach is `within` or `asof`.
	reach time.Duration
	// target is the field that takes the right record.
	target       *record.Field
	targetName   record.Name
	quotedTarget []byte
	// unread says, by port, that nothing reads its side stream. It is final once the pipeline is built.
	unread [2]bool
}

func (c *config) Settings() []component.Setting {
	return []component.Setting{
		{Name: "left", Into: &c.streams[left], Required: true, Doc: "The input or earlier step whose records become the results."},
		{Name: "right", Into: &c.streams[right], Required: true, Doc: "The input or earlier step in which their partners are found."},
		{Name: "key", Into: &c.keys, Doc: "The fields that partners have in common, or `{left_field: right_field}`. " +
			"A record that lacks one is rejected as `missing_key`. Without it, only time counts."},
		{Name: "within", Into: &c.within, ShapesState: true,
			Doc: "In order of time, each left record takes the earliest unpaired right one that is at most this far before or after it."},
		{Name: "many", Into: &c.many, ShapesState: true, Doc: "With `within`, give a result for every pair that is so near."},
		{Name: "asof", Into: &c.asOf, ShapesState: true,
			Doc: "Each left record takes the latest right one that is at or before its time, and at most this old. Right records may be used any number of times, or never."},
		{Name: "as", Into: &c.as, Doc: "The field that takes the right record. The default is the right stream's name."},
		{Name: "unmatched", Into: &c.unmatched, Default: reject, OneOf: []string{reject, keep, drop},
			Doc: "`keep` passes a left record with no partner on among the results, as it is. `drop` counts the lone records of both sides in place of rejecting them."},
	}
}

// keys has each side's fields. They are written as a list of names or as {left_field: right_field}.
type keys [2]record.Key

func (k *keys) DecodeNode(n *component.Node, schema *record.Schema) error {
	entries := slices.Clone(n.Entries)
	if n.Kind != component.MapNode {
		for _, item := range n.List() {
			entries = append(entries, component.Entry[*component.Node]{Name: item.Text, At: item.At, Value: item})
		}
	}
	for _, e := range entries {
		for port, name := range [...]string{left: e.Name, right: e.Value.Text} {
			field, err := schema.Field(name)
			if err != nil || e.Value.Kind != component.ScalarNode {
				return e.At.Errorf("expected a list of fields, or {left_field: right_field}")
			}
			k[port] = append(k[port], field)
		}
	}
	return nil
}

func (c *config) Build(b *component.Build) (component.Step, error) {
	if err := c.check(b); err != nil {
		return component.Step{}, err
	}
	if c.as == "" {
		c.as = strings.ReplaceAll(c.streams[right], ".", "_")
	}
	c.name, c.schema, c.format = b.Name, b.Schema, b.Timing.Format()
	c.target, c.targetName = b.Schema.Literal(c.as), record.NameOf(c.as)
	c.quotedTarget = []byte(`"` + c.as + `"`)
	b.Schema.ReadWhole()

	step := component.Step{
		Flow:     component.Flow{Kind: component.Edits, Keys: c.keys[left]},
		Forwards: map[component.Side]int{leftOnly: left, rightOnly: right},
		Unread:   func(side component.Side) { c.unread[side-leftOnly] = true },
		Keyed:    c.keyed(),
	}
	if !b.Inspecting {
		step.Flow.Sets = b.Ports[right].Known.Under(c.as)
	}
	if c.asOf != nil {
		c.reach, step.Unused = *c.asOf, map[component.Side]string{rightOnly: "within"}
	} else {
		c.reach, step.Lag = *c.within, *c.within
	}
	return step, nil
}

func (c *config) keyed() *component.Keyed {
	const pages = "pages of records"
	keyed := &component.Keyed{
		Routes:      []component.Route{left: c.route(left), right: c.route(right)},
		NewOperator: func() (component.Operator, error) { return c.newOperator(), nil },
		Timers:      component.ByWatermark,
		Contents: component.Contents{
			Codec: c, KeyNames: c.keys[left].Labels(),
			Nouns: map[uint8]string{waitingCell: "keys", leftPage: pages, rightPage: pages, takenPage: pages},
		},
		Continuity: component.Continuity{Shape: map[string]string{
			"left": c.streams[left], "right": c.streams[right],
			"key": "[" + strings.Join(c.keys[left].Labels(), ", ") + "] = [" + strings.Join(c.keys[right].Labels(), ", ") + "]",
		}},
	}
	if !c.many {
		keyed.NewShortcut = c.newShortcut
	}
	return keyed
}

func (c *config) route(port int) component.Route {
	return func(dst []byte, r *record.Record) ([]byte, component.Sub, error) {
		key, err := c.appendKey(dst, r, port)
		return key, component.Sub{}, err
	}
}

func (c *config) appendKey(dst []byte, r *record.Record, port int) ([]byte, error) {
	key, absent := c.keys[port].Append(dst, r)
	if absent != nil {
		return dst, faultf(port, record.MissingKey, "the key field %s is missing or null", absent.Name())
	}
	return key, nil
}

// reaches reports whether a record may be the partner of one that is no earlier.
func (c *config) reaches(earlier, later record.Time) bool { return earlier.Add(c.reach) >= later }

func faultf(port int, reason record.Reason, format string, args ...any) *record.Fault {
	fault := record.Faultf(reason, format, args...)
	fault.Port = ports[port]
	return fault
}

func (c *config) check(b *component.Build) error {
	switch {
	case (c.within == nil) == (c.asOf == nil):
		return b.At.Errorf("a join takes exactly one of `within` and `asof`")
	case c.many && c.asOf != nil:
		return b.At.Errorf("`many` is used only with `within`; with `asof`, a left record has one partner")
	case c.streams[left] == c.streams[right] && !c.many:
		return b.At.Errorf("`left` and `right` are the same stream, so each record would be its own partner; divide it with two `filter` steps")
	}
	for i, port := range b.Ports {
		switch {
		case port.Timing.Field == nil && !b.Live:
			return b.At.Errorf("a join needs the records' times, and those of %s have none; set `time`", port.Stream)
		case (port.Timing.Field == nil) != (b.Timing.Field == nil):
			return b.At.Errorf("one side of the join has `time` and the other goes by arrival; give `time` to both")
		}
		for _, field := range c.keys[i] {
			if port.Known.Lacks(field) {
				return b.At.Errorf("the records of %s have no field %s%s", port.Stream, field.Name(), component.Suggest(field.Name(), port.Known.Names()))
			}
		}
	}
	return nil
}
