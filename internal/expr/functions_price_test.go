package expr

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// The model prices one unit at a time, in cents.
func TestTiersAgainstModel(t *testing.T) {
	type step struct{ upTo, price, flat int }
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 7))
		var steps []step
		var spelled []string
		for bound := random.IntN(3); len(steps) <= int(seed%4); bound += 1 + random.IntN(8) {
			s := step{bound, random.IntN(50), random.IntN(3) * 100}
			steps, spelled = append(steps, s), append(spelled, fmt.Sprintf("{up_to: %d, price: %d / 100, flat: %d}", s.upTo, s.price, s.flat/100))
		}
		steps, spelled = append(steps, step{upTo: 1000, price: 3}), append(spelled, "{price: 0.03}")
		cents, at, entered := 0, 0, false
		for quantity := 1; quantity < 30; quantity++ {
			for quantity > steps[at].upTo {
				at, entered = at+1, false
			}
			cents += steps[at].price
			if !entered {
				cents, entered = cents+steps[at].flat, true
			}
			for function, want := range map[string]int{"graduated": cents, "volume": quantity*steps[at].price + steps[at].flat} {
				source := fmt.Sprintf("100 * %s(%d, [%s])", function, quantity, strings.Join(spelled, ", "))
				if got := evaluate(source); got != fmt.Sprint(want) {
					t.Fatalf("%s is %s, want %d", source, got, want)
				}
			}
		}
	}
}

func TestTiers(t *testing.T) {
	for source, want := range map[string]string{
		`graduated(0, [{price: 1, flat: 5}])`:                              "0",
		`volume(0, [{price: 1, flat: 5}])`:                                 "0",
		`graduated(2.5, [{up_to: 2, flat: 7}, {price: 0.1}])`:              "7.05",
		`volume(units, "[{\"up_to\": null, \"price\": 2}]")`:               "6",
		`graduated(na, [{price: 1}])`:                                      "null",
		`graduated(units, missing)`:                                        "null",
		`graduated(-units, [{price: 1}])`:                                  "bad_value: graduated(-units, [{price: 1}]): the quantity -3 is negative",
		`volume(units, [{up_to: 2, price: 1}])`:                            "bad_value: volume(units, [{up_to: 2, price: 1}]): the quantity 3 is above the last tier",
		`volume(units, deep)`:                                              "bad_value",
		`volume(units, [{upto: 2, price: 1}])`:                             "refused",
		`volume(units, [{up_to: 2}, {price: 1}])`:                          "refused",
		`volume(units, [{price: 2}, {up_to: 5, price: 1}])`:                "refused",
		`volume(units, [{up_to: 5, price: 2}, {up_to: 5, price: 1}])`:      "refused",
		`volume(units, [{up_to: "1,000", price: 2}, {price: 1, flat: 0}])`: "refused",
		`volume(units, [])`:                                                "refused",
	} {
		if got := evaluate(source); got != want && (len(want) < len("refused") || !strings.HasPrefix(got, want)) {
			t.Errorf("%s gives %s, want %s", source, got, want)
		}
	}
}
