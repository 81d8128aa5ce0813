package xlsx

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// A style is what a cell's number format says that its number is.
type style struct {
	kind numberKind
	// digits is the length to which a code is padded with zeros.
	digits uint8
}

type numberKind uint8

const (
	quantity numberKind = iota
	code
	date
	dateAndTime
	clock
	elapsed
)

// readStyles returns them by the number that a cell gives.
func (b *workbook) readStyles() (styles []style, _ error) {
	name := b.partOf("styles")
	if name == "" {
		return nil, nil
	}
	defined, inFormats, inCells := map[string]style{}, false, false
	var ids []string
	err := b.each(name, func(p *part) error {
		switch {
		case p.tag.Is("numFmts"):
			inFormats = !p.closes("numFmts")
		case p.tag.Is("cellXfs"):
			inCells = !p.closes("cellXfs")
		case inFormats && p.opens("numFmt"):
			defined[p.attribute("numFmtId")] = styleOf(p.attribute("formatCode"))
			return p.keep()
		case inCells && p.opens("xf"):
			ids = append(ids, p.attribute("numFmtId"))
			return p.keep()
		}
		return nil
	})
	for _, id := range ids {
		s, isDefined := defined[id]
		if !isDefined {
			s = builtinStyle(id)
		}
		styles = append(styles, s)
	}
	return styles, err
}

// builtinStyle includes those of East Asia and Thailand, which the standard lists apart.
func builtinStyle(id string) style {
	switch n, _ := strconv.Atoi(id); {
	case n == 22 || n == 77:
		return style{kind: dateAndTime}
	case n == 46 || n == 79:
		return style{kind: elapsed}
	case n >= 18 && n <= 21, n == 32, n == 33, n == 45, n == 47, n == 75, n == 76, n == 78, n == 80:
		return style{kind: clock}
	case n >= 14 && n <= 17, n >= 27 && n <= 36, n >= 50 && n <= 58, n >= 71 && n <= 81:
		return style{kind: date}
	}
	return style{}
}

var (
	// literals are what a format shows as it is: text in quotes, a character that is escaped, spaced or repeated, and a condition, colour or locale.
	literals = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`"[^"]*"|[\\_*].|\[(?:[^\]hms][^\]]*|[hms][^\]hms][^\]]*)\]|general|standard`)
	})
	fractionOfSecond = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(s\]?)[.,]0+`) })
)

// styleOf goes by the part of a format that is for positive numbers.
func styleOf(format string) style {
	const longest = 255
	format = strings.ToLower(format)
	if len(format) > 1 && len(format) <= longest && strings.Trim(format, "0") == "" {
		return style{code, uint8(len(format))}
	}
	fields, _, _ := strings.Cut(literals().ReplaceAllString(format, ""), ";")
	fields = fractionOfSecond().ReplaceAllString(fields, "$1")
	hasDate, hasTime := strings.ContainsAny(fields, "yd"), strings.ContainsAny(fields, "hs")
	switch {
	case strings.ContainsAny(fields, "0#?@"): // the letters are a unit that lacks its quotes
		return style{}
	case strings.Contains(fields, "["):
		return style{kind: elapsed}
	case hasDate && hasTime:
		return style{kind: dateAndTime}
	case hasTime:
		return style{kind: clock}
	case hasDate || strings.Contains(fields, "m"):
		return style{kind: date}
	}
	return style{}
}
