package component

import (
	"errors"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/weir-stream/weir/internal/record"
)

// A Size is a number of bytes, written as 512MB or 1GiB.
type Size int64

// ParseSize reads a Size.
func ParseSize(text string) (Size, error) {
	n, err := humanize.ParseBytes(text)
	return Size(min(n, math.MaxInt64)), err
}

// flawed is the error for a value that is of the right type. It reads as the rest of a sentence about the value.
type flawed struct{ error }

// A Layout is a strftime layout for reading times.
type Layout string

func parseLayout(text string) (Layout, error) {
	if !strings.Contains(text, "%") {
		return "", errors.New("not a strftime layout")
	}
	if err := record.CheckLayout(text); err != nil {
		return "", flawed{err}
	}
	return Layout(text), nil
}

// A scalar is a type of setting that is written as one word.
type scalar struct {
	noun, hint string
	jsonType   string
	parse      func(*Node, *record.Schema) (any, error)
}

func scalarOf[T any](noun, hint, jsonType string, parse func(string) (T, error)) scalar {
	return scalar{noun, hint, jsonType, func(n *Node, _ *record.Schema) (any, error) { return parse(n.Text) }}
}

var scalars = map[reflect.Type]scalar{
	reflect.TypeFor[string]():         scalarOf("text", "", "string", func(s string) (string, error) { return s, nil }),
	reflect.TypeFor[bool]():           scalarOf("true or false", "", "boolean", strconv.ParseBool),
	reflect.TypeFor[int]():            scalarOf("a whole number", "", "integer", strconv.Atoi),
	reflect.TypeFor[float64]():        scalarOf("a number", "", "number", parseFloat),
	reflect.TypeFor[record.Number]():  scalarOf("a number", "", "number", parseNumber),
	reflect.TypeFor[time.Duration]():  scalarOf("a duration", "; write 500ms, 90s, 1h30m or 7d", "string", ParseDuration),
	reflect.TypeFor[Size]():           scalarOf("a size", "; write 64MB or 1GiB", "string", ParseSize),
	reflect.TypeFor[Layout]():         scalarOf("a strftime layout", `; write "%d/%m/%Y %H:%M:%S"`, "string", parseLayout),
	reflect.TypeFor[*time.Location](): scalarOf("a time zone", "; write UTC, Europe/Paris or +05:30", "string", LoadZone),
	reflect.TypeFor[Text](): {noun: "text", jsonType: "string", parse: func(n *Node, _ *record.Schema) (any, error) {
		return Text{Value: n.Text, At: n.At}, nil
	}},
	reflect.TypeFor[*record.Field](): {noun: "a field", jsonType: "string", parse: func(n *Node, s *record.Schema) (any, error) {
		return s.Field(n.Text)
	}},
}

func parseNumber(text string) (record.Number, error) { return record.ParseNumber([]byte(text)) }

func parseFloat(text string) (float64, error) {
	n, err := parseNumber(text)
	return n.Float64(), err
}

var errBadDuration = errors.New("not a duration")

// ParseDuration is time.ParseDuration with days, of 24 hours: 7d, 1d12h.
func ParseDuration(text string) (time.Duration, error) {
	d, err := parseDuration(text)
	if err == nil {
		return d, nil
	}
	const wellFormed = `^(\d+(\.\d+)?d)?(\d+(\.\d+)?(h|m|s|ms|us|ns))*$`
	if text != "" && regexp.MustCompile(wellFormed).MatchString(text) {
		return 0, flawed{errors.New("is too long; keep it within 100 years (36500d)")}
	}
	return 0, err
}

func parseDuration(text string) (time.Duration, error) {
	days, rest, hasDays := strings.Cut(text, "d")
	if !hasDays {
		return time.ParseDuration(text)
	}
	const longest = 100 * 365 * time.Hour
	hours, err := time.ParseDuration(days + "h")
	if err != nil || strings.ContainsAny(days, "hms") || hours.Abs() > longest {
		return 0, errBadDuration
	}
	if rest == "" {
		return 24 * hours, nil
	}
	part, err := time.ParseDuration(rest)
	if err != nil || part < 0 || part > 24*longest || hours < 0 {
		return 0, errBadDuration
	}
	return 24*hours + part, nil
}

// LoadZone reads a zone's name or a fixed offset. The machine's own zone is
// not offered, because a result must not depend on where it was computed.
func LoadZone(name string) (*time.Location, error) {
	if t, err := time.Parse("-07:00", name); err == nil {
		_, offset := t.Zone()
		return time.FixedZone(name, offset), nil
	}
	if name == "" || name == "Local" {
		return nil, errors.New("unknown time zone " + name)
	}
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err == nil && !strings.Contains(name, "//") && !strings.Contains(name, ".") {
		zones.Store(name, zone)
	}
	return zone, err
}

// zones caches by name, because a zone may come from a field of every record.
var zones sync.Map
