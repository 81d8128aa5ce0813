package parquet

import (
	"fmt"

	"github.com/weir-stream/weir/internal/record"
)

// The types of column. A user can ask for any but JSON.
const (
	textType      = "text"
	integerType   = "integer"
	decimalType   = "decimal"
	doubleType    = "double"
	booleanType   = "boolean"
	timestampType = "timestamp"
	jsonType      = "json"
)

// A columnType is stored, so that an output's later files can have it too.
type columnType struct {
	Name string `json:"type"`
	// Precision and Scale are those of a decimal.
	Precision int `json:"precision,omitempty"`
	Scale     int `json:"scale,omitempty"`
}

func (t columnType) String() string {
	if t.Name == decimalType {
		return fmt.Sprintf("a decimal with %d digits before the point and %d after", t.Precision-t.Scale, t.Scale)
	}
	return t.Name
}

// sharedScales leave room for the values of later files.
var sharedScales = [...]int{12, 24}

const nested = 1<<record.KindArray | 1<<record.KindObject

func (s *survey) valueKinds() uint8 { return s.kinds &^ (1<<record.KindNull | 1<<record.KindMissing) }

// areAll reports whether the values, if any, are of one kind or can be read as the type that was asked for.
func (s *survey) areAll(kind record.Kind, t columnType) bool {
	if s.asked == t.Name {
		return !s.misfit
	}
	return s.valueKinds()&^(1<<kind) == 0
}

// fits reports whether a type holds the values. Only a double, a timestamp that was asked for
// and a quotient that is too long for the scale are rounded.
func (s *survey) fits(t columnType) bool {
	areNumbers := s.areAll(record.KindNumber, t) && (s.asked == t.Name || !s.spelling.mayCollide())
	switch t.Name {
	case integerType:
		return areNumbers && s.needed == 0 && !s.hasQuotients && !s.wide
	case decimalType:
		return areNumbers && s.needed <= t.Scale && s.whole <= t.Precision-t.Scale && (!s.hasQuotients || s.whole < t.Precision-t.Scale || s.scale <= t.Scale)
	case doubleType:
		const largestExponent = 308
		return areNumbers && s.whole <= largestExponent
	case booleanType:
		return s.areAll(record.KindBool, t)
	case timestampType:
		return s.areAll(record.KindText, t) && (s.asked == t.Name || !s.notTime)
	case textType:
		return s.asked == t.Name || s.valueKinds()&nested == 0
	}
	return true
}

// choose returns the type that was asked for if that holds the values, and otherwise the narrowest that does.
// If other files will share it, a decimal is given room to spare.
func (s *survey) choose(shared bool) columnType {
	exact := columnType{decimalType, decimalDigits, min(s.scale, decimalDigits)}
	var decimals []columnType
	switch {
	case shared:
		for _, scale := range sharedScales {
			decimals = append(decimals, columnType{decimalType, decimalDigits, scale})
		}
		decimals = append(decimals, columnType{decimalType, decimalDigits, min(s.needed, decimalDigits)})
	case s.scale > decimalDigits:
	case s.asked == decimalType:
		decimals = []columnType{{decimalType, decimalDigits, max(exact.Scale, sharedScales[0])}, exact}
	case s.scale <= int64Digits:
		decimals = []columnType{{decimalType, int64Digits, s.scale}, exact}
	default:
		decimals = []columnType{exact}
	}
	var candidates []columnType
	switch s.asked {
	case decimalType:
		candidates = decimals
	case "":
		if s.valueKinds() == 0 {
			return columnType{Name: textType}
		}
	default:
		candidates = []columnType{{Name: s.asked}}
	}
	if s.scale == 0 {
		candidates = append(candidates, columnType{Name: integerType})
	}
	candidates = append(append(candidates, decimals...), columnType{Name: booleanType}, columnType{Name: timestampType}, columnType{Name: textType})
	for _, t := range candidates {
		if s.fits(t) {
			return t
		}
	}
	return columnType{Name: jsonType}
}

// advice names the type to ask for, for values that do not fit another.
func (s *survey) advice(misfit columnType) string {
	switch kinds := s.valueKinds(); {
	case s.spelling.mayCollide() || s.misfit:
	case kinds == 1<<record.KindBool:
		return booleanType
	case s.asked == "" && kinds == 1<<record.KindText && !s.notTime:
		return timestampType
	case kinds != 1<<record.KindNumber && s.asked == "":
	case misfit.Name != decimalType && s.choose(true).Name != textType:
		return decimalType
	default:
		return doubleType
	}
	return textType
}
