package moment_test

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/js"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/weirtest"
)

// load returns a function of the built-in moment, for which it is always 2024-02-29T13:14:15.123Z.
func load(t testing.TB, code string) *js.Function {
	t.Helper()
	program, err := js.CompileFunction(component.Text{Value: code}, &component.Build{Dir: t.TempDir(), Files: new(component.Files)})
	if err != nil {
		t.Fatal(err)
	}
	f, err := js.NewFunction(program)
	if err != nil {
		t.Fatal(err)
	}
	f.Now = record.Time(1709212455123 * time.Millisecond)
	return f
}

func TestSameAsThePackage(t *testing.T) {
	var want []string
	printed := weirtest.Node(t, "", "-e", "require('moment').suppressDeprecationWarnings = true; console.log(JSON.stringify(require('./testdata/cases.js')()))")
	cases, err := os.ReadFile("testdata/cases.js")
	if err != nil || json.Unmarshal([]byte(printed), &want) != nil || len(want) < 10_000 {
		t.Fatalf("%d cases: %v", len(want), err)
	}
	var results []string
	if text, err := load(t, string(cases)).Call(nil); err != nil || json.Unmarshal(text, &results) != nil || len(results) != len(want) {
		t.Fatalf("%d results: %v", len(results), err)
	}
	wrong := 0
	for i, got := range results {
		if got != want[i] {
			wrong++
			if wrong <= 40 {
				t.Errorf("\n got %s\nwant %s", got, want[i])
			}
		}
	}
	t.Logf("%d of %d calls differ", wrong, len(want))
}

// These hold without Node.
func TestCommonCalls(t *testing.T) {
	for code, want := range map[string]string{
		`moment().format()`:                                                     "2024-02-29T13:14:15+00:00",
		`moment.utc().add(1, 'year').format()`:                                  "2025-02-28T13:14:15Z",
		`moment('13:30', 'HH:mm').toISOString()`:                                "2024-02-29T13:30:00.000Z",
		`moment('31/01/24', 'DD/MM/YY').add(1, 'M').endOf('day').toJSON()`:      "2024-02-29T23:59:59.999Z",
		`moment.tz('2024-03-30 12:00', 'Europe/Paris').add(1, 'days').format()`: "2024-03-31T12:00:00+02:00",
		`moment.tz('2024-03-31 02:30', 'Europe/Paris').format('HH:mm z')`:       "03:30 CEST",
		`moment('2021-01-03').format('GGGG-[W]WW dddd Do')`:                     "2020-W53 Sunday 3rd",
		`moment('2024-03-31').diff('2024-01-31', 'months')`:                     "2",
		`moment().isBetween('2024-02-29', '2024-03-01', 'day', '[)')`:           "true",
		`moment('2023-02-29').format()`:                                         "Invalid date",
		`moment() instanceof moment`:                                            "true",
		`moment().fromNow()`:                                                    "fromNow is not in the built-in moment; run `npm install moment`",
		`moment.locale('fr')`:                                                   "moment.locale is not in the built-in moment",
		`moment('1', 'D', 'fr')`:                                                "the locale fr is not in the built-in moment",
		`moment().add(1, 'dys')`:                                                `"dys" is not a unit of time`,
		`moment().add(undefined, 'days')`:                                       "undefined is not an amount of time",
		`moment().tz('Paris')`:                                                  `"Paris" is not a time zone`,
	} {
		// A class leaves the whole function to goja.
		for _, before := range []string{"", "(class {}).name + "} {
			got, err := load(t, "() => { const moment = require('moment'); return "+before+"String("+code+") }").Call(nil)
			if err != nil && !strings.Contains(err.Error(), want) || err == nil && record.JSON(got).String() != want {
				t.Errorf("%s%s = %s, %v; want %s", before, code, got, err, want)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("2024-02-29T13:14:15.1+05:30", "")
	f.Add("Feb 29th 2024, 1:14 pm -08", "MMM Do YYYY, h:mm a Z [x] SSSS X GGGG W E")
	readsBack := load(f, `(text, layout) => {
		const moment = require('moment');
		return [moment(text), moment(text, layout)].every((m) => (m.format(layout), !m.isValid() || +moment(m.toISOString()) === +m));
	}`)
	f.Fuzz(func(t *testing.T, text, layout string) {
		if !utf8.ValidString(text) || !utf8.ValidString(layout) {
			return
		}
		got, err := readsBack.Call(nil, record.Text(text), record.Text(layout))
		if _, refused := errors.AsType[*record.Fault](err); !refused && string(got) != "true" {
			t.Fatalf("got %s, %v", got, err)
		}
	})
}

func TestARememberedTextIsThatOfItsOwnTime(t *testing.T) {
	// A layout with x is never remembered. The times go both ways, past 1970 and a change of the clock.
	const code = `() => {
		const moment = require('moment-timezone');
		for (const layout of ['YYYY-MM-DD', 'ddd W', 'D A', 'k', 'HH:mm', 'ss', 'D Z', 'D z', 'D S'])
			for (const start of [-7200e3, 1711846800e3 - 7200e3])
				for (let i = 0; i < 200; i++) {
					const m = moment.tz(start + (i % 50) ** 4 * 31, i % 70 < 60 ? 'Europe/Paris' : 'Asia/Kolkata');
					if (m.format(layout) + '|' + +m !== m.format(layout + '|x')) return m.format(layout + '|x');
				}
		return 'right';
	}`
	if got, err := load(t, code).Call(nil); err != nil || string(got) != `"right"` {
		t.Errorf("got %s, %v", got, err)
	}
}
