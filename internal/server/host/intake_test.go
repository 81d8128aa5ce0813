package host

import "testing"

func TestInputsCompeteOnlyForFilesThatBothCouldTake(t *testing.T) {
	taking := func(patterns ...string) Intake { return Intake{Dir: "/in", Patterns: patterns} }
	with := func(in Intake, change func(*Intake)) Intake {
		change(&in)
		return in
	}
	leaving := with(taking("*"), func(in *Intake) { in.Leaves = true })
	north := with(taking("*"), func(in *Intake) { in.Regex = "^north" })
	for _, c := range []struct {
		a, b Intake
		want bool
	}{
		{taking("*"), taking("*"), true},
		{taking("*"), taking("a.csv"), true},
		{taking("cdr_*"), taking("*.csv"), true},
		{taking("*.json", "*.csv"), taking("day_??.csv"), true},
		{taking("*"), leaving, true},
		{taking("*"), north, true},
		{north, north, true},
		{leaving, leaving, false},
		{taking("*.csv"), taking("*.json"), false},
		{taking("a*.csv"), taking("b*.csv"), false},
		{taking("*_a_*"), taking("*_b_*"), false},
		{north, with(north, func(in *Intake) { in.Regex = "^south" }), false},
		{taking("*.csv"), with(taking("*"), func(in *Intake) { in.Ignore = []string{"*.csv"} }), false},
		{taking("*"), with(taking("*"), func(in *Intake) { in.Dir = "/other" }), false},
	} {
		if c.a.Competes(c.b) != c.want || c.b.Competes(c.a) != c.want {
			t.Errorf("%+v and %+v: want %t", c.a, c.b, c.want)
		}
	}
}
