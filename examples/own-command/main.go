// Command own-command is weir with a step of its own, `allowance`.
package main

import (
	"os"

	"github.com/weir-stream/weir"
)

type settings struct {
	Key    []weir.Field `weir:"required" doc:"The fields that name an account."`
	Amount weir.Field   `weir:"required,state" doc:"The field that uses up the allowance."`
	Free   weir.Number  `weir:"required" doc:"How much each account has for nothing."`
}

type account struct {
	Used weir.Number `json:"used"`
}

func allowance(setup *weir.Setup, s settings) (weir.Keyed[account], error) {
	billable := setup.Field("billable")
	excess := func(used weir.Number) weir.Number {
		if used.Cmp(s.Free) <= 0 {
			return weir.Int(0)
		}
		return used.Sub(s.Free)
	}
	return weir.Keyed[account]{
		Key: s.Key,
		OnRecord: func(state *weir.State[account], r weir.Record, out *weir.Emitter) error {
			amount, err := r.Number(s.Amount)
			if err != nil {
				return err
			}
			before := state.Value.Used
			state.Value.Used = before.Add(amount)
			out.Pass(r, billable.Number(excess(state.Value.Used).Sub(excess(before))))
			return nil
		},
	}, nil
}

func main() {
	os.Exit(weir.Main(weir.KeyedStep("allowance", "Adds the part of each amount that is past a free allowance.", allowance)))
}
