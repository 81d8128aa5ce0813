package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

func section(text string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(text), 0, int64(len(text)))
}

func readAll(file []byte) (string, error) {
	c, err := open(file, record.NewSchema(), format.Input{})
	if err != nil {
		return "", err
	}
	defer c.Close()
	var text strings.Builder
	err = eachChunk(c, func(records []*record.Record) { text.WriteString(payloads(records)) })
	return text.String(), err
}

// An output is the settings of one. Its types and key are those of the column a.
type output struct {
	asked string
	isKey bool
	names []string
	format.ConverterOptions
}

func (o output) newConverter(t *testing.T) format.Converter {
	paris, _ := time.LoadLocation("Europe/Paris")
	w := &writer{schema: record.NewSchema(), columns: format.Columns{Names: o.names}, times: record.TimeFormat{Zone: paris}}
	w.types = component.Map[string]{{Name: "a", Value: o.asked}}
	if o.isKey {
		w.schema.MarkKey(w.schema.Literal("a"))
	}
	c, err := w.NewConverter(o.ConverterOptions)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// convertAll returns the types of the last of some files, and the rows of all.
func convertAll(c format.Converter, texts ...string) (types, back string, err error) {
	for _, text := range texts {
		if err := c.Survey(section(text)); err != nil {
			return "", "", err
		}
	}
	for _, text := range texts {
		var file bytes.Buffer
		if err := c.Convert(&file, section(text)); err != nil {
			return "", "", err
		}
		f, err := parquet.OpenFile(bytes.NewReader(file.Bytes()), int64(file.Len()))
		if err != nil {
			return "", "", err
		}
		types = ""
		for _, c := range f.Root().Columns() {
			types += c.Type().String() + " "
		}
		rows, err := readAll(file.Bytes())
		if err != nil {
			return "", "", err
		}
		back += rows
	}
	return strings.TrimSpace(types), back, nil
}

func convert(t *testing.T, text string, o output) (types, back string) {
	t.Helper()
	types, back, err := convertAll(o.newConverter(t), text)
	if err != nil {
		t.Fatal(err)
	}
	return types, back
}

// lines makes a row of each value, for the column a.
func lines(values string) string {
	return `{"a":` + strings.ReplaceAll(values, " ", "}\n{\"a\":") + "}\n"
}

const timestamp = "TIMESTAMP(isAdjustedToUTC=true,unit=MICROS)"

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
		{"", `"2024-03-01T10:00:00.5Z"`, timestamp, ""},
		{"", `"2024-03-01T10:00:00.120Z" "2024-03-01T10:00:00.000Z"`, timestamp, `"2024-03-01T10:00:00.12Z" "2024-03-01T10:00:00Z"`},
		{"", `"2024-03-01T10:00:00.000000001Z"`, "STRING", ""},
		{timestampType, `"01.03.2024T10:00" "2024-03-01T10:00:00+02:00"`, timestamp, `"2024-03-01T09:00:00Z" "2024-03-01T08:00:00Z"`},
		{timestampType, `"soon"`, "STRING", ""},
		{integerType, `"007" 3.0 "N/A"`, "INT(64,true)", `7 3 null`},
		{integerType, `1.5`, "DECIMAL(18,1)", ""},
		{booleanType, `"TRUE" false`, "BOOLEAN", `true false`},
		{decimalType, `0.1234567890123 "1e3"`, "DECIMAL(38,13)", `0.1234567890123 1000.0000000000000`},
		{decimalType, `1`, "DECIMAL(38,12)", `1.000000000000`},
		{doubleType, `0.1`, "DOUBLE", ""},
		{doubleType, `"x"`, "STRING", ""},
		{textType, `1`, "STRING", `"1"`},
	} {
		if c.want == "" {
			c.want = c.values
		}
		if types, back := convert(t, lines(c.values), output{asked: c.asked}); types != c.wantType || back != lines(c.want) {
			t.Errorf("%s: got %s, %s", c.values, types, back)
		}
	}
}

