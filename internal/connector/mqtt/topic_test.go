package mqtt

import (
	"slices"
	"testing"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

func mustParse(t *testing.T, text string, schema *record.Schema) *pattern {
	p, err := parsePattern(component.Text{Value: text}, schema)
	if err != nil {
		t.Fatal(err)
	}
	return &p
}

func TestPatterns(t *testing.T) {
	topics := []string{"a", "a/", "a/b", "a/b/c", "x/b", "/b", "$SYS/b"}
	matches := map[string][]string{
		"a": {"a"}, "a/+": {"a/", "a/b"}, "a/#": {"a", "a/", "a/b", "a/b/c"}, "+site/b": {"a/b", "x/b", "/b"}, "+/+/#": topics[1:6],
		"#": topics[:6], "$SYS/#": {"$SYS/b"}, "$share/group/x/b": {"x/b"}, "a/b/c": {"a/b/c"},
		"$queue/a/b": {"a/b"}, "$exclusive/x/+": {"x/b"},
	}
	for text, want := range matches {
		p := mustParse(t, text, record.NewSchema())
		if got := slices.DeleteFunc(slices.Clone(topics), func(topic string) bool { return !p.matches(topic) }); !slices.Equal(got, want) {
			t.Errorf("%s matches %q, want %q", text, got, want)
		}
		for other, theirs := range matches {
			share := slices.ContainsFunc(want, func(topic string) bool { return slices.Contains(theirs, topic) })
			if p.overlaps(mustParse(t, other, record.NewSchema())) != share {
				t.Errorf("whether %s overlaps %s should be %t", text, other, share)
			}
		}
	}
	for _, text := range []string{"", "a/#/b", "a+", "a/b#", "++", "a\x00"} {
		if _, err := parsePattern(component.Text{Value: text}, record.NewSchema()); err == nil {
			t.Errorf("%q was taken as a topic", text)
		}
	}
}

func TestAFieldIsOneLevelOfATopic(t *testing.T) {
	schema := record.NewSchema()
	p, arena := mustParse(t, "+site/alarms", schema), record.NewArena(schema)
	for value, want := range map[string]string{
		`"north"`: "north/alarms", `7`: "7/alarms", `null`: "missing_key",
		`"a/b"`: "bad_value", `"#"`: "bad_value", `"$SYS"`: "bad_value", `""`: "bad_value", `"a\u0000"`: "bad_value",
	} {
		got, fault := p.appendTopic(nil, arena.Parse([]byte(`{"site":`+value+`}`), nil, 0))
		if fault != nil {
			got = []byte(fault.Reason)
		}
		if string(got) != want {
			t.Errorf("%s gave %s, want %s", value, got, want)
		}
	}
}
