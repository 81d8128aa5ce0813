package pipeline

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/weir-stream/weir/internal/component"
)

func (e *entry) name() string {
	if n := e.common.Get("name"); n != nil {
		return n.Text
	}
	return e.kind
}

// A named is an input or a step as `from` sees it. Its index is into one of the two.
type named struct {
	name      string
	explicit  bool
	isStep    bool
	index     int
	holdsKeys bool
}

func isValidName(name string) bool {
	for i, c := range name {
		isWordPart := unicode.IsLetter(c) || unicode.IsNumber(c) || c == '_'
		isInnerMark := i > 0 && (c == ' ' || c == '-')
		if !isWordPart && !isInnerMark {
			return false
		}
	}
	return name != ""
}

// register records an entry's name and returns a label that no other has: a
// second unnamed `set` is `set#2`.
func (b *builder) register(e *entry, n named) (string, error) {
	n.name, n.explicit = e.name(), e.common.Get("name") != nil
	if !isValidName(n.name) {
		return "", e.at.Errorf("the name %q can only have letters, digits, spaces, - and _", n.name)
	}
	same := 0
	for _, other := range b.names {
		if other.name != n.name {
			continue
		}
		same++
		if n.explicit || other.explicit || n.holdsKeys {
			return "", e.at.Errorf("%q is already the name of an earlier input or step; give each its own `name`", n.name)
		}
	}
	b.names = append(b.names, n)
	if same > 0 {
		return fmt.Sprintf("%s#%d", n.name, same+1), nil
	}
	return n.name, nil
}

// resolveFrom returns what feeds an entry: by default the step before, or all inputs.
func (b *builder) resolveFrom(e *entry) (From, error) {
	var from From
	given := e.common.Get("from")
	if given == nil || len(given.List()) == 0 {
		if last := len(b.pipeline.Steps) - 1; last >= 0 {
			return From{Streams: []Stream{{Step: last}}}, nil
		}
		for i := range b.pipeline.Inputs {
			from.Inputs = append(from.Inputs, i)
		}
		return from, nil
	}
	var seen []string
	for _, ref := range given.List() {
		if slices.Contains(seen, ref.Text) {
			return from, ref.At.Errorf("%q is listed twice", ref.Text)
		}
		seen = append(seen, ref.Text)
		if err := b.resolve(ref, &from); err != nil {
			return from, err
		}
	}
	slices.Sort(from.Inputs)
	from.Inputs = slices.Compact(from.Inputs)
	return from, nil
}

func (b *builder) resolve(ref *component.Node, from *From) error {
	name, side, hasSide := strings.Cut(ref.Text, ".")
	var matches []named
	known := slices.Clone(b.replacedNames)
	for _, n := range b.names {
		known = append(known, n.name)
		if n.name == name {
			matches = append(matches, n)
		}
	}
	if len(matches) == 0 && slices.Contains(b.replacedNames, name) {
		matches = b.names[:1]
	}
	switch {
	case len(matches) == 0:
		return ref.At.Unknown("input or earlier step", name, known)
	case len(matches) > 1:
		return ref.At.Errorf("%q could be any of %d; give the one you mean a `name`", name, len(matches))
	case !matches[0].isStep && !hasSide:
		from.Inputs = append(from.Inputs, matches[0].index)
		return nil
	}
	var sides []string
	if matches[0].isStep {
		sides = b.pipeline.Steps[matches[0].index].Sides
	}
	number := slices.Index(sides, side) + 1
	if hasSide && number == 0 {
		return ref.At.Errorf("%s has no side stream %q%s", name, side, component.Suggest(side, sides))
	}
	if setting := b.pipeline.Steps[matches[0].index].Unused[component.Side(number)]; setting != "" {
		return ref.At.Errorf("%s would always be empty; set `%s` on %s", ref.Text, setting, name)
	}
	from.Streams = append(from.Streams, Stream{matches[0].index, component.Side(number)})
	return nil
}
