package normalizer

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-stream/weir/internal/dialect/draft"
)

// A mapper adds the steps that do what a class does with some properties.
type mapper func(f *draft.Flow, p *draft.Object)

var mappers = map[string]mapper{
	"DiffCounterStoreMapper":   diffCounters,
	"SplitterFlatMapper":       splitCounters,
	"FieldMapper":              setConstants,
	"ReplaceMapper":            replaceValues,
	"JoinMapper":               joinFields,
	"MaxValueMapper":           extreme("max"),
	"MinValueMapper":           extreme("min"),
	"ClassificationMapper":     classify,
	"StringReplaceMapper":      replaceText,
	"UpperCaseStringMapper":    changeCase("upper"),
	"LowerCaseStringMapper":    changeCase("lower"),
	"FieldTypeConverterMapper": convertTypes,
	"DecimalPrecisionMapper":   roundFields,
	"ArithmeticMapper":         calculate,
	"TimeMapper":               convertTime,
	"SimpleMapper":             selectPaths,
	"RenameMapper":             renamePaths,
	"StringSplitterMapper":     splitText,
	"RegexMapper":              captureGroups,
	"SimpleArrayMapper":        pickItems,
	"ArrayDecompositionMapper": nameItems,
	"MapFlattenMapper":         flattenMap,
	"ArrayFlattenMapper":       flattenArray,
	"FormatterFlatMapper":      format,
	"JqFlatMapper":             func(f *draft.Flow, p *draft.Object) { f.Step("jq", p.Required("jqQuery")) },
	"LogMapper": func(_ *draft.Flow, p *draft.Object) {
		p.Note(p.At, "LogMapper has no effect: to see a stream's records, give it a sink of its own")
	},
	"MessagesMeanRateMapper": func(_ *draft.Flow, p *draft.Object) {
		p.Value("print_foreach")
		p.Note(p.At, "MessagesMeanRateMapper has no effect: Weir shows its rate as it runs")
	},
}

func set(f *draft.Flow, when, field, value string) {
	f.StepWhen(when, "set", draft.Pairs{draft.Field(field), value})
}

func drop(f *draft.Flow, when string, fields ...string) {
	if len(fields) > 0 {
		f.StepWhen(when, "drop", draft.Fields(fields))
	}
}

// diffCounters carries the timestamp over as it is, because a plan does not say what it counts.
func diffCounters(f *draft.Flow, p *draft.Object) {
	counters, timestamp := p.Texts("counters"), p.TextOr("timestamp", "timestamp")
	keys := draft.Each(draft.Optional(p, "keys", p.Texts), func(key string) string {
		if key == recordKey {
			return "$key"
		}
		return draft.Field(key)
	})
	name := f.Name
	f.Name += " stamp"
	set(f, draft.Ref(timestamp)+" == nil", timestamp, timeSpellings["secs"].write("$time"))
	f.Name = name
	f.Step("diff", draft.Pairs{
		"key", draft.OneOrList(keys),
		"missing_key", "record_key",
		"counters", draft.Fields(counters),
		"first", draft.If(p.Bool("firstTimeView", true), "keep"),
		"zero", draft.If(!p.Bool("sendIfZero", true), "omit"),
		"decrease", "negative",
		"rise", "trust",
		"previous", draft.Pairs{"last_timestamp", draft.Field(timestamp)},
	})
}

func splitCounters(f *draft.Flow, p *draft.Object) {
	end, start := p.TextOr("timestampDim", "timestamp"), p.TextOr("firstTimestampDim", "last_timestamp")
	// A reversed span is one piece.
	set(f, draft.Ref(start)+" > "+draft.Ref(end), end, draft.Ref(start))
	spanned := present(start) + " && " + present(end)
	f.StepWhen(spanned, "spread", draft.Pairs{
		"counters", draft.Fields(p.Texts("dimensions")), "every", "1m",
		"since", draft.Field(start), "until", draft.Field(end), "unit", "s", "precision", 0, "remainder", "last",
	})
	drop(f, spanned, start)
}

var respelled = regexp.MustCompile(`\.\d*0\b|\d[eE]`)

