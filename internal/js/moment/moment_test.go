package moment_test

import (
	"encoding/json"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/dop251/goja"

	"github.com/weir-stream/weir/internal/js/moment"
	"github.com/weir-stream/weir/internal/weirtest"
)

func evaluate(code string) (goja.Value, error) {
	vm := goja.New()
	library := moment.New(vm, func() int64 { return 1709212455123 })
	if err := vm.Set("require", func() goja.Value { return library.Module }); err != nil {
		return nil, err
	}
	return vm.RunString(code)
}

func TestSameAsThePackage(t *testing.T) {
	var want []string
	printed := weirtest.Node(t, "", "-e", "require('moment').suppressDeprecationWarnings = true; console.log(JSON.stringify(require('./testdata/cases.js')()))")
	cases, err := os.ReadFile("testdata/cases.js")
	if err != nil || json.Unmarshal([]byte(printed), &want) != nil || len(want) < 10_000 {
		t.Fatalf("%d cases: %v", len(want), err)
	}
	result, err := evaluate("const module = {};" + string(cases) + "module.exports()")
	if err != nil {
		t.Fatal(err)
	}
	wrong := 0
	for i, got := range result.Export().([]any) {
		if got != want[i] {
			if wrong++; wrong <= 40 {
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
		got, err := evaluate("const moment = require();" + code)
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && got.String() != want {
			t.Errorf("%s = %v, %v; want %s", code, got, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("2024-02-29T13:14:15.1+05:30", "")
	f.Add("Feb 29th 2024, 1:14 pm -08", "MMM Do YYYY, h:mm a Z [x] SSSS X GGGG W E")
	vm := goja.New()
	create, _ := goja.AssertFunction(moment.New(vm, func() int64 { return 0 }).Module)
	f.Fuzz(func(t *testing.T, text, layout string) {
		for _, args := range [][]goja.Value{{vm.ToValue(text)}, {vm.ToValue(text), vm.ToValue(layout)}} {
			m, err := create(nil, args...)
			if err != nil {
				continue
			}
			format, _ := goja.AssertFunction(m.ToObject(vm).Get("format"))
			_, _ = format(m, vm.ToValue(layout))
			if millis := m.ToFloat(); !math.IsNaN(millis) {
				spelled := string(moment.AppendISO(nil, int64(millis)))
				if again, err := create(nil, vm.ToValue(spelled)); err != nil || again.ToFloat() != millis {
					t.Fatalf("%s does not read back", spelled)
				}
			}
		}
	})
}
