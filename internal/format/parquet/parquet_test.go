package parquet

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
)

func readAll(file []byte) (string, error) {
	r, err := NewReader(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return "", err
	}
	defer r.Close()
	text, err := io.ReadAll(r)
	return string(text), err
}

func convert(t *testing.T, text string, options Options) (types, back string) {
	t.Helper()
	var file bytes.Buffer
	if err := Convert(&file, strings.NewReader(text), int64(len(text)), options); err != nil {
		t.Fatal(err)
	}
	f, err := parquet.OpenFile(bytes.NewReader(file.Bytes()), int64(file.Len()))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range f.Root().Columns() {
		types += c.Type().String() + " "
	}
	if back, err = readAll(file.Bytes()); err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(types), back
}

// testdata/types.parquet was written by DuckDB.
func TestReadsAnotherWritersTypes(t *testing.T) {
	file, err := os.ReadFile("testdata/types.parquet")
	if err != nil {
		t.Fatal(err)
	}
	const want = `{"id":1,"the name":"Zürich \"x\"","ok":true,"price":1.50,"tiny":-0.000000000000000000012,"d":0.1,"f":0.1,"u":18446744073709551615,` +
		`"day":"2024-02-29","at":"2024-03-01T10:00:00.5Z","wall":"1969-12-31T23:59:59.25","clock":"10:20:30","uuid":"f81d4fae-7dec-11d0-a765-00a0c91e6bf6",` +
		`"raw":"/wA=","list":[1,null,3],"nested":{"a":[[1],[],null],"b":null},"map":{"1":"x","2":null},"objects":[{"k":1},null],"doc":{"j":[1]}}` + "\n" +
		`{"id":null,"the name":null,"ok":null,"price":null,"tiny":null,"d":"NaN","f":null,"u":null,"day":null,"at":null,"wall":null,"clock":null,` +
		`"uuid":null,"raw":null,"list":[],"nested":null,"map":{},"objects":null,"doc":null}` + "\n"
	if got, err := readAll(file); got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	for _, size := range []int{5, len(file) / 2, len(file) - 1} {
		if _, err := readAll(file[:size]); err == nil || !strings.Contains(err.Error(), "truncated or damaged") {
			t.Errorf("%d of %d bytes: got %v", size, len(file), err)
		}
	}
}

func TestColumnsHoldTheirValuesExactly(t *testing.T) {
	for _, c := range []struct{ asked, values, wantType, want string }{
		{"", `1 -9223372036854775808 null`, "INT(64,true)", ""},
		{"", `1.5 -0.25 3 1e2`, "DECIMAL(18,2)", `1.50 -0.25 3.00 100.00`},
		{"", `9223372036854775808 -99999999999999999999999 -1`, "DECIMAL(38,0)", ""},
		{"", `1e40 1`, "STRING", `"1e40" "1"`},
		{"", `true false`, "BOOLEAN", ""},
		{"", `"007" 12 "\n"`, "STRING", `"007" "12" "\n"`},
		{"", `{"b":[1]} "x" 2`, "JSON", ""},
		{"", `"2024-03-01T10:00:00.5Z"`, "TIMESTAMP(isAdjustedToUTC=true,unit=MICROS)", ""},
		{"", `"2024-03-01T10:00:00.50Z"`, "STRING", ""},
		{Decimal, `1`, "DECIMAL(38,12)", `1.000000000000`},
		{Double, `0.1`, "DOUBLE", ""},
		{Double, `"x"`, "STRING", ""},
		{Text, `1`, "STRING", `"1"`},
	} {
		lines := func(values string) string { return `{"a":` + strings.ReplaceAll(values, " ", "}\n{\"a\":") + "}\n" }
		if c.want == "" {
			c.want = c.values
		}
		if types, back := convert(t, lines(c.values), Options{Types: map[string]string{"a": c.asked}}); types != c.wantType || back != lines(c.want) {
			t.Errorf("%s: got %s, %s", c.values, types, back)
		}
	}
}

func TestNoFieldIsLostSilently(t *testing.T) {
	var leftOut []string
	_, back := convert(t, `{"z":1,"a":2}`, Options{Columns: []string{"b", "a"}, LeftOut: func(name string) { leftOut = append(leftOut, name) }})
	if back != "{\"b\":null,\"a\":2}\n" || fmt.Sprint(leftOut) != "[z]" {
		t.Errorf("got %s, leaving out %v", back, leftOut)
	}
	wide := "{"
	for i := range maxColumns {
		wide += fmt.Sprintf(`"f%d":1,`, i)
	}
	if _, back := convert(t, wide+`"more":2}`, Options{}); back != wide+"\"_other\":{\"more\":2}}\n" {
		t.Errorf("got ...%s", back[len(back)-60:])
	}
}

func TestSeveralRowGroups(t *testing.T) {
	var text, want strings.Builder
	padding := strings.Repeat("x", 2000)
	for i := 0; text.Len() < groupSize*5/2; i++ {
		fmt.Fprintf(&text, "{\"n\":%d,\"text\":\"%d%s\"}\n", i, i, padding)
		fmt.Fprintf(&want, "{\"n\":%d.0,\"text\":\"%d%s\",\"late\":null}\n", i, i, padding)
	}
	if _, back := convert(t, text.String()+`{"late":true,"n":0.5}`, Options{}); back != want.String()+"{\"n\":0.5,\"text\":null,\"late\":true}\n" {
		t.Errorf("the rows differ: %d bytes came back, of about %d", len(back), want.Len())
	}
}

// The column of text starts with a dictionary, and outgrows it.
func TestDictionariesWithNulls(t *testing.T) {
	var text strings.Builder
	for i := range 100_000 {
		value := fmt.Sprintf(`"%0*d"`, 2+i%3*20, i%(5+i/70_000*i))
		if i%7 == 0 {
			value = "null"
		}
		fmt.Fprintf(&text, "{\"a\":%s,\"b\":\"x%d\"}\n", value, i%3)
	}
	if _, back := convert(t, text.String(), Options{}); back != text.String() {
		t.Errorf("the rows differ: %d bytes came back, of %d", len(back), text.Len())
	}
}

func TestUnusualLines(t *testing.T) {
	deep, long := strings.Repeat("[", 300)+strings.Repeat("]", 300), strings.Repeat("x", 300_000)
	_, back := convert(t, `{ "a" : 1, "\u0061": 2 }`+"\n"+`{"b":`+deep+`,"a":3}`+"\n"+`{"c":"`+long+`"}`+"\n{}\n", Options{})
	want := `{"a":2,"b":null,"c":null}` + "\n" + `{"a":3,"b":` + deep + `,"c":null}` + "\n" + `{"a":null,"b":null,"c":"` + long + `"}` + "\n" + `{"a":null,"b":null,"c":null}` + "\n"
	if back != want {
		t.Errorf("got %.900s", back)
	}
}
