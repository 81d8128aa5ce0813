package asn1

import (
	"encoding/asn1"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/weir-stream/weir/internal/codec/asn1/schema"
	"github.com/weir-stream/weir/internal/record"
)

// A speller appends the JSON of a value's contents.
type speller func(dst, octets []byte) ([]byte, error)

// plainSpeller returns that of a type for which there is no reading. name is how `readings` could name it.
func plainSpeller(t schema.Type, name string) speller {
	switch t.Kind {
	case schema.Boolean:
		return spellBoolean
	case schema.Integer:
		if t.Unsigned {
			return nonNegative(name)
		}
		return spellInteger
	case schema.Enumerated:
		return namesOf(t.Numbers).spellEnumerated
	case schema.Real:
		return spellReal
	case schema.Null:
		return spellNull
	case schema.BitString:
		return namesOf(t.Numbers).spellBits
	case schema.ObjectIdentifier:
		return spellOID
	case schema.RelativeOID:
		return spellRelativeOID
	case schema.Text:
		return orHex(spellUTF8, name)
	case schema.Latin1:
		return spellLatin1
	case schema.BMP:
		return wideText(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), 2)
	case schema.UCS4:
		return wideText(utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM), 4)
	case schema.UTCTime:
		return orHex(spellUTCTime, name)
	case schema.GeneralizedTime:
		return orHex(spellGeneralizedTime, name)
	}
	return spellHex
}

func appendHex(dst, octets []byte) []byte {
	return append(hex.AppendEncode(append(dst, '"'), octets), '"')
}

func spellHex(dst, octets []byte) ([]byte, error) { return appendHex(dst, octets), nil }

func spellBoolean(dst, octets []byte) ([]byte, error) {
	if len(octets) != 1 {
		return nil, fmt.Errorf("a BOOLEAN has %d octets", len(octets))
	}
	return strconv.AppendBool(dst, octets[0] != 0), nil
}

func spellNull(dst, octets []byte) ([]byte, error) {
	if len(octets) != 0 {
		return nil, errors.New("a NULL has contents")
	}
	return append(dst, "true"...), nil
}

// longestNumber is in octets. Spelling one takes more than linear time.
const longestNumber = 1024

var errNumberSize = fmt.Errorf("a number has no octets, or over %d", longestNumber)

// smallInteger takes one to eight octets.
func smallInteger(octets []byte) int64 {
	n := int64(int8(octets[0]))
	for _, octet := range octets[1:] {
		n = n<<8 | int64(octet)
	}
	return n
}

func spellInteger(dst, octets []byte) ([]byte, error) {
	switch {
	case len(octets) == 0 || len(octets) > longestNumber:
		return nil, errNumberSize
	case len(octets) <= 8:
		return strconv.AppendInt(dst, smallInteger(octets), 10), nil
	case octets[0] < 0x80:
		return spellUnsigned(dst, octets)
	}
	n := new(big.Int).SetBytes(octets)
	return n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(octets)))).Append(dst, 10), nil
}

func spellUnsigned(dst, octets []byte) ([]byte, error) {
	if len(octets) == 0 || len(octets) > longestNumber {
		return nil, errNumberSize
	}
	if len(octets) > 8 {
		return new(big.Int).SetBytes(octets).Append(dst, 10), nil
	}
	var padded [8]byte
	copy(padded[8-len(octets):], octets)
	return strconv.AppendUint(dst, binary.BigEndian.Uint64(padded[:]), 10), nil
}

// nonNegative guards against senders that leave out the zero before a high bit, which would make a large volume negative.
func nonNegative(name string) speller {
	return func(dst, octets []byte) ([]byte, error) {
		if len(octets) > 0 && octets[0] >= 0x80 {
			return nil, fmt.Errorf("%.16x is negative, which the module does not allow; if the sender means it to have no sign, set `readings: {%s: integer}`", octets, name)
		}
		return spellInteger(dst, octets)
	}
}

// numberNames has the JSON of each name.
type numberNames map[int64]string

func namesOf(numbers []schema.Number) numberNames {
	names := numberNames{}
	for _, n := range numbers {
		if names[n.Value] == "" {
			names[n.Value] = strconv.Quote(fieldName(n.Name))
		}
	}
	return names
}

func (names numberNames) append(dst []byte, n int64) []byte {
	if name, ok := names[n]; ok {
		return append(dst, name...)
	}
	return strconv.AppendInt(dst, n, 10)
}

func (names numberNames) spellEnumerated(dst, octets []byte) ([]byte, error) {
	if len(octets) == 0 || len(octets) > 8 {
		return spellInteger(dst, octets)
	}
	return names.append(dst, smallInteger(octets)), nil
}

var errBits = errors.New("a BIT STRING has an impossible number of unused bits")

func (names numberNames) spellBits(dst, octets []byte) ([]byte, error) {
	if len(octets) == 0 || octets[0] > 7 || len(octets) == 1 && octets[0] != 0 {
		return nil, errBits
	}
	start, bits := len(dst), asn1.BitString{Bytes: octets[1:], BitLength: 8*(len(octets)-1) - int(octets[0])}
	for i := range bits.BitLength {
		if bits.At(i) == 1 {
			dst = names.append(append(dst, ','), int64(i))
		}
		if len(dst) > record.MaxSize {
			return nil, errTooLarge
		}
	}
	return closed(dst, start, '[', ']'), nil
}

func spellOID(dst, octets []byte) ([]byte, error) { return appendArcs(dst, octets, false) }

func spellRelativeOID(dst, octets []byte) ([]byte, error) { return appendArcs(dst, octets, true) }

