//go:build linux

package compat_test

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/weir-stream/weir"
)

// goComponents store state through the Go package. The fixtures depend on what they store.
var goComponents = []weir.Component{
	weir.Input("ticks", "Sends a numbered record for each minute from 1970.", ticks),
	weir.KeyedStep("tab", "Adds up each key's amounts, until a deadline or the finish.", tab),
}

type tickSettings struct {
	Last int `weir:"required,main"`
}

func ticks(_ *weir.Setup, s tickSettings) (weir.Source, error) {
	return weir.Source{Read: func(_ context.Context, feed *weir.Feed) error {
		sent, _ := strconv.Atoi(string(feed.Start())) // there is none at first
		for n := sent + 1; n <= s.Last; n++ {
			record := fmt.Appendf(nil, `{"at":%d,"account":"a%d","amount":%d.25}`, 60*n, n%2, n)
			if err := feed.SendAt(record, []byte(strconv.Itoa(n))); err != nil {
				return err
			}
		}
		return nil
	}}, nil
}

type tabSettings struct {
	Key    []weir.Field `weir:"required"`
	Amount weir.Field   `weir:"required,state"`
	After  time.Duration
}

type openTab struct {
	Total  weir.Number `json:"total"`
	Opened time.Time   `json:"opened"`
}

func tab(setup *weir.Setup, s tabSettings) (weir.Keyed[openTab], error) {
	account, total, opened, closedBy := setup.Field("account"), setup.Field("total"), setup.Field("opened"), setup.Field("closed_by")
	closing := func(cause string) func(*weir.State[openTab], *weir.Emitter) error {
		return func(state *weir.State[openTab], out *weir.Emitter) error {
			out.Emit(account.Text(state.Key()[0]), total.Number(state.Value.Total), opened.Time(state.Value.Opened), closedBy.Text(cause))
			state.Delete()
			return nil
		}
	}
	return weir.Keyed[openTab]{
		Key: s.Key,
		OnRecord: func(state *weir.State[openTab], r weir.Record, _ *weir.Emitter) error {
			amount, err := r.Number(s.Amount)
			if err != nil {
				return err
			}
			if state.IsNew() {
				state.Value.Opened = state.Now()
				if s.After > 0 {
					state.SetTimer(state.Now().Add(s.After))
				}
			}
			state.Value.Total = state.Value.Total.Add(amount)
			return nil
		},
		OnTimer:  closing("timer"),
		OnFinish: closing("finish"),
	}, nil
}
