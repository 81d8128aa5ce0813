package pipeline

import (
	"strings"
	"testing"
)

func TestALineThatIsIndentedTooLittleIsNotBlamedOnQuotes(t *testing.T) {
	const script = "steps:\n  - script:\n      on_transform: |\n        const a = 1;\n"
	for text, want := range map[string]string{
		script + "     if (a) push(payload)":                           "p:5:6: this line is indented less",
		script + "       push(payload)":                                "p:5:8: this line is indented less",
		script + "      push(payload);\n        more()":                "p:5:7: this line is indented less",
		"steps:\n  - window:\n      key: k\n     measures: {n: f($x)}": "p:4:6: this line is indented less",
		script + "  - set:\n      a: x ? 1 : 2\n":                      "in quotes",
		script + "      key: x ? 1 : 2\n":                              "in quotes",
	} {
		if _, err := ParseYAML("p", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q, for:\n%s", err, want, text)
		}
	}
}
