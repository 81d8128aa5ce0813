// Package starter looks at a data file and suggests a first pipeline for it.
package starter

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// How much of a file is looked at.
const (
	mostRecords = 50_000
	// sampledRecords are kept, to see how one field goes with another.
	sampledRecords = 5000
	mostBytes      = 64 << 20
	mostFields     = 100
	deepestPath    = 3
	// A field with up to mostCategories values, none longer than longestCategory, may be an enumeration.
	mostCategories, longestCategory = 8, 40
)

// A Profile describes the start of a file.
type Profile struct {
	// Schema is the paths of the input's, as the pipeline is to spell them.
	Schema []string
	// settings are its others, in YAML, if it needs any.
	settings            string
	records, unreadable int
	firstFault          string
	// columns are in the order in which they first appear.
	columns []*column
	byName  map[string]*column
}

// A column is what was seen of one field.
type column struct {
	name string
	// path is the names that lead to a nested field, or the name alone.
	path []string
	// values counts those that are not null or empty. Of them, numbers are spelled as
	// numbers, and notNumbers would be rejected where a number is needed.
	values, numbers, notNumbers, fractions int
	least, greatest                        record.Number
	distinct                               map[uint64]struct{}
	// categories holds the JSON of the different values, unless there are too many or they are too long.
	categories []string
	clocks     []*clock
	// samples holds its values in the first records, by number of record.
	samples map[int]record.Value
}

var errEnough = errors.New("enough has been read")

// readWith calls take for a file's records, given an input's settings in YAML.
func readWith(path, settings string, take func(*record.Record) error) error {
	var reading codec.Reading
	schema := record.NewSchema()
	node, err := pipeline.ParseYAML(path, []byte(cmp.Or(settings, "{}")))
	if err != nil {
		return err
	}
	if err := cmp.Or(component.Decode(node, &reading, schema), reading.Prepare(&component.Build{Schema: schema})); err != nil {
		return err
	}
	return reading.ReadFile(path, take)
}

// Read profiles the start of a file in any format that Weir reads. Protobuf and BER need the paths of their schema.
func Read(path string, schema ...string) (*Profile, error) {
	switch {
	case len(schema) == 0:
	case strings.EqualFold(filepath.Ext(schema[0]), ".proto"):
		return profileProtobuf(path, schema)
	case strings.EqualFold(filepath.Ext(schema[len(schema)-1]), ".avsc"):
		return profile(path, "format: avro", schema...)
	default:
		settings, err := berSettings(path, schema)
		if err != nil {
			return nil, err
		}
		return profile(path, settings, schema...)
	}
	p, err := profile(path, "")
	if info, statErr := os.Stat(path); statErr != nil || !info.Mode().IsRegular() {
		return p, err // a pipe cannot be read again
	}
	switch {
	case err == nil && p.byName["measurement"] != nil: // line protocol would pass for rows of several kinds
		return p, nil
	case (err != nil || p.unreadable > 0 || p.hasBinaryNames()) && isBinary(path):
		return nil, component.Usagef("%s is not UTF-8 text; for Protobuf or BER, name its schema with --schema, and for other text, write a pipeline with its `encoding`", path)
	}
	if settings := settingsFor(path, err); settings != "" {
		return profile(path, settings)
	}
	return p, err
}

// inputSettings returns all but the path, in YAML.
func (p *Profile) inputSettings() string {
	if len(p.Schema) == 0 {
		return p.settings
	}
	return p.settings + "\nschema: " + listOf(p.Schema)
}

func profile(path, settings string, schema ...string) (*Profile, error) {
	p := &Profile{Schema: schema, settings: settings, byName: map[string]*column{}}
	var scratch []byte
	size := 0
	err := readWith(path, p.inputSettings(), func(r *record.Record) error {
		if r.Fault != nil {
			p.unreadable, p.firstFault = p.unreadable+1, cmp.Or(p.firstFault, r.Fault.Detail)
		} else {
			payload := r.Payload(&scratch)
			p.records, size = p.records+1, size+len(payload)
			p.observe(nil, record.JSON(payload))
		}
		if p.records+p.unreadable == mostRecords || size > mostBytes {
			return errEnough
		}
		return nil
	})
	switch pathErr, unopened := errors.AsType[*fs.PathError](err); {
	case unopened:
		return nil, component.Usagef("cannot read %s: %v", path, pathErr.Err)
	case err != nil && !errors.Is(err, errEnough):
		return nil, fmt.Errorf("%s: %w", path, err)
	case len(p.columns) == 0 && p.unreadable > 0:
		return nil, component.Usagef("%s has no records that can be read: %s", path, p.firstFault)
	case len(p.columns) == 0:
		return nil, component.Usagef("%s has no records with values to learn from; it should be JSON Lines, or CSV with a header", path)
	}
	return p, nil
}

func (p *Profile) observe(parents []string, object record.Value) {
	for member, v := range object.Members() {
		path := append(parents[:len(parents):len(parents)], member.String())
		name := strings.Join(path, ".")
		switch {
		case !isNameable(path), v.IsNil(), v.Kind() == record.KindArray, len(v.Bytes()) == 0:
		case v.Kind() == record.KindObject:
			if len(path) < deepestPath {
				p.observe(path, v)
			}
		case p.byName[name] != nil:
			p.byName[name].observe(v, p.records)
		case len(p.columns) < mostFields:
			c := &column{name: name, path: path, distinct: map[uint64]struct{}{}, clocks: clocksFor(v), samples: map[int]record.Value{}}
			p.columns, p.byName[name] = append(p.columns, c), c
			c.observe(v, p.records)
		}
	}
}

// isNameable reports whether a pipeline would read the joined path as this field, and as nothing else.
func isNameable(path []string) bool {
	for _, part := range path {
		if part == "" || part == "*" || part[0] == '$' || readsEnvironment(part) || len(path) > 1 && strings.ContainsAny(part, ".[") {
			return false
		}
	}
	return true
}

// readsEnvironment reports whether a pipeline would take text from the data for a variable.
func readsEnvironment(text string) bool { return strings.Contains(text, "${env:") }

func (c *column) observe(v record.Value, number int) {
	c.values++
	if number <= sampledRecords {
		c.samples[number] = v.Clone()
	}
	seen := len(c.distinct)
	c.distinct[xxh3.Hash(v.Bytes())] = struct{}{}
	if len(c.distinct) > seen && seen < mostCategories && len(v.Bytes()) <= longestCategory && !readsEnvironment(v.String()) {
		c.categories = append(c.categories, string(v.AppendJSON(nil)))
	}
	for _, clock := range c.clocks {
		clock.observe(v)
	}
	n, present, err := v.Number()
	if err != nil {
		c.notNumbers++
	}
	if !present || v.Kind() != record.KindNumber {
		return
	}
	c.numbers++
	if c.numbers == 1 || n.Cmp(c.least) < 0 {
		c.least = n
	}
	if c.numbers == 1 || n.Cmp(c.greatest) > 0 {
		c.greatest = n
	}
	if _, whole := n.Int64(); !whole {
		c.fractions++
	}
}

// nearlyAll allows for the odd bad value, which is what checks are for.
func nearlyAll(part, whole int) bool { return part*100 >= whole*95 }

// isUsual reports whether records have the column. Even a small file may have a row of totals that does not.
func (p *Profile) isUsual(c *column) bool {
	return nearlyAll(c.values, p.records) || c.values >= 4 && c.values == p.records-1
}
