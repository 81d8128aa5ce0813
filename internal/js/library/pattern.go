package library

import (
	"strings"

	"github.com/dlclark/regexp2/v2"

	"github.com/weir-stream/weir/internal/js/value"
)

// A matcher runs a pattern on ASCII text, with the package and the options that goja uses.
type matcher struct {
	compiled *regexp2.Regexp
	runes    []rune
}

// NewPattern returns a regular expression that goja has accepted.
func NewPattern(source, flags string) *value.Pattern {
	p, options := &value.Pattern{Source: source, Flags: flags}, regexp2.ECMAScript
	for flag, option := range map[string]regexp2.RegexOptions{"i": regexp2.IgnoreCase, "m": regexp2.Multiline, "s": regexp2.Singleline} {
		if strings.Contains(flags, flag) {
			options |= option
		}
	}
	if compiled, err := regexp2.Compile(source, options); err == nil && value.Text(source).IsASCII() && !strings.Contains(flags, "u") {
		p.Matcher = &matcher{compiled: compiled}
	}
	return p
}

func isGlobal(pattern value.Value) bool { return strings.Contains(pattern.Pattern().Flags, "g") }

// eachMatch visits the first match or, for a global pattern, all. It reports false if goja must do that.
func eachMatch(h *value.Heap, pattern, text value.Value, visit func(regexp2.MatchView)) bool {
	if pattern.Kind() != value.KindPattern || pattern.Pattern().Matcher == nil || !text.IsASCII() {
		return false
	}
	const usualCost = 20
	m, all := pattern.Pattern().Matcher.(*matcher), isGlobal(pattern)
	h.Spend(usualCost + len(text.Text()))
	m.runes = m.runes[:0]
	for _, c := range []byte(text.Text()) {
		m.runes = append(m.runes, rune(c))
	}
	err := m.compiled.FindRunesMatches(m.runes, 0, func(match regexp2.MatchView) bool {
		visit(match)
		return all
	})
	if err != nil {
		h.Bail()
	}
	return true
}

// stateless bails out for a pattern that would remember where it last matched.
func stateless(h *value.Heap, pattern value.Value) value.Value {
	if isGlobal(pattern) {
		h.Bail()
	}
	return pattern
}

func test(h *value.Heap, this value.Value, args value.Args) value.Value {
	text, found := h.ToText(args.At(0)), false
	if !eachMatch(h, stateless(h, this), text, func(regexp2.MatchView) { found = true }) {
		return h.Borrow("RegExp.prototype.test", this, text)
	}
	return value.Bool(found)
}

func exec(h *value.Heap, this value.Value, args value.Args) value.Value {
	text := h.ToText(args.At(0))
	if result := matches(h, stateless(h, this), text); !result.IsNothing() {
		return result
	}
	return h.Borrow("RegExp.prototype.exec", this, text)
}

// matches lists a match and its groups or, for a global pattern, each match. It returns nothing for what it leaves to goja.
func matches(h *value.Heap, pattern, text value.Value) value.Value {
	list, inOrder := h.New(value.KindArray, 4), true
	list.Bare = true
	ran := eachMatch(h, pattern, text, func(match regexp2.MatchView) {
		count, latest := match.GroupCount(), 0
		if isGlobal(pattern) {
			count = 1
		}
		for group := range count {
			item := value.Undefined()
			if start, length, ok := match.GroupRange(group); ok {
				// goja forgets a group that ends before an earlier one starts.
				item, inOrder, latest = text.Part(text.Text()[start:start+length]), inOrder && start >= latest, start
			}
			h.Append(list, item)
		}
	})
	switch {
	case !ran || !inOrder:
		return value.Value{}
	case len(list.Slots()) == 0:
		return value.Null()
	}
	return list.Value()
}

// replaceMatches takes a replacement with no $ in it. It returns nothing for what it leaves to goja.
func replaceMatches(h *value.Heap, pattern, text value.Value, with string) value.Value {
	replaced, copied := h.Buffer(), 0
	if !eachMatch(h, pattern, text, func(match regexp2.MatchView) {
		start, length, _ := match.GroupRange(0)
		replaced, copied = append(append(replaced, text.Text()[copied:start]...), with...), start+length
		h.CheckText(len(replaced))
	}) {
		return value.Value{}
	}
	return h.NewText(append(replaced, text.Text()[copied:]...))
}
