// Package schema compiles ASN.1 modules (X.680 to X.683) into what a BER decoder must know of a type.
//
// Published modules import far more than a record uses, and have slips. So a definition that cannot be
// parsed or resolved is an error only if the wanted type reaches it. Constraints are not checked.
package schema

import "fmt"

// A Class is that of a tag.
type Class uint8

// The classes, as BER numbers them.
const (
	Universal Class = iota
	Application
	Context
	Private
)

// A Tag is a class, in the two lowest bits, and a number.
type Tag uint32

// MaxTagNumber is the greatest that four octets spell.
const MaxTagNumber = 1<<28 - 1

// NewTag returns a tag, whose number is at most MaxTagNumber.
func NewTag(class Class, number int) Tag { return Tag(number)<<2 | Tag(class) }

// Class returns the tag's class.
func (t Tag) Class() Class { return Class(t & 3) }

// Number returns the tag's number.
func (t Tag) Number() int { return int(t >> 2) }

func (t Tag) String() string {
	return fmt.Sprintf("[%s%d]", [...]string{"UNIVERSAL ", "APPLICATION ", "", "PRIVATE "}[t.Class()], t.Number())
}

// A Kind is a family of types that are encoded alike.
type Kind uint8

// The kinds.
const (
	Boolean Kind = iota
	Integer
	Enumerated
	Real
	Null
	BitString
	OctetString
	ObjectIdentifier
	RelativeOID
	// Text is ASCII or UTF-8, Latin1 has one octet for a character, BMP two and UCS4 four.
	Text
	Latin1
	BMP
	UCS4
	UTCTime
	GeneralizedTime
	Sequence
	Set
	// List is SEQUENCE OF or SET OF.
	List
	Choice
	// Open is ANY, or a type that an information object gives.
	Open
	// Opaque has a tag of its own, but contents that are not looked into, as EXTERNAL has.
	Opaque
)

// A Type is a Body as one place uses it.
type Type struct {
	// Tags start with the outermost. The last is the body's own, unless that is a Choice or Open, which have none.
	Tags []Tag
	// Names are those of the definitions that lead to the body, the nearest first.
	Names []string
	// Unsigned says that an Integer's range has no negative numbers.
	Unsigned bool
	*Body
}

// Wrappers returns the explicit tags.
func (t Type) Wrappers() []Tag {
	if t.Kind == Choice || t.Kind == Open {
		return t.Tags
	}
	return t.Tags[:len(t.Tags)-1]
}

// A Body is a built-in type. Those of recursive types refer to themselves.
type Body struct {
	Kind Kind
	At   Position
	// Universal is the tag that it has unless it is given another.
	Universal Tag
	// Members are those of a Sequence, Set or Choice.
	Members    []Member
	Extensible bool
	// Element is a List's.
	Element Type
	// Numbers are the names of an Integer's or Enumerated's values, or of a BitString's bits.
	Numbers []Number
}

// A Member is a component or an alternative.
type Member struct {
	Name string
	Type
	// Optional is also set if there is a default, or the member was added as an extension.
	Optional bool
	// Default is the BER of the value that an absent member has, or nil.
	Default    []byte
	isAddition bool
}

// A Number is one that has a name.
type Number struct {
	Name  string
	Value int64
}

// A Position is a line of a module's file.
type Position struct {
	File string
	Line int
}

// Errorf returns an error that begins with the place.
func (p Position) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", p.File, p.Line, fmt.Sprintf(format, args...))
}

type builtin struct {
	kind Kind
	tag  int
}

// builtins are the types that are only a keyword or two.
var builtins = map[string]builtin{
	"BOOLEAN": {Boolean, 1}, "INTEGER": {Integer, 2}, "BIT STRING": {BitString, 3}, "OCTET STRING": {OctetString, 4}, "NULL": {Null, 5},
	"OBJECT IDENTIFIER": {ObjectIdentifier, 6}, "ObjectDescriptor": {Latin1, 7}, "EXTERNAL": {Opaque, 8}, "REAL": {Real, 9},
	"ENUMERATED": {Enumerated, 10}, "EMBEDDED PDV": {Opaque, 11}, "UTF8String": {Text, 12}, "RELATIVE-OID": {RelativeOID, 13}, "TIME": {Text, 14},
	"NumericString": {Text, 18}, "PrintableString": {Text, 19}, "TeletexString": {Latin1, 20}, "T61String": {Latin1, 20},
	"VideotexString": {Latin1, 21}, "IA5String": {Text, 22}, "UTCTime": {UTCTime, 23}, "GeneralizedTime": {GeneralizedTime, 24},
	"GraphicString": {Latin1, 25}, "VisibleString": {Text, 26}, "ISO646String": {Text, 26}, "GeneralString": {Latin1, 27},
	"UniversalString": {UCS4, 28}, "CHARACTER STRING": {Opaque, 29}, "BMPString": {BMP, 30},
	"DATE": {Text, 31}, "TIME-OF-DAY": {Text, 32}, "DATE-TIME": {Text, 33}, "DURATION": {Text, 34}, "OID-IRI": {Text, 35}, "RELATIVE-OID-IRI": {Text, 36},
}

const externalTag, sequenceTag, setTag = 8, 16, 17
