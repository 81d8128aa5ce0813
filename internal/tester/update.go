package tester

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// A correction is what an action should have expected.
type correction struct {
	action  *action
	targets []corrected
}

type corrected struct {
	component.Entry[*component.Node]
	got  []record.Value
	same bool
}

func (c *correction) add(target component.Entry[*component.Node], got []record.Value, same bool) {
	c.targets = append(c.targets, corrected{target, got, same})
}

func (c *correction) isNeeded() bool {
	return slices.ContainsFunc(c.targets, func(target corrected) bool { return !target.same })
}

// correct rewrites expectations, and leaves the rest of the file as it was.
func (f *file) correct(corrections []correction) error {
	lines, edited := strings.Split(f.text, "\n"), false
	// An action that an alias repeats is corrected once, and later lines go first so that positions hold.
	slices.SortStableFunc(corrections, func(a, b correction) int { return cmp.Compare(b.action.at.Line, a.action.at.Line) })
	for _, c := range slices.CompactFunc(corrections, func(a, b correction) bool { return a.action.at == b.action.at }) {
		inline := false
		for _, target := range c.targets {
			if target.same {
				continue
			} else if target.Value.Kind != component.ScalarNode {
				inline = true
			} else if err := os.WriteFile(f.beside(target.Value.Text), jsonLines(target.got), 0o666); err != nil {
				return err
			}
		}
		if inline {
			var err error
			if lines, err = c.apply(lines); err != nil {
				return err
			}
			edited = true
		}
	}
	if !edited {
		return nil
	}
	text := []byte(strings.Join(lines, "\n"))
	if _, err := pipeline.ParseYAML(f.path, text); err != nil {
		return component.Usagef("cannot update %s, whose expectations share text through anchors or are laid out unusually", f.path)
	}
	return os.WriteFile(f.path, text, 0o666)
}

func jsonLines(values []record.Value) (text []byte) {
	for _, v := range values {
		text = append(v.AppendJSON(text), '\n')
	}
	return text
}

// apply replaces the lines of the action's value.
func (c *correction) apply(lines []string) ([]string, error) {
	a, first := c.action, c.action.at.Line-1
	lead, _, found := strings.Cut(lines[first], a.verb+":")
	if !found && strings.HasSuffix(strings.TrimSpace(lines[first]), "- "+a.verb) {
		lead, _, found = strings.Cut(lines[first], a.verb)
	}
	if !found || strings.Trim(lead, " -") != "" {
		return nil, a.at.Errorf("to update this, put it on a line of its own: - %s: []", a.verb)
	}
	end := first + 1
	for i := end; i < len(lines); i++ {
		text := strings.TrimSpace(lines[i])
		if text == "" || text[0] == '#' {
			continue
		}
		if indent := strings.Index(lines[i], text); indent < len(lead) || indent == len(lead) && !strings.ContainsAny(text[:1], "-]}") {
			break
		}
		end = i + 1
	}
	indent := strings.Repeat(" ", len(lead)+2)
	fresh := []string{lead + a.verb + ":"}
	for _, target := range c.targets {
		inner := indent
		if target.Name != "" {
			fresh, inner = append(fresh, indent+target.Name+":"), indent+"  "
		}
		fresh = target.appendTo(fresh, inner)
	}
	for i := 0; i < len(fresh) && strings.HasSuffix(lines[first], "\r"); i++ {
		fresh[i] += "\r"
	}
	return slices.Replace(lines, first, end, fresh...), nil
}

// appendTo adds the target's value to lines, the last of which is its name.
func (c *corrected) appendTo(lines []string, indent string) []string {
	switch last := &lines[len(lines)-1]; {
	case c.Value.Kind == component.ScalarNode:
		*last += " " + string(record.Text(c.Value.Text).AppendJSON(nil))
		return lines
	case len(c.got) == 0:
		*last += " []"
	}
	for _, v := range c.got {
		lines = append(lines, indent+"- "+string(appendFlow(nil, v)))
	}
	return lines
}

// appendFlow appends a value as YAML on one line, with quotes only around text values and unusual names.
func appendFlow(dst []byte, v record.Value) []byte {
	separator := ""
	switch v.Kind() {
	case record.KindObject:
		dst = append(dst, '{')
		for name, member := range v.Members() {
			dst, separator = append(dst, separator...), ", "
			if isWord(name.String()) {
				dst = append(dst, name.Bytes()...)
			} else {
				dst = name.AppendCanonical(dst)
			}
			dst = appendFlow(append(dst, ": "...), member)
		}
		return append(dst, '}')
	case record.KindArray:
		dst = append(dst, '[')
		for item := range v.Elements() {
			dst, separator = appendFlow(append(dst, separator...), item), ", "
		}
		return append(dst, ']')
	}
	return v.AppendCanonical(dst)
}

func isWord(name string) bool {
	return name != "" && strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
}
