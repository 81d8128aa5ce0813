package starter

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/weir-stream/weir/internal/record"
)

var numericDate = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\d\d?([-/.])\d\d?[-/.](\d{4}|\d\d)(?:(,? +|T)\d\d?:\d\d(:\d\d)?(\.\d+)?( ?[AaPp][Mm])?)?$`)
})

// layoutsFor returns the ways to read a date that needs a layout, such as 03/04/2024 10:00, day first.
func layoutsFor(text string) (layouts []string) {
	m := numericDate().FindStringSubmatch(text)
	if m == nil {
		return nil
	}
	mark, year, beforeClock, seconds, fraction, half := m[1], m[2], m[3], m[4], m[5], m[6]
	orders := []string{"%d/%m/%Y", "%m/%d/%Y"}
	switch {
	case len(year) == 2:
		orders = []string{"%d/%m/%y", "%m/%d/%y", "%y/%m/%d"}
	case mark == ".":
		return nil // that is always day first
	}
	var clock string
	if beforeClock != "" {
		clock = beforeClock + "%H:%M"
	}
	if seconds != "" {
		clock += ":%S"
	}
	if fraction != "" {
		clock += ".%f"
	}
	if half != "" {
		clock = strings.Replace(clock, "%H", "%I", 1) + half[:len(half)-len("PM")] + "%p"
	}
	for _, order := range orders {
		layouts = append(layouts, strings.ReplaceAll(order, "/", mark)+clock)
	}
	return layouts
}

// likeliestOrders returns the clocks that read as many values as best does, and read them
// otherwise than each other. Of those, it returns just one if only that gives a continuous series.
func (c *column) likeliestOrders(best *clock) []*clock {
	orders := []*clock{best}
	for _, other := range c.clocks {
		isSame := func(known *clock) bool { return slices.Equal(known.times, other.times) }
		if other.format.Layout != "" && other.read == best.read && !slices.ContainsFunc(orders, isSame) {
			orders = append(orders, other)
		}
	}
	// A series may pause for a weekend. The wrong order makes each new day a month.
	const mostUneven, clearMargin = 100, 5
	for _, order := range orders {
		own := unevenness(order.times)
		isClose := func(other *clock) bool { return other != order && unevenness(other.times) < clearMargin*own }
		if own <= mostUneven && !slices.ContainsFunc(orders, isClose) {
			return []*clock{order}
		}
	}
	return orders
}

// unevenness is the longest gap between some times, as a multiple of the usual one.
func unevenness(times []record.Time) float64 {
	times = slices.Compact(slices.Sorted(slices.Values(times)))
	var gaps []float64
	for i := 1; i < len(times); i++ {
		gaps = append(gaps, float64(times[i])-float64(times[i-1]))
	}
	if len(gaps) == 0 {
		return 1
	}
	slices.Sort(gaps)
	return gaps[len(gaps)-1] / gaps[(len(gaps)-1)/2]
}
