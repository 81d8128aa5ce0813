package avro

import (
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/avro"

	"github.com/weir-stream/weir/internal/codec/typed"
	"github.com/weir-stream/weir/internal/record"
)

// A schema is the library's, with the tree of types that reading and writing go by.
type schema struct {
	*avro.Schema
	root *node
	// weight is that of all the fields of all its records.
	weight int
}

// A kind is how a value is encoded.
type kind uint8

const (
	nullKind kind = iota
	booleanKind
	intKind
	longKind
	floatKind
	doubleKind
	stringKind
	bytesKind
	fixedKind
	enumKind
	unionKind
	// These give lists and objects.
	arrayKind
	mapKind
	recordKind
)

var kindNames = [...]string{"null", "boolean", "int", "long", "float", "double", "string", "bytes", "fixed", "enum", "union", "array", "map", "record"}

// A meaning is a logical type, less its unit.
type meaning uint8

const (
	plain meaning = iota
	decimal
	date
	timeOfDay
	timestamp
	localTimestamp
	uuid
	duration
)

var meanings = map[string]meaning{
	"decimal": decimal, "date": date, "time": timeOfDay, "timestamp": timestamp, "local-timestamp": localTimestamp, "uuid": uuid, "duration": duration,
}

var unitsPerSecond = map[string]int64{"millis": 1e3, "micros": 1e6, "nanos": 1e9}

// A node is a type. Those of a recursive schema form a cycle.
type node struct {
	kind    kind
	meaning meaning
	// isEmpty says that its values take no bytes.
	isEmpty bool
	// weight is about the length of a value's text, less what its bytes and its members stand for.
	weight                 int
	size, precision, scale int
	perSecond              int64
	// item is the type of an array's or map's values.
	item     *node
	branches []*node
	symbols  []string
	fields   []field
	// places has the index of each field or symbol.
	places map[string]int
}

type field struct {
	*node
	name string
	lead record.Name
	// source is for its default.
	source *avro.SchemaField
}

const maxSchemaSize = 4 << 20

// anyNames allows for the writers in use that give fields any name.
func anyNames() avro.SchemaOpt { return avro.WithLaxNames(func(string) error { return nil }) }

func parse(cache *avro.SchemaCache, text string) (*schema, error) {
	if len(text) > maxSchemaSize {
		return nil, fmt.Errorf("it is over %d MiB", maxSchemaSize>>20)
	}
	parsed, err := cache.Parse(text, anyNames())
	if err != nil {
		return nil, err
	}
	c := compiler{named: map[string]*node{}}
	root := c.compile(parsed.Root(), "")
	return &schema{parsed, root, c.weight}, c.err
}

type compiler struct {
	named  map[string]*node
	weight int
	err    error
}

func (c *compiler) compile(from *avro.SchemaNode, namespace string) *node {
	name := from.Type
	if name == "error" {
		name = "record"
	}
	index := slices.Index(kindNames[:], name)
	if index < 0 {
		return c.lookUp(name, namespace)
	}
	n := &node{kind: kind(index), size: from.Size, symbols: from.Symbols, weight: typed.ValueWeight, places: map[string]int{}}
	if n.kind == recordKind || n.kind == enumKind || n.kind == fixedKind {
		namespace = c.define(n, from)
	}
	switch n.kind {
	case enumKind:
		for i, symbol := range n.symbols {
			n.places[symbol], n.weight = i, max(n.weight, len(symbol))
		}
	case unionKind:
		for i := range from.Branches {
			n.branches = append(n.branches, c.compile(&from.Branches[i], namespace))
		}
	case arrayKind:
		n.item = c.compile(from.Items, namespace)
	case mapKind:
		n.item = c.compile(from.Values, namespace)
	case recordKind:
		c.addFields(n, from.Fields, namespace)
	default:
		n.isEmpty = n.kind == nullKind || n.kind == fixedKind && n.size == 0
		c.addMeaning(n, from)
	}
	c.weight += n.weight
	return n
}

// define names a type, and returns its namespace.
func (c *compiler) define(n *node, from *avro.SchemaNode) string {
	namespace, name := from.Namespace, from.Name
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		namespace, name = name[:dot], name[dot+1:]
	}
	c.named[strings.TrimPrefix(namespace+"."+name, ".")] = n
	return namespace
}

func (c *compiler) lookUp(name, namespace string) *node {
	if n := c.named[namespace+"."+name]; n != nil && !strings.Contains(name, ".") {
		return n
	}
	if n := c.named[strings.TrimPrefix(name, ".")]; n != nil {
		return n
	}
	c.err = fmt.Errorf("the type %s is used before it is defined", name)
	return new(node)
}

func (c *compiler) addFields(n *node, fields []avro.SchemaField, namespace string) {
	isEmpty := true
	for i := range fields {
		from := &fields[i]
		f := field{node: c.compile(&from.Type, namespace), name: from.Name, lead: record.NameOf(from.Name), source: from}
		n.places[f.name], n.fields = i, append(n.fields, f)
		n.weight += len(f.lead)
		isEmpty = isEmpty && f.isEmpty
	}
	n.isEmpty = isEmpty
}

func (c *compiler) addMeaning(n *node, from *avro.SchemaNode) {
	if from.LogicalType == "" || !from.OkLogicalType() {
		return
	}
	name := from.LogicalType
	if dash := strings.LastIndexByte(name, '-'); dash >= 0 && unitsPerSecond[name[dash+1:]] != 0 {
		name, n.perSecond = name[:dash], unitsPerSecond[name[dash+1:]]
	}
	n.meaning, n.precision, n.scale = meanings[name], from.Precision, from.Scale
	n.weight = len(typed.WallClock) + n.scale
	if n.scale > typed.MaxScale {
		c.err = fmt.Errorf("a decimal has over %d places", typed.MaxScale)
	}
}
