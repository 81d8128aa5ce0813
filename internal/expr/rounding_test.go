package expr

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestDividingFirstCostsNoCent(t *testing.T) {
	for source, want := range map[string]string{
		"20 / 60 * 0.015":                                   "0.005",
		"3 * (1 / 3)":                                       "1",
		"round(20 / 60 * 0.015, 2)":                         "0.01",
		"round(40 / 60 * 0.0075, 2, 'half_even')":           "0",
		"ceil(2 / 3 + 2 / 3 + 2 / 3)":                       "2",
		"floor(abs(1 / 3) * 3)":                             "1",
		"round(max(1 / 3, 0) * 0.015, 1 + 1)":               "0.01",
		"round(0.0049999999999999999999999999999999999, 2)": "0",
		"round(1234567890123456789012345678901.25 / 1, 1)":  "1234567890123456789012345678901.3",
	} {
		if got := evaluate(source); got != want {
			t.Errorf("%s is %s, want %s", source, got, want)
		}
	}
}

// Taking the operand out of a list hides from the rounding that it is a fraction.
func TestAFractionRoundsAsItsDigitsDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	numbers := strings.Fields("0 1 2 3 6 7 8 9 12 30 45 60 1024 3600 0.5 0.25 0.15 0.003 1.5 2.5 -1 -3 -0.5 999999999999999999 1e-12 units price text none")
	shapes := []string{"? / ?", "? / ? * ?", "? * (? / ?)", "? / ? / ?", "? / ? + ? / ?", "? + ? / ? * ?", "? / (? / ?)", "(? - ?) / ?"}
	roundings := []string{"ceil(%s)", "floor(%s)", "int(%s)", "round(%s)", "round(%s, 2)", "round(%s, -1)", `round(%s, 1, "half_even")`, `round(%s, 3, "up")`, `round(%s, 2, "half_down")`}
	for range 5000 {
		operand := shapes[random.IntN(len(shapes))]
		for strings.Contains(operand, "?") {
			operand = strings.Replace(operand, "?", numbers[random.IntN(len(numbers))], 1)
		}
		rounding := roundings[random.IntN(len(roundings))]
		got, want := evaluate(fmt.Sprintf(rounding, operand)), evaluate(fmt.Sprintf(rounding, "["+operand+"][0]"))
		bothFail := strings.HasSuffix(got, "division by zero") && strings.HasSuffix(want, "division by zero")
		if got != want && !bothFail {
			t.Fatalf(rounding+" is %s, want %s", operand, got, want)
		}
	}
}
