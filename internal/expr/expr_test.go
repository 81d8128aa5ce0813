package expr

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

const payload = `{"units":3,"price":0.1,"text":"7","code":"007","name":"Zürich","none":null,"na":"N/A","flag":"TRUE","count":2,"date":"2024-03-31T00:30:00Z",
"odd-name":4,"a.b":1,"deep":{"list":[1,{"x":"y"}],"k.k":2},"phone":4670123}`

func evaluate(source string) string {
	b := &component.Build{Schema: record.NewSchema()}
	e, err := Compile(component.Text{Value: source}, b)
	if err != nil {
		return "refused: " + err.Error()
	}
	r := record.NewArena(b.Schema).Parse([]byte(payload), &record.Origin{Meta: []byte(`{"file":"in.csv"}`)}, 1)
	r.Extra, r.Time = &record.Extra{Key: []byte(`"k1"`)}, 1.5e9
	v, err := e.Eval(r)
	if err != nil {
		return string(err.(*record.Fault).Reason) + ": " + err.Error() //nolint:errorlint // Eval returns faults unwrapped
	}
	return string(v.AppendJSON(nil))
}

func TestValues(t *testing.T) {
	for source, want := range map[string]string{
		`units * price`: "0.3", `0.1 + 0.2 == 0.3`: "true", `-units + 1_000`: "997", `0x10 % 7`: "2", `2 ** 64 - 1`: "18446744073709551615", `2 ** -2`: "0.25",
		`18446744073709551617 - 18446744073709551616`: "1", `1 / 3`: "0." + strings.Repeat("3", 34), `"é" + name`: `"éZürich"`, `len("é") + 0.10`: "1.1",
		`text + 1`: "8", `number(text) + code`: "14", `code + 1`: "8", `"INV-" + units`: `"INV-3"`, `"00" + phone`: `"004670123"`, `string(units) + units`: `"33"`,
		`units + "-" + price + true`: `"3-0.1true"`, `"INV-" + none`: "null", `+code`: "7", `string(text) + code`: `"7007"`, `text + "1"`: `"71"`, `text + na`: "null", `na > text`: "false", `text == 7`: "true", `code == 7`: "false", `text == "7.0"`: "false", `7.0 == 7`: "true", `"10" > "9"`: "true", `name > "Bern"`: "true",
		`missing + 1`: "null", `na * 2`: "null", `missing > 0`: "false", `missing <= 0`: "false", `missing == nil`: "true", `none != 1`: "true", `none ?? 5`: "5",
		`flag && units > 2`: "true", `not missing`: "true", `units > 5 && 1 / 0 > 1`: "false", `units > 2 ? "many" : "few"`: `"many"`, `1 < units < 3`: "false",
		`count + 1`: "3", `$env["odd-name"] * 2`: "8", `a.b`: "1", `deep.list[1].x`: `"y"`, `deep.list[-1]`: `{"x":"y"}`, `deep["k.k"]`: "2", `none?.x`: "null",
		`$key + $meta.file`: `"k1in.csv"`, `$time`: `"1970-01-01T00:00:01.5Z"`, `{n: units, l: [1, nil]}`: `{"n":3,"l":[1,null]}`, `deep.list == [1.0, {x: "y"}]`: "true",
		`units in [1, "3"]`: "true", `units not in 1..2`: "true", `"list" in deep`: "true", `phone startsWith "46"`: "true", `name matches "^Z.r"`: "true", `name[1:3]`: `"ür"`,
		`round(2.5)`: "3", `round(2.665, 2, "half_even")`: "2.66", `round(1234, -2)`: "1200", `ceil(32 / 6)`: "6", `floor(-0.5)`: "-1", `int(-1.9)`: "-1", `sqrt(0.0049)`: "0.07",
		`$time > "1970-01-01T00:00:01Z"`: "true", `date < "2024-03-31 12:00"`: "true", `date >= "2024-03-31T02:30:00+02:00"`: "true", `$time < date`: "true",
		`name > "2024-03-31"`: "true", `none < "2024-03-31"`: "false", `max(na, units)`: "3", `max(units, na)`: "3", `min(missing, 60)`: "null", `max(5, na)`: "null",
		`max(units - missing, units)`: "null", `max(missing ?? 0, 1)`: "1", `date > ("2024-03-31T02:00" + ":00+02:00")`: "true", `"10.0.0.1" < "9.0.0.10"`: "true", `min("", 5)`: "5", `max("a", "b")`: `"b"`, `2024 - 11 - 12`: "2001",
		`max(1, missing, units)`: "3", `min([4, 2])`: "2", `sum([0.1, 0.2])`: "0.3", `abs(missing)`: "null", `upper(name)`: `"ZÜRICH"`, `string(price)`: `"0.1"`,
		`split("a-b-c", "-", 2)[1]`: `"b-c"`, `join([1, "a"], "+")`: `"1+a"`, `capture($meta.file, "\\.(\\w+)")`: `"csv"`, `fromJSON("{\"a\": 1}").a`: "1",
		`split(date, "-")[1]`: `"03"`, `split(date, "-")[3]`: "null", `split(date, "-")[-1]`: `"31T00:30:00Z"`, `split(name, "")[1]`: `"ü"`, `split(none, "-")[0]`: "null",
		`replaceRegex(date, "[^0-9]", "")`: `"20240331003000"`, `replaceRegex(date, "\\d+", "n")`: `"n-n-nTn:n:nZ"`, `replaceRegex(code, "\\d+?", "n")`: `"nnn"`,
		`replaceRegex(name, "[^a-z]", "_")`: `"__rich"`, `replaceRegex(code, "[0-6]", "<$0>")`: `"<0><0>7"`, `capture(code, "(1)?0")`: "null", `join(["", none, 1], "+")`: `"+1"`,
		`hour(date, "Europe/Paris")`: "1", `weekday(date)`: "7", `unix(date)`: "1711845000", `formatTime(date, "%d/%m")`: `"31/03"`,
		`parseTime("01/02/2024", "%d/%m/%Y", "+01:00")`: `"2024-01-31T23:00:00Z"`, `fromUnix(1500, "ms")`: `"1970-01-01T00:00:01.5Z"`,
	} {
		if got := evaluate(source); got != want {
			t.Errorf("%s is %s, want %s", source, got, want)
		}
	}
}

