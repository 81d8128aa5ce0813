package schema

import (
	"cmp"
	"encoding/asn1"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// A value is tokens, never none, in their scope.
type value struct {
	tokens []token
	*scope
}

func (v value) place() Position { return v.cursor(v.tokens).place() }

func (v value) first() string { return v.tokens[0].text }

// items returns the parts of a value in braces.
func (r *resolver) items(v value) [][]token {
	if v.first() != "{" || v.tokens[len(v.tokens)-1].text != "}" {
		r.unreadable(v)
		return nil
	}
	return splitAtCommas(v.tokens[1 : len(v.tokens)-1])
}

func (r *resolver) unreadable(v value) {
	r.fail(v.place(), "the value that starts %.40q cannot be read as one of its type; if it is a DEFAULT, write OPTIONAL instead", v.first())
}

// follow replaces references with what they name, until it comes to a literal or to one of the numbers' names.
func (r *resolver) follow(v value, numbers []Number) value {
	for range maxNesting {
		s := syntax{at: v.place(), name: v.tokens[len(v.tokens)-1].text}
		if len(v.tokens) == 3 && v.tokens[1].text == "." {
			s.module = v.first()
		}
		isReference := (len(v.tokens) == 1 || s.module != "") && token{text: s.name}.startsIn('a', 'z')
		if _, isNamed := numberNamed(s.name, numbers); isNamed || !isReference || r.err != nil {
			return v
		}
		if a := v.arguments[s.name]; a != nil {
			v = value{a.tokens, a.scope}
			continue
		}
		found := r.instance(&s, v.scope)
		if r.err != nil || len(found.value) == 0 {
			break
		}
		v = value{found.value, found.scope}
	}
	r.unreadable(v)
	return v
}

func numberNamed(name string, numbers []Number) (int64, bool) {
	if i := slices.IndexFunc(numbers, func(n Number) bool { return n.Name == name }); i >= 0 {
		return numbers[i].Value, true
	}
	return 0, false
}

func (v value) joined() (text string) {
	for _, t := range v.tokens[:min(len(v.tokens), 3)] {
		text += t.text
	}
	return text
}

func (r *resolver) integer(v value, numbers []Number) *big.Int {
	const longest = 1000
	v = r.follow(v, numbers)
	if n, isNamed := numberNamed(v.first(), numbers); isNamed {
		return big.NewInt(n)
	}
	if text := v.joined(); len(text) <= longest {
		if n, ok := new(big.Int).SetString(text, 10); ok {
			return n
		}
	}
	r.unreadable(v)
	return new(big.Int)
}

func (r *resolver) smallInteger(tokens []token, in *scope) int64 {
	n := r.integer(value{tokens, in}, nil)
	if !n.IsInt64() {
		r.fail(value{tokens, in}.place(), "the number is too large")
	}
	return n.Int64()
}

// encode returns a value's BER, so that a default is read by the same code as any other.
func (r *resolver) encode(t Type, tokens []token, in *scope) (ber []byte) {
	v := value{tokens, in}
	if !r.enter(v.place()) {
		return nil
	}
	defer r.leave()
	ber = r.contents(t.Body, r.follow(v, t.Numbers))
	for i, tag := range slices.Backward(t.Tags) {
		isCompound := i < len(t.Wrappers()) || t.Kind == Sequence || t.Kind == Set || t.Kind == List
		ber, _ = asn1.Marshal(asn1.RawValue{Class: int(tag.Class()), Tag: tag.Number(), IsCompound: isCompound, Bytes: ber}) // raw values cannot fail
	}
	r.steps += len(ber)
	return ber
}

// contentsOf returns those of a value that package asn1 knows.
func (r *resolver) contentsOf(known any, v value) []byte {
	var raw asn1.RawValue
	ber, err := asn1.Marshal(known)
	if _, rawErr := asn1.Unmarshal(ber, &raw); cmp.Or(err, rawErr) != nil {
		r.unreadable(v)
	}
	return raw.Bytes
}

func (r *resolver) contents(body *Body, v value) (ber []byte) {
	switch text := v.first(); {
	case body.Kind == Boolean && (text == "TRUE" || text == "FALSE"):
		return r.contentsOf(text == "TRUE", v)
	case body.Kind == Integer || body.Kind == Enumerated:
		return r.contentsOf(r.integer(v, body.Numbers), v)
	case body.Kind == Null && text == "NULL":
	case body.Kind == Real && v.tokens[len(v.tokens)-1].isNumber():
		const decimalForm = 3
		return append([]byte{decimalForm}, v.joined()...)
	case body.Kind == BitString:
		return r.contentsOf(r.bits(v, body.Numbers), v)
	case body.Kind == OctetString && text[0] == '\'':
		return r.bits(v, nil).Bytes
	case body.Kind == ObjectIdentifier:
		return r.contentsOf(r.arcs(v), v)
	case body.Kind >= Text && body.Kind <= GeneralizedTime && len(text) > 1 && text[0] == '"':
		return encodeText(strings.ReplaceAll(text[1:len(text)-1], `""`, `"`), body.Kind)
	case body.Kind == List:
		for _, item := range r.items(v) {
			ber = append(ber, r.encode(body.Element, item, v.scope)...)
		}
	case body.Kind == Sequence || body.Kind == Set:
		for _, item := range r.items(v) {
			ber = append(ber, r.encodeMember(body, value{item, v.scope})...)
		}
	case body.Kind == Choice:
		return r.encodeMember(body, v)
	default:
		r.unreadable(v)
	}
	return ber
}

func encodeText(text string, kind Kind) []byte {
	switch kind {
	case BMP:
		text, _ = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().String(text)
	case UCS4:
		text, _ = utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM).NewEncoder().String(text)
	}
	return []byte(text)
}

