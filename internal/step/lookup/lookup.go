// Package lookup is the `lookup` step.
package lookup

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Spec declares the step, whose table may be on those kinds of server.
func Spec(servers ...component.Spec[component.RowSource]) component.Spec[component.Step] {
	return component.Spec[component.Step]{
		Kind:    "lookup",
		Summary: "Adds columns from the matching row of a table.",
		Doc: "The table is a file in any format that an input reads, a query or a topic, and is held in memory. Keys compare as text: `7` matches `\"7\"` but not `007`. " +
			"A row that cannot be read, or two that differ for one key and `effective` time, stop the run before it starts.\n\n" +
			"In a pipeline with a live input, the table [follows its source](../tables.md). If a new version is faulty, that is logged and the last good one stays in use.",
		Example: `
time: {field: started}
steps:
  - lookup: {table: rates.csv, key: {called: prefix}, match: prefix, effective: since, fields: [zone, price]}`,
		New: func() component.Builder[component.Step] { return &config{source: newSource(servers)} },
	}
}

type config struct {
	source           source
	key, fields      pairs
	match, missing   string
	effective, until string
	layout           component.Layout
	zone             *time.Location
	reading          codec.Reading

	// name is the table's, for messages. file is empty unless it is one.
	name, file string
	byPrefix   bool
	// defaulted says that `fields` was left out, so that no column may replace a record's own value.
	defaulted                 bool
	journaled, mayLackColumns bool
	format                    record.TimeFormat
}

func (c *config) Settings() []component.Setting {
	return append([]component.Setting{
		{Name: "table", Into: &c.source, Required: true, Doc: "Where the table is."},
		{Name: "key", Into: &c.key, Required: true, Doc: "The fields to match with the columns of the same names, or `{field: column}`."},
		{Name: "fields", Into: &c.fields, Doc: "The columns to add, or `{field: column}`. They replace a record's own fields. " +
			"The default is every other column that the table has when the run starts, and a record that has one of those with another value is then rejected as `bad_value`. " +
			"A column that later steps write with another letter case, spaces or underscores takes their spelling."},
		{Name: "match", Into: &c.match, Default: "exact", OneOf: []string{"exact", "prefix"},
			Doc: "With `prefix`, the key's last field takes the longest entry that it starts with and that has a row in force. An empty entry matches anything."},
		{Name: "effective", Into: &c.effective, Doc: "The column with the time from which a row is in force, until the key's next row is. Empty means always."},
		{Name: "until", Into: &c.until, Doc: "The column with the time at which a row stops being in force. Empty means never."},
		{Name: "layout", Into: &c.layout, Doc: "A strftime layout for those times. The default is any unambiguous spelling, or the records' own."},
		{Name: "zone", Into: &c.zone, Doc: "The zone of those times. The default is the records' own."},
		{Name: "missing", Into: &c.missing, Default: "reject", OneOf: []string{"reject", "keep", "drop"},
			Doc: "A record with no row is rejected as `no_match`, kept as it is, or dropped and counted."},
	}, c.reading.Settings()...)
}

// A pair is a record's field and a table's column.
type pair struct {
	field  *record.Field
	column string
}

// pairs are written as a list of names or as {field: column}.
type pairs []pair

func (p *pairs) DecodeNode(n *component.Node, schema *record.Schema) error {
	entries := n.Entries
	if n.Kind != component.MapNode {
		for _, item := range n.List() {
			entries = append(entries, component.Entry[*component.Node]{Name: item.Text, At: item.At, Value: item})
		}
	}
	for _, e := range entries {
		field, err := schema.Field(e.Name)
		if err != nil || e.Value.Kind != component.ScalarNode {
			return e.At.Errorf("expected a list of names, or {field: column}")
		}
		column := e.Value.Text
		if n.Kind != component.MapNode {
			column = field.Label()
		}
		*p = append(*p, pair{field, column})
	}
	return nil
}

