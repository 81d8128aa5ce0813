package sample_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/weirtest"
)

func job(timing, settings, csv string) weirtest.Job {
	return weirtest.Job{Pipeline: timing + "\nsteps:\n  - sample: {" + settings + "}", Files: map[string]string{"in.csv": csv}}
}

func TestEveryPositionIsEquallyLikely(t *testing.T) {
	const keys, positions = 4000, 20
	// The chi-square that 19 degrees of freedom pass once in a thousand times.
	const critical = 43.82
	var csv strings.Builder
	csv.WriteString("k,position\n")
	for i := range keys * positions {
		fmt.Fprintf(&csv, "%d,%d\n", i%keys, i/keys)
	}
	for seed, size := range []int{1, 1, 2, 5, 19} {
		var drawn [positions]float64
		for line := range strings.Lines(weirtest.Run(t, job("", fmt.Sprintf("key: k, value: position, size: %d, seed: %d", size, seed), csv.String())).Main()) {
			var row struct {
				Count  int
				Sample []int
			}
			err := json.Unmarshal([]byte(line), &row)
			slices.Sort(row.Sample)
			if err != nil || row.Count != positions || len(slices.Compact(row.Sample)) != size {
				t.Fatalf("size %d gives %s", size, line)
			}
			for _, position := range row.Sample {
				drawn[position]++
			}
		}
		// Drawing without replacement narrows the variance by this factor.
		narrowing := float64(positions-size) / (positions - 1)
		expected, chiSquare := float64(keys*size)/positions, 0.0
		for _, n := range drawn {
			chiSquare += (n - expected) * (n - expected) / expected / narrowing
		}
		t.Logf("size %d, seed %d: chi-square %.1f", size, seed, chiSquare)
		if chiSquare > critical {
			t.Errorf("size %d: the positions were drawn %v times", size, drawn)
		}
	}
}

func TestRows(t *testing.T) {
	const timed = "time: {field: t, unit: s, lateness: 0s}"
	for _, c := range [][4]string{
		{"", "size: 2", "a,b\n1,x\n", `{"count":1,"sample":[{"a":1,"b":"x"}]}`},
		{"", "key: a, value: b, size: 3", "a,b\n7,1.50\n,x\n7,\n", `{"a":null,"count":1,"sample":["x"]} {"a":7,"count":2,"sample":[1.50,null]}`},
		{timed, "value: t, size: 5, expire: 10s", "t\n0\n10\n11\n", `{"count":2,"sample":[0,10]} {"count":1,"sample":[11]}`},
		{"time: {field: t, unit: s}", "value: t, size: 5, expire: 10s", "t\n0\n11\n", `{"count":1,"sample":[0]} {"count":1,"sample":[11]}`},
		// A key that starts behind the watermark still expires.
		{timed, "key: k, value: t, size: 5, expire: 10s", "t,k\n100,a\n100,a\n0,b\n101,a\n102,b\n",
			`{"k":"b","count":1,"sample":[0]} {"k":"a","count":3,"sample":[100,100,101]} {"k":"b","count":1,"sample":[102]}`},
	} {
		if got := strings.Join(strings.Fields(weirtest.Run(t, job(c[0], c[1], c[2])).Main()), " "); got != c[3] {
			t.Errorf("%s\n got %s\nwant %s", c[1], got, c[3])
		}
	}
}

func TestSameEverywhere(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	csv := "t,k,v\n"
	for i := range 800 {
		csv += fmt.Sprintf("%d,%d,%d\n", i-random.IntN(9), random.IntN(7), i)
	}
	var outputs []string
	for seed, settings := range []string{"size: 4", "size: 4, seed: 1", "size: 3, value: v, expire: 90s"} {
		outputs = append(outputs, weirtest.SameEverywhere(t, job("time: {field: t, unit: s, lateness: 3s}", "key: k, "+settings, csv), uint64(seed)).Main())
	}
	if outputs[0] == outputs[1] {
		t.Error("the seed changes nothing")
	}
}

func TestRefusals(t *testing.T) {
	for settings, want := range map[string]string{
		"size: 0": "above zero", "size: 1000001": "at most", "size: 1, expire: 1m": "needs the records' times", "size: 1, key: count": "`rename`",
		"size: 1, key: [file, $meta.file]": "two fields named file",
	} {
		if _, err := weirtest.NewProject(t, job("", settings, "")).Build(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", settings, err, want)
		}
	}
}
