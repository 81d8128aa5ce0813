package starter_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/starter"
	"github.com/weir-stream/weir/internal/weirtest"
)

func runStarter(t *testing.T, data string) (pipeline string, result weirtest.Result) {
	t.Helper()
	p := weirtest.NewProject(t, weirtest.Job{Files: map[string]string{"data": data}})
	profile, err := starter.Read(p.Path("data"))
	if err != nil {
		t.Fatal(err)
	}
	p.Pipeline = profile.Pipeline("data")
	return p.Pipeline, p.Run(context.Background(), engine.Options{Workers: 1})
}

// start returns the pipeline for some data, having seen that the data passes it.
func start(t *testing.T, data string) string {
	t.Helper()
	pipeline, result := runStarter(t, data)
	if result.Err != nil || result.Rejects() != "" || result.Main() == "" || len(result.Summary.Steps[0].Counts)+len(result.Summary.Warnings) > 0 {
		t.Fatalf("%s\ngives %v, %.300s, %+v", pipeline, result.Err, result.Rejects(), result.Summary)
	}
	return pipeline
}

func lines(header string, line func(i int) string) string {
	for i := range 200 {
		header += line(i) + "\n"
	}
	return header
}

func TestGuesses(t *testing.T) {
	for _, c := range []struct {
		data string
		want []string
	}{
		{lines("", func(i int) string {
			return fmt.Sprintf(`{"id":"e%d","total":%d,"ts":%d,"device":{"id":%d},"state":"s%d","bar":%d.5}`, i, 1700000000+i, 1700000040000+i*1000, i%4, i%7, i%50-10)
		}), []string{"field: ts", "unit: ms", "key: device.id", "# or: state", "dedup: {key: id}", "tumbling: 1m", "bar_min >= -40 && bar_max <= 70"}},
		{lines("Read at;kWh\n", func(i int) string { return fmt.Sprintf("03/%02d/2024 %02d:00;1,%d", 5+i/24, i%24, i) }),
			[]string{`field: "Read at"`, `layout: "%m/%d/%Y %H:%M"`, "tumbling: 1d", "{mean: kWh"}},
		{lines("price,size\n", func(i int) string { return fmt.Sprintf("0.0%d,%s", i%9, []string{"S", "M", ""}[i%3]) }),
			[]string{"No field looks like a time", "price >= 0 && price <= 0.12", `size in ["M", "S"]`, "# size_present:"}},
		{lines("born,expires,at,window_end\n", func(i int) string {
			return fmt.Sprintf("%d-01-01,%d-01-01,2024-01-01T00:%02d:00Z,w%d", 1900+i*37%100, 2150+i/2, i/10, i%2)
		}), []string{"field: at"}},
		{"{\"a\":\"x\"}\n{\"b\":\"y\"}\n", []string{"has_fields"}},
	} {
		pipeline := start(t, c.data)
		for _, want := range c.want {
			if !strings.Contains(pipeline, want) {
				t.Errorf("%s\nlacks %s", pipeline, want)
			}
		}
	}
}

func TestKeysThatComeAndGoDoNotFail(t *testing.T) {
	data := lines("ts,user\n", func(i int) string { return fmt.Sprintf("%d,u%d", 1700000000+60*i, i/50) })
	_, result := runStarter(t, data)
	if counts := result.Summary.Steps[0].Counts; len(counts) != 1 || counts["warned reporting"] != 3 {
		t.Errorf("the counts are %v", counts)
	}
}

func TestTextFromTheDataStaysText(t *testing.T) {
	for _, odd := range []string{"a\nb: c", "it's \"x\"", "#,]}", "null", "in", "${env:HOME}", "a.b", "日本", "\u2028\x00\U000e0001", `back\slash`, "%d", "records", "*"} {
		quoted, _ := json.Marshal(odd)
		for _, time := range []string{"", `"at":"2024-01-01",`} {
			pipeline := start(t, lines("", func(i int) string { return fmt.Sprintf(`{%s%s:%d.5,"v":%[2]s,"n":{%[2]s:true}}`, time, quoted, i) }))
			if strings.Contains(pipeline, "${env:") {
				t.Errorf("%s\nreads the environment", pipeline)
			}
		}
	}
}

func TestASmallFileWithTotalsAndABadRow(t *testing.T) {
	pipeline, _ := runStarter(t, "meter,at,kwh\na,2024-01-01,1\na,2024-01-02,2\nb,2024-01-01,3\nb,2024-01-02,4\n\xfc,2024-01-02,5\nTotal,,15\n")
	for _, want := range []string{"field: at", "name its `encoding`"} {
		if !strings.Contains(pipeline, want) {
			t.Errorf("%s\nlacks %s", pipeline, want)
		}
	}
}

