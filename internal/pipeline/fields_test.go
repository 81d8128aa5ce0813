package pipeline_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/weirtest"
)

func fieldsJob(steps, input string) weirtest.Job {
	return weirtest.Job{Pipeline: "time: {field: t, unit: s}\nsteps: [" + steps + "]", Files: map[string]string{"in": input + "\n", "table.csv": "k,Unit Price\n1,2\n"}}
}

func hourly(settings string) string { return "window: {tumbling: 1h, " + settings + "}" }

func TestMistakenFieldsFailAOneShotRun(t *testing.T) {
	many := strings.Repeat(`{"t":1,"n":1}`+"\n", 500)
	for _, c := range []struct{ steps, input, want string }{
		{hourly("measures: {used: {sum: kwh}}"), `{"t":1,"kWh":2}`, "did you mean kWh?"},
		{`set: {due: "n - (discount ?? 0)"}`, many + `{"t":1,"n":1,"Discount":1}` + "\n" + many, "did you mean Discount?"},
		{"filter: recieved > 0", "t,received\n1,2", "did you mean received?"},
		{"filter: user_name != nil", "t,User-Name\n1,a", `did you mean $env["User-Name"]?`},
		{"set: {bits: rx-bytes * 8}", `{"t":1,"rx-bytes":2}`, `subtraction, so write $env["rx-bytes"]`},
		{"set: {n: data.token * 2}", `{"t":1,"data":{"tokens":2}}`, "did you mean data.tokens?"},
		{"set: {n: data.tokens * 2}", `{"t":1,"Data":{"tokens":2}}`, "did you mean Data.tokens?"},
		{`set: {n: "a.legs[0].cell_id"}`, `{"t":1,"a":{"legs":[{"cell-id":2}]}}`, `did you mean a.legs[0]["cell-id"]?`},
		{"filter: status == OK", "t,status\n1,BAD\n2,OK", `no record had the field OK; did you mean "OK"?`},
		{`filter: "kind in [voice, data]"`, "t,kind\n1,data", `did you mean "data"?`},
		{"drop: pasword", `{"t":1,"password":"x"}`, "did you mean password?"},
		{`jq: "{t, Total: .n}", filter: total > 0`, `{"t":1,"n":2}`, "did you mean Total?"},
		{"set: {cost: n * 2}, " + hourly("measures: {due: {sum: cots}}"), `{"t":1,"n":2}`, "did you mean cost?"},
		{hourly("key: [site, customer], measures: {n: count}"), `{"t":1,"site":2}`, "reached window had its key field customer"},
		{"dedup: id", `{"t":1}`, "reached dedup had its key field id"},
		{"sample: {key: site, size: 1}", `{"t":1}`, "reached sample had its key field site"},
		{"lookup: {table: table.csv, key: k, missing: keep}", `{"t":1}`, "reached lookup had its key field k"},
		{"drop: site, " + hourly("key: site, measures: {n: count}"), `{"t":1,"site":2}`, "reached window had its key field site"},
	} {
		for _, workers := range []int{1, 3} {
			got := weirtest.NewProject(t, fieldsJob(c.steps, c.input)).Run(context.Background(), engine.Options{Workers: workers, ChunkSize: 1000})
			if got.Err == nil || !strings.Contains(got.Err.Error(), c.want) || len(got.Files) > 0 {
				t.Errorf("%s\n got %v and %d files\nwant %s", c.steps, got.Err, len(got.Files), c.want)
			}
		}
	}
}

func TestTheNameInTheMessageWorks(t *testing.T) {
	got := weirtest.Run(t, fieldsJob(`set: {bits: '$env["rx-bytes"] * 8'}, `+hourly(`key: '$env["User-Name"]', measures: {bits: {sum: bits}}`), `{"t":1,"rx-bytes":2,"User-Name":"a"}`))
	if !strings.Contains(got.Main(), `"User-Name":"a","bits":16`) {
		t.Errorf("got %s", got.Main())
	}
}

