package order_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/weirtest"
)

// shuffled returns records whose times stray by up to jitter, and the same in stable time order.
func shuffled(count, jitter, padding int) (in, want string) {
	type line struct {
		time int
		text string
	}
	random, lines := rand.New(rand.NewPCG(1, 2)), make([]line, count)
	join := func() string {
		var b strings.Builder
		for _, l := range lines {
			b.WriteString(l.text)
		}
		return b.String()
	}
	for i := range lines {
		at := 1_700_000_000 + i/4 + random.IntN(jitter)
		lines[i] = line{at, fmt.Sprintf("{\"t\":%d,\"i\":%d,\"pad\":%q}\n", at, i, strings.Repeat("x", padding))}
	}
	in = join()
	slices.SortStableFunc(lines, func(a, b line) int { return a.time - b.time })
	return in, join()
}

func TestIsAStableSort(t *testing.T) {
	for _, c := range []struct {
		name, lateness         string
		count, jitter, padding int
	}{
		{"at the end", "", 300, 1000, 0},
		{"as the watermark passes", ", lateness: 20s", 300, 20, 0},
		{"through pages", "", 900, 40, 3000},
		{"through pages as the watermark passes", ", lateness: 150s", 900, 150, 3000},
	} {
		t.Run(c.name, func(t *testing.T) {
			in, want := shuffled(c.count, c.jitter, c.padding)
			got := weirtest.SameEverywhere(t, weirtest.Job{
				Pipeline: "time: {field: t, unit: s" + c.lateness + "}\nsteps: [order: {}]",
				Files:    map[string]string{"in.jsonl": in},
			}, 1)
			if got.Main() != want {
				t.Errorf("the records are not in stable time order; rejects: %.300s", got.Rejects())
			}
		})
	}
}

func TestEachKeyIsAStableSort(t *testing.T) {
	in, want := shuffled(900, 30, 100)
	ofEachKey := []*regexp.Regexp{regexp.MustCompile(`.*[02468],"pad".*`), regexp.MustCompile(`.*[13579],"pad".*`)}
	for _, lateness := range []string{"", ", lateness: 30s"} {
		got := weirtest.SameEverywhere(t, weirtest.Job{
			Pipeline: "time: {field: t, unit: s" + lateness + "}\nsteps: [set: {k: i % 2}, order: {key: k}, drop: k]",
			Files:    map[string]string{"in.jsonl": in},
		}, 1)
		for key, lines := range ofEachKey {
			if !slices.Equal(lines.FindAllString(got.Main(), -1), lines.FindAllString(want, -1)) {
				t.Errorf("with %q, the records of key %d are not in stable time order", lateness, key)
			}
		}
	}
}

func TestReleasesOnlyWhatTheWatermarkHasPassed(t *testing.T) {
	p := weirtest.NewProject(t, weirtest.Job{
		Pipeline: "time: {field: t, unit: ms, lateness: 10ms}\nsteps: [order: {}, set: {file: $meta.file}]",
		Files:    map[string]string{"in.csv": "t\n1700000000011\n1700000000009\n1700000000010\n1700000000020\n1700000000009\n"},
	})
	got := p.Run(context.Background(), engine.Options{Workers: 1, StateDir: p.Path("state")})
	if want := "{\"t\":1700000000009,\"file\":\"in.csv\"}\n"; got.Err != nil || got.Main() != want {
		t.Errorf("got %s, %v; want %s", got.Main(), got.Err, want)
	}
	if !strings.Contains(got.Rejects(), `"reason":"late"`) || !strings.Contains(got.Rejects(), `"line":6`) {
		t.Errorf("rejects: %s", got.Rejects())
	}
}

func TestNothingIsLateAfterIt(t *testing.T) {
	in, _ := shuffled(400, 30, 0)
	got := weirtest.SameEverywhere(t, weirtest.Job{
		Pipeline: "time: {field: t, unit: s, lateness: 30s}\nsteps: [order: {}, window: {tumbling: 1s, measures: {n: count}}]",
		Files:    map[string]string{"in.jsonl": in},
	}, 2)
	if got.Rejects() != "" || got.Main() == "" {
		t.Errorf("rejects: %s", got.Rejects())
	}
}
