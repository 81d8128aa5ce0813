package streamdaq

import (
	"regexp"
	"strings"

	"github.com/weir-stream/weir/internal/dialect/draft"
)

// A result is the sort of value that must_be is given.
type result uint8

const (
	aNumber result = iota
	aTruth
	aCollection
	anything
)

// A measure is the native one whose name is its own in snake case.
type measure struct {
	// params are those besides column. A ! marks one that is required.
	params string
	result result
	// countsNulls says that a null is a value like any other.
	countsNulls bool
}

const (
	ordered = "time_column"
	rounded = "precision"
)

var measures = func() map[string]measure {
	all := map[string]measure{
		"Count":              {},
		"Min":                {},
		"Max":                {},
		"Median":             {},
		"WindowDuration":     {},
		"Sum":                {params: rounded},
		"Mean":               {params: rounded},
		"Variance":           {params: rounded},
		"StandardDeviation":  {params: rounded},
		"Constancy":          {countsNulls: true},
		"UniqueOverDistinct": {params: rounded, countsNulls: true},
		"Correlation":        {params: "other_column! method precision"},
		"BestLineFitSlope":   {params: "time_column precision"},
		"Availability":       {"min_samples", aTruth, true},
		"Monotonic":          {"time_column direction strict", aTruth, true},
		"FrozenNumbers":      {"epsilon min_samples", aTruth, false},
		"Tuple":              {"", aCollection, true},
		"Ndarray":            {"", aCollection, true},
		"SortedTupleValue":   {"", aCollection, true},
		"SortedTupleTime":    {ordered, aCollection, true},
		"MostFrequent":       {"", aCollection, true},
		"MostFrequentApprox": {"", aCollection, true},
		"DeltasTuple":        {ordered, aCollection, false},
		"Percentiles":        {"percentiles precision", aCollection, false},
		"FirstDigitFreqs":    {rounded, aCollection, false},
	}
	for pattern, m := range map[string]measure{
		"Distinct*":            {countsNulls: true},
		"Distinct*Approx":      {countsNulls: true},
		"Unique*":              {countsNulls: true},
		"Missing*":             {params: "disguised"},
		"DistinctPlaceholder*": {params: "placeholders!", countsNulls: true},
		"InSet*":               {params: "allowed_values! only_most_frequent", countsNulls: true},
		"InRange*":             {params: "low! high! inclusive_low inclusive_high only_most_frequent", countsNulls: true},
		"AboveMean*":           {},
		"Regex*":               {params: "regex!", countsNulls: true},
	} {
		all[strings.Replace(pattern, "*", "Count", 1)] = m
		m.params += " " + rounded
		all[strings.Replace(pattern, "*", "Fraction", 1)] = m
	}
	for _, statistic := range []string{"Min", "Max", "Mean", "Median"} {
		all[statistic+"Delta"] = measure{params: ordered}
		for _, of := range []string{"IntegerPartLength", "FractionalPartLength", "Length"} {
			all[statistic+of] = measure{}
		}
	}
	return all
}()

var wordStart = regexp.MustCompile(`\B[A-Z]`)

// measure returns the settings of a measure in the window step.
func (t *task) measure(o *draft.Object) (draft.Pairs, result) {
	name, p := typeOf(o, "type", "measure", Known(t.Extensions).Measures)
	if custom := t.Extensions.find(measureKind, name); custom != nil {
		return t.customMeasure(custom, p), anything
	}
	m, column := measures[name], draft.Field(p.Text("column"))
	if name == "Count" {
		column = "*" // every row counts, whatever the column holds
	}
	settings := draft.Pairs{strings.ToLower(wordStart.ReplaceAllString(name, "_$0")), column, "nulls", draft.If(m.countsNulls, "count")}
	for param := range strings.FieldsSeq(m.params) {
		param, required := strings.CutSuffix(param, "!")
		if required {
			p.Required(param)
		}
		switch value := p.Value(param); {
		case value == nil:
		case strings.HasSuffix(param, "_column"):
			settings = append(settings, param, draft.Field(p.Text(param)))
		case param == "percentiles":
			settings = append(settings, "at", value)
		default:
			settings = append(settings, param, value)
		}
	}
	return settings, m.result
}