func appendArcs(dst, octets []byte, isRelative bool) ([]byte, error) {
	if len(octets) == 0 || len(octets) > longestNumber || octets[len(octets)-1] >= 0x80 {
		return nil, errors.New("an OBJECT IDENTIFIER is empty, cut short or too long")
	}
	start := len(dst)
	var arc, part big.Int // that of a UUID has 128 bits
	for _, octet := range octets {
		arc.Or(arc.Lsh(&arc, 7), part.SetInt64(int64(octet&0x7f)))
		if octet >= 0x80 {
			continue
		}
		// The first number holds two arcs.
		if len(dst) == start && !isRelative {
			root := int64(2)
			if arc.IsInt64() {
				root = min(arc.Int64()/40, root)
			}
			arc.Sub(&arc, part.SetInt64(40*root))
			dst = strconv.AppendInt(append(dst, '.'), root, 10)
		}
		dst = arc.Append(append(dst, '.'), 10)
		arc.SetInt64(0)
	}
	return closed(dst, start, '"', '"'), nil
}

var errReal = errors.New("a REAL is not in any of its forms, or is out of range")

func spellReal(dst, octets []byte) ([]byte, error) {
	const special, binaryForm = 0x40, 0x80
	switch {
	case len(octets) == 0:
		return append(dst, '0'), nil
	case len(octets) > longestNumber:
		return nil, errNumberSize
	case octets[0] >= binaryForm:
		return spellBinaryReal(dst, octets)
	case len(octets) == 1 && octets[0]&^3 == special:
		return append(dst, [...]string{`"Infinity"`, `"-Infinity"`, `"NaN"`, "0"}[octets[0]&3]...), nil
	case octets[0] > 3:
		return nil, errReal
	}
	// ISO 6093 allows a comma, and a mark with no digits on one side.
	text := strings.NewReplacer(" ", "", ".E", "E", ".e", "e", ",E", "E", ",e", "e", ",", ".").Replace(string(octets[1:]))
	n, err := record.ParseNumber([]byte(strings.TrimSuffix(text, ".")))
	if err != nil {
		return nil, errReal
	}
	return n.Append(dst), nil
}

func spellBinaryReal(dst, octets []byte) ([]byte, error) {
	first, rest := octets[0], octets[1:]
	bitsInDigit, size := [...]int64{1, 3, 4, 0}[first>>4&3], int(first&3)+1
	if size == 4 && len(rest) > 0 {
		size, rest = int(rest[0]), rest[1:]
	}
	if bitsInDigit == 0 || size == 0 || size > 3 || size >= len(rest) {
		return nil, errReal
	}
	mantissa := new(big.Float).SetInt(new(big.Int).SetBytes(rest[size:]))
	f, _ := mantissa.SetMantExp(mantissa, int(smallInteger(rest[:size])*bitsInDigit)+int(first>>2&3)).Float64()
	if first&0x40 != 0 {
		f = -f
	}
	n, ok := record.Float(f)
	if !ok || math.IsInf(f, 0) {
		return nil, errReal
	}
	return n.Append(dst), nil
}

func spellUTF8(dst, octets []byte) ([]byte, error) {
	if !utf8.Valid(octets) {
		return nil, errors.New("is not ASCII or UTF-8 text")
	}
	return record.AppendQuoted(dst, octets), nil
}

// spellLatin1 is for the types whose characters depend on escapes that nobody sends. Most senders put UTF-8 in them.
func spellLatin1(dst, octets []byte) ([]byte, error) {
	if !utf8.Valid(octets) {
		octets, _ = charmap.ISO8859_1.NewDecoder().Bytes(octets) // every octet has a meaning
	}
	return record.AppendQuoted(dst, octets), nil
}

func wideText(characters encoding.Encoding, width int) speller {
	return func(dst, octets []byte) ([]byte, error) {
		text, err := characters.NewDecoder().Bytes(octets)
		if err != nil || len(octets)%width != 0 {
			return nil, errors.New("the text ends inside a character")
		}
		return record.AppendQuoted(dst, text), nil
	}
}

var errTime = errors.New("is not a time")

// spellUTCTime takes years from 1950 to 2049, as X.509 does.
func spellUTCTime(dst, octets []byte) ([]byte, error) {
	century := "20"
	if len(octets) > 0 && octets[0] >= '5' {
		century = "19"
	}
	return spellGeneralizedTime(dst, append([]byte(century), octets...))
}

var generalizedTime = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\d{10}(?:\d\d){0,2})(?:[.,](\d{1,30}))?(Z|[-+](?:[01]\d|2[0-3])(?:[0-5]\d)?)?$`)
})

func spellGeneralizedTime(dst, octets []byte) ([]byte, error) {
	const layout = "20060102150405"
	parts := generalizedTime().FindSubmatch(octets)
	if parts == nil {
		return nil, errTime
	}
	digits, fraction, zone := string(parts[1]), string(parts[2]), string(parts[3])
	at, err := time.Parse(layout[:len(digits)], digits)
	if err != nil {
		return nil, errTime
	}
	// A fraction is of the last unit that is given.
	part, _ := time.ParseDuration("0." + fraction + [...]string{"h", "m", "s"}[(len(digits)-10)/2])
	dst = at.Add(part).AppendFormat(append(dst, '"'), "2006-01-02T15:04:05.999999999")
	if len(zone) > 1 {
		zone = zone[:3] + ":" + (zone + "00")[3:5]
	}
	return append(append(dst, zone...), '"'), nil
}
