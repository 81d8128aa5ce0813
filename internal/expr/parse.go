package expr

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/parser/lexer"

	"github.com/weir-stream/weir/internal/record"
)

func (c *compiler) parse(source string) (ast.Node, error) {
	if strings.TrimSpace(source) == "" {
		return nil, errors.New("the expression is empty")
	}
	tokens, _ := lexer.Lex(file.NewSource(source)) // the parser reports the same error
	hidden, err := c.hideNumbers(source, tokens)
	if err != nil {
		return nil, err
	}
	tree, err := parser.Parse(hidden)
	if syntax, ok := errors.AsType[*file.Error](err); ok {
		return nil, errors.New(explainSyntax(source, syntax.Message))
	} else if err != nil {
		return nil, err
	}
	return tree.Node, nil
}

// habits are what people bring from SQL and spreadsheets, by what the parser says of them or what they wrote.
// Those are patterns, which only a mistake needs compiled.
var habits = []struct{ message, source, advice string }{
	{message: `Operator\("="\)`, advice: "write == to compare"},
	{source: `<>`, advice: "write != for <>"},
	{message: `Identifier\("(?i:and|or|not|in)"\)`, advice: "write and, or, not and in in lower case"},
	{message: `Identifier\("(?i:is)"\)`, advice: "write == nil or != nil to test for a missing value"},
	{source: `\bif\s*\(`, advice: "write a choice as CONDITION ? A : B"},
	{message: `[“”‘’]`, advice: `write text in straight quotes, as in "data"`},
	{message: `Operator\(","\)`, source: `\d,\d`, advice: "write decimals with a point, as in 0.31"},
	{message: `token EOF`, advice: "it ends too soon"},
	{message: `Identifier\(`, advice: `an operator is missing; for a field whose name has spaces, write $env["the name"]`},
}

func explainSyntax(source, message string) string {
	for _, h := range habits {
		if regexp.MustCompile(h.message).MatchString(message) && regexp.MustCompile(h.source).MatchString(source) {
			return h.advice
		}
	}
	return message
}

// notAQuantity matches a date or a code, which would be worked out as a number that nobody meant.
var notAQuantity = regexp.MustCompile(`^(\d{4}-\d\d-\d\d\b|0\d+)`)

// hideNumbers replaces each decimal literal with zeros and keeps its spelling,
// because the parser rounds fractions and refuses integers past 64 bits.
func (c *compiler) hideNumbers(source string, tokens []lexer.Token) (string, error) {
	runes := []rune(source)
	c.numbers = map[int]string{}
	for _, token := range tokens {
		if token.Kind != lexer.Number || strings.ContainsAny(token.Value, "xXoObB") {
			continue
		}
		const longestDate = len("2026-01-31 ")
		if text := notAQuantity.FindString(string(runes[token.From:min(max(token.To, token.From+longestDate), len(runes))])); text != "" {
			return "", fmt.Errorf(`%s would be taken for a number; for a date or a code write "%[1]s", or '"%[1]s"' if that is the whole expression. A number has no leading zero`, text)
		}
		c.numbers[token.From] = strings.ReplaceAll(token.Value, "_", "")
		for i := token.From; i < token.To; i++ {
			runes[i] = '0'
		}
	}
	return string(runes), nil
}

func (c *compiler) number(n *ast.IntegerNode) (record.Number, error) {
	spelling, hidden := c.numbers[n.Location().From]
	if !hidden {
		return record.Int(int64(n.Value)), nil
	}
	number, err := record.ParseNumber([]byte(spelling))
	if err != nil {
		err = errors.New(spelling + " " + err.Error())
	}
	return number, err
}
