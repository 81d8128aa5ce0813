package expr

import (
	"github.com/expr-lang/expr/ast"

	"github.com/weir-stream/weir/internal/record"
)

var priceFunctions = []Function{
	{Usage: "graduated(quantity, tiers)", prepare: pricing(graduated),
		Doc: "The price of a quantity, each part at the price of the [tier](../periods.md#prices-in-tiers) that it falls in."},
	{Usage: "volume(quantity, tiers)", prepare: pricing(volume), Doc: "The price of a quantity, all at the price of the tier that it reaches."},
}

// A tier runs from the one before up to and including upTo.
type tier struct {
	upTo, price, flat record.Number
	bounded           bool
}

func (t *tier) holds(quantity record.Number) bool { return !t.bounded || quantity.Cmp(t.upTo) <= 0 }

func graduated(quantity record.Number, tiers []tier) (total record.Number) {
	var from record.Number
	for _, t := range tiers {
		if t.holds(quantity) {
			return total.Add(quantity.Sub(from).Mul(t.price)).Add(t.flat)
		}
		if t.upTo.Sign() > 0 {
			total = total.Add(t.upTo.Sub(from).Mul(t.price)).Add(t.flat)
		}
		from = t.upTo
	}
	return total
}

func volume(quantity record.Number, tiers []tier) record.Number {
	reached := 0
	for !tiers[reached].holds(quantity) {
		reached++
	}
	return quantity.Mul(tiers[reached].price).Add(tiers[reached].flat)
}

// pricing gives price a quantity above 0 that the last tier holds.
func pricing(price func(record.Number, []tier) record.Number) func(*compiler, []ast.Node) (implementation, error) {
	return func(c *compiler, nodes []ast.Node) (implementation, error) {
		literal, err := c.literalTiers(nodes[1])
		recent := new(memo[[]tier])
		return func(args arguments) (record.Value, error) {
			quantity, present, err := args[0].Number()
			if !present || args[1].IsNil() {
				return record.Null(), err
			}
			tiers := literal
			if tiers == nil {
				tiers, err = recent.get(args[1].Borrowed(), func(string) ([]tier, error) { return readTiers(args[1]) })
				if err != nil {
					return record.Null(), err
				}
			}
			switch last := &tiers[len(tiers)-1]; {
			case quantity.Sign() < 0:
				return record.Null(), badValue("the quantity %s is negative; price a credit as the difference between two totals", quantity)
			case quantity.Sign() == 0:
				return quantity.Value(), nil
			case !last.holds(quantity):
				return record.Null(), badValue("the quantity %s is above the last tier's %s; end the list with a tier that has no `up_to`", quantity, last.upTo)
			}
			total, err := price(quantity, tiers).Limited()
			return total.Value(), err
		}, err
	}
}

// literalTiers reads tiers that are written out, so that a mistake is found before the run. For others it returns nil.
func (c *compiler) literalTiers(node ast.Node) ([]tier, error) {
	if !allLiteral([]ast.Node{node}) {
		return nil, nil
	}
	list, err := c.terms[node].eval(nil)
	if err != nil {
		return nil, err
	}
	return readTiers(list)
}

// readTiers takes a list or, as a CSV cell would hold one, its JSON text.
func readTiers(list record.Value) (tiers []tier, err error) {
	if list.Kind() == record.KindText {
		if list, err = fromJSON(arguments{list}); err != nil {
			return nil, err
		}
	}
	for item := range list.Elements() {
		t, err := readTier(item)
		if err != nil {
			return nil, err
		}
		if n := len(tiers); t.upTo.Sign() < 0 || n > 0 && (!tiers[n-1].bounded || t.bounded && tiers[n-1].holds(t.upTo)) {
			return nil, badValue("the tier %s is out of order; each `up_to` is above the one before, and only the last tier has none", item.Excerpt())
		}
		tiers = append(tiers, t)
	}
	if len(tiers) == 0 {
		return nil, badValue("%s is not a list of tiers, such as [{up_to: 100, price: 0.1}, {price: 0.05}]", list.Excerpt())
	}
	return tiers, nil
}

func readTier(item record.Value) (t tier, err error) {
	priced := false
	for name, v := range item.Members() {
		n, present, err := v.Number()
		switch string(name.Bytes()) {
		case "up_to":
			t.upTo, t.bounded = n, present
		case "price":
			t.price, priced = n, priced || present
		case "flat":
			t.flat, priced = n, priced || present
		default:
			return t, badValue("a tier has `up_to`, `price` and `flat`, not %s", name.Excerpt())
		}
		if err != nil {
			return t, record.Within(name.String(), err)
		}
	}
	if !priced {
		return t, badValue("the tier %s has no `price` or `flat`; for a free one, write price: 0", item.Excerpt())
	}
	return t, nil
}