func TestErrors(t *testing.T) {
	for source, want := range map[string]string{
		`units / (count - 2)`:      "bad_value: units / (count - 2): division by zero",
		`(units + 7) ** 1000`:      "bad_value: (units + 7) ** 1000: the result has over 1000 digits",
		`units ** 999999999999`:    "the result has over 1000 digits",
		`name * 2`:                 `"Zürich" is not a number`,
		`text + code`:              "write number(x) + number(y) to add, or string(x) + string(y) to join",
		`"a" + deep`:               "is not a number",
		`name + 1`:                 "write string(number)",
		`units && true`:            "3 is not true or false",
		`units = 3`:                "write == to compare",
		`code == 007`:              `write "007"`,
		`date > 2024-11-12`:        `write "2024-11-12"`,
		` `:                        "the expression is empty",
		`units <> 3`:               "write !=",
		`flag AND units > 1`:       "lower case",
		`none is null`:             "== nil",
		`if(flag, 1, 2)`:           "CONDITION ? A : B",
		`name == “Bern”`:           "straight quotes",
		`units * 0,31`:             "with a point",
		`Call ID`:                  `$env["the name"]`,
		`Energy (kWh) * 2`:         `$env["the name"]`,
		`rond(units)`:              `refused: in ` + "`rond(units)`" + `: unknown function "rond"; did you mean "round"?`,
		`now()`:                    `unknown function "now"`,
		`round(units, 1, "bogus")`: "refused",
		`name matches "("`:         "refused",
		`hour(date, "Mars/Base")`:  "refused",
		`upper()`:                  "call it as upper(text)",
	} {
		if got := evaluate(source); !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want %s", source, got, want)
		}
	}
}

func FuzzCompile(f *testing.F) {
	for _, source := range []string{`round(units * price, 2)`, `deep.list[0:1]`, `"é" + string(1e3)`, `a ? b : {c: [1]}`} {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		got := evaluate(source)
		if strings.HasPrefix(got, "refused: ") || strings.HasPrefix(got, "bad_value: ") {
			return
		}
		if !json.Valid([]byte(got)) || !utf8.ValidString(got) {
			t.Fatalf("%s gives %s, which is not JSON", source, got)
		}
		if listed := evaluate("[" + source + "\n][0]"); listed != got && !strings.HasPrefix(listed, "refused: ") {
			t.Errorf("%s gives %s, but %s in a list", source, got, listed)
		}
	})
}
