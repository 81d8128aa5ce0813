package format

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Columns is the `columns` setting: names or, for fixed width, names with their places.
type Columns struct {
	At     component.Position
	Names  []string
	Places []Range
	// Length is that of a fixed-width line, or 0 if the places need not cover it.
	Length int
}

// A Range is a fixed-width column's first character and the one after its last, from 0.
type Range struct{ From, To int }

// DecodeNode implements component.NodeDecoder.
func (l *Columns) DecodeNode(n *component.Node, _ *record.Schema) error {
	l.At = n.At
	if n.Kind == component.MapNode {
		return l.decodePlaces(n.Entries)
	}
	for _, item := range n.List() {
		switch {
		case item.Kind != component.ScalarNode:
			return item.At.Errorf("`columns` takes a list of names or, for fixed width, {name: width}")
		case item.Text != "" && slices.Contains(l.Names, item.Text):
			return item.At.Errorf("the column %s is listed twice", item.Text)
		}
		l.Names = append(l.Names, item.Text)
	}
	return nil
}

func (l *Columns) decodePlaces(entries component.Map[*component.Node]) error {
	hasRange := false
	for _, e := range entries {
		first, last, isRange := strings.Cut(e.Value.Text, "-")
		width, err := strconv.Atoi(first)
		p := Range{l.Length, l.Length + width}
		if isRange && err == nil {
			p.From = width - 1
			p.To, err = strconv.Atoi(last)
		}
		if err != nil || p.From < 0 || p.To <= p.From || p.To > record.MaxSize {
			return e.Value.At.Errorf("the column %s takes a width, such as 8, or its first and last characters, such as 11-18", e.Name)
		}
		l.Names, l.Places = append(l.Names, e.Name), append(l.Places, p)
		l.Length, hasRange = p.To, hasRange || isRange
	}
	if hasRange {
		l.Length = 0
	}
	return nil
}

// OfOutput declares the setting for an output.
func (l *Columns) OfOutput() component.Setting {
	return component.Setting{Name: "columns", Into: l,
		Doc: "CSV and Parquet: exactly these columns. The summary names any field left out. The default is every field, in order of first appearance."}
}

// RefuseWidths is for a format that takes only names.
func (l *Columns) RefuseWidths() error {
	if len(l.Places) > 0 {
		return l.At.Errorf("widths are for `format: fixed`; otherwise `columns` is a list of names")
	}
	return nil
}

// LooseName is what names share if they differ only by letter case, spaces or underscores.
func LooseName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}
