package codec_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/influxdata/line-protocol/v2/lineprotocol"

	"github.com/weir-stream/weir/internal/weirtest"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

func TestLineProtocolIn(t *testing.T) {
	var wide strings.Builder
	for i := range 10_001 {
		fmt.Fprintf(&wide, ",f%d=1", i)
	}
	check(t, "in.lp", map[string]reading{
		"types":      {text: `m,t=007 a=1.50,b=-3i,c=18446744073709551615u,d=T,e="1",f=.5,g=1.,h=1E3 -5`, want: `1:{"measurement":"m","t":"007","a":1.50,"b":-3,"c":18446744073709551615,"d":true,"e":"1","f":0.5,"g":1,"h":1E3,"time":-5}`},
		"escapes":    {text: `a\ b=c,k\==C:\x\,\ y f\ 1="a, \"b\" \\ \n"`, want: `1:{"measurement":"a b=c","k=":"C:\\x, y","f 1":"a, \"b\" \\ \\n"}`},
		"layout":     {text: "\ufeff# note\r\n\r\n  m  v=1  2 \r\nm v=2", want: `3:{"measurement":"m","v":1,"time":2} 4:{"measurement":"m","v":2}`},
		"same names": {text: `m,v=a,time=b v=1,measurement=2`, want: `1:{"measurement":"m","v":"a","tag_time":"b","field_v":1,"field_measurement":2}`},
		"bad lines": {text: "m\nm,t v=1\nm,t= v=1\nm v=\nm v=NaN\nm v=\"a\nm v=1 soon\nm v=9223372036854775808i\nm v=1,5\nm v=\"a\"1\nm v=\xff\nm v=1",
			want: `1:malformed 2:malformed 3:malformed 4:malformed 5:malformed 6:malformed 7:malformed 8:malformed 9:malformed 10:malformed 11:malformed 12:{"measurement":"m","v":1}`},
		"too wide": {text: "m v=1" + wide.String(), want: "1:too_large"},
	})
	check(t, "export.txt", map[string]reading{
		"by content": {text: "# DML\nm,t=a v=1 5\n", want: `2:{"measurement":"m","t":"a","v":1,"time":5}`},
		"a table":    {text: "name,a b=1\nx,2\n", want: `2:{"name":"x","a b=1":2}`},
	})
}

// readPoints spells what InfluxData's own decoder makes of some lines.
func readPoints(t *testing.T, text string) (points []string) {
	t.Helper()
	for d := lineprotocol.NewDecoderWithBytes([]byte(text)); d.Next(); {
		point := fmt.Sprintf("%q", must.Get(d.Measurement())(t))
		for name, value, err := d.NextTag(); name != nil || err != nil; name, value, err = d.NextTag() {
			must.Succeed(t, err)
			point += fmt.Sprintf(" %q=%q", name, value)
		}
		for name, value, err := d.NextField(); name != nil || err != nil; name, value, err = d.NextField() {
			must.Succeed(t, err)
			point += fmt.Sprintf(" %q:%s:%v", name, value.Kind(), value.Interface())
		}
		points = append(points, fmt.Sprintf("%s @%s", point, must.Get(d.TimeBytes())(t)))
	}
	return points
}

func TestLineProtocolOut(t *testing.T) {
	lines := []string{
		`"site": "Hall 1, bay=2", "kwh used": 5, "pulses": 9007199254740993, "note": "a \"b\" \\", "ok": true, "gone": null, "time": 1`,
		`"site": null, "kwh used": 5.5, "pulses": "3", "legs": [1], "lost": "NaN"`,
		`"site": "a\\", "v": 1`, `"site": "a\nb v=1", "v": 1`, `"note": "a\nm v=1"`, `"site": "a"`, `"pulses": 1.5`, `"v": 9007199254740993`, `"v": 1e999`,
	}
	result := weirtest.Run(t, weirtest.Job{
		Pipeline: "time: {field: at, unit: s}\noutputs: [{file: {path: out/a.lp, measurement: 'energy, net', tags: site, integers: pulses}}]",
		Files:    map[string]string{"in.jsonl": `{"at": 1772359200, ` + strings.Join(lines, "}\n"+`{"at": 1772359201, `) + "}"},
	})
	sameAsJSON(t, readPoints(t, result.Files["a.lp"]), []string{
		`"energy, net" "site"="Hall 1, bay=2" "kwh used":float:5 "pulses":int:9007199254740993 "note":string:a "b" \ "ok":bool:true "field_time":float:1 @1772359200000000000`,
		`"energy, net" "kwh used":float:5.5 "pulses":int:3 "legs":string:[1] @1772359201000000000`,
	})
	if strings.Count(result.Rejects(), `"reason":"bad_value"`) != len(lines)-2 {
		t.Errorf("the rejects are %s", result.Rejects())
	}
}

func TestLineProtocolPassesThroughCrashes(t *testing.T) {
	var text strings.Builder
	for i := range 100 {
		fmt.Fprintf(&text, "m%d,site=a\\ b v=%d.5 17723592000000000%02[2]d\n", i%2, i)
	}
	result := weirtest.SameEverywhere(t, weirtest.Job{Pipeline: "outputs: [{file: {path: out/a.lp, tags: site}}]", Files: map[string]string{"in.lp": text.String()}}, 1)
	if result.Files["a.lp"] != text.String() {
		t.Errorf("got %s", result.Files["a.lp"])
	}
}

func TestAPointHasTheTimeThatItsRowShows(t *testing.T) {
	const readings = "at,kwh\n2026-03-01T10:00:00Z,1\n2026-03-01T10:30:00Z,3\n"
	for step, want := range map[string]string{
		"diff: {counters: kwh}":                               "@1772361000000000000",
		"window: {tumbling: 1h, measures: {kwh: {sum: kwh}}}": `"kwh":float:4 @1772359200000000000`,
	} {
		result := weirtest.Run(t, weirtest.Job{Pipeline: "time: at\nsteps: [{" + step + "}]\noutputs: [{file: {path: out/a.lp, measurement: m}}]", Files: map[string]string{"in.csv": readings}})
		if got := readPoints(t, result.Files["a.lp"]); len(got) != 1 || !strings.HasSuffix(got[0], want) {
			t.Errorf("after %s: got %q", step, got)
		}
	}
}

func FuzzLineProtocol(f *testing.F) {
	f.Add(`a\ b,k=v\,w f="x\"",g=1i,h=-1e3,i=t 12`)
	f.Fuzz(func(t *testing.T, text string) {
		rows, _ := input{"in.lp", "format: influx", []string{"f"}}.read(strings.NewReader(text), 1<<10)
		for _, r := range rows {
			if _, ok := decodeObject(r.text); r.fault == nil && !ok || r.fault != nil && r.fault.Reason != "malformed" && len(text) < 1<<14 {
				t.Errorf("got %s", r)
			}
		}
	})
}
