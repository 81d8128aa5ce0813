package normalizer

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/dialect/draft"
	"github.com/weir-stream/weir/internal/record"
)

var filterClasses = []string{
	"AndFilter", "ContainsDimensionFilter", "FieldFilter", "IsListFilter", "IsStringFilter",
	"MultiValueFieldFilter", "NumberComparingFilter", "OrFilter", "StartWithFilter",
}

// condition returns a filter function as an expression.
func condition(function *draft.Object) string {
	class, properties := open(function, filterClasses, "filter class")
	if given := function.Value("properties"); given == nil || len(given.Entries) == 0 {
		function.Errorf(function.At, "a filter needs properties")
	}
	return matching(class, properties)
}

func matching(class string, p *draft.Object) string {
	holds := test(class, p)
	if !p.Bool("__MATCH", true) {
		return "not (" + holds + ")"
	}
	return holds
}

func test(class string, p *draft.Object) string {
	switch class {
	case "FieldFilter":
		return equals(keyOrField(p.TextOr("dimension", recordKey)), p.Value("value"))
	case "MultiValueFieldFilter":
		return oneOf(keyOrField(p.TextOr("dimension", recordKey)), p.List("values"))
	case "ContainsDimensionFilter":
		return joined(draft.Each(p.Texts("dimensions"), has), " && ")
	case "StartWithFilter":
		return keyOrField(p.Text("dimension")) + " startsWith " + draft.Quote(p.Text("startWith"))
	case "IsListFilter":
		return isType(draft.Ref(p.Text("dimension")), "array")
	case "IsStringFilter":
		return isType(draft.Ref(p.Text("dimension")), "string")
	case "NumberComparingFilter":
		return comparing(p)
	case "AndFilter":
		return joined(draft.Each(p.Objects("filters"), condition), " && ")
	case "OrFilter":
		return joined(draft.Each(p.Objects("filters"), condition), " || ")
	}
	return "false"
}

func keyOrField(name string) string {
	if name == recordKey {
		return "$key"
	}
	return draft.Ref(name)
}

func has(field string) string        { return "has(" + draft.Ref(field) + ")" }
func present(field string) string    { return draft.Ref(field) + " != nil" }
func isType(ref, name string) string { return fmt.Sprintf("type(%s) == %q", ref, name) }

// joined puts an operator between conditions. No conditions are false.
func joined(conditions []string, operator string) string {
	for i, c := range conditions {
		if len(conditions) > 1 && strings.Contains(c, " || ") {
			conditions[i] = "(" + c + ")"
		}
	}
	return cmp.Or(strings.Join(conditions, operator), "false")
}

// isOnlyText reports whether a value is text that == finds equal to nothing else.
func isOnlyText(value *draft.Node) bool {
	return value.Kind == component.ScalarNode && !record.IsNumber([]byte(value.Text)) &&
		!strings.EqualFold(value.Text, "true") && !strings.EqualFold(value.Text, "false")
}

// equals compares as Java does, to which 1, 1.0 and "1" are three values.
func equals(ref string, value *draft.Node) string {
	literal := draft.JSON(value)
	switch {
	case draft.IsNull(value):
		return ref + " == nil"
	case value.Kind != component.ScalarNode || isOnlyText(value):
		return ref + " == " + literal
	case value.Quoted:
		return isType(ref, "string") + " && " + ref + " == " + literal
	case draft.IsNumber(value) && strings.ContainsAny(literal, ".eE"):
		return fmt.Sprintf(`%s && %s == %s && string(%[2]s) matches "[.eE]"`, isType(ref, "number"), ref, literal)
	}
	return "toJSON(" + ref + ") == " + draft.Quote(literal)
}

func oneOf(ref string, values []*draft.Node) string {
	var texts, tests []string
	for _, value := range values {
		if isOnlyText(value) {
			texts = append(texts, draft.JSON(value))
		} else if !draft.IsNull(value) {
			tests = append(tests, equals(ref, value))
		}
	}
	if len(texts) > 0 {
		tests = append(tests, ref+" in ["+strings.Join(texts, ", ")+"]")
	}
	return joined(tests, " || ")
}

func comparing(p *draft.Object) string {
	first, second := draft.Ref(p.Text("firstComparableDimension")), p.Text("secondComparable")
	tests := []string{isType(first, "number")}
	if !draft.IsNumber(p.Value("secondComparable")) {
		second = draft.Ref(second)
		tests = append(tests, isType(second, "number"))
	}
	operator := map[string]string{"GREATER": " > ", "LOWER": " < "}[p.Choice("condition", "GREATER", "GREATER", "LOWER")]
	return joined(append(tests, first+operator+second), " && ")
}
