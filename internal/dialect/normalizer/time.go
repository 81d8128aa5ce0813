package normalizer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/dialect/draft"
	"github.com/weir-stream/weir/internal/record"
)

// A timeSpelling wraps expressions: read gives a time from a field, and write spells one.
type timeSpelling struct {
	read, write func(string) string
	isNumber    bool
}

func wrap(format string) func(string) string {
	return func(inner string) string { return fmt.Sprintf(format, inner) }
}

var timeSpellings = map[string]timeSpelling{
	"ISO":    {read: wrap("parseTime(%s)"), write: wrap(`formatTime(%s, "%%Y-%%m-%%dT%%H:%%M:%%S.%%f")[:23] + "Z"`)},
	"millis": {read: wrap(`fromUnix(%s, "ms")`), write: wrap("floor(unix(%s) * 1000)"), isNumber: true},
	"secs":   {read: wrap(`fromUnix(%s, "s")`), write: wrap("floor(unix(%s))"), isNumber: true},
}

func convertTime(f *draft.Flow, p *draft.Object) {
	field, from, to := p.Text("dimension"), readSpelling(p, "fromFormat"), readSpelling(p, "toFormat")
	time, when := from.read(draft.Ref(field)), present(field)
	if p.Bool("forceTimestamp", true) {
		time, when = time+" ?? $time", ""
	}
	value := to.write(time)
	if p.Bool("forceStringOutput", false) && to.isNumber {
		value = "string(" + value + ")"
	}
	set(f, when, field, value)
}

// timestamper is what plans had before TimeMapper.
func timestamper(f *draft.Flow, o *draft.Object) {
	field, seconds := o.TextOr("dimension", "timestamp"), timeSpellings["secs"].write
	switch format := o.Choice("format", "none", "none", "generate", "ms", "sec", "iso"); format {
	case "none":
	case "generate":
		set(f, "", field, seconds("$time"))
	default:
		from := timeSpellings[map[string]string{"ms": "millis", "sec": "secs", "iso": "ISO"}[format]]
		set(f, present(field), field, seconds(from.read(draft.Ref(field))))
	}
}

func readSpelling(p *draft.Object, name string) timeSpelling {
	pattern, isPattern := strings.CutPrefix(p.Text(name), "pattern:")
	if !isPattern {
		return timeSpellings[p.Choice(name, "", "ISO", "millis", "secs")]
	}
	parts, err := translateJoda(strings.TrimSpace(pattern))
	if err != nil {
		p.Errorf(p.Where(name), "%v", err)
	}
	namesZone := func(token string) bool { return token[0] == 'z' || strings.HasPrefix(token, "ZZZ") }
	if name == "fromFormat" && slices.ContainsFunc(jodaToken.FindAllString(pattern, -1), namesZone) {
		p.Errorf(p.Where(name), "z and ZZZ, the names of zones, cannot be read; use Z or ZZ for an offset, or 'UTC' in single quotes")
	}
	return timeSpelling{read: parts.read, write: parts.write}
}

// A layout is a time pattern in strftime's terms, cut after each fraction of a second.
type layout []layoutPart

type layoutPart struct {
	text string
	// surplus is how many of the six digits of a closing %f are unwanted.
	surplus int
}

var jodaToken = regexp.MustCompile(`(?s)'(?:[^']|'')+'|''|y+|Y+|x+|M+|d+|D+|H+|h+|m+|s+|S+|a+|E+|e+|w+|Z+|z+|.`)

// jodaFields holds strftime's spelling of each letter, by how often it is repeated. The last serves for more.
var jodaFields = map[byte][]string{
	'y': {"%Y", "%y", "%Y"}, 'Y': {"%Y", "%y", "%Y"}, 'x': {"%G", "%g", "%G"},
	'M': {"%-m", "%m", "%b", "%B"}, 'w': {"%-V", "%V"}, 'd': {"%-d", "%d"}, 'D': {"%-j", "%j"},
	'E': {"%a", "%a", "%a", "%A"}, 'e': {"%u"}, 'a': {"%p"},
	'H': {"%-H", "%H"}, 'h': {"%-I", "%I"}, 'm': {"%-M", "%M"}, 's': {"%-S", "%S"},
	'Z': {"%z", "%:z", "%Z"}, 'z': {"%Z"},
}

func translateJoda(pattern string) (layout, error) {
	const fractionDigits = 6
	parts := layout{{}}
	for _, token := range jodaToken.FindAllString(pattern, -1) {
		last := &parts[len(parts)-1]
		switch letter, spellings := token[0], jodaFields[token[0]]; {
		case spellings != nil:
			last.text += spellings[min(len(token), len(spellings))-1]
		case letter == 'S' && len(token) <= fractionDigits:
			last.text, last.surplus = last.text+"%f", fractionDigits-len(token)
			parts = append(parts, layoutPart{})
		case token == "'" || 'a' <= letter && letter <= 'z' || 'A' <= letter && letter <= 'Z':
			return parts, fmt.Errorf("%s is not supported in a time pattern; put text in single quotes", token)
		default:
			if letter == '\'' && token != "''" {
				token = token[1 : len(token)-1]
			}
			last.text += strings.NewReplacer("''", "'", "%", "%%").Replace(token)
		}
	}
	return parts, nil
}

// unpadded removes the flag that only writing knows.
var unpadded = strings.NewReplacer("%%", "%%", "%-", "%")

func (l layout) read(field string) string {
	text := strings.Join(draft.Each(l, func(p layoutPart) string { return p.text }), "")
	text = unpadded.Replace(text)
	for _, lacking := range jodaDefaults {
		if record.CheckLayout(text) != nil && record.CheckLayout(lacking.layout+text) == nil {
			field, text = draft.Quote(lacking.text)+" + "+field, lacking.layout+text
		}
	}
	return fmt.Sprintf("parseTime(%s, %s)", field, draft.Quote(text))
}

// jodaDefaults are the parts of a time that Joda supplies where a pattern lacks them, fewest first.
var jodaDefaults = []struct{ layout, text string }{
	{"%p ", "AM "}, {"%Y: ", "2000: "}, {"%p %Y ", "AM 2000 "}, {"%F ", "1970-01-01 "}, {"%p %F ", "AM 1970-01-01 "},
}

func (l layout) write(time string) string {
	var pieces []string
	for i, part := range l {
		piece := fmt.Sprintf("formatTime(%s, %s)", time, draft.Quote(part.text))
		if part.surplus > 0 {
			piece += fmt.Sprintf("[:-%d]", part.surplus)
		}
		if part.text != "" || i == 0 {
			pieces = append(pieces, piece)
		}
	}
	return strings.Join(pieces, " + ")
}
