package expr

import "testing"

func TestPadding(t *testing.T) {
	for source, want := range map[string]string{
		`padLeft(42, 5)`:          `"   42"`,
		`padLeft(-4.5, 7, "0")`:   `"-0004.5"`,
		`padLeft("+7", 4, 0)`:     `"+007"`,
		`padLeft(-4, 4, "*")`:     `"**-4"`,
		`padRight("Zürich", 8)`:   `"Zürich  "`,
		`padRight("a", 3, "·")`:   `"a··"`,
		`padLeft("too long", 3)`:  `"too long"`,
		`padLeft(nil, 3)`:         "null",
		`padLeft(units, 4, "ab")`: `bad_value: padLeft(units, 4, "ab"): padding is one character, not "ab"`,
	} {
		if got := evaluate(source); got != want {
			t.Errorf("%s: got %s, want %s", source, got, want)
		}
	}
}