// literal spells a value so that 1.0, which filters tell from 1, stays 1.0.
func literal(value *draft.Node) string {
	text := draft.JSON(value)
	if text[0] != '"' && respelled.MatchString(text) {
		return "fromJSON(" + draft.Quote(text) + ")"
	}
	return text
}

func setConstants(f *draft.Flow, p *draft.Object) {
	for _, constant := range p.Objects("dimensions") {
		field, value := constant.Text("dimension"), literal(constant.Value("value"))
		if constant.Bool("overwrite", false) {
			set(f, "", field, value)
		} else {
			set(f, draft.Ref(field)+" == nil", field, value)
		}
	}
}

func replaceValues(f *draft.Flow, p *draft.Object) {
	for _, table := range p.Objects("replacements") {
		field := table.Text("dimension")
		var tests []string
		value := ""
		for _, row := range table.Objects("replacements") {
			test := equals(draft.Ref(field), row.Value("from"))
			tests, value = append(tests, test), value+test+" ? "+literal(row.Value("to"))+" : "
		}
		set(f, joined(tests, " || "), field, value+draft.Ref(field))
	}
}

func joinFields(f *draft.Flow, p *draft.Object) {
	target := p.Text("dimensionName")
	var parts, deleted []string
	for _, value := range p.Objects("values") {
		field := value.Text("fromDimension")
		part := draft.Ref(field)
		if fallback := value.Value("orDefault"); fallback != nil {
			part += " ?? " + draft.JSON(fallback)
		}
		parts = append(parts, part)
		if value.Bool("delete", false) && field != target {
			deleted = append(deleted, field)
		}
	}
	set(f, "", target, fmt.Sprintf("join([%s], %s)", strings.Join(parts, ", "), draft.Quote(p.TextOr("delimiter", "-"))))
	drop(f, "", deleted...)
}

func extreme(function string) mapper {
	return func(f *draft.Flow, p *draft.Object) {
		field := p.Text("dimension")
		set(f, present(field), p.TextOr(function+"DimensionName", function+"Value"), function+"("+draft.Ref(field)+")")
	}
}

func changeCase(function string) mapper {
	return func(f *draft.Flow, p *draft.Object) {
		field := p.Text("dimension")
		set(f, present(field), field, function+"("+draft.Ref(field)+")")
	}
}

func classify(f *draft.Flow, p *draft.Object) {
	field, target, bounds, labels := p.Text("dimension"), p.Text("newDimension"), p.List("intervals"), p.List("classification")
	ref := draft.Ref(field)
	value := ref + " + 0 == nil" // as for "", "N/A" and "NaN"
	if p.Value("unknownValue") != nil {
		value += " || " + ref + " == " + p.Number("unknownValue")
	}
	if len(labels) != len(bounds)+1 || slices.ContainsFunc(bounds, func(n *draft.Node) bool { return !draft.IsNumber(n) }) {
		p.Errorf(p.Where("intervals"), `"intervals" takes numbers, and "classification" one more label than there are of them`)
		return
	}
	value += ` ? "unknown" : `
	for i, bound := range bounds {
		value += fmt.Sprintf("%s <= %s ? %s : ", ref, bound.Text, draft.JSON(labels[i]))
	}
	set(f, has(field), target, value+draft.JSON(labels[len(bounds)]))
}

var javaReference = regexp.MustCompile(`(?s)\\.|\$\d+|\$\{\w+\}|\$`)

func replaceText(f *draft.Flow, p *draft.Object) {
	field, pattern := p.Text("dimension"), p.Regex("targetString")
	replacement := javaReference.ReplaceAllStringFunc(p.Text("replacementString"), func(reference string) string {
		if reference[0] == '\\' {
			return strings.ReplaceAll(reference[1:], "$", "$$")
		}
		if pattern.SubexpIndex(strings.Trim(reference, "${}")) >= 0 {
			return reference
		}
		// Java takes as many digits as still make a group's number.
		for end := len(reference); end > 1; end-- {
			if group, err := strconv.Atoi(reference[1:end]); err == nil && group <= pattern.NumSubexp() {
				return fmt.Sprintf("${%d}%s", group, reference[end:])
			}
		}
		p.Errorf(p.Where("replacementString"), `%s is not a group of "targetString"; write \\$ for a dollar sign`, reference)
		return ""
	})
	set(f, present(field), field, fmt.Sprintf("replaceRegex(%s, %s, %s)", draft.Ref(field), draft.Quote(pattern.String()), draft.Quote(replacement)))
}