func TestNoFieldIsLostSilently(t *testing.T) {
	var leftOut []any
	warn := func(_ string, names ...any) { leftOut = append(leftOut, names...) }
	_, back := convert(t, `{"z":1,"a":2}`, output{names: []string{"b", "a"}, ConverterOptions: format.ConverterOptions{Warn: warn}})
	if back != "{\"b\":null,\"a\":2}\n" || fmt.Sprint(leftOut) != "[z]" {
		t.Errorf("got %s, leaving out %v", back, leftOut)
	}
	wide := "{"
	for i := range maxColumns {
		wide += fmt.Sprintf(`"f%d":1,`, i)
	}
	if _, back := convert(t, wide+`"more":2}`, output{}); back != wide+"\"_other\":{\"more\":2}}\n" {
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
	if _, back := convert(t, text.String()+`{"late":true,"n":0.5}`, output{}); back != want.String()+"{\"n\":0.5,\"text\":null,\"late\":true}\n" {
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
	if _, back := convert(t, text.String(), output{}); back != text.String() {
		t.Errorf("the rows differ: %d bytes came back, of %d", len(back), text.Len())
	}
}

func TestUnusualLines(t *testing.T) {
	deep, long := strings.Repeat("[", 300)+strings.Repeat("]", 300), strings.Repeat("x", 300_000)
	_, back := convert(t, `{ "a" : 1, "\u0061": 2 }`+"\n"+`{"b":`+deep+`,"a":3}`+"\n"+`{"c":"`+long+`"}`+"\n{}\n", output{})
	want := `{"a":2,"b":null,"c":null}` + "\n" + `{"a":3,"b":` + deep + `,"c":null}` + "\n" + `{"a":null,"b":null,"c":"` + long + `"}` + "\n" + `{"a":null,"b":null,"c":null}` + "\n"
	if back != want {
		t.Errorf("got %.900s", back)
	}
}

func TestKeysStayDistinct(t *testing.T) {
	for values, want := range map[string]string{
		`7 8`: "INT(64,true)", `0.1 0.25`: "DECIMAL(18,2)", `0.10 0.25`: "DECIMAL(18,2)", `"2024-03-01T10:00:00.5Z"`: timestamp,
		`1.1 1.10`: "STRING", `1 1.0`: "STRING", `100 1e2`: "STRING", `0 -0`: "STRING", `"2024-03-01T10:00:00.50Z"`: "STRING",
	} {
		if types, _ := convert(t, lines(values), output{isKey: true}); types != want {
			t.Errorf("%s: got %s, want %s", values, types, want)
		}
	}
}

func TestFilesThatAreCompleteTogetherShareTheirTypes(t *testing.T) {
	c := output{ConverterOptions: format.ConverterOptions{Several: true}}.newConverter(t)
	types, back, err := convertAll(c, lines("2"), lines("null"), `{"a":0.45,"b":true}`)
	const want = `{"a":2.000000000000,"b":null} {"a":null,"b":null} {"a":0.450000000000,"b":true} `
	if types != "DECIMAL(38,12) BOOLEAN" || strings.ReplaceAll(back, "\n", " ") != want || err != nil {
		t.Errorf("got %s, %s, %v", types, back, err)
	}
}

func TestLaterFilesKeepTheTypesOrStop(t *testing.T) {
	const third = "0.3333333333333333333333333333333333"
	for _, c := range []struct {
		isKey        bool
		first, later string
		// want is the later file's values, or else advice is the type with which they can be written.
		want, advice string
	}{
		{first: "2", later: "3.0 null", want: "3 null"},
		{first: "0.5", later: "123456789012345678901 0.000001", want: "123456789012345678901.000000000000 0.000001000000"},
		{first: "0.5", later: third, want: "0.333333333333"},
		{first: `"x"`, later: "7", want: `"7"`},
		{first: "null", later: `"x"`, want: `"x"`},
		{first: `"x"`, later: `[1]`, want: `[1]`},
		{first: "2", later: "0.4", advice: decimalType},
		{first: "2", later: `"A7"`, advice: textType},
		{first: "null", later: "7", advice: decimalType},
		{first: "null", later: `"2024-03-01T10:00:00Z"`, advice: timestampType},
		{first: "0.5", later: "0.30000000000000004", advice: doubleType},
		{first: `"2024-03-01T10:00:00Z"`, later: `"soon"`, advice: textType},
		{first: "1.1", later: "1.10", isKey: true, advice: textType},
	} {
		o := output{isKey: c.isKey, ConverterOptions: format.ConverterOptions{Several: true}}
		first := o.newConverter(t)
		if _, _, err := convertAll(first, lines(c.first)); err != nil {
			t.Fatal(err)
		}
		o.Memory = first.Memory()
		for _, converter := range []format.Converter{first, o.newConverter(t)} {
			_, back, err := convertAll(converter, lines(c.later))
			if c.advice == "" && back != lines(c.want) || c.advice != "" && (err == nil || !strings.Contains(err.Error(), "`types: {a: "+c.advice+"}`")) {
				t.Errorf("%s after %s: got %s, %v", c.later, c.first, back, err)
			}
		}
		o.asked = c.advice
		if _, _, err := convertAll(o.newConverter(t), lines(c.later)); err != nil {
			t.Errorf("%s after %s, as advised: %v", c.later, c.first, err)
		}
	}
}

// foreignFile has the library write some rows of one column.
func foreignFile(t *testing.T, leaf parquet.Node, values ...parquet.Value) []byte {
	var file bytes.Buffer
	w := parquet.NewWriter(&file, parquet.NewSchema("record", parquet.Group{"a": leaf}), parquet.Compression(&parquet.Zstd))
	for _, v := range values {
		if _, err := w.WriteRows([]parquet.Row{{v}}); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// sparkTime is a time on 14 March 2024.
func sparkTime(sinceMidnight time.Duration) parquet.Value {
	return parquet.Int96Value(deprecated.Int96{uint32(sinceMidnight), uint32(sinceMidnight >> 32), 2460384})
}

// testdata/float16.parquet was written by pyarrow.
func TestOlderAndRarerTypes(t *testing.T) {
	half, err := os.ReadFile("testdata/float16.parquet")
	if err != nil {
		t.Fatal(err)
	}
	for want, file := range map[string][]byte{
		`1.5`:                                    half,
		`"2024-03-14T23:30:00.000000001Z"`:       foreignFile(t, parquet.Leaf(parquet.Int96Type), sparkTime(23*time.Hour+30*time.Minute+1)),
		`{"months":1,"days":2,"milliseconds":3}`: foreignFile(t, parquet.IntervalNode(), parquet.FixedLenByteArrayValue([]byte{1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0})),
	} {
		if got, err := readAll(file); got != lines(want) || err != nil {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}

func TestRefusalsGiveTheirCause(t *testing.T) {
	for file, want := range map[string]error{"PARE\x15\x00PARE": errEncrypted, "PAR1\x15\x00\x15": errNoFooter, "a,b\n1,2\n": errNotParquet, "": errNotParquet} {
		if _, err := readAll([]byte(file)); !errors.Is(err, want) {
			t.Errorf("%q: got %v", file, err)
		}
	}
}
