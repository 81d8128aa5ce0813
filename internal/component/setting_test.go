package component_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

type retries struct{ times int }

func (r *retries) Settings() []component.Setting {
	return []component.Setting{{Name: "times", Into: &r.times, Default: "3", Positive: true}}
}

type sample struct {
	paths   []string
	mode    string
	wait    time.Duration
	shift   time.Duration
	limit   component.Size
	retry   *retries
	weights component.Map[record.Number]
	key     record.Key
}

func (s *sample) Settings() []component.Setting {
	return []component.Setting{
		{Name: "path", Into: &s.paths, Main: true, Required: true, Doc: "The files."},
		{Name: "mode", Into: &s.mode, OneOf: []string{"append", "replace"}, Default: "append"},
		{Name: "wait", Into: &s.wait},
		{Name: "shift", Into: &s.shift, Signed: true},
		{Name: "limit", Into: &s.limit},
		{Name: "retry", Into: &s.retry},
		{Name: "weights", Into: &s.weights},
		{Name: "key", Into: &s.key},
	}
}

func decode(json string) (*sample, *record.Schema, error) {
	s, schema := new(sample), record.NewSchema()
	return s, schema, component.Decode(component.NodeOf(record.JSON([]byte(json)), component.Position{File: "p.yaml", Line: 2, Column: 5}), s, schema)
}

func TestAScalarStandsForTheMainSetting(t *testing.T) {
	s, _, err := decode(`"a.csv"`)
	if err != nil || fmt.Sprint(s.paths) != "[a.csv]" || s.mode != "append" || s.retry != nil {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestSettingsOfEachShape(t *testing.T) {
	s, schema, err := decode(`{"path":["a","b"],"wait":"1d12h","shift":"-90s","limit":"2KiB","retry":{},"weights":{"z":0.10,"a":2},"key":"site"}`)
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprintln(s.paths, s.wait, s.shift, s.limit, s.retry.times, s.weights[0].Name, s.weights[0].Value, schema.IsKey("site"))
	if want := "[a b] 36h0m0s -1m30s 2048 3 z 0.1 true\n"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAMistakeSaysWhereAndWhatToWrite(t *testing.T) {
	for json, want := range map[string]string{
		`{}`:                               "the setting `path` is missing: The files.",
		`{"path":[]}`:                      "the setting `path` is missing",
		`{"path":"a","wiat":"1s"}`:         `unknown setting "wiat"; did you mean "wait"?`,
		`{"path":"a","mode":"overwrite"}`:  "use one of append, replace",
		`{"path":"a","wait":5}`:            "`wait` takes a duration, not \"5\"; write 500ms",
		`{"path":"a","wait":"1h2d"}`:       "`wait` takes a duration",
		`{"path":"a","wait":"-1s"}`:        "`wait` cannot be negative",
		`{"path":"a","wait":["1s"]}`:       "not a list or a map",
		`{"path":"a","retry":true}`:        "write {} for the defaults",
		`{"path":"a","retry":{"times":0}}`: "`times` must be above zero",
		`{"path":"a","weights":[1]}`:       "takes names with their values",
	} {
		if _, _, err := decode(json); err == nil || !strings.HasPrefix(err.Error(), "p.yaml:2:5: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", json, err, want)
		}
	}
}

func TestAZoneNeverDependsOnTheMachine(t *testing.T) {
	summer := time.Date(2026, time.July, 1, 0, 0, 0, 0, time.UTC)
	for name, want := range map[string]string{"Europe/Paris": "+02:00", "+05:30": "+05:30", "UTC": "+00:00", "Local": "", "": "", "Paris": ""} {
		got := ""
		if zone, err := component.LoadZone(name); err == nil {
			got = summer.In(zone).Format("-07:00")
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}
