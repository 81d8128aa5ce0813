package expr

import (
	"cmp"
	"fmt"
	"time"

	"github.com/expr-lang/expr/ast"
	"github.com/itchyny/timefmt-go"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

var timeFunctions = []Function{
	{Usage: "parseTime(text, layout?, zone?)", prepare: prepareParseTime,
		Doc: "RFC 3339 text in UTC. `layout` is strftime; `zone` applies to text with no offset."},
	{Usage: "fromUnix(number, unit)", Doc: "RFC 3339 text for a count of `\"s\"`, `\"ms\"`, `\"us\"` or `\"ns\"` since 1970.", prepare: prepareFromUnix},
	{Usage: "unix(time)", Doc: "Seconds since 1970, with their fraction.", prepare: calendar(0, func(t time.Time, _ []record.Value) record.Value {
		return record.Scaled(t.UnixNano(), -9).Value()
	})},
	{Usage: "formatTime(time, layout, zone?)", Doc: "Text in a strftime layout.", prepare: calendar(2, func(t time.Time, args []record.Value) record.Value {
		return record.Text(timefmt.Format(t, textOr(args[1], "")))
	})},
	{Usage: "year(time, zone?)", Doc: "The year.", prepare: calendarPart(time.Time.Year)},
	{Usage: "month(time, zone?)", Doc: "1 to 12.", prepare: calendarPart(func(t time.Time) int { return int(t.Month()) })},
	{Usage: "day(time, zone?)", Doc: "The day of the month.", prepare: calendarPart(time.Time.Day)},
	{Usage: "weekday(time, zone?)", Doc: "1 for Monday to 7 for Sunday.", prepare: calendarPart(func(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 })},
	{Usage: "hour(time, zone?)", Doc: "0 to 23.", prepare: calendarPart(time.Time.Hour)},
	{Usage: "minute(time, zone?)", Doc: "0 to 59.", prepare: calendarPart(time.Time.Minute)},
}

// readTime returns EndOfTime with its error for a time that is too far in the future.
func readTime(format record.TimeFormat, v record.Value) (record.Time, error) {
	t, err := format.Parse(v)
	if err == nil && t == record.EndOfTime {
		err = record.Faultf(record.BadTime, "%s is too far in the future", v.Excerpt())
	}
	return t, err
}

// readAnyTime reads a time spelled like the stream's, or in any unambiguous way.
func readAnyTime(format record.TimeFormat, v record.Value) (record.Time, error) {
	t, err := readTime(format, v)
	if err != nil && t != record.EndOfTime && format.Layout != "" {
		format.Layout = ""
		return readTime(format, v)
	}
	return t, err
}

func standardTime(format record.TimeFormat, v record.Value) (record.Value, error) {
	t, err := readTime(format, v)
	return record.TimeFormat{}.Value(t), err
}

func prepareParseTime(c *compiler, nodes []ast.Node) (implementation, error) {
	if layout, ok := nodes[1].(*ast.StringNode); ok && layout.Value != "" {
		if err := record.CheckLayout(layout.Value); err != nil {
			return nil, fmt.Errorf("the layout %q %w", layout.Value, err)
		}
	}
	repeated := c.format.Repeated
	zoneOf, err := literalOrValue(nodes[2], c.format.Zone, component.LoadZone)
	return func(args []record.Value) (record.Value, error) {
		zone, err := zoneOf(args[2])
		if err != nil {
			return record.Null(), err
		}
		return standardTime(record.TimeFormat{Layout: textOr(args[1], ""), Zone: zone, Repeated: repeated}, args[0])
	}, err
}

func prepareFromUnix(_ *compiler, nodes []ast.Node) (implementation, error) {
	unitOf, err := literalOrValue(nodes[1], "", record.ParseUnit)
	return func(args []record.Value) (record.Value, error) {
		unit, err := unitOf(args[1])
		if err != nil {
			return record.Null(), err
		}
		return standardTime(record.TimeFormat{Unit: unit}, args[0])
	}, err
}

// calendar gives f a time in the zone that argument number zoneAt names, by default the stream's, or in UTC if that is 0.
func calendar(zoneAt int, f func(t time.Time, args []record.Value) record.Value) func(*compiler, []ast.Node) (implementation, error) {
	return func(c *compiler, nodes []ast.Node) (implementation, error) {
		zoneOf := func(record.Value) (*time.Location, error) { return time.UTC, nil }
		var err error
		if zoneAt != 0 {
			zoneOf, err = literalOrValue(nodes[zoneAt], cmp.Or(c.format.Zone, time.UTC), component.LoadZone)
		}
		format := c.format
		return func(args []record.Value) (record.Value, error) {
			t, err := readAnyTime(format, args[0])
			if err != nil {
				return record.Null(), err
			}
			zone, err := zoneOf(args[zoneAt])
			return f(t.UTC().In(zone), args), err
		}, err
	}
}

func calendarPart(part func(time.Time) int) func(*compiler, []ast.Node) (implementation, error) {
	return calendar(1, func(t time.Time, _ []record.Value) record.Value { return count(part(t)) })
}
