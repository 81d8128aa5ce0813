package dialect_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/dialect"
	"github.com/weir-stream/weir/internal/dialect/draft"
	"github.com/weir-stream/weir/internal/pipeline"
)

// FuzzTranslate wants any file either translated or refused as the user's mistake.
func FuzzTranslate(f *testing.F) {
	for _, c := range functionCases {
		f.Add(planOf(c.class, c.properties), false)
	}
	f.Add(windowsOf(tumbling, checkOf("Mean", "", `"[1, 2)"`)), false)
	f.Add("ite.businessLogic.group=on\nite.ingest.fileGroupSplit=on\nweir.input.columns=[a]\n", true)
	f.Fuzz(func(t *testing.T, text string, isConfig bool) {
		_, err := dialect.Read(map[bool]string{true: "config.cfg", false: "plan.json"}[isConfig], []byte(text), dialect.Options{})
		if _, isUsage := errors.AsType[*component.UsageError](err); err != nil && !isUsage {
			t.Fatal(err)
		}
	})
}

// FuzzYAML wants any text back from YAML as it was, wherever it stands.
func FuzzYAML(f *testing.F) {
	for _, text := range []string{"", "a b", "null", "007", "1e3", "true", "a: b", "a #b", "- a", "x[0], y", "it's", "a\n  b", "a\n", "\t", "é\u2028", "<<", "~", `a "b`, "a ? b : c"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			t.Skip()
		}
		scalar := &draft.Node{Kind: component.ScalarNode, Text: text, Quoted: true}
		list := slices.Repeat([]*draft.Node{scalar}, 2)
		entry := draft.Map(scalar.At, text, scalar, text+strings.Repeat("x", 9), draft.Pairs{text, list})
		root := draft.Map(scalar.At, "steps", append(list, entry))
		back, err := pipeline.ParseYAML("back.yaml", []byte(draft.YAML(root)))
		if err != nil || draft.JSON(back) != draft.JSON(root) {
			t.Fatalf("%v\n%s\n%s", err, draft.YAML(root), draft.JSON(back))
		}
	})
}
