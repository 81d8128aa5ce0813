package measure

import (
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

// A kind is a recipe for a measure.
type kind struct {
	doc     string
	options []string
	// fieldless lets the measure be about whole records.
	fieldless bool

	// reads is what is taken from each record, and needs is what is kept of that.
	reads projector
	needs needs
	// byFrequency says that of the held values it needs only how many occur once, twice and so on.
	byFrequency bool
	// timed pairs each value with its time.
	timed bool
	// variant picks another recipe by the measure's settings, or returns nil.
	variant func(m *Measure) *kind
	// follows says that the subject is another measure, not a field.
	follows bool
	// remembers says that the result depends on the key's earlier windows.
	remembers bool
	warmUp    int
	// carries says that it starts from the key's last value before the window, and
	// outlastsValues that it may then have a result in a window with no values.
	carries, outlastsValues bool
	// counts says that the result is a count, and additive that those of two sets of records add up to that of both.
	counts, additive bool

	// With no values the result is null, or else what empty says.
	empty string
	// The result comes from number, which reports false for null, or from write.
	number statistic
	write  writer
}

type (
	statistic func(v *view, m *Measure) (record.Number, bool)
	writer    func(dst []byte, v *view, m *Measure) []byte
)

var kinds = declareKinds()

type kindTable map[string]*kind

func declareKinds() kindTable {
	t := kindTable{}
	t.declareNumeric()
	t.declareLengths()
	t.declareFrequencies()
	t.declareMatches()
	t.declareSeries()
	t.declareHistories()
	return t
}

func (t kindTable) add(name, doc string, k kind, options ...string) {
	k.doc, k.options = doc, slices.Concat(k.options, options)
	t[name] = &k
}

// addCount declares NAME_count, and NAME_fraction as its share of the values.
func (t kindTable) addCount(name, doc string, k kind, options ...string) {
	k.empty, k.counts = "0", true
	t.add(name+"_count", doc, k, options...)
	t.add(name+"_fraction", "That count as a share of the values.", *fractionOf(&k), options...)
}

func fractionOf(count *kind) *kind {
	if count == nil {
		return nil
	}
	k := *count
	k.empty, k.counts, k.additive = "", false, false
	k.number = func(v *view, m *Measure) (record.Number, bool) {
		n, _ := count.number(v, m)
		return n.Quo(record.Int(v.count)), true
	}
	if count.variant != nil {
		k.variant = func(m *Measure) *kind { return fractionOf(count.variant(m)) }
	}
	return &k
}

func (t kindTable) declareNumeric() {
	of := func(needs needs, number statistic) kind { return kind{reads: numbers, needs: needs, number: number} }
	t.add("count", "The records or, given a field, its values.", kind{fieldless: true, reads: values, empty: "0", counts: true, additive: true, number: count}, "nulls")
	t.add("availability", "Whether there are `min_samples` values.",
		kind{fieldless: true, reads: values, empty: "false", counts: true, write: availability}, "min_samples", "nulls")
	t.add("window_duration", "The window's end less its start.", kind{fieldless: true, number: windowDuration})
	t.add("sum", "The exact total.", kind{reads: numbers, needs: needsSum, empty: "0", additive: true, number: sum}, "missing")
	t.add("integral", "The area under a value that holds until the key's next, [across windows](../periods.md#levels).",
		kind{reads: numbers, needs: needsLevels, outlastsValues: true, number: integral}, "per", "missing")
	t.add("mean", "The total over the count.", of(needsSum, mean))
	t.add("min", "The least number.", of(needsRange, least))
	t.add("max", "The greatest number.", of(needsRange, greatest))
	t.add("variance", "The population variance.", of(needsSum|needsSquares, variance(0)))
	t.add("variance_sample", "The sample variance; null for one value.", of(needsSum|needsSquares, variance(1)))
	t.add("stddev", "The population standard deviation.", of(needsSum|needsSquares, rootOf(variance(0))))
	t.add("stddev_sample", "The sample standard deviation; null for one value.", of(needsSum|needsSquares, rootOf(variance(1))))
	t.add("standard_deviation", "The same as `stddev`.", *t["stddev"])
	t.add("frozen_numbers", "Whether the greatest and least are within `epsilon`.",
		kind{reads: numbers, needs: needsRange, write: frozen}, "epsilon", "min_samples")
	t.add("median", "The middle number, or the mean of the middle two.", of(needsHeld, medianBy((*view).sortedAt)))
	t.add("percentiles", "An object by percentile, interpolated linearly.",
		kind{reads: numbers, needs: needsHeld, write: percentilesBy((*view).sortedAt)}, "at")
	t.add("median_approx", "The median to within 0.5%, without keeping the values.",
		kind{reads: roundedNumbers, needs: needsBuckets, number: medianBy(roundedAt)})
	t.add("percentiles_approx", "Percentiles to within 0.5%, without keeping the values.",
		kind{reads: roundedNumbers, needs: needsBuckets, write: percentilesBy(roundedAt)}, "at")
	t.addCount("above_mean", "The numbers above the window's mean.", of(needsSum|needsHeld, aboveMean))
	t.add("histogram", "A list of counts: below the first of `bounds`, then from each bound up to the next.",
		kind{reads: histogramBuckets, needs: needsBuckets, write: histogram}, "bounds")
	t.add("first_digit_freqs", "`[count, share]` for each first significant digit, 0 to 9.",
		kind{reads: firstDigits, needs: needsBuckets, write: digitFrequencies})
	t.add("correlation", "With `other_column`, over the records that have both; null if either is constant.",
		kind{variant: correlation}, "other_column", "method")
}

func (t kindTable) declareLengths() {
	for _, length := range []struct {
		name, noun string
		reads      projector
	}{
		{"length", "characters in the text", textLengths},
		{"integer_part_length", "digits before the point", integerLengths},
		{"fractional_part_length", "decimals, less trailing zeros", fractionLengths},
	} {
		add := func(name, adjective string, needs needs, number statistic) {
			t.add(name+"_"+length.name, "The "+adjective+" number of "+length.noun+".", kind{reads: length.reads, needs: needs, number: number})
		}
		add("min", "least", needsRange, least)
		add("max", "greatest", needsRange, greatest)
		add("mean", "mean", needsSum, mean)
		add("median", "median", needsBuckets, medianBy(bucketAt))
	}
}

func (t kindTable) declareFrequencies() {
	nulls := []string{"nulls"}
	of := func(number statistic, write writer) kind {
		return kind{options: nulls, reads: values, needs: needsHeld, byFrequency: number != nil, number: number, write: write}
	}
	t.addCount("distinct", "The different values.", of(distinct, nil))
	t.addCount("unique", "The values that occur once.", of(unique, nil))
	t.add("unique_over_distinct", "The share of the different values that occur once.", of(uniqueOverDistinct, nil))
	t.add("constancy", "How often the most frequent value occurs.", of(constancy, nil))
	t["constancy"].empty = "0"
	t.add("most_frequent", "A list of the most frequent values, ascending.", of(nil, mostFrequent))
	t.add("entropy", "The Shannon entropy of the values, in bits.", of(entropy, nil))
	t.add("sorted_tuple_value", "All the values, ascending.", of(nil, sortedValues))

	sketched := kind{options: nulls, reads: values, needs: needsDistinct, empty: "0", counts: true, number: distinctEstimate}
	t.add("distinct_count_approx", "The different values: exact up to 256, then with a standard error of 1.6%.", sketched)
	t.add("distinct_fraction_approx", "That estimate as a share of the values.", *fractionOf(&sketched))
	t.add("most_frequent_approx", "`most_frequent` from 64 counters: exact up to 64 different values.",
		kind{options: nulls, reads: values, needs: needsFrequent, write: frequentEstimate})
}

func (t kindTable) declareMatches() {
	matches := func(test tester) kind {
		return kind{reads: matching(test), needs: needsSum, additive: true, number: sum}
	}
	withModes := func(test tester, reads projector) kind {
		k := matches(test)
		k.variant = func(m *Measure) *kind {
			if !m.onlyMostFrequent {
				return nil
			}
			return &kind{reads: preparing(test, reads), needs: needsHeld, empty: "0", counts: true, number: matchingModes}
		}
		return k
	}
	t.addCount("missing", "The records in which the field is absent, null, `\"\"` or `disguised`.", matches(isMissing), "disguised")
	t.addCount("in_set", "The values among `allowed_values`.", withModes(isListed, values), "allowed_values", "only_most_frequent", "nulls")
	t.addCount("in_range", "The numbers from `low` up to `high`.", withModes(isInRange, numericValues),
		"low", "high", "inclusive_low", "inclusive_high", "only_most_frequent", "nulls")
	t.addCount("regex", "The values whose text starts with a match.", matches(matchesRegex), "regex", "nulls")
	t.addCount("distinct_placeholder", "How many different `placeholders` occur.",
		kind{reads: placeholderIndexes, needs: needsBuckets, number: placeholdersSeen}, "placeholders", "nulls")
}

func (t kindTable) declareSeries() {
	of := func(reads projector, needs needs, number statistic, write writer) kind {
		return kind{reads: reads, needs: needs, timed: true, number: number, write: write}
	}
	t.add("first", "The earliest value; of several at one time, the first to arrive.", of(values, needsEnds, nil, firstValue), "time_column", "nulls")
	t.add("last", "The latest value; of several at one time, the last to arrive.", of(values, needsEnds, nil, lastValue), "time_column", "nulls")
	t.add("sorted_tuple_time", "All the values, in order of time.", of(values, needsHeld, nil, valuesInOrder), "time_column", "nulls")
	t.add("tuple", "The same as `sorted_tuple_time`.", *t["sorted_tuple_time"])
	t.add("ndarray", "The same as `sorted_tuple_time`.", *t["sorted_tuple_time"])
	t.add("monotonic", "Whether the numbers only rise, or only fall. A null that is counted breaks the order.",
		of(numericValues, needsHeld, nil, monotonic), "time_column", "direction", "strict", "nulls")
	t.add("deltas_tuple", "Each number less the one before it.", of(numericValues, needsHeld, nil, deltaList), "time_column", "edges")
	for name, summary := range map[string]func([]record.Number) record.Number{
		"min": leastOf, "max": greatestOf, "mean": meanOf, "median": medianOf,
	} {
		t.add(name+"_delta", "The "+name+" of the differences between neighbours; 0 for one value.",
			of(numericValues, needsHeld, overDeltas(summary), nil), "time_column", "edges")
	}
	t.add("best_line_fit_slope", "The least-squares slope for each unit of time; 0 if all times are equal.",
		of(numericValues, needsProducts, slope, nil), "time_column")
	t.add("time_weighted_mean", "The mean if each number holds until the next, and the last until the window's end. It starts from the value that the key carried into the window.",
		of(numericValues, needsHeld, timeWeightedMean, nil))
	t.add("freshness", "The time from the latest value to the window's end.", of(presence, needsEnds, freshness, nil), "time_column")
	t.add("longest_gap", "The longest time between neighbouring values.", of(presence, needsHeld, longestGap, nil), "time_column", "edges")
	t["freshness"].fieldless, t["longest_gap"].fieldless = true, true
	t["time_weighted_mean"].carries = true
	t["time_weighted_mean"].outlastsValues, t["longest_gap"].outlastsValues = true, true
	t.add("javascript", "What `function` returns, given the values (or whole records) in order of time, and `{start, end, times}`.",
		kind{fieldless: true, reads: wholeValues, needs: needsHeld, timed: true, write: custom}, "function", "time_column", "nulls")
	t.add("examples", "The first few records, or values of a field. It is shown only on failure unless `show` says otherwise.",
		kind{fieldless: true, reads: wholeValues, needs: needsExamples, empty: "[]", write: exampleList}, "limit")
}

func (t kindTable) declareHistories() {
	history := []string{"history", "warm_up", "learn"}
	t.add("previous", "Takes the name of a measure above it: that measure in the key's previous row.",
		kind{follows: true, remembers: true, write: previous})
	t.add("anomaly_score", "Takes the name of a measure above it: how many sample standard deviations that is from its mean "+
		"in the key's earlier windows, up to 1,000,000.", kind{follows: true, remembers: true, warmUp: 5, number: anomalyScore}, history...)
	t.add("drift", "The Kolmogorov-Smirnov distance, 0 to 1, between these numbers and those of the key's earlier windows.",
		kind{reads: numbers, needs: needsHeld, remembers: true, number: numberDrift}, history...)
	t.add("category_drift", "The total variation distance, 0 to 1, between the shares of the values here and in the key's earlier windows.",
		kind{reads: values, needs: needsHeld, remembers: true, number: categoryDrift}, append(history, "nulls")...)
}
