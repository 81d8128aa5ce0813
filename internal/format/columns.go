package format

import (
	"slices"
	"strconv"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A columnList is the `columns` setting: names or, for fixed width, names with their places.
type columnList struct {
	at     component.Position
	names  []string
	places []place
	// length is that of a fixed-width line, or 0 if the places need not cover it.
	length int
}

// A place is a fixed-width column's first character and the one after its last, from 0.
type place struct{ from, to int }

func (l *columnList) DecodeNode(n *component.Node, _ *record.Schema) error {
	if l.at = n.At; n.Kind == component.MapNode {
		return l.decodePlaces(n.Entries)
	}
	for _, item := range n.List() {
		switch {
		case item.Kind != component.ScalarNode:
			return item.At.Errorf("`columns` takes a list of names or, for fixed width, {name: width}")
		case item.Text != "" && slices.Contains(l.names, item.Text):
			return item.At.Errorf("the column %s is listed twice", item.Text)
		}
		l.names = append(l.names, item.Text)
	}
	return nil
}

func (l *columnList) decodePlaces(entries component.Map[*component.Node]) error {
	hasRange := false
	for _, e := range entries {
		first, last, isRange := strings.Cut(e.Value.Text, "-")
		width, err := strconv.Atoi(first)
		p := place{l.length, l.length + width}
		if isRange && err == nil {
			p.from = width - 1
			p.to, err = strconv.Atoi(last)
		}
		if err != nil || p.from < 0 || p.to <= p.from || p.to > record.MaxSize {
			return e.Value.At.Errorf("the column %s takes a width, such as 8, or its first and last characters, such as 11-18", e.Name)
		}
		l.names, l.places = append(l.names, e.Name), append(l.places, p)
		l.length, hasRange = p.to, hasRange || isRange
	}
	if hasRange {
		l.length = 0
	}
	return nil
}
