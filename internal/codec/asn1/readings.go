package asn1

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/weir-stream/weir/internal/codec/asn1/schema"
)

// readingNames are the values of `readings`.
var readingNames = []string{"tbcd", "bcd", "ascii", "address", "ip", "timestamp", "integer", "hex"}

func reading(name string) speller {
	switch name {
	case "tbcd":
		return spellTBCD
	case "bcd":
		return spellBCD
	case "ascii":
		return spellASCII
	case "address":
		return spellDirectoryNumber
	case "ip":
		return spellIP
	case "timestamp":
		return spellTimeStamp
	case "integer":
		return spellUnsigned
	}
	return spellHex
}

// usualReading returns that of a type which 3GPP or the GSMA has named, or nil.
func usualReading(name string, kind schema.Kind) speller {
	switch name {
	case "AsciiString", "NumberString", "HexString", "Currency":
		if kind == schema.OctetString || kind == schema.Text {
			return spellASCII
		}
	}
	if kind != schema.OctetString {
		return nil
	}
	switch name {
	case "TBCD-STRING":
		return spellTBCD
	case "BCDString":
		return spellBCD
	case "AddressString":
		return spellAddress
	case "BCDDirectoryNumber":
		return spellDirectoryNumber
	case "IPBinV4Address", "IPBinV6Address":
		return spellIP
	case "TimeStamp":
		return spellTimeStamp
	}
	return nil
}

// speller goes by the nearest of a type's names that has a reading.
func (c *compiler) speller(t schema.Type) speller {
	hasOctets := segmentOf(t.Kind).Number() == octetStringTag
	var spell speller
	for _, name := range t.Names {
		for _, entry := range c.readings {
			if fieldName(entry.Name) != fieldName(name) || !hasOctets && (t.Kind != schema.Integer || entry.Value != "integer") {
				continue
			}
			c.used[entry.Name] = true
			if spell == nil {
				spell = orHex(reading(entry.Value), name)
			}
		}
		if usual := usualReading(name, t.Kind); spell == nil && usual != nil {
			spell = orHex(usual, name)
		}
	}
	if spell != nil {
		return spell
	}
	return plainSpeller(t, cmp.Or(cmp.Or(t.Names...), "TYPE"))
}

// orHex completes the errors of a speller, which say what the octets are not.
func orHex(spell speller, name string) speller {
	return func(dst, octets []byte) ([]byte, error) {
		dst, err := spell(dst, octets)
		if err != nil {
			return nil, fmt.Errorf("%.32x %w; to keep the octets as they are, set `readings: {%s: hex}`", octets, err, name)
		}
		return dst, nil
	}
}

const filler = 0xf

// spellTBCD takes the low half of each octet first.
func spellTBCD(dst, octets []byte) ([]byte, error) {
	return appendDigits(dst, octets, "0123456789*#abc", 0), nil
}

func spellBCD(dst, octets []byte) ([]byte, error) {
	return appendDigits(dst, octets, "0123456789abcde", 4), nil
}

func appendDigits(dst, octets []byte, digits string, firstShift uint) []byte {
	dst = append(dst, '"')
	for _, octet := range octets {
		if first := octet >> firstShift & 0xf; first != filler {
			dst = append(dst, digits[first])
		}
		if second := octet >> (4 - firstShift) & 0xf; second != filler {
			dst = append(dst, digits[second])
		}
	}
	return append(dst, '"')
}

// spellAddress leaves out the octet with the kind of number and its plan.
func spellAddress(dst, octets []byte) ([]byte, error) {
	return spellTBCD(dst, octets[min(len(octets), 1):])
}

// spellDirectoryNumber also leaves out the octet for presentation and screening (3a in TS 24.008), which follows one whose high bit is clear.
func spellDirectoryNumber(dst, octets []byte) ([]byte, error) {
	if len(octets) > 1 && octets[0] < 0x80 && octets[1] >= 0x80 {
		octets = octets[1:]
	}
	return spellAddress(dst, octets)
}

func spellASCII(dst, octets []byte) ([]byte, error) {
	return spellUTF8(dst, bytes.Trim(octets, " \x00"))
}

func spellIP(dst, octets []byte) ([]byte, error) {
	address, ok := netip.AddrFromSlice(octets)
	if !ok {
		return nil, errors.New("is not an IP address")
	}
	return append(address.AppendTo(append(dst, '"')), '"'), nil
}

// spellTimeStamp reads YYMMDDhhmmssShhmm, in BCD but for the sign. Switches fill it with zeros or ones for a time that never came.
func spellTimeStamp(dst, octets []byte) ([]byte, error) {
	const size, signAt = 9, 6
	if len(octets) != size || octets[signAt] != '+' && octets[signAt] != '-' || octets[1] == 0 {
		if len(bytes.Trim(octets, "\x00\xff+")) == 0 {
			return append(dst, "null"...), nil
		}
		return nil, errTime
	}
	// Octets in BCD compare as their numbers do.
	greatest := [size]byte{0x99, 0x12, 0x31, 0x23, 0x59, 0x59, 0xff, 0x23, 0x59}
	places := [size]int{3, 6, 9, 12, 15, 18, 20, 21, 24}
	start := len(dst)
	dst = append(dst, `"20YY-MM-DDThh:mm:ss+hh:mm"`...)
	for i, octet := range octets {
		switch at := start + places[i]; {
		case i == signAt:
			dst[at] = octet
		case octet > greatest[i] || octet&0xf > 9:
			return nil, errTime
		default:
			dst[at], dst[at+1] = '0'+octet>>4, '0'+octet&0xf
		}
	}
	number := func(i int) int { return int(octets[i]>>4*10 + octets[i]&0xf) }
	if day := number(2); day == 0 || day > 28 && time.Date(2000+number(0), time.Month(number(1)), day, 0, 0, 0, 0, time.UTC).Day() != day {
		return nil, errTime
	}
	return dst, nil
}
