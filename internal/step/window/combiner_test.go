package window_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/weir-stream/weir/internal/weirtest"
)

// A measure that depends on order keeps records from being combined, and must change no other.
func TestCombinedRecordsGiveWhatSingleOnesDo(t *testing.T) {
	const measures = "n: count, total: {sum: v}, least: {min: v}, most: {max: v}, mean: {mean: v}, spread: {stddev: v}, some: {count: w}, big: {sum: v, where: v > 50}"
	shapes := []string{"tumbling: 60s", "tumbling: 45s, corrections: 10m", "sliding: {size: 60s, hop: 20s}", "sliding: {size: 20s, hop: 60s}", "calendar: {every: day, zone: Asia/Kathmandu}"}
	keys := []string{`"a"`, `"\u0061"`, `1`, `1.0`, `"1"`, `"a key that is too long for two words"`, `null`}
	odd := []string{`null`, `"7.50"`, `"N/A"`, `"seven"`, `1e-20`, `123456789012345678901234567890`, `9223372036854775807`, `[1]`}
	lastValue := regexp.MustCompile(`,"z":[^,}]*`)
	for seed := range uint64(2 * len(shapes)) {
		random := rand.New(rand.NewPCG(seed, 3))
		var lines []string
		for i := range 3000 {
			at, value := 65400+i/10, fmt.Sprintf("%d.%d", random.IntN(200)-100, random.IntN(100))
			if random.IntN(40) == 0 {
				at -= random.IntN(90)
			}
			if random.IntN(100) == 0 {
				value = odd[random.IntN(len(odd))]
			}
			lines = append(lines, fmt.Sprintf(`{"t":%d,"k":%s,"v":%s,"w":%s}`, at, keys[random.IntN(len(keys))], value, odd[random.IntN(2)]))
		}
		settings := "key: k, " + shapes[int(seed)%len(shapes)] + ", measures: {" + measures
		single := weirtest.Run(t, job(", lateness: 5s", settings+", z: {last: t}}", lines...))
		for name, text := range single.Files {
			single.Files[name] = lastValue.ReplaceAllString(text, "")
		}
		weirtest.Compare(t, settings, single, weirtest.Run(t, job(", lateness: 5s", settings+"}", lines...)))
	}
}