func TestOptionalFieldsFailNothing(t *testing.T) {
	for _, c := range []struct{ steps, input string }{
		{`set: {n: "tx_bytes ?? 0"}`, `{"t":1,"rx_bytes":2}`},
		{`set: {n: "line2 ?? 0"}`, `{"t":1,"line1":2}`},
		{`set: {n: "(called ?? 0) + caller"}`, `{"t":1,"caller":2}`},
		{`set: {n: "has(called) ? called : 0"}`, `{"t":1,"caller":2}`},
		{`set: {n: "(data.fees ?? 0) + data.fee"}`, `{"t":1,"data":{"fee":2}}`},
		{`set: {n: "data.fee ?? 0"}`, `{"t":1,"date":1}` + "\n" + `{"t":1,"data":{}}`},
		{`set: {rates: "rate ?? 1"}`, `{"t":1}`},
		{hourly("measures: {discounts: {sum: discount}}") + ", filter: window_start >= 0", `{"t":1}`},
		{`filter: has(site) || true, ` + hourly("key: site, measures: {n: count}"), `{"t":1}`},
		{hourly("key: site, measures: {n: count}"), `{"t":1}` + "\n" + `{"t":1,"site":null}`},
		{"filter: false, " + hourly("key: site, measures: {n: count}"), `{"t":1}`},
		{"window: {calendar: {every: day, zone_field: tz}, measures: {n: count}}", `{"t":1}`},
		{hourly("key: k, measures: {n: count}") + ", lookup: {table: table.csv, key: k}, set: {due: n * unit_price}", `{"t":1,"k":1}`},
	} {
		if err := weirtest.NewProject(t, fieldsJob(c.steps, c.input)).Run(context.Background(), engine.Options{}).Err; err != nil {
			t.Errorf("%s: %v", c.steps, err)
		}
	}
}

func TestADurableRunOnlyWarnsOfAFieldThatMayYetCome(t *testing.T) {
	p := weirtest.NewProject(t, fieldsJob("filter: kwh > 0", `{"t":1,"kWh":2}`))
	got := p.Run(context.Background(), engine.Options{StateDir: p.Path("state")})
	if got.Err != nil || !slices.Equal(got.Summary.Warnings, []string{"no record had the field kwh; did you mean kWh?"}) {
		t.Errorf("got %v and %q", got.Err, got.Summary.Warnings)
	}
}

func TestFieldsThatCannotBeThereAreRefused(t *testing.T) {
	counted := hourly("key: site, measures: {total: {sum: n}}")
	for steps, want := range map[string]string{
		counted + ", filter: totl > 0":                       "no field totl; did you mean total?",
		counted + ", keep: [site, Total]":                    "no field Total; did you mean total?",
		counted + ", dedup: customer":                        "the records that reach dedup have no field customer",
		"keep: [t, a], " + hourly("measures: {n: {sum: b}}"): "have no field b",
	} {
		if _, err := weirtest.NewProject(t, fieldsJob(steps, "")).Build(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got %v\nwant %s", steps, err, want)
		}
	}
}

func TestNeeds(t *testing.T) {
	summed := hourly("key: site, measures: {total: {sum: data.cost}}")
	for steps, want := range map[string]string{
		"filter: n > 0":                          "whole",
		"filter: n > 0, " + summed:               "data.cost n site t",
		"keep: [a, b], filter: a > 0":            "a b t",
		"{keep: a, when: b > 0}":                 "whole",
		"jq: ., " + summed:                       "whole",
		summed + ", jq: .":                       "data.cost site t",
		"set: {n: len($env)}, keep: n":           "whole",
		`dedup: "*", ` + summed:                  "whole",
		"sample: 3":                              "whole",
		hourly(`measures: {e: {examples: "*"}}`): "whole",
	} {
		plan, err := weirtest.NewProject(t, fieldsJob(steps, "")).Build()
		if err != nil {
			t.Fatal(err)
		}
		var names []string
		for _, f := range plan.Inputs[0].Needs.Fields {
			names = append(names, f.Name())
		}
		slices.Sort(names)
		got := strings.Join(slices.Compact(names), " ")
		if plan.Inputs[0].Needs.Whole {
			got = "whole"
		}
		if got != want {
			t.Errorf("%s needs %s, want %s", steps, got, want)
		}
	}
}

