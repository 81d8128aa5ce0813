package component

import (
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/weir-stream/weir/internal/record"
)

// A Type describes what a setting takes, for reference pages and schemas.
type Type struct {
	// Noun and JSON are set for a scalar; both are empty for a syntax of its own.
	Noun, JSON string
	// Items is set for a list, Values for a Map and Settings for a Config.
	Items, Values *Type
	Settings      []Setting
}

// Type describes what the setting takes.
func (s Setting) Type() Type {
	if own, ok := s.Into.(Describer); ok {
		return own.Describe()
	}
	return typeOf(reflect.TypeOf(s.Into).Elem())
}

// A Describer is a NodeDecoder that says what it takes.
type Describer interface{ Describe() Type }

func typeOf(t reflect.Type) Type {
	if s, ok := scalars[t]; ok {
		return Type{Noun: s.noun, JSON: s.jsonType}
	}
	switch target := reflect.New(t).Interface().(type) {
	case **Node, NodeDecoder:
		return Type{}
	case Config:
		return Type{Settings: target.Settings()}
	}
	if isMap(t) {
		value, _ := t.Elem().FieldByName("Value")
		return Type{Values: new(typeOf(value.Type))}
	}
	if t.Kind() == reflect.Slice {
		return Type{Items: new(typeOf(t.Elem()))}
	}
	return typeOf(t.Elem())
}

// Shape spells the decoded settings that are marked ShapesState, in a way that
// does not depend on how they were written: 60s and 1m are the same. Settings
// that are unset are left out, so that a new one does not disturb stored state.
func Shape(config Config) map[string]string {
	shape := map[string]string{}
	for _, s := range config.Settings() {
		if value := reflect.ValueOf(s.Into).Elem(); s.ShapesState && !isUnset(value) {
			shape[s.Name] = spell(value)
		}
	}
	return shape
}

func isUnset(v reflect.Value) bool { return v.IsZero() || v.Kind() == reflect.Slice && v.Len() == 0 }

func spell(v reflect.Value) string {
	switch value := v.Interface().(type) {
	case *record.Field:
		return value.Name()
	case *time.Location:
		return value.String()
	case Text:
		return value.Value
	case *Node:
		return string(value.AppendJSON(nil))
	}
	if v.Kind() == reflect.Pointer {
		return spell(v.Elem())
	}
	var parts []string
	switch config, isConfig := v.Addr().Interface().(Config); {
	case isConfig:
		shape := Shape(config)
		for _, s := range config.Settings() {
			if spelled, ok := shape[s.Name]; ok {
				parts = append(parts, s.Name+": "+spelled)
			}
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case isMap(v.Type()):
		for i := range v.Len() {
			parts = append(parts, v.Index(i).FieldByName("Name").String()+": "+spell(v.Index(i).FieldByName("Value")))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			parts = append(parts, spell(v.Index(i)))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return fmt.Sprint(v.Interface())
}
