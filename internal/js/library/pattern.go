package library

import (
	"regexp"
	"slices"
	"strings"

	"github.com/dlclark/regexp2/v2"

	"github.com/weir-stream/weir/internal/js/value"
)

// A matcher runs a pattern on ASCII text, with the package and the options that goja uses.
type matcher struct {
	compiled *regexp2.Regexp
	runes    []rune
	// names has each group's, by number, and is nil if none has one.
	names []string
}

// UnsupportedFlags are those of a pattern that only goja can use.
const UnsupportedFlags = "yd"

// NewRegExp returns the constructor RegExp, for one goroutine.
func NewRegExp() value.Value {
	const mostPatterns = 4096
	known := map[[2]string]*value.Pattern{}
	construct := func(h *value.Heap, _ value.Value, args value.Args) value.Value {
		source, flags := args.At(0), args.At(1)
		if flags.Kind() == value.KindUndefined {
			flags = value.Text("")
		}
		if !source.IsText() || !flags.IsText() {
			h.Bail()
		}
		p := known[[2]string{source.Text(), flags.Text()}]
		if p == nil {
			if len(known) == mostPatterns || strings.ContainsAny(flags.Text(), UnsupportedFlags) {
				h.Bail()
			}
			h.Borrow("((source, flags) => { new RegExp(source, flags) })", value.Undefined(), source, flags)
			p = NewPattern(strings.Clone(source.Text()), strings.Clone(flags.Text()))
			known[[2]string{p.Source, p.Flags}] = p
		}
		return h.NewPattern(p)
	}
	return (&value.Builtin{Call: construct, Construct: construct, Makes: value.KindPattern}).Value()
}

// groupOpening finds where each group opens. It also matches escapes and sets, in which a bracket opens none.
var groupOpening = regexp.MustCompile(`(?s)\\.|\[(?:\\.|[^\]\\])*\]|\(\?<([A-Za-z_]\w*)>|\(\??`)

// otherName finds a use of a group's name that withoutNames leaves.
var otherName = regexp.MustCompile(`\\k|\(\?<[^=!]`)

// withoutNames takes the names off a pattern's groups, since the package would number those last.
func withoutNames(source string) (plain string, names []string) {
	names = []string{""}
	plain = groupOpening.ReplaceAllStringFunc(source, func(part string) string {
		if part != "(" && !strings.HasPrefix(part, "(?<") {
			return part
		}
		names = append(names, strings.Trim(part, "(?<>"))
		return "("
	})
	if plain == source {
		return source, nil
	}
	return plain, names
}

// NewPattern returns a regular expression that goja has accepted.
func NewPattern(source, flags string) *value.Pattern {
	p, options := &value.Pattern{Source: source, Flags: flags}, regexp2.ECMAScript
	for flag, option := range map[string]regexp2.RegexOptions{"i": regexp2.IgnoreCase, "m": regexp2.Multiline, "s": regexp2.Singleline} {
		if strings.Contains(flags, flag) {
			options |= option
		}
	}
	plain, names := withoutNames(source)
	compiled, err := regexp2.Compile(plain, options)
	if err == nil && value.Text(source).IsASCII() && !strings.Contains(flags, "u") && !otherName.MatchString(plain) {
		p.Matcher = &matcher{compiled: compiled, names: names}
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
	found := value.Null()
	ran := eachMatch(h, pattern, text, func(match regexp2.MatchView) {
		if !isGlobal(pattern) {
			found = describeMatch(h, pattern, text, match)
			return
		}
		if found.IsNullish() {
			found = h.New(value.KindArray, 4).Value()
		}
		h.Append(found.Object(), groupOf(text, match, 0))
	})
	if !ran {
		return value.Value{}
	}
	return found
}

func matchAll(h *value.Heap, this value.Value, args value.Args) value.Value {
	pattern, list := args.At(0), h.New(value.KindArray, 4)
	ran := eachMatch(h, pattern, this, func(match regexp2.MatchView) { h.Append(list, describeMatch(h, pattern, this, match)) })
	if !ran || !isGlobal(pattern) || slices.ContainsFunc(list.Slots(), value.Value.IsNothing) {
		h.Bail()
	}
	return h.NewIterator(list.Value(), value.Values)
}

func groupOf(text value.Value, match regexp2.MatchView, group int) value.Value {
	if start, length, ok := match.GroupRange(group); ok {
		return text.Part(text.Text()[start : start+length])
	}
	return value.Undefined()
}

// isInOrder reports whether no group starts before an earlier one. goja may forget one that does.
func isInOrder(match regexp2.MatchView) bool {
	latest := 0
	for group := range match.GroupCount() {
		start, _, ok := match.GroupRange(group)
		if ok && start < latest {
			return false
		} else if ok {
			latest = start
		}
	}
	return true
}

// describeMatch returns the array that exec gives, or nothing.
func describeMatch(h *value.Heap, pattern, text value.Value, match regexp2.MatchView) value.Value {
	if !isInOrder(match) {
		return value.Value{}
	}
	list := h.New(value.KindArray, match.GroupCount())
	for group := range match.GroupCount() {
		h.Append(list, groupOf(text, match, group))
	}
	groups := value.Undefined()
	if names := pattern.Pattern().Matcher.(*matcher).names; names != nil {
		groups = h.NewPlain(len(names)).Value()
		groups.Object().Bare = true
		for group, name := range names {
			if name != "" {
				h.Define(groups.Object(), name, list.Slots()[group], value.FromData)
			}
		}
	}
	named := h.NewPlain(2)
	start, _, _ := match.GroupRange(0)
	h.Define(named, "index", value.Int(start), value.FromScript)
	h.Define(named, "groups", groups, value.FromScript)
	list.SetNamed(named)
	return list.Value()
}

// replaceMatches returns nothing for what it leaves to goja.
func replaceMatches(h *value.Heap, pattern, text value.Value, with string) value.Value {
	replaced, copied, usual := h.Buffer(), 0, true
	ran := eachMatch(h, pattern, text, func(match regexp2.MatchView) {
		start, length, _ := match.GroupRange(0)
		replaced, copied = append(replaced, text.Text()[copied:start]...), start+length
		if usual {
			replaced, usual = appendReplacement(h, replaced, with, text, match)
		}
	})
	if !ran || !usual {
		return value.Value{}
	}
	return h.NewText(append(replaced, text.Text()[copied:]...))
}

// appendReplacement knows $1 to $9, and reports false for any other use of $.
func appendReplacement(h *value.Heap, dst []byte, with string, text value.Value, match regexp2.MatchView) (_ []byte, usual bool) {
	const mostGroups = 10
	for {
		before, after, found := strings.Cut(with, "$")
		dst = append(dst, before...)
		h.CheckText(len(dst))
		if !found {
			return dst, true
		}
		if after == "" || after[0] < '1' || int(after[0]-'0') >= match.GroupCount() || match.GroupCount() > mostGroups || !isInOrder(match) {
			return dst, false
		}
		if group := groupOf(text, match, int(after[0]-'0')); group.IsText() {
			dst = append(dst, group.Text()...)
		}
		with = after[1:]
	}
}
