package streamdaq

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/dialect/draft"
	"github.com/weir-stream/weir/internal/record"
)

var instantClasses = []string{"InRange", "InRowComparison", "InSet", "Length", "Regex", "Value"}

// checkRows adds the instant checks.
func (t *task) checkRows(flow draft.Flow, s source, list []*draft.Object) draft.Flow {
	flow.Name, flow.At = t.name+" row columns", t.Where("instant_checks")
	if s.isCompact {
		flow.Step("set", draft.Pairs{"validation_errors_report", "nil"})
	} else if len(s.columns) > 0 && s.transform == "" {
		flow.Step("keep", draft.Fields(s.columns))
	}
	var checks draft.Pairs
	var assessments []assessment
	names := checkNames(list)
	for i, name := range names {
		class, p := typeOf(list[i], "check_class", "check class", instantClasses)
		if test := t.rowTest(class, p); test != "" {
			checks = append(checks, name, component.Scalar(test, list[i].At))
			continue
		}
		if other := slices.Index(names, p.Text("column")); other >= 0 && other != i {
			t.Fail(list[other].Where("name").Errorf("this check would overwrite the column %q, which the check %q reads; give it another name", names[other], name))
		}
		value := "(payload[" + draft.Quote(p.Text("column")) + "] ?? null)"
		if class == "Length" {
			value = value + " === null ? null : [...String" + value + "].length"
		}
		assessments = append(assessments, t.assess(p, name, value))
	}
	flow.Name = t.name + " rows"
	if len(checks) > 0 {
		flow.Step("check", checks)
	}
	t.runAssessments(&flow, assessments)
	return flow
}

// rowTest returns an instant check as an expression, or nothing if it needs an assessment.
func (t *task) rowTest(class string, p *draft.Object) string {
	switch class {
	case "":
		return "false"
	case "InRowComparison":
		columns := draft.Each(p.Texts("columns"), draft.Ref)
		operator := map[string]string{"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "gt": ">", "ge": ">="}[p.Choice("operator", "", "lt", "le", "eq", "ne", "gt", "ge")]
		if len(columns) != 2 {
			p.Errorf(p.Where("columns"), `"columns" takes two names`)
			return "false"
		}
		if operator == "==" || operator == "!=" {
			return strings.Join(columns, " "+operator+" ")
		}
		// Only two numbers, or two texts, have an order.
		return fmt.Sprintf(`type(%s) in ["number", "string"] && type(%[1]s) == type(%[2]s) && %[1]s %[3]s %[2]s`, counted(columns[0]), counted(columns[1]), operator)
	}
	column := draft.Ref(p.Text("column"))
	switch class {
	case "InRange":
		if number(p, "low").Cmp(number(p, "high")) > 0 {
			p.Errorf(p.Where("low"), `"low" is above "high"`)
		}
		return numeric(column) + between(column, p.Number("low"), p.Number("high"), p.Bool("inclusive_low", true), p.Bool("inclusive_high", false))
	case "InSet":
		p.List("allowed_values")
		return column + " in " + draft.JSON(p.Value("allowed_values"))
	case "Regex":
		return column + " matches " + draft.Quote("^(?:"+p.Regex("regex").String()+")")
	case "Length":
		return t.mustBe(p, aNumber, "len(string("+column+"))")
	}
	if p.Value("transformation") != nil {
		p.Errorf(p.Where("transformation"), "a transformation is a Python function; put it in an assessment, and name that in must_be")
	}
	return t.mustBe(p, anything, column)
}

// numeric starts a condition that fails, in place of rejecting the row, where a value is not a number.
func numeric(value string) string { return "type(" + value + `) == "number" && ` }

// counted takes true for 1 and false for 0, as Python does.
func counted(value string) string {
	return fmt.Sprintf(`(type(%s) == "bool" ? (%[1]s ? 1 : 0) : %[1]s)`, value)
}

func between(value, low, high string, withLow, withHigh bool) string {
	orEqual := map[bool]string{true: "="}
	return fmt.Sprintf("%s >%s %s && %[1]s <%[4]s %[5]s", value, orEqual[withLow], low, orEqual[withHigh], high)
}

const decimal = `[-+]?\d*\.?\d+`

var (
	comparisonForm = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(>=|<=|==|>|<)\s*((?i:[-+]?(?:(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf(?:inity)?)))$`)
	})
	reversedForm = regexp.MustCompile(`^([^<>=]+?)\s*(>=|<=|==|>|<)$`)
	rangeForm    = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^([\[(])(` + decimal + `)\s*,\s*(` + decimal + `)([\])])$`)
	})
)

// mustBe returns the condition on a value as an expression, or nothing if it names an assessment.
func (t *task) mustBe(o *draft.Object, r result, value string) string {
	given, at := o.Text("must_be"), o.Where("must_be")
	if t.Extensions.find(assessmentKind, given) != nil {
		return ""
	}
	text := strings.TrimSpace(given)
	if reversedForm.MatchString(text) {
		text = reversedForm.ReplaceAllString(text, "$2 $1")
		o.Note(at, "must_be %q is read as %q, as streamdaq reads it", given, text)
	}
	guard := ""
	switch r {
	case aCollection:
		o.Fail(at.Errorf("this measure gives a list or an object, so its must_be has to name an assessment"))
	case aTruth:
		guard, value = value+" != nil && ", "("+value+" ? 1 : 0)"
	case anything:
		value = counted(value)
		guard = numeric(value)
	}
	if m := comparisonForm().FindStringSubmatch(text); m != nil {
		return guard + compare(value, m[1], m[2])
	}
	if m := rangeForm().FindStringSubmatch(text); m != nil {
		low, _ := record.ParseNumber([]byte(literal(m[2])))
		high, _ := record.ParseNumber([]byte(literal(m[3])))
		if low.Cmp(high) >= 0 {
			o.Fail(at.Errorf("in must_be %q, the first bound must be below the second", given))
		}
		return guard + between(value, literal(m[2]), literal(m[3]), m[1] == "[", m[4] == "]")
	}
	o.Fail(at.Errorf(`must_be takes a comparison such as ">= 6", a range such as "[0, 10)" or the name of an assessment, not %q%s`,
		given, component.Suggest(given, t.Extensions.names(assessmentKind))))
	return "false"
}

func compare(value, operator, bound string) string {
	switch {
	case !strings.Contains(strings.ToLower(bound), "inf"):
		return value + " " + operator + " " + literal(bound)
	case operator != "==" && (operator[0] == '>') == (bound[0] == '-'):
		return value + " != nil"
	}
	return "false"
}

var bareDot = regexp.MustCompile(`\.(\D|$)`)

// literal respells one of Python's numbers for an expression.
func literal(number string) string {
	return draft.Unpadded(bareDot.ReplaceAllString(strings.ReplaceAll(strings.TrimPrefix(number, "+"), "_", ""), "$1"))
}
