package weir

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/weirtest"
)

type none struct{}

// try runs a pipeline over some records, and returns its output and its rejects.
func try(t *testing.T, text string, c Component, records ...string) (output, rejects string, _ error) {
	t.Helper()
	p, err := Parse(text, c)
	if err != nil {
		return "", "", err
	}
	_, err = p.Run(t.Context(), Options{Input: sending(records...), Output: gather(&output), Rejects: gather(&rejects)})
	return output, rejects, err
}

func sending(records ...string) func(context.Context, *Feed) error {
	return func(_ context.Context, feed *Feed) (err error) {
		for _, r := range records {
			err = errors.Join(err, feed.Send([]byte(r)))
		}
		return err
	}
}

func gather(into *string) func(Record) error {
	return func(r Record) error {
		*into += r.String() + "\n"
		return nil
	}
}

func stateless(f func(*Setup) Transform) Component {
	return Step("mine", "", func(setup *Setup, _ none) (Transform, error) { return f(setup), nil })
}

func keyed[T any](logic Keyed[T]) Component {
	return KeyedStep("mine", "", func(*Setup, none) (Keyed[T], error) { return logic, nil })
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}

func TestChanges(t *testing.T) {
	step := stateless(func(s *Setup) Transform {
		a, b, c, from, to := s.Field("a"), s.Field("b.c"), s.Field("c"), s.Field("from"), s.Field("to")
		return func(r Record, out *Emitter) error {
			out.Pass(r, a.Remove(), b.Text(r.Text(a)+"\"\xff"), c.Bool(r.Has(c)), Field{}.Text("nowhere"))
			out.Emit(from.Time(r.Time()), to.Time(r.Time().Add(time.Second)))
			out.EmitJSON([]byte("{\n\"x\": 1}"))
			return nil
		}
	})
	got, _, err := try(t, `{time: {field: at, unit: ms}, steps: [mine]}`, step, `{"at":1700000000000,"a":1.50,"b":{},"c":null}`)
	want := `{"at":1700000000000,"b":{"c":"1.50\"` + "\ufffd" + `"},"c":false}` + "\n" + `{"from":1700000000000,"to":1700000001000}` + "\n" + `{ "x": 1}` + "\n"
	if got != want || err != nil {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestARecordThatCannotBeMadeTakesBackTheCall(t *testing.T) {
	for name, spoil := range map[string]func(Record, *Emitter, Field){
		"not JSON":    func(_ Record, out *Emitter, _ Field) { out.EmitJSON([]byte(`{"a":`)) },
		"not nested":  func(r Record, out *Emitter, f Field) { out.Pass(r, f.Bool(true)) },
		"over 16 MiB": func(_ Record, out *Emitter, f Field) { out.Emit(f.Text(strings.Repeat("x", 17<<20))) },
	} {
		output, rejects, err := try(t, `steps: [mine]`, stateless(func(s *Setup) Transform {
			f := s.Field("a.b")
			return func(r Record, out *Emitter) error {
				out.Pass(r)
				spoil(r, out, f)
				out.Emit()
				return nil
			}
		}), `{"a":1}`)
		if output != "" || strings.Count(rejects, `"step":"mine"`) != 1 || err != nil {
			t.Errorf("%s: output %q, rejects %q, error %v", name, output, rejects, err)
		}
	}
}

func TestARecordThatIsKeptPanics(t *testing.T) {
	var kept []Record
	_, _, err := try(t, `steps: [mine]`, stateless(func(*Setup) Transform {
		return func(r Record, out *Emitter) error {
			kept = append(kept, r)
			out.Pass(kept[0])
			return nil
		}
	}), `{"a":1}`, `{"a":2}`)
	wantError(t, err, "used after the call")
}

func TestSettings(t *testing.T) {
	type all struct {
		APIKey  string `weir:"required"`
		UserIDs []Field
		Rates   []Number      `weir:"signed"`
		MaxWait time.Duration `default:"1d"`
	}
	var got all
	step := Step("mine", "", func(_ *Setup, s all) (Transform, error) {
		got = s
		return func(Record, *Emitter) error { return nil }, nil
	})
	if _, err := Parse(`steps: [{mine: {api_key: k, user_ids: [a, b.c], rates: -0.10}}]`, step); err != nil {
		t.Fatal(err)
	}
	if spelled := fmt.Sprint(got.APIKey, got.UserIDs[1].Name(), got.Rates, got.MaxWait); spelled != "kb.c[-0.1] 24h0m0s" {
		t.Errorf("got %s", spelled)
	}
	_, err := Parse(`steps: [{mine: {api_key: k, max_wiat: 1s}}]`, step)
	wantError(t, err, `pipeline:1:29: unknown setting "max_wiat"; did you mean "max_wait"?`)
}

func TestDeclarationsThatAreRefused(t *testing.T) {
	nothing := stateless(func(*Setup) Transform { return nil })
	for want, components := range map[string][]Component{
		"must come from":      {{}},
		"declared twice":      {nothing, nothing},
		"Transform is nil":    {nothing},
		"OnRecord is nil":     {keyed(Keyed[int]{})},
		"could not use":       {Step("from", "", func(*Setup, none) (Transform, error) { return nil, nil })},
		"must be a struct":    {Step("mine", "", func(*Setup, int) (Transform, error) { return nil, nil })},
		"cannot be a uint8":   {Step("mine", "", func(*Setup, struct{ A uint8 }) (Transform, error) { return nil, nil })},
		"out the field total": {keyed(Keyed[map[string][]struct{ total int }]{})},
		"has a interface {}":  {keyed(Keyed[struct{ Last any }]{})},
		"1:9: mine: no table": {Step("mine", "", func(*Setup, none) (Transform, error) { return nil, errors.New("no table") })},
	} {
		_, err := Parse(`steps: [mine]`, components...)
		wantError(t, err, want)
	}
}

func TestTimersThatAreRefused(t *testing.T) {
	setTimer := func(s *State[int], _ *Emitter) error {
		s.SetTimer(s.Now())
		return nil
	}
	logic := Keyed[int]{OnRecord: func(s *State[int], _ Record, out *Emitter) error { return setTimer(s, out) }}
	records := []string{`{"at":"2026-01-01T00:00:00Z"}`, `{"at":"2026-01-01T00:00:01Z"}`}
	_, _, err := try(t, `{time: at, steps: [mine]}`, keyed(logic), records...)
	wantError(t, err, "has no OnTimer")
	logic.OnTimer = setTimer
	_, _, err = try(t, `{time: at, steps: [mine]}`, keyed(logic), records...)
	wantError(t, err, "without end")
}

func TestStateThatCannotBeStoredFailsTheRun(t *testing.T) {
	p, err := Parse(`steps: [mine]`, keyed(Keyed[float64]{OnRecord: func(s *State[float64], _ Record, _ *Emitter) error {
		s.Value = math.NaN()
		return nil
	}}))
	if err == nil {
		_, err = p.Run(t.Context(), Options{Input: sending(`{}`), State: t.TempDir()})
	}
	wantError(t, err, "float64 cannot be stored")
}

type balance struct {
	Total Number
	Ticks int
}

// ticking reports each key's total three times, a minute apart, and again at the finish. It refuses to go over 100.
var ticking = KeyedStep("ticking", "", func(setup *Setup, _ none) (Keyed[balance], error) {
	key, amount, why := setup.Field("key"), setup.Field("amount"), setup.Field("why")
	report := func(reason string, s *State[balance], out *Emitter) error {
		out.Emit(key.Text(s.Key()[0]), amount.Number(s.Value.Total), why.Text(reason))
		return nil
	}
	return Keyed[balance]{
		Key: []Field{key},
		OnRecord: func(s *State[balance], r Record, _ *Emitter) error {
			n, err := r.Number(amount)
			if s.Value.Total = s.Value.Total.Add(n); s.Value.Total.Cmp(Int(100)) > 0 {
				s.ClearTimer()
				return Reject("over the limit")
			}
			if s.IsNew() {
				s.SetTimer(s.Now().Add(time.Minute))
			}
			return err
		},
		OnTimer: func(s *State[balance], out *Emitter) error {
			s.Value.Ticks++
			if s.Value.Ticks < 3 {
				s.SetTimer(s.Now().Add(time.Minute))
			}
			return report("timer", s, out)
		},
		OnFinish: func(s *State[balance], out *Emitter) error { return report("finish", s, out) },
	}, nil
})

func TestARejectPutsStateBackAndAFinishEndsTimers(t *testing.T) {
	output, rejects, err := try(t, `{time: {field: at, unit: s}, steps: [ticking]}`, ticking,
		`{"at":1700000000,"key":"a","amount":60.5}`, `{"at":1700000001,"key":"a","amount":50}`, `{"at":1700000002,"key":"b"}`, `{"at":1700000003}`)
	want := `{"key":"a","amount":60.5,"why":"timer"}` + "\n" + `{"key":"a","amount":60.5,"why":"finish"}` + "\n"
	if output != want || err != nil {
		t.Errorf("got %s, %v", output, err)
	}
	for _, part := range []string{"over the limit", "amount has no value", "missing_key"} {
		if !strings.Contains(rejects, part) {
			t.Errorf("no %q in %s", part, rejects)
		}
	}
}

func TestAKeyedStepIsTheSameEverywhere(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var input strings.Builder
	for i := range 1500 {
		fmt.Fprintf(&input, `{"at":%d,"key":"k%d","amount":%d.%d}`+"\n", 1700000000+i+random.IntN(5), random.IntN(5+i/10), random.IntN(20), random.IntN(10))
	}
	registry, err := newRegistry([]Component{ticking})
	if err != nil {
		t.Fatal(err)
	}
	result := weirtest.SameEverywhere(t, weirtest.Job{
		Pipeline: `{time: {field: at, unit: s, lateness: 5s}, steps: [ticking]}`, Files: map[string]string{"in.jsonl": input.String()}, Registry: registry,
	}, 1)
	if !strings.Contains(result.Main(), "timer") || !strings.Contains(result.Main(), "finish") || result.Rejects() == "" {
		t.Errorf("some kind of event never happened:\n%s", result.Main())
	}
}

func TestNumbers(t *testing.T) {
	third, err := Int(1).Div(Int(3))
	if got := third.Sub(Int(1)).Round(2, Floor); err != nil || got.String() != "-0.67" || got.Float64() != -0.67 {
		t.Errorf("got %v, %v", got, err)
	}
	if n, whole := Int(-7).Int64(); n != -7 || !whole {
		t.Errorf("got %d, %t", n, whole)
	}
	_, err = Int(1).Div(Number{})
	wantError(t, err, "division by zero")
	_, err = ParseNumber("lots")
	wantError(t, err, `"lots" is not a number`)
}
