package resample_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/weirtest"
)

// rowsOf gives one key's rows straight from the manual's rules. Values are such that lines meet whole numbers.
func rowsOf(key int, readings map[int]int, every, maxGap int, fill string) (rows []string) {
	times := slices.Sorted(maps.Keys(readings))
	for at := (times[0] + every - 1) / every * every; at <= times[len(times)-1]; at += every {
		i, exact := slices.BinarySearch(times, at)
		var value any = readings[times[i]]
		switch {
		case exact:
		case times[i]-times[i-1] > maxGap:
			value = "null"
		case fill == "hold":
			value = readings[times[i-1]]
		default:
			from, to := readings[times[i-1]], readings[times[i]]
			value = from + (to-from)*(at-times[i-1])/(times[i]-times[i-1])
		}
		rows = append(rows, fmt.Sprintf(`{"k":%d,"t":%d,"v":%v,"filled":%t}`+"\n", key, at, value, !exact))
	}
	return rows
}

func TestAgreesWithBruteForce(t *testing.T) {
	const keys, every, maxGap, divisibleUpToTen = 3, 4, 10, 2520
	for seed, c := range []struct{ fill, lateness string }{{"linear", ", lateness: 30s"}, {"hold", ", lateness: 30s"}, {"linear", ""}} {
		random, readings := rand.New(rand.NewPCG(uint64(seed), 1)), [keys]map[int]int{{}, {}, {}}
		var in strings.Builder
		for i := range 500 {
			key, at, value := random.IntN(keys), 1_700_000_000+2*i+i/400*5000+random.IntN(30), (random.IntN(200)-100)*divisibleUpToTen
			readings[key][at] = value
			fmt.Fprintf(&in, `{"k":%d,"t":%d,"v":%d}`+"\n", key, at, value)
		}
		got := weirtest.SameEverywhere(t, weirtest.Job{
			Pipeline: fmt.Sprintf("time: {field: t, unit: s, max_jump: 1d%s}\nsteps: [resample: {key: k, fields: v, every: %ds, max_gap: %ds, fill: %s}]", c.lateness, every, maxGap, c.fill),
			Files:    map[string]string{"in.jsonl": in.String()},
		}, uint64(seed))
		for key := range keys {
			rows := slices.DeleteFunc(slices.Collect(strings.Lines(got.Main())), func(row string) bool { return !strings.HasPrefix(row, fmt.Sprintf(`{"k":%d,`, key)) })
			if want := rowsOf(key, readings[key], every, maxGap, c.fill); !slices.Equal(rows, want) {
				t.Errorf("%+v, key %d: got %d rows, want %d, or they differ; rejects: %.300s", c, key, len(rows), len(want), got.Rejects())
			}
		}
	}
}

func TestOddReadings(t *testing.T) {
	for _, c := range []struct{ name, in, want, reject string }{
		{"a third is rounded once", `{"t":1700000000,"a":0}` + "\n" + `{"t":1700000030,"a":"1"}`,
			`0,"b":null,"filled":false|0.3333333333333333333333333333333333,"b":null,"filled":true|0.6666666666666666666666666666666667,"b":null,"filled":true|1,"b":null,"filled":false|`, ""},
		{"a record with no values is no reading", `{"t":1700000000,"a":0,"b":2}` + "\n" + `{"t":1700000010}` + "\n" + `{"t":1700000020,"a":2,"b":0}`,
			`0,"b":2,"filled":false|1,"b":1,"filled":true|2,"b":0,"filled":false|`, ""},
		{"text cannot be put on a line", `{"t":1700000000,"a":"on","b":1}`, "", "`fill: hold`"},
		{"a gap of years gets no rows", `{"t":1000000000,"a":1,"b":1}` + "\n" + `{"t":1700000000,"a":2,"b":2}`,
			`1,"b":1,"filled":false|2,"b":2,"filled":false|`, `"too_large"`},
	} {
		got := weirtest.Run(t, weirtest.Job{
			Pipeline: "time: {field: t, unit: s}\nsteps: [resample: {fields: [a, b], every: 10s}, drop: t, filter: has(b) or true]",
			Files:    map[string]string{"in.jsonl": c.in + "\n"},
		})
		if rows := strings.NewReplacer(`{"a":`, "", "}\n", "|").Replace(got.Main()); rows != c.want {
			t.Errorf("%s: got %s, want %s", c.name, rows, c.want)
		}
		if (got.Rejects() == "") != (c.reject == "") || !strings.Contains(got.Rejects(), c.reject) {
			t.Errorf("%s: rejects: %s", c.name, got.Rejects())
		}
	}
}

func TestDailyRowsAreAtLocalMidnight(t *testing.T) {
	got := weirtest.Run(t, weirtest.Job{
		Pipeline: "time: {field: at, zone: Europe/Paris}\nsteps: [resample: {fields: n, every: 1d}, drop: filled]",
		Files:    map[string]string{"in.csv": "at,n\n2024-03-30 12:00,0\n2024-04-01 12:00,47\n"},
	})
	if want := `{"at":"2024-03-30T23:00:00Z","n":12}` + "\n" + `{"at":"2024-03-31T22:00:00Z","n":35}` + "\n"; got.Main() != want {
		t.Errorf("got %s%s", got.Main(), got.Rejects())
	}
}