func (c *config) Build(b *component.Build) (component.Step, error) {
	switch {
	case len(c.key) == 0:
		return component.Step{}, b.At.Errorf("`key` needs at least one field")
	case c.hasTimes() && b.Timing.Field == nil && !b.Live:
		return component.Step{}, b.At.Errorf("`effective` and `until` need the records' times; set `time`")
	}
	c.byPrefix, c.defaulted, c.format = c.match == "prefix", len(c.fields) == 0, b.Timing.Format()
	c.journaled = b.Journaled && b.PastTable == nil
	if c.zone != nil {
		c.format.Zone = c.zone
	}
	rows, err := c.locate(b)
	if err := cmp.Or(b.Files.Refusal(), err); err != nil {
		return component.Step{}, err
	}
	tables, service, err := c.newHolder(b, rows)
	if err != nil {
		return component.Step{}, c.source.at.Errorf("the table %s: %v", c.name, err)
	}
	schema := b.Schema
	// The names that later steps use are known only once the whole pipeline is built.
	respell := sync.OnceFunc(func() {
		if c.defaulted {
			c.respellFields(schema)
		}
	})
	return component.Step{Flow: c.flow(), Service: service, Table: c.describeTable(tables), NewTransform: func() component.Transform {
		respell()
		j := &joiner{config: c}
		for _, p := range c.fields {
			j.added = append(j.added, p.field)
		}
		return j
	}}, nil
}

// newHolder loads a file of this machine at once. A table on a server waits for the run, if the step's fields are known without it.
func (c *config) newHolder(b *component.Build, rows *component.RowSource) (*holder, component.Service, error) {
	if b.PastTable != nil {
		if past, ok := b.PastTable(c.identity()); ok {
			h, err := c.holdPast(past, b.Schema)
			return h, nil, err
		}
	}
	switch {
	case b.Inspecting:
		return nil, nil, nil
	case rows == nil:
		w := &watcher{config: c, log: b.Log, live: b.Live, jail: b.Jail()}
		return &w.holder, nil, w.start(b.Schema)
	}
	f, err := c.newFollower(b, *rows)
	if err == nil && c.defaulted {
		err = f.learnColumns(b)
	}
	return &f.holder, f, err
}

func (c *config) flow() component.Flow {
	flow, declared := component.Flow{Kind: component.Edits, Sets: map[string]component.Fact{}}, component.DeclaredTypes(c)
	for _, p := range c.key {
		flow.Keys = append(flow.Keys, p.field)
	}
	for _, p := range c.fields {
		flow.Sets[p.field.Name()] = component.Fact{Text: declared[p.column].Text, AnySpelling: c.defaulted, Figure: component.Rate}
	}
	return flow
}

func (c *config) hasTimes() bool { return c.effective != "" || c.until != "" }

// respellFields gives a column the spelling by which later steps know it, as an input would.
func (c *config) respellFields(schema *record.Schema) {
	for i, p := range c.fields {
		for _, later := range schema.Later(p.field) {
			isTaken := func(other pair) bool { return other.field.Name() == later.Name() }
			if format.LooseName(later.Name()) == format.LooseName(p.column) && !slices.ContainsFunc(c.fields, isTaken) {
				c.fields[i].field = later
				break
			}
		}
	}
}

// defaultFields takes every column that has no other use, if none were listed. It leaves the content at its start.
func (c *config) defaultFields(content io.ReadSeeker, schema *record.Schema) error {
	if len(c.fields) > 0 {
		return nil
	}
	seen := map[string]bool{}
	for _, name := range c.columns() {
		seen[name] = true
	}
	var scratch []byte
	hasRows := false
	err := c.eachRow(content, c.newColumns(), func(r *record.Record) error {
		hasRows = true
		for name := range record.JSON(r.Payload(&scratch)).Members() {
			if !seen[string(name.Bytes())] {
				seen[name.String()] = true
				c.fields = append(c.fields, pair{schema.Literal(name.String()), name.String()})
			}
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case !hasRows && c.file == "":
		return errors.New("it has no rows to learn its columns from; list them in `fields`")
	}
	_, err = content.Seek(0, io.SeekStart)
	return err
}

// columns lists those that the settings name.
func (c *config) columns() []string {
	var names []string
	for _, p := range slices.Concat(c.key, c.fields) {
		names = append(names, p.column)
	}
	return slices.DeleteFunc(append(names, c.effective, c.until), func(name string) bool { return name == "" })
}
