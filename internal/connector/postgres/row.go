package postgres

import (
	"slices"
	"strconv"

	"github.com/weir-stream/weir/internal/record"
)

// A row is a message, fitted to the table as it is now.
type row struct {
	// place is the message's among those that it came with.
	place int
	// object is JSON whose names are exactly the columns'.
	object []byte
	// fills says which columns the statement must name.
	fills []bool
	key   []byte
}

// fit makes rows of messages. One that gets a fault has none.
func (t *table) fit(messages [][]byte, times *times, faults []*record.Fault) []row {
	size := 0
	for _, message := range messages {
		size += len(message)
	}
	rows, objects, keys := make([]row, 0, len(messages)), make([]byte, 0, size+size/4), []byte(nil)
	var shared []bool
	fills, keyParts := make([]bool, len(t.columns)), make([]record.Value, len(t.key))
	for place, message := range messages {
		clear(fills)
		clear(keyParts)
		longer, fault := t.appendObject(objects, readMessage(message), times, fills, keyParts)
		if fault != nil {
			faults[place] = fault
			continue
		}
		// Without a default or an update, a missing field is the same as null.
		for i := range t.columns {
			fills[i] = fills[i] || len(t.key) == 0 && !t.chosen && !t.columns[i].HasDefault
		}
		if !slices.Equal(fills, shared) {
			shared = slices.Clone(fills)
		}
		keyStart := len(keys)
		for _, part := range keyParts {
			keys = record.AppendKeyPart(keys, part)
		}
		rows, objects = append(rows, row{place, longer[len(objects):], shared, keys[keyStart:]}), longer
	}
	return rows
}

// appendObject appends a row's JSON, and notes the columns that it fills and the values of its key.
func (t *table) appendObject(dst []byte, m message, times *times, fills []bool, keyParts []record.Value) ([]byte, *record.Fault) {
	dst = append(dst, '{')
	for name, v := range record.JSON(m.payload).Members() {
		i, ok := t.lookUp(name.Bytes())
		switch {
		case !ok && t.chosen:
			continue
		case !ok:
			return nil, record.Faultf(record.BadValue, "%s has no column for the field %s; add one, or list the `columns` to write", t.name, name.Excerpt())
		case fills[i]:
			return nil, record.Faultf(record.BadValue, "two fields would fill the column %s", t.columns[i].Name)
		}
		c := &t.columns[i]
		dst = record.AppendName(dst, c.Name)
		start := len(dst)
		var err error
		if c.holdsTimes() && m.timeField != nil && string(name.Bytes()) == string(m.timeField) {
			dst = times.appendInstant(dst, c, m.time)
		} else if dst, err = c.appendValue(dst, v, times); err != nil {
			return nil, record.Faultf(record.BadTime, "%s: %v", c.Name, err)
		}
		fills[i] = true
		if part := slices.Index(t.key, i); part >= 0 {
			keyParts[part] = record.JSON(dst[start:])
		}
	}
	if !slices.Contains(fills, true) {
		return nil, record.Faultf(record.BadValue, "the record has no field for any column of %s", t.name)
	}
	return append(dst, '}'), nil
}

func (c *column) holdsTimes() bool {
	return c.Base == "timestamptz" || c.Base == "timestamp" || c.Base == "date"
}

func (c *column) holdsIntegers() bool {
	return c.Base == "int8" || c.Base == "int4" || c.Base == "int2"
}

// appendValue appends a value as JSON that the server reads as Weir does. Only times fail.
func (c *column) appendValue(dst []byte, v record.Value, times *times) (_ []byte, err error) {
	switch {
	case v.IsNil() || !c.holdsTimes() && !c.holdsIntegers():
	case v.Kind() == record.KindArray:
		dst = append(dst, '[')
		for element := range v.Elements() {
			if dst, err = c.appendValue(record.AppendComma(dst), element, times); err != nil {
				return nil, err
			}
		}
		return append(dst, ']'), nil
	case c.holdsTimes():
		return times.appendValue(dst, c, v)
	default:
		// The server takes only digits, so it would refuse 3.0 and 1e3.
		if n, present, _ := v.Number(); present {
			if whole, ok := n.Int64(); ok {
				return strconv.AppendInt(dst, whole, 10), nil
			}
		}
	}
	return v.AppendJSON(dst), nil
}
