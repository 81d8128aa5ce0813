package normalizer

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/dialect/draft"
)

// The mappers here rebuild a record, and so become jq programs.

func jq(f *draft.Flow, when, program string, args ...any) {
	f.StepWhen(when, "jq", fmt.Sprintf(program, args...))
}

// require rejects the records in which a field is neither null nor of a type.
func require(f *draft.Flow, field, kind string) {
	name := f.Name
	f.Name += " type"
	jq(f, present(field)+" && not ("+isType(draft.Ref(field), kind)+")", "error(%s)", draft.Quote(field+" must be of the type "+kind))
	f.Name = name
}

// path spells the way to a nested field.
func path(names ...string) string {
	return "." + strings.Join(draft.Each(names, draft.Quote), ".")
}

// member is an object with one field, or with none if the value is null or cannot be reached.
func member(name, value string) string {
	return fmt.Sprintf("({%s: (%s | values)} // {})", draft.Quote(name), value)
}

type mapping struct {
	path []string
	as   string
}

// value gives nothing where the path runs into something that is not an object.
func (m mapping) value() string {
	if len(m.path) == 1 {
		return path(m.path...)
	}
	return "(" + path(m.path...) + ")?"
}

func readMappings(p *draft.Object) (mappings []mapping) {
	for _, m := range p.Objects("maps") {
		names := m.Texts("dimPath")
		if len(names) == 0 {
			m.Errorf(m.At, `"dimPath" needs at least one name`)
			names = []string{""}
		}
		mappings = append(mappings, mapping{names, m.TextOr("as", names[len(names)-1])})
	}
	return mappings
}

// members adds the mappings' values to an object.
func members(object string, mappings []mapping) string {
	for _, m := range mappings {
		object += "\n+ " + member(m.as, m.value())
	}
	return object
}

func selectPaths(f *draft.Flow, p *draft.Object) {
	mappings, deleting, pruning := readMappings(p), p.Bool("deleteMode", false), p.Bool("deleteEmpty", true)
	if !deleting {
		f.Step("jq", members("{}", mappings))
		return
	}
	var fields []string
	for _, m := range mappings {
		if len(m.path) == 1 {
			fields = append(fields, m.path[0])
		} else {
			jq(f, present(m.path[0]), "%s", removal(m.path, pruning))
		}
	}
	drop(f, "", fields...)
}

// removal deletes a field and, if pruning, the objects around it that this leaves empty.
func removal(names []string, pruning bool) string {
	last := len(names) - 1
	program := "del(" + path(names...) + ")"
	if last == 0 {
		return program
	}
	for depth := last; pruning && depth > 0; depth-- {
		program += fmt.Sprintf(" | del(%s | select(. == {}))", path(names[:depth]...))
	}
	return fmt.Sprintf("if (%s | has(%s))? // false then %s end", path(names[:last]...), draft.Quote(names[last]), program)
}

// renamePaths moves only the field that is named, and not its siblings with it.
func renamePaths(f *draft.Flow, p *draft.Object) {
	deleting := p.Bool("deleteOldField", true)
	for _, m := range readMappings(p) {
		switch source := m.path[0]; {
		case len(m.path) > 1 && deleting:
			jq(f, present(source), "%s as $moved\n| if $moved != {} then (%s) + $moved end", member(m.as, m.value()), removal(m.path, true))
		case len(m.path) > 1:
			jq(f, present(source), ". + %s", member(m.as, m.value()))
		case source == m.as:
		case deleting:
			f.StepWhen(present(source), "rename", draft.Pairs{draft.Field(source), draft.Field(m.as)})
		default:
			set(f, present(source), m.as, draft.Ref(source))
		}
	}
}

