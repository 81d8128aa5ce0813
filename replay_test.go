package weir_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/weir-stream/weir"
)

func ExamplePipeline_Trace() {
	const text = `
time: {field: at}
journal: 400d
steps:
  - window: {key: customer, calendar: month, measures: {units: {sum: units}}}
  - set: {eur: units * 0.1}`
	check := func(_ any, err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	state, err := os.MkdirTemp("", "state")
	check(state, err)
	defer os.RemoveAll(state)
	billing, err := weir.Parse(text)
	check(billing, err)
	offer, err := weir.Parse(strings.Replace(text, "0.1", "0.08", 1))
	check(offer, err)

	ctx, journal := context.Background(), weir.Replay{State: state}
	check(billing.Run(ctx, weir.Options{State: state, Input: func(_ context.Context, feed *weir.Feed) error {
		return feed.Send([]byte(`{"customer":"acme","at":"2026-03-02T10:00:00Z","units":50}`))
	}}))
	check(billing.Trace(ctx, journal, "", "eur == 5", func(r weir.TracedRecord) error {
		fmt.Println(r.Role, string(r.Record))
		return nil
	}))
	check(billing.Compare(ctx, offer, journal, nil, func(d weir.Difference) error {
		fmt.Println(d.Change, d.Delta)
		return nil
	}))
	// Output:
	// counted {"customer":"acme","at":"2026-03-02T10:00:00Z","units":50}
	// changed map[eur:-1]
}
