package diff_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/weirtest"
)

// A meter is a simulated register, and what was really used.
type meter struct {
	readings, times []int64
	used            int64
	story           []string
}

const (
	readingsPerMeter = 64
	dialSize         = 10_000_000
)

var misreads = []func(random *rand.Rand, value int64) int64{
	func(*rand.Rand, int64) int64 { return 0 },
	func(*rand.Rand, int64) int64 { return 1<<32 - 1 },
	func(_ *rand.Rand, value int64) int64 { return value / 10 },
	func(_ *rand.Rand, value int64) int64 { return value * 10 },
	func(_ *rand.Rand, value int64) int64 { return value % 1000 },
	func(random *rand.Rand, value int64) int64 { return value ^ 1<<random.IntN(23) },
	func(random *rand.Rand, value int64) int64 { return value - 1 - random.Int64N(9) },
}

// simulate gives a meter something untoward every sixteen readings.
func simulate(random *rand.Rand, wraps bool) (m meter) {
	value, wrongFor, aheadFor := 500_000+random.Int64N(dialSize-500_000), 0, 0
	if wraps && random.IntN(2) == 0 {
		value = dialSize - 1 - random.Int64N(1500)
	}
	var misread int
	for i := range readingsPerMeter {
		use := 5 + random.Int64N(56)
		if i%16 == 6 {
			event := []string{"misread", "misread", "burst", "restart", "clock"}[random.IntN(5)]
			switch {
			case event == "burst":
				use *= []int64{20, 500, 20_000}[random.IntN(3)]
			case event == "clock":
				aheadFor = 1 + random.IntN(8)
			case value < 100_000 || value > dialSize-200:
				event = "" // a small register's misreads look like its own past
			case event == "restart" && !wraps:
				value, use = 0, 0
			default:
				wrongFor, misread = 1+random.IntN(3), random.IntN(len(misreads))
				event = fmt.Sprint("misread ", misread, "×", wrongFor)
			}
			m.story = append(m.story, event)
		}
		if i > 0 {
			value, m.used = value+use, m.used+use
		}
		if wraps {
			value %= dialSize
		}
		shown, at := value, int64(1_700_000_000+900*i)
		if wrongFor > 0 {
			shown = misreads[misread](random, value)
			wrongFor--
		}
		if aheadFor > 0 {
			at += 90 * 86_400
			aheadFor--
		}
		m.readings, m.times = append(m.readings, shown), append(m.times, at)
	}
	return m
}

func TestASimulatedFleetIsBilledWhatItUsed(t *testing.T) {
	for seed, settings := range []string{"", "decrease: zero", fmt.Sprint("decrease: wrap, modulus: ", dialSize)} {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		fleet := make([]meter, 600)
		for i := range fleet {
			fleet[i] = simulate(random, strings.Contains(settings, "wrap"))
		}
		var input strings.Builder
		input.WriteString("k,t,n\n")
		for i := range readingsPerMeter {
			for k, m := range fleet {
				fmt.Fprintf(&input, "%d,%d,%d\n", k, m.times[i], m.readings[i])
			}
		}
		got := weirtest.SameEverywhere(t, weirtest.Job{
			Pipeline: "time: {field: t, unit: s, lateness: 30m}\nsteps:\n  - " + withSettings("key: k, "+settings) +
				"\n  - window: {key: k, tumbling: 1h, measures: {n: {sum: n}}}",
			Files: map[string]string{"in.csv": input.String()},
		}, uint64(seed))
		if got.Rejects() != "" {
			t.Errorf("%q: some were rejected:\n%.2000s", settings, got.Rejects())
		}
		billed := map[string]record.Number{}
		for line := range strings.Lines(got.Main()) {
			k := record.JSON([]byte(strings.TrimSpace(line))).Member("k").String()
			billed[k] = billed[k].Add(sum(line))
		}
		for k, m := range fleet {
			if total := billed[fmt.Sprint(k)]; total.Cmp(record.Int(m.used)) != 0 {
				t.Errorf("%q: meter %d used %d and was billed %s, after %q:\n%v", settings, k, m.used, total, m.story, m.readings)
			}
		}
	}
}
