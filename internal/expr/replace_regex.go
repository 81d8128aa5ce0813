package expr

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"

	"github.com/weir-stream/weir/internal/record"
)

func prepareReplaceRegex(_ *compiler, nodes []ast.Node) (implementation, error) {
	pattern, err := regexpOf(nodes[1])
	if err != nil {
		return nil, err
	}
	class := classOf(pattern)
	return func(args arguments) (record.Value, error) {
		text, with := args[0].Borrowed(), textOr(args[2], "")
		if class != nil && !strings.Contains(with, "$") {
			if replaced, ok := class.replace(text, with); ok {
				return record.TextBytes(replaced), nil
			}
		}
		return record.Text(pattern.ReplaceAllString(text, with)), nil
	}, nil
}

// A characterClass is a pattern such as [^0-9] or \s+, which is what most cleaning of text uses.
type characterClass struct {
	has [utf8.RuneSelf]bool
	// repeats says that a run of its characters is one match.
	repeats bool
}

// classOf returns nil for any other pattern.
func classOf(pattern *regexp.Regexp) *characterClass {
	tree, err := syntax.Parse(pattern.String(), syntax.Perl)
	if err != nil {
		return nil
	}
	class := &characterClass{repeats: tree.Op == syntax.OpPlus && tree.Flags&syntax.NonGreedy == 0}
	if class.repeats {
		tree = tree.Sub[0]
	}
	if tree.Op != syntax.OpCharClass {
		return nil
	}
	for c := range class.has {
		class.has[c] = pattern.Match([]byte{byte(c)})
	}
	return class
}

// replace reports false for text that is not ASCII.
func (k *characterClass) replace(text, with string) (replaced []byte, ok bool) {
	replaced = make([]byte, 0, len(text))
	for i := range len(text) {
		switch c := text[i]; {
		case c >= utf8.RuneSelf:
			return nil, false
		case !k.has[c]:
			replaced = append(replaced, c)
		case !k.repeats || i == 0 || !k.has[text[i-1]]:
			replaced = append(replaced, with...)
		}
	}
	return replaced, true
}