func splitText(f *draft.Flow, p *draft.Object) {
	field, delimiter, names := p.Text("dimension"), p.Regex("delimiter"), p.Texts("fields")
	base := "."
	if p.Bool("deleteDimension", false) {
		base = "del(" + path(field) + ")"
	}
	// Cutting one piece at a time leaves the remainder whole, and an empty match cuts nothing off the start.
	jq(f, present(field), `def pieces($n): . as $text
  | (first(select($n > 1) | match(%s; "g") | select(.offset + .length > 0)) // null) as $cut
  | if $cut then $text[:$cut.offset], ($text[$cut.offset + $cut.length:] | pieces($n - 1)) end;
[%s | pieces(%d) | trim] as $pieces
| [%s] as $names
| reduce range($pieces | length) as $i (%s; .[$names[$i]] = $pieces[$i])`,
		draft.Quote(delimiter.String()), path(field), len(names), strings.Join(draft.Each(names, draft.Quote), ", "), base)
	if len(names) == 0 {
		p.Errorf(p.Where("fields"), `"fields" needs at least one name`)
	}
}

func captureGroups(f *draft.Flow, p *draft.Object) {
	field, pattern, names := p.Text("parseDimension"), p.Regex("regexPattern"), p.Texts("generateDimensions")
	for _, name := range names {
		if pattern.SubexpIndex(name) < 0 {
			p.Fail(p.Where("generateDimensions").Unknown("group", name, groupNames(pattern)))
		}
	}
	jq(f, present(field), `. + ([%s | capture(%s; "g") | {%s}] | last // {})`,
		path(field), draft.Quote(pattern.String()), strings.Join(draft.Each(names, draft.Quote), ", "))
}

func groupNames(pattern *regexp.Regexp) []string {
	return slices.DeleteFunc(slices.Clone(pattern.SubexpNames()), func(name string) bool { return name == "" })
}

func flattenMap(f *draft.Flow, p *draft.Object) {
	field := p.Text("flatDimension")
	require(f, field, "map")
	jq(f, present(field), "del(%s) + {%s: [%[1]s | to_entries[] | .value + {%[3]s: .key}]}",
		path(field), draft.Quote(p.Text("outputDimension")), draft.Quote(p.Text("keyDimension")))
}

func flattenArray(f *draft.Flow, p *draft.Object) {
	field := p.Text("flatDimension")
	require(f, field, "array")
	jq(f, has(field), `del(%s) + (%[1]s | if . == null then {} else .[] | if type == "object" then . else {%s: .} end end)`, path(field), draft.Quote(field))
}

// format gives each generator a branch of its own, and merges them again.
func format(f *draft.Flow, p *draft.Object) {
	conditions := map[string]string{}
	for _, filter := range p.Objects("filters") {
		name := filter.Text("name")
		if conditions[name] != "" {
			filter.Errorf(filter.Where("name"), "there is already a filter named %q", name)
		}
		conditions[name] = condition(filter)
	}
	common := members("{}", draft.Each(draft.Optional(p, "commonFields", p.Texts), func(name string) mapping { return mapping{[]string{name}, name} }))
	var merged draft.Flow
	var used []string
	for _, generator := range p.Objects("generators") {
		name := generator.Text("filter")
		if conditions[name] == "" {
			p.Fail(generator.Where("filter").Unknown("filter", name, slices.Sorted(maps.Keys(conditions))))
		}
		definitions := append(draft.Each(generator.Objects("definitions"), definition), "empty")
		branch := *f
		branch.Step("filter", conditions[name])
		jq(&branch, "", "%s\n+ (%s)", common, strings.Join(definitions[:max(len(definitions)-1, 1)], ",\n  "))
		merged.Merge(branch)
		used = append(used, conditions[name])
	}
	if passing := p.Bool("passIfNotApply", false); passing || merged.IsEmpty() {
		f.Step("filter", fmt.Sprintf("%t && not (%s)", passing, joined(used, " || ")))
		merged.Merge(*f)
	}
	*f = merged
}

// definition is an object of a definition's fields, or nothing if any is null.
func definition(d *draft.Object) string {
	fields := draft.Each(d.Objects("apply"), func(apply *draft.Object) string {
		content := apply.Child("content")
		value := draft.JSON(content.Value("value"))
		if content.Choice("type", "", "constant", "fieldValue") == "fieldValue" {
			value = path(content.Text("value"))
		}
		return fmt.Sprintf("%s: (%s | values)", draft.Quote(apply.Text("field")), value)
	})
	return "{" + strings.Join(fields, ", ") + "}"
}