func TestTheDateOrderIsTheOneThatGivesASeries(t *testing.T) {
	for want, date := range map[string]func(i int) string{
		"%m/%d/%Y %H:%M":    func(i int) string { return fmt.Sprintf("1/%d/2022 %d:00", 2+i/24, i%24) },
		"%d-%m-%Y %H:%M:%S": func(i int) string { return fmt.Sprintf("%02d-01-2022 %02d:00:00", 2+i/24, i%24) },
		"%m/%d/%Y %I:%M %p": func(i int) string { return fmt.Sprintf("1/%d/2022 %d:00 %cM", 2+i/24, 1+(i+11)%12, "AP"[i%24/12]) },
		"%d/%m/%Y":          func(i int) string { return fmt.Sprintf("01/%02d/%d", 1+i%12, 2000+i/12) },
		"%d.%m.%y %H:%M":    func(i int) string { return fmt.Sprintf("%02d.01.22 %d:00", 2+i/24, i%24) },
	} {
		pipeline, result := runStarter(t, lines("at,kw\n", func(i int) string { return fmt.Sprintf("%s,%d", date(i), i) }))
		if result.Err != nil || result.Rejects() != "" || !strings.Contains(pipeline, "\n  layout: \""+want+`"`) {
			t.Errorf("%s\nlacks the layout %s", pipeline, want)
		}
	}
}

func TestADateOrderIsNotGuessed(t *testing.T) {
	for _, data := range []string{
		lines("at,kw\n", func(i int) string { return fmt.Sprintf("03/04/2024 %02d:%02d,1", i/60, i%60) }),
		lines("at,kw\n", func(i int) string { return fmt.Sprintf("01/%02d/2024,1", 2+i/20) }),
	} {
		pipeline, result := runStarter(t, data)
		if result.Main() != "" || !strings.Contains(result.Rejects(), "`layout`") {
			t.Errorf("%s\nruns on a guess", pipeline)
		}
		chosen := weirtest.Run(t, weirtest.Job{Pipeline: strings.Replace(pipeline, "# layout:", "layout:", 1), Files: map[string]string{"data": data}})
		if chosen.Main() == "" || chosen.Rejects() != "" {
			t.Errorf("with a layout chosen: %.300s", chosen.Rejects())
		}
	}
}

func TestOffers(t *testing.T) {
	for _, c := range []struct{ data, want, unwanted string }{
		{lines("at,meter,row,wh,volts\n", func(i int) string {
			return fmt.Sprintf("2024-01-01T%02d:%02d:00Z,m%d,%d,%d,%d", i/60, i%60, i%2, i/2, i%2*9000+i*3, 230+i%7)
		}), "# - diff: {key: meter, counters: [wh]}", ""},
		{lines("", func(i int) string {
			return fmt.Sprintf(`{"at":"2024-01-01T%02d:%02d:00Z","ok":%t,"paid":"%c","n":%d}`, i/60, i%60, i%2 == 0, "YN"[i%2], i%5)
		}), "tumbling:", "key:"},
		{lines("H;north;20240101\n", func(i int) string {
			return fmt.Sprintf("D;2024-01-01T%02d:%02d:00Z;%d,5;x", i/60, i%60, i%7)
		}) + "T;200\n", "record_types:\n        H: {} # skipped; to add its cells to the rows below: {columns: [type, h_2, h_3], carry: [NAME]}\n        D: [type, d_2, d_3, d_4]\n        T: {}", ""},
		{lines("", func(i int) string { return []string{"10,a,1", "20,b,2,3"}[i%2] }), `"20": [type, "20_2", "20_3", "20_4"]`, ""},
		{lines("ID,N\n", func(i int) string { return fmt.Sprintf("M%d,%d,", i%2, i%9) }), "- file: data", "record_types"},
		{lines("", func(i int) string { return fmt.Sprintf("boiler,2024-01-01T%02d:%02d:00Z,4.%d", i/60, i%60, i%9) }), "columns: [column1, column2, column3]", ""},
		{lines("date,kw\n", func(i int) string { return fmt.Sprintf("%d.25,%d", 45000+i, i%9) }), "unit: excel", ""},
	} {
		pipeline := start(t, c.data)
		if !strings.Contains(pipeline, c.want) || c.unwanted != "" && strings.Contains(pipeline, c.unwanted) {
			t.Errorf("%s\nlacks %q, or has %q", pipeline, c.want, c.unwanted)
		}
		if offered := strings.Replace(pipeline, "# - diff", "- diff", 1); offered != pipeline {
			weirtest.Run(t, weirtest.Job{Pipeline: offered, Files: map[string]string{"data": c.data}})
		}
	}
}
