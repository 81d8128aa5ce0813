package weir_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	"github.com/weir-stream/weir"
)

// lines is an input that sends each text as a record.
func lines(records ...string) func(context.Context, *weir.Feed) error {
	return func(_ context.Context, feed *weir.Feed) error {
		for _, record := range records {
			if err := feed.Send([]byte(record)); err != nil {
				return err
			}
		}
		return nil
	}
}

func show(r weir.Record) error {
	_, err := fmt.Println(r)
	return err
}

// run shows what a pipeline makes of some records.
func run(text string, component weir.Component, records ...string) {
	pipeline, err := weir.Parse(text, component)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := pipeline.Run(context.Background(), weir.Options{Input: lines(records...), Output: show}); err != nil {
		log.Fatal(err)
	}
}

func Example() {
	pipeline, err := weir.Parse(`steps: [{diff: {key: meter, counters: kwh}}]`)
	if err != nil {
		log.Fatal(err)
	}
	summary, err := pipeline.Run(context.Background(), weir.Options{
		Input: func(_ context.Context, feed *weir.Feed) error {
			for _, kwh := range []string{"0.1", "0.3", "0.7"} {
				if err := feed.Send([]byte(`{"meter":"m1","kwh":` + kwh + `}`)); err != nil {
					return err
				}
			}
			return nil
		},
		Output: func(r weir.Record) error {
			fmt.Println(r)
			return nil
		},
	})
	fmt.Println(summary.Read, summary.Written, err)
	// Output:
	// {"meter":"m1","kwh":0.2}
	// {"meter":"m1","kwh":0.4}
	// 3 2 <nil>
}

func ExampleLoad() {
	pipeline, err := weir.Load("examples/usage/pipeline.yaml")
	if err != nil {
		log.Fatal(err)
	}
	var total weir.Number
	_, err = pipeline.Run(context.Background(), weir.Options{Output: func(r weir.Record) error {
		var row struct{ Cost weir.Number }
		err := r.Decode(&row)
		total = total.Add(row.Cost)
		return err
	}})
	fmt.Println(total, err)
	// Output: 2.59 <nil>
}

func ExampleStep() {
	type settings struct {
		Rate   weir.Number `weir:"required,main" doc:"The share of the amount that is due."`
		Amount weir.Field  `default:"amount" doc:"The field to tax."`
	}
	tax := weir.Step("tax", "Adds the tax on an amount.", func(setup *weir.Setup, s settings) (weir.Transform, error) {
		due := setup.Field("tax")
		return func(r weir.Record, out *weir.Emitter) error {
			amount, err := r.Number(s.Amount)
			if err != nil {
				return err
			}
			out.Pass(r, due.Number(amount.Mul(s.Rate).Round(2, weir.HalfEven)))
			return nil
		}, nil
	})

	run(`steps: [{tax: 0.25}]`, tax, `{"id":1,"amount":19.90}`)
	// Output: {"id":1,"amount":19.90,"tax":4.98}
}

func ExampleKeyedStep() {
	type settings struct {
		Key   weir.Field    `weir:"required" doc:"The field that names a device."`
		After time.Duration `default:"5m" doc:"How long it may be quiet."`
	}
	type device struct{ Readings int64 }
	silence := weir.KeyedStep("silence", "Reports devices that fall silent.", func(setup *weir.Setup, s settings) (weir.Keyed[device], error) {
		readings, at := setup.Field("readings"), setup.Field("at")
		return weir.Keyed[device]{
			Key: []weir.Field{s.Key},
			OnRecord: func(state *weir.State[device], _ weir.Record, _ *weir.Emitter) error {
				state.Value.Readings++
				state.SetTimer(state.Now().Add(s.After))
				return nil
			},
			OnTimer: func(state *weir.State[device], out *weir.Emitter) error {
				out.Emit(s.Key.Text(state.Key()[0]), readings.Number(weir.Int(state.Value.Readings)), at.Time(state.Now()))
				state.Delete()
				return nil
			},
		}, nil
	})

	run(`{time: at, steps: [{silence: {key: pump}}]}`, silence,
		`{"pump":"p1","at":"2026-03-01T09:00:00Z"}`,
		`{"pump":"p1","at":"2026-03-01T09:01:00Z"}`,
		`{"pump":"p1","at":"2026-03-01T09:30:00Z"}`)
	// Output:
	// {"pump":"p1","readings":2,"at":"2026-03-01T09:06:00Z"}
	// {"pump":"p1","readings":1,"at":"2026-03-01T09:35:00Z"}
}

func ExampleInput() {
	type settings struct {
		To int `weir:"required,main" doc:"The last number."`
	}
	count := weir.Input("count", "Counts, going on from where the last run stopped.", func(_ *weir.Setup, s settings) (weir.Source, error) {
		return weir.Source{Read: func(_ context.Context, feed *weir.Feed) error {
			last, _ := strconv.Atoi(string(feed.Start())) // 0 in the first run
			for n := last + 1; n <= s.To; n++ {
				if err := feed.SendAt(fmt.Appendf(nil, `{"n":%d}`, n), []byte(strconv.Itoa(n))); err != nil {
					return err
				}
			}
			return nil
		}}, nil
	})

	state, err := os.MkdirTemp("", "state")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(state)
	for _, text := range []string{`inputs: [{count: 2}]`, `inputs: [{count: 3}]`} {
		pipeline, err := weir.Parse(text, count)
		if err == nil {
			_, err = pipeline.Run(context.Background(), weir.Options{State: state, Output: show})
		}
		fmt.Println("stopped:", err)
	}
	// Output:
	// {"n":1}
	// {"n":2}
	// stopped: <nil>
	// {"n":3}
	// stopped: <nil>
}

func ExampleOutput() {
	type settings struct {
		Of weir.Field `weir:"required,main" doc:"The field to add up."`
	}
	total := weir.Output("total", "Prints a running total.", func(_ *weir.Setup, s settings) (weir.Sink, error) {
		var sum weir.Number
		return weir.Sink{
			Write: func(r weir.Record) error {
				n, err := r.Number(s.Of)
				sum = sum.Add(n)
				return err
			},
			Flush: func() error {
				_, err := fmt.Println("total:", sum)
				return err
			},
		}, nil
	})

	pipeline, err := weir.Parse(`outputs: [{total: cost}]`, total)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := pipeline.Run(context.Background(), weir.Options{Input: lines(`{"cost":0.1}`, `{"cost":0.2}`)}); err != nil {
		log.Fatal(err)
	}
	// Output: total: 0.3
}
