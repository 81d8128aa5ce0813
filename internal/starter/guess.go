package starter

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weir-stream/weir/internal/record"
)

// A clock is one way to read a column as times, and how well it has done.
type clock struct {
	format           record.TimeFormat
	read, failed     int
	earliest, latest record.Time
	// rises and falls count the times that are after and before the previous one.
	rises, falls int
	previous     record.Time
	// times holds those that were read, if the format has a layout.
	times []record.Time
}

var (
	// Numbers are taken for times only from here on, so that no two units fit.
	plausibleFrom = record.TimeOf(time.Date(1995, 1, 1, 0, 0, 0, 0, time.UTC))
	// A run rejects times in the future, such as those of expiry. The day allows for a local clock that is read as UTC.
	plausibleUntil = record.TimeOf(time.Now().Add(24 * time.Hour))
)

// clocksFor returns the readings worth trying on a column that starts with v, best first.
func clocksFor(v record.Value) (clocks []*clock) {
	if _, isNumber, _ := v.Number(); isNumber {
		for _, unit := range record.Units {
			clocks = append(clocks, &clock{format: record.TimeFormat{Unit: record.Unit(unit)}})
		}
		return append(clocks, &clock{format: record.TimeFormat{SpreadsheetDays: true}})
	}
	for _, layout := range layoutsFor(v.String()) {
		clocks = append(clocks, &clock{format: record.TimeFormat{Layout: layout}})
	}
	return append(clocks, new(clock))
}

func (c *clock) isNumeric() bool { return c.format.Unit != "" || c.format.SpreadsheetDays }

func (c *clock) observe(v record.Value) {
	if patience := 20; c.failed > patience+c.read {
		return
	}
	t, err := c.format.Parse(v)
	if err != nil || t > plausibleUntil || c.isNumeric() && t < plausibleFrom {
		c.failed++
		return
	}
	c.read++
	if c.read == 1 {
		c.earliest, c.latest = t, t
	} else if t > c.previous {
		c.rises++
	} else if t < c.previous {
		c.falls++
	}
	if c.format.Layout != "" && t != c.previous {
		c.times = append(c.times, t)
	}
	c.earliest, c.latest, c.previous = min(c.earliest, t), max(c.latest, t), t
}

// followsRecords reports whether the times mostly run one way, as those of events do and dates of birth do not.
func (c *clock) followsRecords() bool { return max(c.rises, c.falls) > 3*min(c.rises, c.falls) }

var (
	timeName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i:time|date|epoch|(^|[^a-z])(ts|t|at|when|created|updated)$)|[a-z]At$`)
	})
	flagValue = regexp.MustCompile(`(?i)^"?(true|false|yes|no|on|off|[tfyn01])"?$`)
	keyName   = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i:(^|[^a-z])(id|key|name)$|device|sensor|meter$|host|user|customer|account|tenant)|[a-z]I[dD]$`)
	})
)

// clock returns the best way to read the column as times, or nil.
func (c *column) clock() *clock {
	best := slices.MaxFunc(c.clocks, func(a, b *clock) int { return a.read - b.read })
	// Counters and identifiers can be as large as times are, so a number also needs a telling name.
	if !nearlyAll(best.read, c.values) || best.isNumeric() && !timeName().MatchString(c.name) {
		return nil
	}
	return best
}

// timeColumn returns the column of times that tells most records apart, preferring those that are in order, or nil.
func (p *Profile) timeColumn() (best *column) {
	rank := func(c *column) int {
		if c.clock().followsRecords() {
			return mostRecords + len(c.distinct)
		}
		return len(c.distinct)
	}
	for _, c := range p.columns {
		if c.clock() != nil && p.isUsual(c) && (best == nil || rank(c) > rank(best)) {
			best = c
		}
	}
	return best
}

