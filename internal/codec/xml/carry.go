package xml

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/weir-stream/weir/internal/codec/xml/markup"
	"github.com/weir-stream/weir/internal/record"
)

// A carriedField is one entry of `carry`.
type carriedField struct {
	name string
	path path
}

// maxCarried bounds a carried element, of which every record gets a copy.
const maxCarried = 1 << 20

// A carrier is what a walker knows of the carried fields.
type carrier struct {
	// values has the JSON of each, or nil. object has them all, unless it is stale, and is never changed.
	values [][]byte
	object []byte
	stale  bool
	// holders are the names of the elements around the last record.
	holders [][]byte
}

// capture takes what is to be carried from the element that starts data, and has the last of names.
// It reports false, and changes nothing, if it must see more.
func (w *walker) capture(data []byte, tag *markup.Token, names [][]byte, attributes []markup.Attribute) (isWhole bool, err error) {
	values := slices.Clone(w.values)
	for i, field := range w.carried {
		rest, leadsHere := field.path.below(names)
		if !leadsHere {
			continue
		}
		if rest == "" || rest == ".value" && !slices.ContainsFunc(attributes, isNamed(rest)) {
			values[i], err = w.elementValue(data, tag, rest)
		} else {
			values[i], err = w.attributeValue(tag, attributes, rest)
		}
		switch {
		case errors.Is(err, errShort):
			return false, nil
		case err != nil:
			return false, fmt.Errorf("%s cannot be carried: %w", field.path, err)
		case values[i] != nil && w.comesLate(names):
			return false, fmt.Errorf("%s comes after the records, so it cannot be carried onto them; "+
				"make the element that holds both the record, and split that with `explode`", field.path)
		}
		w.stale = true
	}
	w.values = values
	return true, nil
}

var errShort = errors.New("more must be seen")

func isNamed(p path) func(markup.Attribute) bool {
	return func(a markup.Attribute) bool { return string(a.Local) == p.String() }
}

// elementValue returns the JSON of an element or, if there is a rest of the path, of its own text.
func (w *walker) elementValue(data []byte, tag *markup.Token, rest path) ([]byte, error) {
	size := extent(data[:min(len(data), maxCarried)], tag)
	switch {
	case size == 0 && len(data) >= maxCarried:
		return nil, errCarriedSize
	case size == 0:
		return nil, errShort
	}
	d := decoder{shapes: w.shapes}
	json, err := d.appendWhole(nil, data[:size], w.dtd)
	if err != nil || rest == "" || json[0] != '{' {
		return json, err
	}
	if text := record.JSON(json).Member(rest.String()); text.Exists() {
		return text.AppendJSON(nil), nil
	}
	return nil, nil
}

func (w *walker) attributeValue(tag *markup.Token, attributes []markup.Attribute, name path) ([]byte, error) {
	d := decoder{shapes: w.shapes, Expander: markup.Expander{DTD: w.dtd, Allowance: baseAllowance}}
	attributes, err := d.AppendDefaults(attributes, *tag)
	i := slices.IndexFunc(attributes, isNamed(name))
	switch {
	case err != nil || i < 0:
		return nil, err
	case len(attributes[i].Value) > maxCarried:
		return nil, errCarriedSize
	}
	d.names = [][]byte{tag.Local(), attributes[i].Local}
	json, err := d.appendAttribute(nil, attributes[i])
	if !utf8.Valid(json) {
		return nil, errNotText
	}
	return json, err
}

var errCarriedSize = fmt.Errorf("it is over %d MiB, which is too much for every record", maxCarried>>20)

// comesLate reports whether records have come in the innermost element that could hold both them and the one that is opening.
func (w *walker) comesLate(names [][]byte) bool {
	shared := 0
	for shared < min(len(names), len(w.holders)) && bytes.Equal(names[shared], w.holders[shared]) {
		shared++
	}
	return shared > 0 && shared <= len(w.open) && w.open[shared-1].hasRecords
}

// forget drops the values that came from inside the element that is closing.
func (w *walker) forget() {
	for i, field := range w.carried {
		if _, leadsHere := field.path.below(w.names); leadsHere {
			w.values[i], w.stale = nil, true
		}
	}
}

// noteRecord marks the open elements as holding one.
func (w *walker) noteRecord() error {
	w.found = true
	if len(w.open) == 0 || w.open[len(w.open)-1].hasRecords {
		return nil
	}
	for _, field := range w.carried {
		for depth := range w.names {
			if rest, leadsHere := field.path.below(w.names[:depth+1]); leadsHere && rest == "" {
				return fmt.Errorf("%s holds the records; `carry` is for the fields that stand before them", field.path)
			}
		}
	}
	for i := range w.open {
		w.open[i].hasRecords = true
	}
	w.holders = slices.Clone(w.names)
	return nil
}

// carriedObject returns nil if there is nothing to carry.
func (w *walker) carriedObject() []byte {
	if !w.stale {
		return w.object
	}
	object := []byte{'{'}
	for i, value := range w.values {
		if value != nil {
			object = append(record.AppendName(object, w.carried[i].name), value...)
		}
	}
	w.object, w.stale = nil, false
	if len(object) > 1 {
		w.object = append(object, '}')
	}
	return w.object
}