// conversions holds, by the two types, an expression in which @ is the field.
var conversions = map[[2]string]string{
	{"string", "string"}:   "@",
	{"string", "number"}:   `number(replace(capture(@, "^-?(?:[0-9][0-9,]*(?:[.][0-9]+)?|[.][0-9]+)(?:E-?[0-9]+)?"), ",", ""))`,
	{"string", "boolean"}:  `lower(@) == "true"`,
	{"number", "string"}:   "string(@)",
	{"number", "number"}:   "@",
	{"number", "boolean"}:  "@ >= 1",
	{"boolean", "string"}:  "string(@)",
	{"boolean", "number"}:  "(@ ? 1 : 0)",
	{"boolean", "boolean"}: "@",
}

func convertTypes(f *draft.Flow, p *draft.Object) {
	types := []string{"string", "number", "boolean"}
	for _, c := range p.Objects("conversions") {
		field, from, to := c.Text("dimension"), c.Choice("from", "", types...), c.Choice("to", "", types...)
		ref := draft.Ref(field)
		value := isType(ref, strings.TrimSuffix(from, "ean")) + " ? " + strings.ReplaceAll(conversions[[2]string{from, to}], "@", ref) + " : nil"
		set(f, has(field), c.TextOr("newDimension", field), value)
	}
}

func roundFields(f *draft.Flow, p *draft.Object) {
	for _, scale := range p.Objects("scales") {
		places := scale.Count("numberOfDecimals", 2)
		for _, field := range scale.Texts("dimensions") {
			set(f, isType(draft.Ref(field), "number"), field, fmt.Sprintf("round(%s, %d)", draft.Ref(field), places))
		}
	}
}

func calculate(f *draft.Flow, p *draft.Object) {
	for _, e := range p.Objects("equations") {
		fields := e.Texts("dimensions")
		value, err := translateEquation(e.Text("equation"), fields)
		if err != nil {
			e.Errorf(e.Where("equation"), "in the equation: %v", err)
		}
		numeric := draft.Each(fields, func(field string) string { return isType(draft.Ref(field), "number") })
		set(f, strings.Join(numeric, " && "), e.Text("as"), value)
	}
}

func pickItems(f *draft.Flow, p *draft.Object) {
	p.Required("dimensionToIndex")
	indexes := p.Child("dimensionToIndex")
	indexes.Loose = false
	var picks []pick
	for _, e := range indexes.Rest() {
		picks = append(picks, pick{e.Name, indexes.Count(e.Name, 0)})
	}
	takeItems(f, p.Text("dimension"), picks, p.Bool("deleteDimension", true))
}

func nameItems(f *draft.Flow, p *draft.Object) {
	var picks []pick
	for i, name := range p.List("dimensionToBuild") {
		if !draft.IsNull(name) {
			picks = append(picks, pick{name.Text, i})
		}
	}
	takeItems(f, p.Text("dimension"), picks, p.Bool("deleteDimension", false))
}

// A pick gives an array's item to a field.
type pick struct {
	field string
	index int
}

func takeItems(f *draft.Flow, array string, picks []pick, deleted bool) {
	require(f, array, "array")
	ref := draft.Ref(array)
	take := func(p pick) {
		set(f, fmt.Sprintf("%s && len(%s) > %d", isType(ref, "array"), ref, p.index), p.field, fmt.Sprintf("%s[%d]", ref, p.index))
	}
	// An item that takes the array's own name goes last, and stays.
	own := slices.IndexFunc(picks, func(p pick) bool { return p.field == array })
	for i, p := range picks {
		if i != own {
			take(p)
		}
	}
	if own >= 0 {
		take(picks[own])
	} else if deleted {
		drop(f, "", array)
	}
}