// keyColumns returns the columns that could be keys, the likeliest first.
func (p *Profile) keyColumns() (keys []*column) {
	for _, c := range p.columns {
		repeats := len(c.distinct) > 1 && len(c.distinct)*2 <= c.values
		clashes := c.name == "window_start" || c.name == "window_end"
		if repeats && !clashes && !c.isFlag() && p.isUsual(c) && c.clock() == nil && !c.isQuantity() {
			keys = append(keys, c)
		}
	}
	// A key with too few records of its own makes poor windows, whatever its name.
	rank := func(c *column) (rank int) {
		if len(c.distinct)*10 <= c.values {
			rank += 2 * mostRecords
		}
		if keyName().MatchString(c.name) {
			rank += mostRecords
		}
		return rank + len(c.distinct)
	}
	slices.SortStableFunc(keys, func(a, b *column) int { return rank(b) - rank(a) })
	return keys
}

// idColumn returns a column that seems to identify each record, or nil.
func (p *Profile) idColumn() *column {
	for _, c := range p.columns {
		if strings.HasSuffix(strings.ToLower(c.name), "id") && c.values == p.records && nearlyAll(len(c.distinct), c.values) {
			return c
		}
	}
	return nil
}

// isFlag reports whether the column says only yes or no.
func (c *column) isFlag() bool {
	isOther := func(json string) bool { return !flagValue.MatchString(json) }
	return len(c.categories) == len(c.distinct) && !slices.ContainsFunc(c.categories, isOther) && !keyName().MatchString(c.name)
}

// isCounter reports whether the column's numbers rise within each value of key, which may be nil. A rare fall is taken for a restart.
func (c *column) isCounter(key *column) bool {
	const leastRises, risesToAFall = 4, 200
	last := map[string]record.Number{}
	rises, falls, byOne := 0, 0, 0
	for number := 1; number <= sampledRecords; number++ {
		n, present, _ := c.samples[number].Number()
		if !present {
			continue
		}
		var series string
		if key != nil {
			series = key.samples[number].String()
		}
		if before, seen := last[series]; seen && n.Cmp(before) < 0 {
			falls++
		} else if seen && n.Cmp(before) > 0 {
			rises++
			if n.Sub(before).Cmp(record.Int(1)) == 0 {
				byOne++
			}
		}
		last[series] = n
	}
	// One that only ever rises by 1 numbers the rows.
	return c.isQuantity() && c.least.Sign() >= 0 && rises >= leastRises && falls*risesToAFall <= rises && byOne < rises
}

func (c *column) isQuantity() bool {
	return c.numbers*2 > c.values && nearlyAll(c.values-c.notNumbers, c.values) && c.clock() == nil && (c.fractions > 0 || !keyName().MatchString(c.name))
}

func (c *column) isEnumeration() bool {
	return len(c.categories) == len(c.distinct) && c.values >= 5*len(c.distinct) && !c.isQuantity() && c.clock() == nil
}

// windowFor returns a round length in which each key has about ten records or more.
func windowFor(c *clock, keys int) string {
	const wanted = 10
	needed := (float64(c.latest) - float64(c.earliest)) / float64(c.read) * float64(keys) * wanted
	for _, length := range []struct {
		name string
		time.Duration
	}{{"1m", time.Minute}, {"10m", 10 * time.Minute}, {"1h", time.Hour}, {"6h", 6 * time.Hour}, {"1d", 24 * time.Hour}} {
		if needed <= float64(length.Duration) {
			return length.name
		}
	}
	return "7d"
}

// bounds returns round numbers well clear of those seen. Values that were never negative are expected to stay so.
func (c *column) bounds() (low, high record.Number) {
	margin := c.greatest.Sub(c.least)
	if margin.Sign() == 0 {
		margin = c.least.Abs().Add(record.Int(1))
	}
	margin = margin.Mul(record.Scaled(5, -1))
	whole, fraction, _ := strings.Cut(margin.String(), ".")
	places := 1 - len(whole)
	if whole == "0" {
		places = 1 + len(fraction) - len(strings.TrimLeft(fraction, "0"))
	}
	low, high = c.least.Sub(margin).Round(int32(places), record.Floor), c.greatest.Add(margin).Round(int32(places), record.Ceiling)
	if c.least.Sign() >= 0 && low.Sign() < 0 {
		low = record.Number{}
	}
	return low, high
}
