package codec

import (
	"cmp"
	"log/slog"
	"reflect"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
)

// A use picks from a declaration the constructor for one of its four uses, which may be nil.
type use[T format.Config] func(*format.Spec) func() T

// A choice is the `format` setting, and the settings of all the formats that it may name.
type choice[T format.Config] struct {
	name string
	// merged has one setting for each name, into which what the user wrote is decoded.
	merged []component.Setting
}

// configured is a format with the user's settings.
type configured[T format.Config] struct {
	*format.Spec
	config T
}

func (u use[T]) all() (all []configured[T]) {
	for _, spec := range formats {
		if construct := u(spec); construct != nil {
			all = append(all, configured[T]{spec, construct()})
		}
	}
	return all
}

// settings declares `format`, with this default and documentation, and then the formats' own.
func (c *choice[T]) settings(u use[T], fallback, doc string) []component.Setting {
	var names []string
	isNew := c.merged == nil
	for _, f := range u.all() {
		names = append(names, f.Name)
		if isNew {
			c.merge(f.config.Settings())
		}
	}
	return append([]component.Setting{{Name: "format", Into: &c.name, OneOf: names, Default: fallback, Doc: doc}}, c.merged...)
}

func (c *choice[T]) merge(settings []component.Setting) {
	for _, s := range settings {
		known := find(c.merged, s.Name)
		if known == nil {
			c.merged = append(c.merged, s)
		} else if !strings.Contains(known.Doc, s.Doc) {
			known.Doc += " " + s.Doc
		}
	}
}

func find(settings []component.Setting, name string) *component.Setting {
	if i := slices.IndexFunc(settings, func(s component.Setting) bool { return s.Name == name }); i >= 0 {
		return &settings[i]
	}
	return nil
}

func valueOf(s *component.Setting) reflect.Value { return reflect.ValueOf(s.Into).Elem() }

// given returns the names of the settings that the user wrote. One with a default cannot be told from the others.
func (c *choice[T]) given() (names []string) {
	for _, s := range c.merged {
		if s.Default == "" && !valueOf(&s).IsZero() {
			names = append(names, s.Name)
		}
	}
	return names
}

// lacks returns those of some names that are not among a format's settings.
func (f configured[T]) lacks(names []string) []string {
	own := f.config.Settings()
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return find(own, name) != nil })
}

// prepare returns the formats that wanted accepts, each with new settings, so that a choice can be prepared more than once.
// One of them must take all the settings that were given.
func (c *choice[T]) prepare(u use[T], setup format.Setup, wanted func(configured[T]) bool) ([]configured[T], error) {
	all, given := u.all(), c.given()
	chosen := slices.DeleteFunc(slices.Clone(all), func(f configured[T]) bool { return !wanted(f) })
	if !slices.ContainsFunc(chosen, func(f configured[T]) bool { return len(f.lacks(given)) == 0 }) {
		return nil, misplaced(setup.At, given, chosen, all)
	}
	build := *setup.Build
	build.Log = cmp.Or(build.Log, slog.New(slog.DiscardHandler))
	setup.Build = &build
	for _, f := range chosen {
		for _, s := range f.config.Settings() {
			if from := find(c.merged, s.Name); from != nil {
				valueOf(&s).Set(valueOf(from))
			}
		}
		setup.Named = f.Name == c.name
		if err := f.config.Prepare(setup); err != nil {
			return nil, err
		}
	}
	return chosen, nil
}

// misplaced explains a setting that the closest of the chosen formats does not take.
func misplaced[T format.Config](at component.Position, given []string, chosen, all []configured[T]) error {
	closest := slices.MinFunc(chosen, func(a, b configured[T]) int { return len(a.lacks(given)) - len(b.lacks(given)) })
	lacking := closest.lacks(given)[:1]
	var takers []string
	for _, f := range all {
		if len(f.lacks(lacking)) == 0 {
			takers = append(takers, f.Name)
		}
	}
	return at.Errorf("`%s` is a setting of %s, not of %s; remove it, or set `format`", lacking[0], english.WordSeries(takers, "and"), closest.Name)
}
