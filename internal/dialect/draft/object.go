package draft

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-stream/weir/internal/component"
)

// A Malformed error is in the shape of a file, as opposed to a name or a parameter's value.
type Malformed struct{ error }

func (m Malformed) Unwrap() error { return m.error }

// An Object reads a map in the user's file. A name that no read asks for is a
// mistake. After a mistake, reads give harmless values.
type Object struct {
	*Draft
	At component.Position
	// Noun is what a name in it is called. The objects inside it inherit this and the next two.
	Noun string
	// Loose makes names match in any letter case, with or without underscores.
	Loose bool
	// Structural makes its mistakes Malformed.
	Structural bool

	entries component.Map[*Node]
	asked   []string
	skipped bool
}

// Read starts reading a map. Null is an empty one.
func (d *Draft) Read(n *Node, like Object) *Object {
	o := &Object{Draft: d, At: n.At, Noun: like.Noun, Loose: like.Loose, Structural: like.Structural, entries: n.Entries}
	d.objects = append(d.objects, o)
	if n.Kind != component.MapNode && n.Kind != component.NullNode {
		o.Errorf(n.At, "expected an object here")
	}
	return o
}

// Errorf records a mistake.
func (o *Object) Errorf(at component.Position, format string, args ...any) {
	o.Fail(o.classify(at.Errorf(format, args...)))
}

func (o *Object) classify(err error) error {
	if o.Structural {
		return Malformed{err}
	}
	return err
}

func (o *Object) same(a, b string) bool {
	return a == b || o.Loose && strings.EqualFold(strings.ReplaceAll(a, "_", ""), strings.ReplaceAll(b, "_", ""))
}

// WasAsked reports whether a read has asked for a name.
func (o *Object) WasAsked(name string) bool {
	return slices.ContainsFunc(o.asked, func(asked string) bool { return o.same(asked, name) })
}

func (o *Object) unread() error {
	for _, e := range o.entries {
		if !o.skipped && !o.WasAsked(e.Name) {
			return o.classify(e.At.Unknown(o.Noun, e.Name, o.asked))
		}
	}
	return nil
}

// Rest returns the entries that have not been asked for, which are then no mistake.
func (o *Object) Rest() component.Map[*Node] {
	o.skipped = true
	return slices.DeleteFunc(slices.Clone(o.entries), func(e component.Entry[*Node]) bool { return o.WasAsked(e.Name) })
}

// Value returns a value, or nil if it is absent or null.
func (o *Object) Value(name string) (value *Node) {
	if !slices.Contains(o.asked, name) {
		o.asked = append(o.asked, name)
	}
	for _, e := range o.entries {
		switch {
		case !o.same(e.Name, name) || IsNull(e.Value):
		case value != nil:
			o.Errorf(e.At, "%q is given twice", name)
		default:
			value = e.Value
		}
	}
	return value
}

// Required returns a value that must be there.
func (o *Object) Required(name string) *Node {
	value := o.Value(name)
	if value == nil {
		o.Errorf(o.At, "the %s %q is missing", o.Noun, name)
		return &Node{At: o.At}
	}
	return value
}

// Where returns the position of a value, or failing that of the object.
func (o *Object) Where(name string) component.Position {
	if value := o.Value(name); value != nil {
		return value.At
	}
	return o.At
}

// Text returns text that must be there.
func (o *Object) Text(name string) string { return o.textOf(name, o.Required(name)) }

func (o *Object) textOf(name string, n *Node) string {
	if n.Kind != component.ScalarNode {
		o.Errorf(n.At, "%q takes text", name)
	}
	return n.Text
}

// TextOr returns text that may be left out.
func (o *Object) TextOr(name, fallback string) string {
	if o.Value(name) == nil {
		return fallback
	}
	return o.Text(name)
}

