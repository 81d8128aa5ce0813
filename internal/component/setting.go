package component

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/record"
)

// A Setting declares one setting. Validation, defaults, help, the reference
// pages and the JSON Schema all come from it.
type Setting struct {
	Name string
	// Into points to where the value goes. It may be a type in scalars, a
	// Config, a NodeDecoder, a *Node, or a pointer to, slice of or Map of those.
	// A pointer stays nil when the setting is left out.
	Into any
	Doc  string
	// Default is spelled as a user would write it.
	Default  string
	OneOf    []string
	Required bool
	// Main lets a scalar or list stand for the whole component: `file: x`.
	Main bool
	// Whole gives this setting all that was written, whatever its shape: `set: {a: 1}`.
	Whole bool
	// Positive refuses zero. Negative counts and durations are refused unless Signed.
	Positive, Signed bool
	// ShapesState marks a setting that stored state cannot outlive a change of.
	ShapesState bool
}

// A Config declares settings that point into itself.
type Config interface {
	Settings() []Setting
}

// A NodeDecoder is a setting with a syntax of its own.
type NodeDecoder interface {
	DecodeNode(n *Node, schema *record.Schema) error
}

// Decode fills a Config from what the user wrote.
func Decode(n *Node, config Config, schema *record.Schema) error {
	settings := config.Settings()
	entries, err := entriesOf(n, settings)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if !slices.ContainsFunc(settings, func(s Setting) bool { return s.Name == e.Name }) {
			return e.At.Unknown("setting", e.Name, settingNames(settings))
		}
	}
	given := Node{Entries: entries}
	for _, s := range settings {
		value := given.Get(s.Name)
		empty := value == nil || value.Kind == NullNode
		switch {
		case s.Required && (empty || value.Kind == ListNode && len(value.Items) == 0):
			return n.At.Errorf("the setting `%s` is missing: %s", s.Name, s.Doc)
		case empty && s.Default == "":
			continue
		case empty:
			value = Scalar(s.Default, n.At)
		}
		if err := (decoder{s, schema}).decode(value, reflect.ValueOf(s.Into).Elem()); err != nil {
			return err
		}
	}
	return nil
}

func settingNames(settings []Setting) []string {
	names := make([]string, len(settings))
	for i, s := range settings {
		names[i] = s.Name
	}
	return names
}

// entriesOf writes out the short forms.
func entriesOf(n *Node, settings []Setting) (Map[*Node], error) {
	for _, s := range settings {
		if s.Whole || s.Main && n.Kind != MapNode && n.Kind != NullNode {
			return Map[*Node]{{Name: s.Name, At: n.At, Value: n}}, nil
		}
	}
	if n.Kind != MapNode && n.Kind != NullNode {
		hint := ""
		if n.Text == "true" {
			hint = "; write {} for the defaults"
		}
		return nil, n.At.Errorf("expected settings here, from: %s%s", strings.Join(settingNames(settings), ", "), hint)
	}
	return n.Entries, nil
}

type decoder struct {
	Setting
	schema *record.Schema
}

func (d decoder) decode(n *Node, into reflect.Value) error {
	if scalar, ok := scalars[into.Type()]; ok {
		return d.decodeScalar(n, scalar, into)
	}
	switch target := into.Addr().Interface().(type) {
	case **Node:
		*target = n
		return nil
	case NodeDecoder:
		return target.DecodeNode(n, d.schema)
	case Config:
		return Decode(n, target, d.schema)
	}
	switch {
	case into.Kind() == reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return d.decode(n, into.Elem())
	case isMap(into.Type()):
		return d.decodeMap(n, into)
	case into.Kind() == reflect.Slice:
		into.Set(reflect.MakeSlice(into.Type(), len(n.List()), len(n.List())))
		for i, item := range n.List() {
			if err := d.decode(item, into.Index(i)); err != nil {
				return err
			}
		}
		key, _ := into.Interface().(record.Key)
		for _, field := range key {
			d.schema.MarkKey(field)
		}
		return nil
	}
	panic(fmt.Sprintf("setting %s has the unsupported type %s", d.Name, into.Type()))
}

func (Map[T]) isMap() {}

func isMap(t reflect.Type) bool { return t.Implements(reflect.TypeFor[interface{ isMap() }]()) }

func (d decoder) decodeMap(n *Node, into reflect.Value) error {
	if n.Kind != MapNode {
		return n.At.Errorf("`%s` takes names with their values, such as {name: value}", d.Name)
	}
	into.Set(reflect.MakeSlice(into.Type(), len(n.Entries), len(n.Entries)))
	for i, e := range n.Entries {
		entry := into.Index(i)
		entry.FieldByName("Name").SetString(e.Name)
		entry.FieldByName("At").Set(reflect.ValueOf(e.At))
		if err := d.decode(e.Value, entry.FieldByName("Value")); err != nil {
			return err
		}
	}
	return nil
}

func (d decoder) decodeScalar(n *Node, s scalar, into reflect.Value) error {
	if n.Kind == ListNode || n.Kind == MapNode {
		return n.At.Errorf("`%s` takes %s, not a list or a map; put text that starts with [ or { in quotes", d.Name, s.noun)
	}
	if d.OneOf != nil && !slices.Contains(d.OneOf, n.Text) {
		return n.At.Unknown("`"+d.Name+"` value", n.Text, d.OneOf)
	}
	value, err := s.parse(n, d.schema)
	if flaw, ok := errors.AsType[flawed](err); ok {
		return n.At.Errorf("the `%s` %q %v", d.Name, n.Text, flaw)
	}
	if err != nil {
		return n.At.Errorf("`%s` takes %s, not %q%s", d.Name, s.noun, n.Text, s.hint)
	}
	into.Set(reflect.ValueOf(value))
	switch sign := signOf(into); {
	case sign <= 0 && d.Positive:
		return n.At.Errorf("`%s` must be above zero", d.Name)
	case sign < 0 && !d.Signed:
		return n.At.Errorf("`%s` cannot be negative", d.Name)
	}
	return nil
}

func signOf(v reflect.Value) float64 {
	if n, ok := v.Interface().(record.Number); ok {
		return float64(n.Sign())
	}
	switch {
	case v.CanInt():
		return float64(v.Int())
	case v.CanFloat():
		return v.Float()
	}
	return 1
}