// encodeMember takes a name, perhaps a colon, and a value.
func (r *resolver) encodeMember(body *Body, v value) []byte {
	c := v.cursor(v.tokens)
	name := c.name()
	c.take(":")
	if i := slices.IndexFunc(body.Members, func(m Member) bool { return m.Name == name }); i >= 0 && c.more() {
		return r.encode(body.Members[i].Type, v.tokens[c.at:], v.scope)
	}
	r.unreadable(v)
	return nil
}

func (r *resolver) bits(v value, names []Number) (bits asn1.BitString) {
	const mostBits = 1 << 16
	set := func(at int, on bool) {
		bits.BitLength = max(bits.BitLength, at+1)
		bits.Bytes = append(bits.Bytes, make([]byte, (bits.BitLength+7)/8-len(bits.Bytes))...)
		if on {
			bits.Bytes[at/8] |= 0x80 >> (at % 8)
		}
	}
	if text := v.first(); len(text) > 2 && text[0] == '\'' {
		width := map[byte]int{'B': 1, 'H': 4}[text[len(text)-1]]
		for _, digit := range strings.Join(strings.Fields(text[1:len(text)-2]), "") {
			n, err := strconv.ParseUint(string(digit), 1<<width, 8)
			if err != nil {
				r.unreadable(v)
			}
			for bit := width - 1; bit >= 0; bit-- {
				set(bits.BitLength, n>>bit&1 == 1)
			}
		}
		return bits
	}
	for _, item := range r.items(v) {
		if at, isNamed := numberNamed(item[0].text, names); isNamed && at >= 0 && at < mostBits {
			set(int(at), true)
		} else {
			r.unreadable(v)
		}
	}
	return bits
}

func rootArcs() []Number {
	return []Number{{"itu-t", 0}, {"ccitt", 0}, {"iso", 1}, {"joint-iso-itu-t", 2}, {"joint-iso-ccitt", 2}}
}

func (r *resolver) arcs(v value) (arcs asn1.ObjectIdentifier) {
	if !r.enter(v.place()) {
		return nil
	}
	defer r.leave()
	for c := v.cursor(slices.Concat(r.items(v)...)); c.more(); {
		arc := value{[]token{c.next()}, v.scope}
		if c.is("(") {
			c.next()
			arc.tokens[0] = c.next()
			c.take(")")
		}
		if arc = r.follow(arc, rootArcs()); arc.first() == "{" {
			arcs = append(arcs, r.arcs(arc)...)
		} else {
			arcs = append(arcs, int(r.integer(arc, rootArcs()).Int64()))
		}
	}
	return arcs
}