func TestPlusGoesByDeclaredTypes(t *testing.T) {
	for _, c := range []struct{ types, steps, want string }{
		{"cc: text", "set: {x: cc + nsn}", `{"x":"447700"} {"x":"390612"}`},
		{"cc: text", "rename: {cc: code}, keep: [code, nsn], set: {y: code, z: y + nsn, x: z + 1}", `{"x":"4477001"} {"x":"3906121"}`},
		{"cc: text", "set: {cc: number(cc), x: cc + nsn}", `{"x":7744} {"x":651}`},
		{"nsn: number", "set: {x: cc + nsn}", `{"x":7744} {"x":651}`},
		{"", "lookup: {table: codes.csv, key: cc, types: {area: text}}, set: {x: area + nsn}", `{"x":"207700"} {"x":"60612"}`},
		{"", "set: {x: cc + nsn}", `{"x":7744} rejected`},
	} {
		got := weirtest.Run(t, weirtest.Job{
			Pipeline: "inputs: [file: {path: in.csv, types: {" + c.types + "}}]\nsteps: [" + c.steps + ", keep: x]",
			Files:    map[string]string{"in.csv": "cc,nsn\n44,7700\n39,0612\n", "codes.csv": "cc,area\n44,20\n39,6\n"},
		})
		rows := strings.Fields(got.Main())
		if strings.Contains(got.Rejects(), "could be added or joined") {
			rows = append(rows, "rejected")
		}
		if strings.Join(rows, " ") != c.want {
			t.Errorf("%s with %s gives %s, want %s", c.steps, c.types, rows, c.want)
		}
	}
}

func TestTheZoneIsSaidOnce(t *testing.T) {
	const parts = `set: {x: 'formatTime($time, "%d %H") + "/" + hour($time, "UTC")'}, keep: x`
	for pipeline, want := range map[string]string{
		"steps: [" + parts + "]":                                                       `{"x":"01 00/22"}`,
		"steps: [time: other, " + parts + "]":                                          `{"x":"02 01/23"}`,
		"steps: [time: {field: other, zone: UTC}, " + parts + "]":                      `{"x":"02 01/1"}`,
		"inputs: [{file: in.csv, time: other}]\nsteps: [" + parts + "]":                `{"x":"02 01/23"}`,
		"steps: [window: {calendar: month, measures: {n: count}}, keep: window_start]": `{"window_start":"2024-06-30T22:00:00Z"}`,
	} {
		got := weirtest.Run(t, weirtest.Job{
			Pipeline: "time: {field: at, zone: Europe/Berlin}\n" + pipeline,
			Files:    map[string]string{"in.csv": "at,other\n2024-07-01 00:30,2024-07-02 01:30\n"},
		})
		if got.Main() != want+"\n" {
			t.Errorf("%s gives %s, want %s", pipeline, got.Main(), want)
		}
	}
}

func TestPathsFollowTheZone(t *testing.T) {
	got := weirtest.Run(t, weirtest.Job{
		Pipeline: `{time: {field: at, zone: Asia/Tokyo}, outputs: [file: "out/local/{date}.csv", file: {path: "out/utc/{date}.csv", zone: UTC}]}`,
		Files:    map[string]string{"in.csv": "at\n2024-05-01 00:30\n"},
	})
	if got.Files["local/2024-05-01.csv"] == "" || got.Files["utc/2024-04-30.csv"] == "" {
		t.Errorf("the files are %v", got.Files)
	}
}

func TestAStarIsNoField(t *testing.T) {
	const input = `{"t":1,"a":1,"b":1}` + "\n" + `{"t":1,"a":1,"b":2}`
	for steps, want := range map[string]string{
		`keep: a, dedup: {key: "*"}`:                                                        `{"a":1}`,
		hourly("key: b, measures: {n: count}") + `, drop: b, dedup: ["*"]`:                  `"n":1}`,
		"keep: [t, a], " + hourly(`measures: {n: {count: "*", where: a > 0}}`):              `"n":2}`,
		"keep: [t, a], " + hourly(`measures: {e: {examples: "*", limit: 1, show: always}}`): `"e":[{"t":1,"a":1}]`,
	} {
		got := weirtest.NewProject(t, fieldsJob(steps, input)).Run(t.Context(), engine.Options{})
		if got.Err != nil || got.Summary.Written != 1 || !strings.Contains(got.Main(), want) || len(got.Summary.Warnings) > 0 {
			t.Errorf("%s: got %s, %v and %q", steps, got.Main(), got.Err, got.Summary.Warnings)
		}
	}
}
