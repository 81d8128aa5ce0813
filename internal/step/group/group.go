// Package group is the `group` step.
package group

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/expr"
	"github.com/weir-stream/weir/internal/record"
)

// Spec declares the step.
var Spec = component.Spec[component.Step]{
	Kind:    "group",
	Summary: "Puts each record in a group.",
	Doc: "It sets `$meta.group` to the group's name. A later `dedup` compares records only within a group, " +
		"statistics are kept by group, and an output's path can have `{group}`.",
	Example: `
steps:
  - group: {by: region, groups: [north, south]}
  - name: by file name
    group: {by: $meta.file, pattern: '^CDR_([A-Z]+)_', groups: [default, EAST, WEST]}`,
	New: func() component.Builder[component.Step] { return new(config) },
}

type config struct {
	by, pattern component.Text
	groups      *component.Node
	unknown     string
}

func (c *config) Settings() []component.Setting {
	return []component.Setting{
		{Name: "by", Into: &c.by, Main: true,
			Doc: "An expression that gives a group's name, or its number (`00` to `99`, in listed order). Nil, or no expression, means `00`."},
		{Name: "pattern", Into: &c.pattern,
			Doc: "A regular expression whose first group takes the name out of `by`. With no match, the group is `default` if that is listed, and otherwise `00`."},
		{Name: "groups", Into: &c.groups,
			Doc: "A list of names, or the path of a `groups.cfg`. Without it, every value of `by` is a group."},
		{Name: "unknown", Into: &c.unknown, Default: "reject", OneOf: []string{"reject", "stop", "default"},
			Doc: "What a value that is no listed group does: reject the record as `unknown_group`, stop the run, or go where no match goes."},
	}
}

func (c *config) Build(b *component.Build) (_ component.Step, err error) {
	rules := &rules{unknown: c.unknown}
	if rules.list, err = loadList(c.groups, b); err != nil {
		return component.Step{}, err
	}
	if c.by.Value != "" {
		if rules.by, err = expr.Compile(c.by, b); err != nil {
			return component.Step{}, err
		}
		rules.byField = rules.by.SoleField()
	}
	if c.pattern.Value != "" {
		switch rules.pattern, err = regexp.Compile(c.pattern.Value); {
		case err != nil:
			return component.Step{}, c.pattern.At.Errorf("`pattern` is not a regular expression: %v", err)
		case rules.by == nil || rules.pattern.NumSubexp() == 0:
			return component.Step{}, c.pattern.At.Errorf("`pattern` needs `by`, and brackets around the part that names the group")
		}
	}
	return component.Step{
		NewTransform: func() component.Transform { return &transform{rules: rules, known: map[string]*record.Extra{}} },
		Flow:         component.Flow{Kind: component.Edits},
		Groups:       true,
		Expected:     rules.list.expected,
	}, nil
}

type rules struct {
	by      *expr.Expr
	byField *record.Field
	pattern *regexp.Regexp
	list    *list
	unknown string
}

// nameOf returns the group for the text that `by` gave.
func (g *rules) nameOf(text string) (string, error) {
	captured := g.pattern != nil && text != ""
	if captured {
		match := g.pattern.FindStringSubmatch(text)
		if match == nil || match[1] == "" {
			return g.list.fallback(), nil
		}
		text = match[1]
	}
	name, listed := g.list.find(text)
	// What a pattern captures is a name, never a position in the list.
	if listed && (!captured || name == text) {
		return name, nil
	}
	problem := fmt.Sprintf("%s is not a group; the groups are %s", record.Text(text).Excerpt(), g.list)
	switch g.unknown {
	case "default":
		return g.list.fallback(), nil
	case "stop":
		return "", errors.New(problem)
	}
	return "", record.Faultf(record.UnknownGroup, "%s", problem)
}

type transform struct {
	*rules
	// known holds, by the text of `by`, the metadata that a group's records share.
	known map[string]*record.Extra
	// recent is a faster way to some of those.
	recent [64]struct {
		text  string
		extra *record.Extra
	}
}

// What a worker remembers is bounded, since values come from outside.
const maxKnown, maxKnownText = 4096, 256

func (t *transform) Process(out *component.Emitter, r *record.Record) error {
	text, err := t.textOf(r)
	if err != nil {
		return err
	}
	extra, err := t.extraOf(text)
	if err != nil {
		return err
	}
	if r.Extra != nil {
		extra = joined(r.Extra, extra)
	}
	r = out.Copy(r)
	r.Extra = extra
	out.Pass(component.Main, r)
	return nil
}

func (t *transform) extraOf(text []byte) (*record.Extra, error) {
	recent := &t.recent[xxh3.Hash(text)%uint64(len(t.recent))]
	if recent.extra != nil && recent.text == string(text) {
		return recent.extra, nil
	} else if extra := t.known[string(text)]; extra != nil {
		return extra, nil
	}
	name, err := t.nameOf(string(text))
	if err != nil {
		return nil, err
	}
	extra := record.ExtraWith("group", record.Text(name))
	if len(t.known) == maxKnown {
		clear(t.known)
	}
	if len(text) <= maxKnownText {
		recent.text, recent.extra = string(text), extra
		t.known[recent.text] = extra
	}
	return extra, nil
}

func (t *transform) textOf(r *record.Record) ([]byte, error) {
	if t.by == nil {
		return nil, nil
	}
	if t.byField != nil {
		if text, ok := t.byField.OwnText(r); ok {
			return text, nil
		}
	}
	switch v, err := t.by.Eval(r); {
	case err != nil || v.IsNil():
		return nil, err
	case v.Kind() == record.KindObject || v.Kind() == record.KindArray:
		return nil, record.Faultf(record.BadValue, "%s cannot name a group", v.Excerpt())
	default:
		return v.Bytes(), nil
	}
}

// joined adds a group to the key and metadata that a record already has.
func joined(own, group *record.Extra) *record.Extra {
	meta := append([]byte(nil), group.Meta[:len(group.Meta)-1]...)
	for name, v := range record.JSON(own.Meta).Members() {
		if string(name.Bytes()) != "group" {
			meta = record.AppendMember(meta, name, v)
		}
	}
	return &record.Extra{Key: own.Key, Meta: append(meta, '}')}
}
