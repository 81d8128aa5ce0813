package expr

import (
	"cmp"
	"fmt"
	"time"

	"github.com/expr-lang/expr/ast"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

var timeFunctions = []Function{
	{Usage: "parseTime(text, layout?, zone?)", prepare: prepareParseTime,
		Doc: "RFC 3339 text in UTC. `layout` is strftime; `zone` applies to text with no offset."},
	{Usage: "fromUnix(number, unit)", Doc: "RFC 3339 text for a count of `\"s\"`, `\"ms\"`, `\"us\"` or `\"ns\"` since 1970.", prepare: prepareFromUnix},
	{Usage: "unix(time)", Doc: "Seconds since 1970, with their fraction.", compile: compileUnix},
	{Usage: "formatTime(time, layout, zone?)", Doc: "Text in a strftime layout.", compile: compileFormatTime},
	{Usage: "year(time, zone?)", Doc: "The year.", compile: calendarPart(time.Time.Year)},
	{Usage: "month(time, zone?)", Doc: "1 to 12.", compile: calendarPart(func(t time.Time) int { return int(t.Month()) })},
	{Usage: "day(time, zone?)", Doc: "The day of the month.", compile: calendarPart(time.Time.Day)},
	{Usage: "weekday(time, zone?)", Doc: "1 for Monday to 7 for Sunday.", compile: calendarPart(func(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 })},
	{Usage: "hour(time, zone?)", Doc: "0 to 23.", compile: calendarPart(time.Time.Hour)},
	{Usage: "minute(time, zone?)", Doc: "0 to 59.", compile: calendarPart(time.Time.Minute)},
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
	return func(args arguments) (record.Value, error) {
		zone, err := zoneOf(args[2])
		if err != nil {
			return record.Null(), err
		}
		return standardTime(record.TimeFormat{Layout: textOr(args[1], ""), Zone: zone, Repeated: repeated}, args[0])
	}, err
}

func prepareFromUnix(_ *compiler, nodes []ast.Node) (implementation, error) {
	unitOf, err := literalOrValue(nodes[1], "", record.ParseUnit)
	return func(args arguments) (record.Value, error) {
		unit, err := unitOf(args[1])
		if err != nil {
			return record.Null(), err
		}
		return standardTime(record.TimeFormat{Unit: unit}, args[0])
	}, err
}

// A timeEvaluator gives a time, unless its operand is nil.
type timeEvaluator func(r *record.Record) (t record.Time, present bool, err error)

func isOwnTime(node ast.Node) bool {
	name, ok := node.(*ast.IdentifierNode)
	return ok && name.Value == "$time"
}

func (c *compiler) timeOperand(node ast.Node) timeEvaluator {
	if isOwnTime(node) {
		return func(r *record.Record) (record.Time, bool, error) { return r.Time, true, nil }
	}
	eval, format := c.terms[node].eval, c.format
	return func(r *record.Record) (record.Time, bool, error) {
		v, err := eval(r)
		if err != nil || v.IsNil() {
			return 0, false, err
		}
		t, err := readAnyTime(format, v)
		return t, err == nil, err
	}
}

// zoneOperand gives the zone that an argument names, by default the stream's.
func (c *compiler) zoneOperand(node ast.Node) (func(*record.Record) (*time.Location, error), error) {
	zoneOf, err := literalOrValue(node, cmp.Or(c.format.Zone, time.UTC), component.LoadZone)
	eval := c.terms[node].eval
	if err == nil && allLiteral([]ast.Node{node}) {
		name, _ := eval(nil) // compiling it met any error
		zone, err := zoneOf(name)
		return func(*record.Record) (*time.Location, error) { return zone, err }, nil
	}
	return func(r *record.Record) (*time.Location, error) {
		name, err := eval(r)
		if err != nil {
			return nil, err
		}
		return zoneOf(name)
	}, err
}

// inZone compiles a function of a time and a zone.
func (c *compiler) inZone(timeNode, zoneNode ast.Node, f func(*record.Record, record.Time, *time.Location) (record.Value, error)) (evaluator, error) {
	timeOf := c.timeOperand(timeNode)
	zoneOf, err := c.zoneOperand(zoneNode)
	if err == nil && isOwnTime(timeNode) && allLiteral([]ast.Node{zoneNode}) {
		if zone, err := zoneOf(nil); err == nil {
			return func(r *record.Record) (record.Value, error) { return f(r, r.Time, zone) }, nil
		}
	}
	return func(r *record.Record) (record.Value, error) {
		t, present, err := timeOf(r)
		if !present {
			return record.Null(), err
		}
		zone, err := zoneOf(r)
		if err != nil {
			return record.Null(), err
		}
		return f(r, t, zone)
	}, err
}

func compileUnix(c *compiler, nodes []ast.Node) (evaluator, error) {
	timeOf := c.timeOperand(nodes[0])
	return func(r *record.Record) (record.Value, error) {
		switch t, present, err := timeOf(r); {
		case !present:
			return record.Null(), err
		case t%1e6 == 0: // a short coefficient leaves room for arithmetic
			return record.Scaled(int64(t/1e6), -3).Value(), nil
		default:
			return record.Scaled(int64(t), -9).Value(), nil
		}
	}, nil
}

func calendarPart(part func(time.Time) int) func(*compiler, []ast.Node) (evaluator, error) {
	return func(c *compiler, nodes []ast.Node) (evaluator, error) {
		return c.inZone(nodes[0], nodes[1], func(_ *record.Record, t record.Time, zone *time.Location) (record.Value, error) {
			return count(part(t.Clock(zone))), nil
		})
	}
}
