package pipeline

import (
	"testing"

	"github.com/weir-stream/weir/internal/component"
)

func TestAVariablesDefault(t *testing.T) {
	lookup := func(name string) (string, bool) {
		value, ok := map[string]string{"SET": "1", "EMPTY": ""}[name]
		return value, ok
	}
	for text, want := range map[string]string{
		"${env:SET:-2}":               "1",
		"${env:EMPTY:-2}":             "2",
		"${env:EMPTY}":                "",
		"a${env:UNSET:-}b":            "ab",
		"${env:UNSET:-s3://h:1/a:-b}": "s3://h:1/a:-b",
		"$${env:UNSET:-2}":            "${env:UNSET:-2}",
	} {
		if got, err := expandEnv(component.Scalar(text, component.Position{}), lookup); err != nil || got.Text != want {
			t.Errorf("%s: got %q and %v, want %q", text, got.Text, err, want)
		}
	}
}
