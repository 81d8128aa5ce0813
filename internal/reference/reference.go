// Package reference turns components' declarations into help text, the
// reference pages and the JSON Schema.
package reference

import (
	"fmt"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/expr"
)

// A Topic is one kind of input, step, output or storage.
type Topic struct {
	Name, Role            string
	Summary, Doc, Example string
	Sides                 []string
	Settings              []component.Setting
}

const storageRole = "storage"

// Topics lists a registry's inputs, steps, outputs and kinds of storage.
func Topics(registry *component.Registry) []Topic {
	topics := appendTopics(appendTopics(nil, "input", registry.Inputs), "step", registry.Steps)
	return appendTopics(appendTopics(topics, "output", registry.Outputs), storageRole, registry.Storage)
}

func appendTopics[T any](topics []Topic, role string, specs []component.Spec[T]) []Topic {
	for _, s := range specs {
		topics = append(topics, Topic{s.Kind, role, s.Summary, s.Doc, strings.TrimSpace(s.Example), s.Sides, s.New().Settings()})
	}
	return topics
}

// A row describes one setting. Nested ones are named by their path.
type row struct{ name, takes, fallback, doc string }

func rowsOf(prefix string, settings []component.Setting) []row {
	var rows []row
	for _, s := range settings {
		t := s.Type()
		r := row{name: prefix + s.Name, takes: takes(t, s.OneOf), doc: s.Doc}
		switch {
		case s.Required:
			r.fallback = "required"
		case s.Default != "":
			r.fallback = "`" + s.Default + "`"
		}
		if s.Main && len(settings) > 1 {
			r.doc += " It can stand alone for all the settings."
		}
		if s.ShapesState {
			r.doc += " Changing it needs a state reset."
		}
		for t.Items != nil {
			t = *t.Items
		}
		rows = append(append(rows, r), rowsOf(r.name+".", t.Settings)...)
	}
	return rows
}

func takes(t component.Type, oneOf []string) string {
	switch {
	case t.Items != nil:
		if t.Items.Items != nil {
			return "a list, each item " + takes(*t.Items, oneOf)
		}
		return strings.TrimPrefix(takes(*t.Items, oneOf)+", or a list", ", or ")
	case t.Values != nil:
		return strings.TrimSuffix("names, each with "+takes(*t.Values, oneOf), ", each with ")
	case t.Settings != nil:
		return "settings"
	case oneOf != nil:
		return "`" + strings.Join(oneOf, "`, `") + "`"
	}
	return t.Noun
}

// Text describes the topic for a terminal.
func (t Topic) Text() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s (%s): %s\n\n", t.Name, t.Role, t.Summary)
	if t.Doc != "" {
		text.WriteString(t.Doc + "\n\n")
	}
	if len(t.Sides) > 0 {
		fmt.Fprintf(&text, "Side streams: %s.\n\n", strings.Join(t.Sides, ", "))
	}
	for _, r := range rowsOf("", t.Settings) {
		if r.fallback != "" && r.fallback != "required" {
			r.fallback = "default " + r.fallback
		}
		fmt.Fprintf(&text, "  %s: %s\n      %s\n", r.name, strings.Trim(r.takes+"; "+r.fallback, "; "), r.doc)
	}
	if t.Example != "" {
		fmt.Fprintf(&text, "\nExample:\n\n  %s\n\n", strings.ReplaceAll(t.Example, "\n", "\n  "))
	}
	return text.String()
}

// Markdown is the topic's reference page.
func (t Topic) Markdown() string {
	var text strings.Builder
	fmt.Fprintf(&text, "# `%s` %s\n\n%s\n\n```yaml\n%s\n```\n\n", t.Name, t.Role, t.Summary, t.Example)
	if t.Doc != "" {
		text.WriteString(t.Doc + "\n\n")
	}
	if len(t.Sides) > 0 {
		fmt.Fprintf(&text, "Side streams: `%s`.\n\n", strings.Join(t.Sides, "`, `"))
	}
	if len(t.Settings) == 0 {
		return text.String() + "It has no settings.\n"
	}
	text.WriteString("| Setting | Takes | Default | Meaning |\n|---|---|---|---|\n")
	for _, r := range rowsOf("", t.Settings) {
		fmt.Fprintf(&text, "| `%s` | %s | %s | %s |\n", r.name, r.takes, r.fallback, strings.ReplaceAll(r.doc, "|", `\|`))
	}
	return text.String()
}

// Pages returns the reference pages by file name.
func Pages(registry *component.Registry) map[string]string {
	const notice = "<!-- Written by `make docs` from the declarations in the source. -->\n\n"
	pages := map[string]string{}
	index, role := notice+"# Reference\n\n`weir explain KIND` prints the same text. Expressions can call [these functions](functions.md).\n", ""
	for _, t := range Topics(registry) {
		if t.Role != role {
			role = t.Role
			index += fmt.Sprintf("\n| %s | What it does |\n|---|---|\n", strings.ToUpper(role[:1])+role[1:])
		}
		name := t.Role + "-" + t.Name + ".md"
		index += fmt.Sprintf("| [`%s`](%s) | %s |\n", t.Name, name, t.Summary)
		pages[name] = notice + t.Markdown()
	}
	functions := notice + "# Functions\n\n`?` marks an optional argument. Given nil as its first argument, a function gives nil, unless it says otherwise. " +
		"A `time` is spelled like the stream's times, or in any unambiguous way; a `zone` defaults to `time.zone`.\n\n| Function | Result |\n|---|---|\n"
	for _, f := range expr.Functions() {
		functions += fmt.Sprintf("| `%s` | %s |\n", f.Usage, f.Doc)
	}
	pages["README.md"], pages["functions.md"] = index, functions
	return pages
}