// Choice returns the option that a value is in any letter case. An empty fallback makes it required.
func (o *Object) Choice(name, fallback string, options ...string) string {
	if fallback != "" && o.Value(name) == nil {
		return fallback
	}
	text := o.Text(name)
	if i := slices.IndexFunc(options, func(option string) bool { return strings.EqualFold(option, text) }); i >= 0 {
		return options[i]
	}
	o.Fail(o.Where(name).Unknown(name, text, options))
	return options[0]
}

// Bool returns true or false, which may be in quotes.
func (o *Object) Bool(name string, fallback bool) bool {
	text := strings.ToLower(o.TextOr(name, strconv.FormatBool(fallback)))
	if text != "true" && text != "false" {
		o.Errorf(o.Where(name), "%q takes true or false, not %q", name, text)
	}
	return text == "true"
}

// Count returns a whole number that is not negative.
func (o *Object) Count(name string, fallback int) int {
	text := o.TextOr(name, strconv.Itoa(fallback))
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		o.Errorf(o.Where(name), "%q takes a whole number from 0, not %q", name, text)
	}
	return int(n)
}

// Number returns the spelling of a number that must be there.
func (o *Object) Number(name string) string {
	n := o.Required(name)
	if !IsNumber(n) {
		o.Errorf(n.At, "%q takes a number", name)
		return "1"
	}
	return n.Text
}

// Regex returns a regular expression that must be there, compiled.
func (o *Object) Regex(name string) *regexp.Regexp {
	pattern, err := regexp.Compile(o.Text(name))
	if err != nil {
		o.Errorf(o.Where(name), "%q: %v; Weir's regular expressions are RE2's, which have no look-around, back-references or possessive repeats", name, err)
		return regexp.MustCompile("")
	}
	for _, token := range regexToken.FindAllString(pattern.String(), -1) {
		if token[0] == '{' {
			o.Errorf(o.Where(name), "%q: Weir would take %s for text; write {0%s", name, token, token[1:])
		} else if token[0] == '[' && strings.Contains(regexEscape.ReplaceAllString(token, "_"), "&&") {
			o.Errorf(o.Where(name), "%q: Weir has no && in a character class; list the characters that are wanted", name)
		}
	}
	return pattern
}

var (
	regexEscape = regexp.MustCompile(`(?s)\\Q.*?(?:\\E|$)|\\.`)
	// regexToken finds escapes, character classes, and repeats with no lower bound.
	regexToken = regexp.MustCompile(regexEscape.String() + `|\[\^?\]?(?:\\.|\[[^\]]*\]|[^\]])*\]|\{,\d*\}`)
)

// List returns the items of a list that must be there.
func (o *Object) List(name string) []*Node {
	n := o.Required(name)
	if n.Kind != component.ListNode {
		o.Errorf(n.At, "%q takes a list", name)
	}
	return n.Items
}

// Texts returns a list of text that must be there, without its nulls.
func (o *Object) Texts(name string) (texts []string) {
	for _, item := range o.List(name) {
		if !IsNull(item) {
			texts = append(texts, o.textOf(name, item))
		}
	}
	return texts
}

// Objects returns a list of objects that must be there.
func (o *Object) Objects(name string) []*Object {
	return Each(o.List(name), func(item *Node) *Object { return o.Read(item, *o) })
}

// Optional returns the result of a read, such as Texts, or nothing if the value is left out.
func Optional[T any](o *Object, name string, read func(string) []T) []T {
	if o.Value(name) == nil {
		return nil
	}
	return read(name)
}

// Child returns an object inside this one, which is empty if it is left out.
func (o *Object) Child(name string) *Object {
	if value := o.Value(name); value != nil {
		return o.Read(value, *o)
	}
	return o.Read(&Node{At: o.At}, *o)
}

// Ignore reports a value that has no meaning in Weir, if it is there.
func (o *Object) Ignore(name, why string) {
	if value := o.Value(name); value != nil {
		o.Note(value.At, "%s has no effect: %s", name, why)
	}
}
