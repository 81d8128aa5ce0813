package component_test

import (
	"fmt"
	"testing"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

type facts = map[string]component.Fact

func field(name string) *record.Field {
	f, _ := record.NewSchema().Field(name)
	return f
}

func TestOnlyAStepThatMakesRecordsCanRuleAFieldOut(t *testing.T) {
	made := component.Facts{}.After(component.Flow{Kind: component.Makes, Sets: facts{"total": {}, "site.name": {}, "gone": {}}})
	edited := made.After(component.Flow{Kind: component.Edits, Sets: facts{"tax": {}}, Removes: []string{"gone"}})
	for name, want := range map[string]bool{"total": false, "total.part": false, "site": false, "tax": false, "$meta.file": false, "site.id": true, "gone": true, "totals": true} {
		if got := edited.Lacks(field(name)); got != want {
			t.Errorf("%s: got %t", name, got)
		}
	}
	for how, unsure := range map[string]component.Facts{"after a script": edited.After(component.Flow{}), "beside an input": edited.Or(component.Facts{})} {
		if unsure.Lacks(field("totals")) {
			t.Errorf("%s, a field is ruled out", how)
		}
	}
}

func TestFactsFollowAFieldUntilItIsReplaced(t *testing.T) {
	before := component.Facts{}.After(component.Flow{Kind: component.Edits, Sets: facts{"call": {}, "call.number": {Text: true}}})
	moved := before.After(component.Flow{Kind: component.Edits, Sets: before.Moved(field("call"), "leg"), Removes: []string{"call"}})
	if fmt.Sprint(moved.Names()) != "[leg leg.number]" || !moved.Of(field("leg.number")).Text {
		t.Errorf("after the move, got %v", moved.Names())
	}
	replaced := moved.After(component.Flow{Kind: component.Edits, Sets: facts{"leg": {}}})
	if replaced.Of(field("leg.number")).Text || !replaced.Or(moved).Of(field("leg.number")).Text {
		t.Error("a fact outlives its field, or is lost where two streams meet")
	}
}
