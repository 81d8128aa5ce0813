package window_test

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/weirtest"
)

// TestLabelledAnomalies scores examples/temperature-anomalies on two series of the
// Numenta Anomaly Benchmark. NAB names a folder that has them and combined_windows.json.
func TestLabelledAnomalies(t *testing.T) {
	dir := cmp.Or(os.Getenv("NAB"), "../../../../shared/data/nab-temperature")
	if _, err := os.Stat(dir); err != nil {
		t.Skip("needs the public series in ../shared/data")
	}
	read := func(path ...string) string {
		text, err := os.ReadFile(filepath.Join(path...))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	var labels map[string][][2]string
	if err := json.Unmarshal([]byte(read(dir, "combined_windows.json")), &labels); err != nil {
		t.Fatal(err)
	}
	pipeline := strings.Replace(read("../../../examples/temperature-anomalies/pipeline.yaml"), "stdout: {}", "file: out/main.jsonl", 1)

	type score struct{ Labelled, Flagged, FalseAlarms int }
	for name, want := range map[string]score{
		"machine_temperature_system_failure.csv": {4, 4, 2},
		"ambient_temperature_system_failure.csv": {2, 2, 4},
	} {
		anomalies, flagged := labels["realKnownCause/"+name], map[int]bool{}
		got := score{Labelled: len(anomalies)}
		alarms := weirtest.Run(t, weirtest.Job{Pipeline: pipeline, Files: map[string]string{"readings.csv": read(dir, name)}}).Main()
		for _, alarm := range decodeLines[struct {
			Alarm string
			End   time.Time `json:"window_end"`
		}](t, alarms) {
			if alarm.Alarm != "raised" {
				continue
			}
			// An alarm counts at the moment that it could be known: its window's end.
			at, matched := alarm.End.Format(time.DateTime+".000000"), false
			for i, span := range anomalies {
				if span[0] <= at && at <= span[1] {
					flagged[i], matched = true, true
				}
			}
			if !matched {
				got.FalseAlarms++
			}
		}
		got.Flagged = len(flagged)
		t.Logf("%s: %+v", name, got)
		if got != want {
			t.Errorf("docs/quality.md says %+v", want)
		}
	}
}
