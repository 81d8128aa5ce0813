package measure

import (
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// options are the settings of every kind. Each kind lists those that it takes.
type options struct {
	where     *component.Text
	precision *int
	show      string

	nulls, missing, learn       string
	per                         time.Duration
	timeColumn, otherColumn     *record.Field
	minSamples                  int
	disguised, listed           *component.Node
	low, high                   *record.Number
	inclusiveLow, inclusiveHigh bool
	onlyMostFrequent            bool
	regex                       component.Text
	function                    *component.Text
	direction, method           string
	strict, edges               bool
	epsilon                     record.Number
	ranks, bounds               []record.Number
	history, warmUp, limit      int
}

var commonOptions = []string{"where", "precision", "show"}

const (
	longestHistory = 10_000
	mostExamples   = 100
)

func (o *options) settings() []component.Setting {
	return []component.Setting{
		{Name: "where", Into: &o.where, Doc: "An expression: only the records for which it is true are measured."},
		{Name: "precision", Into: &o.precision, Doc: "Rounds to this many decimals, half to even."},
		{Name: "show", Into: &o.show, OneOf: []string{"always", "failed", "never"},
			Doc: "`never` keeps the measure for checks alone. `failed` shows it only on the `failed`, `warned` and `alarms` streams."},
		{Name: "nulls", Into: &o.nulls, Default: "skip", OneOf: []string{"skip", "count"},
			Doc: "`count` takes a missing value as a value like any other, which is in no range and matches no regex."},
		{Name: "missing", Into: &o.missing, OneOf: []string{"reject", "skip"},
			Doc: "What a record with no value does. By default it is rejected if `set` computed the field from an operand that was missing, and otherwise skipped and counted."},
		{Name: "per", Into: &o.per, Required: true, Positive: true, Doc: "The unit of time: `1h` makes gigabytes into gigabyte-hours."},
		{Name: "time_column", Into: &o.timeColumn, Doc: "A field of numbers or times to use in place of the record's time."},
		{Name: "other_column", Into: &o.otherColumn, Required: true, Doc: "The second field."},
		{Name: "method", Into: &o.method, Default: "pearson", OneOf: []string{"pearson", "spearman", "kendall", "cramer"}, Doc: "The coefficient."},
		{Name: "min_samples", Into: &o.minSamples, Default: "1", Positive: true, Doc: "The fewest values for which the result can be true."},
		{Name: "disguised", Into: &o.disguised, Doc: "More values that mean missing."},
		{Name: "placeholders", Into: &o.listed, Required: true, Doc: "The values to look for."},
		{Name: "allowed_values", Into: &o.listed, Required: true, Doc: "The members of the set."},
		{Name: "low", Into: &o.low, Signed: true, Doc: "The lower bound, if any."},
		{Name: "high", Into: &o.high, Signed: true, Doc: "The upper bound, if any."},
		{Name: "inclusive_low", Into: &o.inclusiveLow, Default: "true", Doc: "Whether `low` is in range."},
		{Name: "inclusive_high", Into: &o.inclusiveHigh, Default: "false", Doc: "Whether `high` is in range."},
		{Name: "only_most_frequent", Into: &o.onlyMostFrequent, Doc: "Counts a match only if no other value is more frequent."},
		{Name: "regex", Into: &o.regex, Required: true, Doc: "An RE2 pattern that must match at the start of the text."},
		{Name: "direction", Into: &o.direction, Default: "asc", OneOf: []string{"asc", "desc"}, Doc: "Rising or falling."},
		{Name: "strict", Into: &o.strict, Default: "true", Doc: "Whether equal neighbours break the order."},
		{Name: "epsilon", Into: &o.epsilon, Default: "0", Signed: true, Doc: "The widest spread that counts as frozen."},
		{Name: "edges", Into: &o.edges, Doc: "Reaches back to the key's last value before the window. `longest_gap` also counts the gap to the window's end and, with no earlier value, that from its start."},
		{Name: "at", Into: &o.ranks, Doc: "The percentiles, from 0 to 100. The default is 25, 50 and 75."},
		{Name: "bounds", Into: &o.bounds, Required: true, Signed: true, Doc: "Rising numbers, each of which starts a bucket."},
		{Name: "history", Into: &o.history, Default: "30", Positive: true, Doc: "How many of the key's earlier windows to compare with."},
		{Name: "warm_up", Into: &o.warmUp, Positive: true,
			Doc: "The result is null with fewer earlier windows than this. The default is 5 for `anomaly_score`, and otherwise 1."},
		{Name: "learn", Into: &o.learn, Default: "passed", OneOf: []string{"passed", "always"},
			Doc: "With `passed`, a window that fails a check on this measure is left out of its history, so a lasting fault stays an anomaly. With `always`, the history adapts to a new level."},
		{Name: "function", Into: &o.function, Required: true, Doc: "A JavaScript function, or a file whose default export is one."},
		{Name: "limit", Into: &o.limit, Default: "3", Positive: true, Doc: "How many to keep."},
	}
}

func isOption(name string) bool {
	return slices.ContainsFunc(new(options).settings(), func(s component.Setting) bool { return s.Name == name })
}

// check refuses settings that cannot go together, and fills in the defaults that depend on the kind.
func (m *Measure) check() error {
	if len(m.ranks) == 0 {
		m.ranks = []record.Number{record.Int(25), record.Int(50), record.Int(75)}
	}
	if m.warmUp == 0 {
		m.warmUp = min(m.kind.warmUp, m.history)
	}
	switch {
	case slices.Contains(m.kind.options, "low") && m.low == nil && m.high == nil:
		return m.at.Errorf("%s needs `low`, `high` or both", m.kindName)
	case m.low != nil && m.high != nil && m.low.Cmp(*m.high) > 0:
		return m.at.Errorf("`low` is above `high`")
	case slices.ContainsFunc(m.ranks, func(p record.Number) bool { return p.Cmp(record.Int(100)) > 0 }):
		return m.at.Errorf("percentiles run from 0 to 100")
	case !isRising(slices.SortedFunc(slices.Values(m.ranks), record.Number.Cmp)):
		return m.at.Errorf("a percentile is listed twice")
	case !isRising(m.bounds):
		return m.at.Errorf("each of `bounds` must be above the one before")
	case m.history > longestHistory:
		return m.at.Errorf("`history` can be at most %d windows; use longer windows", longestHistory)
	case m.kindName == "anomaly_score" && m.history < 2:
		return m.at.Errorf("`history` must be at least 2, because one window has no deviation")
	case m.warmUp > m.history:
		return m.at.Errorf("`warm_up` is more than `history`, so there would never be a result")
	case m.limit > mostExamples:
		return m.at.Errorf("`limit` can be at most %d; a `check` step can keep every failing record", mostExamples)
	case m.subject == wholeRecord && !m.kind.fieldless:
		return m.at.Errorf("%s needs a field, not the whole record", m.kindName)
	}
	return nil
}

func isRising(numbers []record.Number) bool {
	for i := 1; i < len(numbers); i++ {
		if numbers[i-1].Cmp(numbers[i]) >= 0 {
			return false
		}
	}
	return true
}
