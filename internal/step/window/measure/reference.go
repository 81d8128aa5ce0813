package measure

import (
	"fmt"
	"slices"
	"strings"
)

// Reference returns Markdown tables of the kinds of measure and their settings.
func Reference() string {
	var text strings.Builder
	text.WriteString("| Measure | Result | Settings | Keeps values |\n|---|---|---|---|\n")
	for _, name := range Kinds() {
		k, settings, keeps := kinds[name], "", ""
		if len(k.options) > 0 {
			settings = "`" + strings.Join(k.options, "`, `") + "`"
		}
		if k.needs&(needsHeld|needsLevels) != 0 {
			keeps = "yes"
		} else if k.variant != nil {
			keeps = "by setting"
		}
		fmt.Fprintf(&text, "| `%s` | %s | %s | %s |\n", name, k.doc, settings, keeps)
	}
	text.WriteString("\n| A measure's setting | Default | Meaning |\n|---|---|---|")
	for _, s := range new(options).settings() {
		if slices.Contains(commonOptions, s.Name) {
			s.Doc = "For any measure. " + s.Doc
		}
		if s.Required {
			s.Default = "required"
		}
		fmt.Fprintf(&text, "\n| `%s` | %s | %s |", s.Name, s.Default, s.Doc)
	}
	return text.String()
}
