package normalizer

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/dialect/draft"
)

// ArithmeticMapper's equations are in the language of the parsii library, where
// a truth is 1 or 0 and a sign binds more tightly than a power.

const pi = "3.141592653589793"

var (
	equationToken = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[\pL_][\pL\pN_]*|\*\*|[<>!]=|&&|\|\||\S`)
	})
	equationValue = regexp.MustCompile(`^\.?\d`)
	smallPower    = regexp.MustCompile(`^\(*-?\d{1,2}\)*$`)
	constants     = map[string]string{"pi": pi, "euler": "2.718281828459045"}
)

// operators are by rising precedence. Each has a format for its two operands.
var operators = []map[string]string{
	{"&&": "(%s == 1 && %s == 1 ? 1 : 0)", "||": "(%s == 1 || %s == 1 ? 1 : 0)"},
	{
		"<": "(%s < %s ? 1 : 0)", "<=": "(%s <= %s ? 1 : 0)", ">": "(%s > %s ? 1 : 0)", ">=": "(%s >= %s ? 1 : 0)",
		"=": "(%s == %s ? 1 : 0)", "!=": "(%s != %s ? 1 : 0)",
	},
	{"+": "%s + %s", "-": "%s - %s"},
	{"*": "%s * %s", "/": "%s / %s", "%": "%s %% %s"},
	{"^": "pow(%s, %s)", "**": "pow(%s, %s)"},
}

// comparisons is their place among the operators.
const comparisons = 1

var quotient = regexp.MustCompile(` / |\*\* \(+-`)

// settled rounds away the error in a quotient's 34th digit, so that a/3*3 is a again for any a of up to 15 digits.
func settled(value string) string {
	if quotient.MatchString(value) {
		return "round(" + value + ", 18)"
	}
	return value
}

// functions holds a format for each function's arguments.
var functions = map[string]string{
	"sin": "sin(%s)", "cos": "cos(%s)", "tan": "tan(%s)", "sinh": "sinh(%s)", "cosh": "cosh(%s)", "tanh": "tanh(%s)",
	"asin": "asin(%s)", "acos": "acos(%s)", "atan": "atan(%s)", "atan2": "atan2(%s, %s)",
	"deg": "round((%s) * 180 / " + pi + ", 13)", "rad": "round((%s) * " + pi + " / 180, 15)",
	"abs": "abs(%s)", "sign": "sign(%s)", "floor": "floor(%s)", "ceil": "ceil(%s)", "round": "floor(%s + 0.5)",
	"exp": "exp(%s)", "ln": "ln(%s)", "log": "log10(%s)", "sqrt": "sqrt(%s)", "pow": "pow(%s, %s)",
	"min": "min(%s, %s)", "max": "max(%s, %s)", "if": "(%s != 0 ? %s : %s)",
}

const longestEquation = 2000

// An equation is parsed by recursive descent, straight into an expression.
type equation struct {
	tokens, fields []string
	err            error
}

func translateEquation(text string, fields []string) (string, error) {
	e := &equation{tokens: equationToken().FindAllString(text, longestEquation+1), fields: fields}
	if len(e.tokens) > longestEquation {
		return "", fmt.Errorf("it has over %d parts", longestEquation)
	}
	result := e.binary(0)
	e.expect("")
	return result, e.err
}

func (e *equation) fail(format string, args ...any) string {
	e.tokens = nil
	if e.err == nil {
		e.err = fmt.Errorf(format, args...)
	}
	return ""
}

// peek returns the next token, which is empty at the end.
func (e *equation) peek() string {
	if len(e.tokens) == 0 {
		return ""
	}
	return e.tokens[0]
}

func (e *equation) next() string {
	token := e.peek()
	e.tokens = e.tokens[min(1, len(e.tokens)):]
	return token
}

func (e *equation) expect(wanted string) {
	if token := e.next(); token != wanted && token == "" {
		e.fail("%s is missing at the end", wanted)
	} else if token != wanted {
		e.fail("%s is out of place", token)
	}
}

func (e *equation) binary(level int) string {
	if level == len(operators) {
		return e.operand()
	}
	left := e.binary(level + 1)
	for operators[level][e.peek()] != "" {
		format := operators[level][e.next()]
		right := e.binary(level + 1)
		if level == len(operators)-1 && smallPower.MatchString(right) {
			format = "(%s ** %s)" // which keeps more digits
		}
		if level == comparisons {
			left, right = settled(left), settled(right)
		}
		left = fmt.Sprintf(format, left, right)
	}
	return left
}

func (e *equation) operand() string {
	switch token := e.next(); {
	case token == "":
		return e.fail("it ends too soon")
	case token == "-" || token == "+":
		return "(" + token + e.operand() + ")"
	case token == "(":
		defer e.expect(")")
		return "(" + e.binary(0) + ")"
	case token == "|":
		defer e.expect("|")
		return "abs(" + e.binary(0) + ")"
	case equationValue.MatchString(token):
		return draft.Unpadded(strings.TrimSuffix(token, "."))
	case e.peek() == "(":
		return e.call(token)
	case slices.Contains(e.fields, token):
		return draft.Ref(token)
	case constants[token] != "":
		return constants[token]
	default:
		return e.fail("%s is not among its dimensions%s", token, component.Suggest(token, e.fields))
	}
}

func (e *equation) call(name string) string {
	format := functions[name]
	if format == "" {
		return e.fail("unknown function %q%s", name, component.Suggest(name, slices.Sorted(maps.Keys(functions))))
	}
	var args []any
	for before := "("; len(args) < strings.Count(format, "%s"); before = "," {
		e.expect(before)
		arg := e.binary(0)
		if name == "floor" || name == "ceil" || name == "round" {
			arg = settled(arg)
		}
		args = append(args, arg)
	}
	e.expect(")")
	return fmt.Sprintf(format, args...)
}
