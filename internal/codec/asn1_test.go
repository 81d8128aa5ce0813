package codec_test

import (
	"encoding/asn1"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/record"
)

// moduleFiles returns a folder with some files, given by name and text.
func moduleFiles(t testing.TB, files ...string) string {
	dir := t.TempDir()
	for file := range slices.Chunk(files, 2) {
		path := filepath.Join(dir, file[0])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(file[1]), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// berOf returns the settings for the type T of some definitions.
func berOf(t testing.TB, definitions string) string {
	return berOfModules(t, "M DEFINITIONS IMPLICIT TAGS ::= BEGIN\n"+definitions+"\nEND")
}

func berOfModules(t testing.TB, modules string) string {
	return fmt.Sprintf("format: asn1, schema: %q, type: T", moduleFiles(t, "m.asn", modules))
}

// ber takes hex in which braces stand for the length of what they hold, and then that.
func ber(notation string) string {
	stack := [][]byte{nil}
	for _, word := range strings.Fields(strings.NewReplacer("{", " { ", "}", " } ").Replace(notation)) {
		last := len(stack) - 1
		switch word {
		case "{":
			stack = append(stack, nil)
		case "}":
			value, _ := asn1.Marshal(asn1.RawValue{Tag: 4, Bytes: stack[last]})
			stack = append(stack[:last-1], append(stack[last-1], value[1:]...))
		default:
			octets, err := hex.DecodeString(word)
			if err != nil {
				panic(err)
			}
			stack[last] = append(stack[last], octets...)
		}
	}
	return string(stack[0])
}

func hexOf(text string) string { return hex.EncodeToString([]byte(text)) }

func TestBERValues(t *testing.T) {
	for _, c := range []struct{ syntax, value, want string }{
		{"BOOLEAN", "01{01}", "true"},
		{"BOOLEAN", "01{}", "0 octets"},
		{"NULL", "05{}", "true"},
		{"INTEGER {one (1)}", "02{01}", "1"},
		{"INTEGER", "02{8000000000000000}", "-9223372036854775808"},
		{"INTEGER", "02{ff7fffffffffffffff}", "-9223372036854775809"},
		{"INTEGER", "02{010000000000000000}", "18446744073709551616"},
		{"INTEGER", "02{}", "no octets"},
		{"INTEGER (0..4294967295)", "02{fffffffe}", "readings: {v: integer}"},
		{"INTEGER (-5..5)", "02{fe}", "-2"},
		{"[0] INTEGER", "a0{02{01}}", "EXPLICIT"},
		{"[0] EXPLICIT INTEGER", "a0{02{01} 02{02}}", "more than one"},
		{"[0] EXPLICIT [1] EXPLICIT INTEGER", "a080 a180 02{07} 0000 0000", "7"},
		{"[PRIVATE 268435455] INTEGER", "dfffffff7f{07}", "7"},
		{"ENUMERATED {a, no-answer (0), c, ..., d}", "0a{00}", `"no_answer"`},
		{"ENUMERATED {a, no-answer (0), c, ..., d}", "0a{03}", `"d"`},
		{"ENUMERATED {a, ..., b (7), c}", "0a{08}", `"c"`},
		{"ENUMERATED {a, ...}", "0a{09}", "9"},
		{"BIT STRING {a (0), c-d (2)}", "03{06 a07f}", `["a","c_d",9]`},
		{"BIT STRING", "03{00}", "[]"},
		{"BIT STRING", "23{03{00 80} 03{07 80}}", "[0,8]"},
		{"BIT STRING", "03{08 00}", "unused bits"},
		{"OCTET STRING", "2480 04{ab} 24{04{cd} 04{}} 0000", `"abcd"`},
		{"[0] OCTET STRING", "a0{02{01}}", "EXPLICIT"},
		{"OBJECT IDENTIFIER", "06{2a864886f70d}", `"1.2.840.113549"`},
		{"OBJECT IDENTIFIER", "06{883703}", `"2.999.3"`},
		{"OBJECT IDENTIFIER", "06{2a86}", "cut short"},
		{"RELATIVE-OID", "0d{8837 03}", `"1079.3"`},
		{"REAL", "09{}", "0"},
		{"REAL", "09{c0fb05}", "-0.15625"},
		{"REAL", "09{a40103}", "96"},
		{"REAL", "09{03" + hexOf(" 15.E-1") + "}", "1.5"},
		{"REAL", "09{02" + hexOf("+0,25") + "}", "0.25"},
		{"REAL", "09{41}", `"-Infinity"`},
		{"REAL", "09{817fff01}", "out of range"},
		{"UTF8String", "0c{22 c3a9 0a}", `"\"é\n"`},
		{"[0] UTF8String", "a0{0c{c3} 04{a9}}", `"é"`},
		{"IA5String", "16{e9}", "readings: {v: hex}"},
		{"GraphicString", "19{e9}", `"é"`},
		{"BMPString", "1e{00e9 20ac}", `"é€"`},
		{"UniversalString", "1c{0001f600}", `"😀"`},
		{"UTCTime", "17{" + hexOf("9912312359Z") + "}", `"1999-12-31T23:59:00Z"`},
		{"GeneralizedTime", "18{" + hexOf("20260301101530,25-0330") + "}", `"2026-03-01T10:15:30.25-03:30"`},
		{"GeneralizedTime", "18{" + hexOf("2026030110.5") + "}", `"2026-03-01T10:30:00"`},
		{"GeneralizedTime", "18{" + hexOf("2026023010Z") + "}", "is not a time"},
		{"ANY", "3080 02{01} 0000", `"30800201010000"`},
		{"[0] TYPE-IDENTIFIER.&Type", "a0{02{01}}", `"020101"`},
		{"EXTERNAL", "28{02{01}}", `"020101"`},
		{"SET OF INTEGER", "31{02{01} 04{02}}", "the tag is [UNIVERSAL 4]"},
		{"[1] CHOICE {a [0] NULL}", "a1{85{ab}}", `{"tag_5":"ab"}`},

		{"TBCD-STRING", "04{21badcfeff}", `"12*#abc"`},
		{"BCDString", "04{012e3f}", `"012e3"`},
		{"AddressString", "04{11 8100f5}", `"18005"`},
		{"BCDDirectoryNumber", "04{01 83 2143}", `"1234"`},
		{"BCDDirectoryNumber", "04{81 8143}", `"1834"`},
		{"BCDDirectoryNumber", "04{}", `""`},
		{"Currency", "04{20 455552 2000}", `"EUR"`},
		{"IPBinV4Address", "04{c00002}", "readings: {IPBinV4Address: hex}"},
		{"TimeStamp", "04{240229235959 2d 0100}", `"2024-02-29T23:59:59-01:00"`},
		{"TimeStamp", "04{250229235959 2d 0100}", "is not a time"},
		{"TimeStamp", "04{25010a000000 2b 0100}", "is not a time"},
		{"TimeStamp", "04{000000000000 2b 0000}", "null"},
	} {
		in := input{name: "in", settings: berOf(t, "T ::= SEQUENCE {v "+c.syntax+"}\n"+telecomTypes)}
		rows, err := in.readAnyhow(t, ber("30{"+c.value+"}"))
		if err != nil || len(rows) != 1 {
			t.Fatalf("%s %s: %s", c.syntax, c.value, spell(rows, err))
		}
		r, isValue := rows[0], json.Valid([]byte(c.want))
		if isValue && r.text != `{"v":`+c.want+"}" || !isValue && (r.fault == nil || !strings.Contains(r.fault.Detail, c.want)) {
			t.Errorf("%s %s: got %v %v, want %s", c.syntax, c.value, r, r.fault, c.want)
		}
	}
}

const telecomTypes = `TBCD-STRING ::= OCTET STRING  BCDString ::= OCTET STRING  AddressString ::= OCTET STRING
BCDDirectoryNumber ::= OCTET STRING  Currency ::= OCTET STRING  IPBinV4Address ::= OCTET STRING  TimeStamp ::= OCTET STRING`

func TestBERRecords(t *testing.T) {
	call := berOf(t, "T ::= [1] SET {id [0] INTEGER, kind [1] ENUMERATED {voice, fax} DEFAULT voice}")
	plain := berOf(t, "T ::= SEQUENCE {a INTEGER, b BOOLEAN OPTIONAL, c INTEGER, d [0] NULL OPTIONAL, e [1] NULL OPTIONAL, ..., f [2] NULL}")
	named := berOf(t, "T ::= SEQUENCE {at TimeStamp, id INTEGER (0..255), raw Serial} Serial ::= [0] Part Part ::= OCTET STRING "+telecomTypes)
	const one = `{"id":1,"kind":"voice"}`
	checkAndResume(t, "in", map[string]reading{
		"empty": {settings: call},
		"fill":  {settings: call, text: ber("0000ff a1{80{01}} 00 a180 80{01} 0000 00ffff"), want: "1:" + one + " 2:" + one},
		"ones that start a record": {settings: berOf(t, "T ::= CHOICE {a [PRIVATE 40] SET {}}"), text: ber("ff28{} 00 ff28{}"),
			want: `1:{"a":{}} 2:{"a":{}}`},
		"unknown tags": {settings: call, text: ber("a1{85{01} 80{01} 45{02} bf4080 04{03} 0000}"),
			want: `1:{"tag_5":"01","id":1,"tag_5_2":"02","tag_64":"040103","kind":"voice"}`},
		"a bad record costs only itself": {settings: call, text: ber("a1{80{01}} a1{8005 01} a1{80{01}}"),
			want: "1:" + one + " 2:malformed 3:" + one, detail: "the record at byte 5"},
		"a missing member":  {settings: call, text: ber("a1{81{01}}"), want: "1:malformed", detail: "id: it is missing"},
		"a repeated member": {settings: call, text: ber("a1{80{01} 80{02}}"), want: "1:malformed", detail: "id: it comes twice"},
		"another type":      {settings: call, text: ber("a2{80{01}} a1{80{01}}"), want: "1:malformed 2:" + one, detail: "its tag is [2]"},
		"another alternative": {settings: berOf(t, "T ::= CHOICE {a [0] NULL}"), text: ber("a2{80{01}}"),
			want: "1:malformed", detail: "check `type`"},
		"an added alternative": {settings: berOf(t, "T ::= CHOICE {a [0] NULL, ...}"), text: ber("a2{80{01}}"), want: `1:{"tag_2":"800101"}`},
		"members by place":     {settings: plain, text: ber("30{02{01} 02{02}}"), want: `1:{"a":1,"c":2}`},
		"tagged members out of order": {settings: plain, text: ber("30{02{01} 02{02} 81{} 80{}}"),
			want: `1:{"a":1,"c":2,"e":true,"d":true}`},
		"an added member of a known type": {settings: plain, text: ber("30{02{01} 02{02} 01{ff}}"), want: `1:{"a":1,"c":2,"tag_1":"ff"}`},
		"a value alone":                   {settings: berOf(t, "T ::= INTEGER"), text: ber("02{00} 02{01}"), want: `1:{"value":0} 2:{"value":1}`},
		"a list":                          {settings: berOf(t, "T ::= [0] EXPLICIT SET OF SET {}"), text: ber("a0{31{31{} 31{}}}"), want: `1:{} 2:{}`},
		"readings, by the nearest name": {settings: named + ", readings: {TimeStamp: hex, id: integer, Part: ascii, Serial: bcd}",
			text: ber("30{04{12} 02{ff} 80{31}}"), want: `1:{"at":"12","id":255,"raw":"31"}`},
		"cut in a record":            {settings: call, text: ber("a1{80{01}} a103 80"), want: "error: cut short"},
		"cut in a header":            {settings: call, text: ber("a1{80{01}} a1"), want: "error: cut short"},
		"cut before an end":          {settings: call, text: ber("a180 80{01} 00"), want: "error: cut short"},
		"a length that is not one":   {settings: call, text: ber("a1{80{01}} a189 010000000000000000"), want: "error: byte 5: a length"},
		"damage that hides the end":  {settings: call, text: ber("a180 8080 0000"), want: "error: indefinite length"},
		"a length of over 4 billion": {settings: call, text: ber("a185 0100000000 80{01}"), want: "error: cut short"},
	})
}

const batches = `T ::= CHOICE {batch [APPLICATION 1] Batch, notice [APPLICATION 2] SEQUENCE {n INTEGER}}
Batch ::= SEQUENCE {head SEQUENCE {site IA5String, spare INTEGER OPTIONAL} OPTIONAL, rate [0] INTEGER DEFAULT 3, parts [1] SEQUENCE OF Part, total INTEGER}
Part ::= SET {day [0] INTEGER OPTIONAL, events [1] SEQUENCE OF Event}
Event ::= CHOICE {call [0] SEQUENCE {seconds INTEGER OPTIONAL}, text [1] NULL}`

const (
	twoBatches = `61{30{16{6e}} a1{31{80{05} a1{a0{02{3c}} 81{} 0000 a0{}}} 31{a1{81{}}}} 02{00}}
		6280 02{01} 0000
		6180 80{04} 8f{ffff} a180 3180 a180 a080 02{01} 0000 0000 0000 0000 02{00} 0000`
	carryAll = ", carry: {site: batch.head.site, spare: batch.head.spare, rate: batch.rate, day: batch.parts.day}"
)

func TestBERBatches(t *testing.T) {
	module := berOf(t, batches)
	events := module + ", records: batch.parts.events"
	checkAndResume(t, "in", map[string]reading{
		"carried fields last as long as what holds them": {settings: events + carryAll, text: ber(twoBatches),
			want: `1:{"site":"n","rate":3,"day":5,"call":{"seconds":60}} 2:{"site":"n","rate":3,"day":5,"text":true} ` +
				`3:{"site":"n","rate":3,"day":5,"call":{}} 4:{"site":"n","rate":3,"text":true} 5:{"rate":4,"call":{"seconds":1}}`},
		"one alternative": {settings: events + ".call, carry: {rate: batch.rate}", text: ber(twoBatches),
			want: `1:{"rate":3,"seconds":60} 2:{"rate":3} 3:{"rate":4,"seconds":1}`},
		"a bad event":      {settings: events, text: ber("61{a1{31{a1{81{01} 85{} 81{}}}}}"), want: `1:malformed 2:malformed 3:{"text":true}`},
		"an unknown batch": {settings: events, text: ber("63{}"), want: "1:malformed"},
		"no list":          {settings: events, text: ber("61{02{00}}"), want: "error: lacks parts"},
		"an overrun":       {settings: events, text: ber("61{a1{31{a1{8102} 80{01}}}}"), want: "error: runs past the end"},
		"carried too late": {settings: events + carryAll, text: ber("61{a1{31{a1{81{}} 80{01}}}}"), want: "error: day comes after the records"},
		"a bad heading":    {settings: events + carryAll, text: ber("61{30{1605 6e} a1{}}"), want: "error: what is to be carried cannot be read: head"},

		"a misspelt path":      {settings: module + ", records: batch.part", want: "error: parts"},
		"a trailer":            {settings: events + ", carry: {t: batch.total}", want: "error: comes after the records"},
		"another alternative":  {settings: events + ", carry: {n: notice.n}", want: "error: another alternative"},
		"a name that is taken": {settings: events + ", carry: {call: batch.rate}", want: "error: its own call"},
		"a reading of nothing": {settings: events + ", readings: {Site: tbcd}", want: "error: no string named Site"},
	})

	in, whole := input{name: "in", settings: events + carryAll}, ber(twoBatches)
	for end := 1; end < len(whole); end++ {
		isBetween := whole[end] == 0x62 || strings.HasPrefix(whole[end:], "\x61\x80")
		if _, err := in.readAnyhow(t, whole[:end]); (err == nil) != isBetween {
			t.Errorf("cut at %d: %v", end, err)
		}
	}
	changed := in.open(t, strings.Replace(whole, "n", "s", 1), 1<<16)
	if err := changed.Resume(t.Context(), in.checkResumes(t, whole)); !errors.Is(err, codec.ErrChanged) {
		t.Errorf("another heading: %v", err)
	}

	into := decodeMessages(t, strings.TrimPrefix(events, "format: ")+".call", whole, whole[:9])
	if got := fmt.Sprint(into.Counted); got != "[{values passed over as text 2} {values passed over as notice 1}]" {
		t.Errorf("counted %s", got)
	}
	if len(into.Records) != 4 || into.Records[2].Fault != nil || into.Records[3].Fault == nil {
		t.Errorf("a message and part of one gave %d records", len(into.Records))
	}
}

// framed returns a file of TS 32.297.
func framed(count int, records string) string {
	const headerSize = 52
	return ber(fmt.Sprintf("%08x %08x %020x %08x %060x", headerSize+len(ber(records)), headerSize, 0, count, 0)) + ber(records)
}

func TestBERWithTheHeadersOfTS32297(t *testing.T) {
	module := berOf(t, "T ::= CHOICE {a [0] SET {n [0] INTEGER}, b [1] NULL}")
	settings := module + `, framing: "32.297"`
	file := framed(2, "0005 e127 03 a0{80{01}}  0004 a127 81{} ffff")
	checkAndResume(t, "in", map[string]reading{
		"files that were joined": {settings: settings, text: file + framed(0, "") + file, want: `1:{"a":{"n":1}} 2:{"b":true} 3:{"a":{"n":1}} 4:{"b":true}`},
		"one alternative":        {settings: settings + ", records: a", text: file, want: `1:{"n":1}`},
		"bad records": {settings: settings, text: framed(4, "0002 a127 a07f  0003 a127 81{} 01  0002 a147 81{}  0002 a127 81{}"),
			want: `1:malformed 2:malformed 3:malformed 4:{"b":true}`},
		"a record is missing": {settings: settings, text: file[:len(file)-8], want: "error: cut short"},
		"fewer than counted":  {settings: settings, text: framed(2, "0002 a127 81{}"), want: "error: it has 2 records, but it has 1"},
		"more after the end":  {settings: settings, text: file + strings.Repeat("\x81\x00", 40), want: "error: goes on past"},
		"empty":               {settings: settings, want: "error: it is empty"},
		"no headers":          {settings: settings, text: strings.Repeat("\x81\x00", 40), want: "error: remove `framing`"},
		"no setting":          {settings: module, text: file, want: "error: set `framing"},
	})
}

func TestBERLimits(t *testing.T) {
	nested := berOf(t, "T ::= SEQUENCE {t T OPTIONAL}")
	deep := func(depth int) string { return strings.Repeat("\x30\x80", depth) + strings.Repeat("\x00\x00", depth) }
	rows, err := input{name: "in", settings: nested}.read(strings.NewReader(deep(record.MaxDepth)+deep(record.MaxDepth+1)+deep(1<<18)+deep(1)), 1<<16)
	if got := spell(rows[1:], err); rows[0].fault != nil || got != "2:too_large 3:too_large 4:{}" {
		t.Errorf("nesting: got %s", got)
	}

	const size = 8 * record.MaxSize
	list := berOf(t, "T ::= SEQUENCE {pad [0] OCTET STRING OPTIONAL, list [1] SET OF BIT STRING}") + ", records: list"
	for _, c := range []struct{ before, after, want string }{
		{fmt.Sprintf("3080 8084%08x", size), "a1{03{00}} 0000", `1:{"value":[]}`},
		{fmt.Sprintf("3080 a184%08x 0384%08x", size+6, size), "0000 30{a1{03{00}}}", `1:too_large 2:{"value":[]}`},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		file := io.MultiReader(strings.NewReader(ber(c.before)), io.LimitReader(filler{}, size), strings.NewReader(ber(c.after)))
		if got := spell(input{name: "in", settings: list}.read(file, 256<<10)); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
		runtime.ReadMemStats(&after)
		if after.TotalAlloc-before.TotalAlloc > 6*record.MaxSize {
			t.Errorf("%d MiB were allocated", (after.TotalAlloc-before.TotalAlloc)>>20)
		}
	}
	bits := ber("30{a1{03{00" + strings.Repeat("ff", 1<<20) + "}}}")
	if got := spell(input{name: "in", settings: list}.read(strings.NewReader(bits), 256<<10)); got != "1:too_large" {
		t.Errorf("expansion: got %.80s", got)
	}
}

func TestBERAgreesWithTheStandardLibrarysEncoder(t *testing.T) {
	type leg struct {
		Up bool  `json:"up"`
		N  int64 `json:"n" asn1:"application,tag:1000"`
	}
	type call struct {
		Big  *big.Int `json:"big" asn1:"explicit,tag:31"`
		Note string   `json:"note" asn1:"utf8"`
		Rate int64    `json:"rate" asn1:"optional,default:1,tag:0"`
		Legs []leg    `json:"legs"`
	}
	in := input{name: "in", settings: berOf(t, `T ::= SEQUENCE {big [31] EXPLICIT INTEGER, note UTF8String, rate [0] INTEGER DEFAULT 1,
		legs SEQUENCE OF SEQUENCE {up BOOLEAN, n [APPLICATION 1000] INTEGER}}`)}
	rapid.Check(t, func(t *rapid.T) {
		want := call{
			Big:  new(big.Int).Lsh(big.NewInt(rapid.Int64().Draw(t, "big")), rapid.UintMax(70).Draw(t, "shift")),
			Note: rapid.String().Draw(t, "note"), Rate: rapid.Int64Range(0, 2).Draw(t, "rate"), Legs: rapid.SliceOf(rapid.Make[leg]()).Draw(t, "legs"),
		}
		der, _ := asn1.Marshal(want)
		rows, err := in.read(strings.NewReader(string(der)), 64)
		var got call
		if err != nil || len(rows) != 1 || json.Unmarshal([]byte(rows[0].text), &got) != nil || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("got %s, want %v", spell(rows, err), want)
		}
	})
}

func FuzzBER(f *testing.F) {
	everything := berOf(f, `T ::= CHOICE {all SET {a BOOLEAN OPTIONAL, b INTEGER DEFAULT 5, c BIT STRING {x (0)} OPTIONAL, d OCTET STRING OPTIONAL, e NULL OPTIONAL,
		f OBJECT IDENTIFIER OPTIONAL, g REAL OPTIONAL, h ENUMERATED {y} OPTIONAL, i UTF8String OPTIONAL, j UTCTime OPTIONAL, k BMPString OPTIONAL,
		l [0] T OPTIONAL, m [1] TimeStamp OPTIONAL, n [2] BCDDirectoryNumber OPTIONAL, o [3] ANY OPTIONAL, p SEQUENCE OF T OPTIONAL, q GraphicString OPTIONAL},
		placed SEQUENCE {a INTEGER, b ANY, c INTEGER OPTIONAL, ...}, ...}`+"\n"+telecomTypes)
	events := berOf(f, batches) + ", records: batch.parts.events" + carryAll
	for _, seed := range []string{
		ber(twoBatches), framed(1, "0009 a127 61{a1{31{a1{81{}}}}}"), ber("31{01{ff} 03{0780} 2480 04{01} 0000 06{2a03} 09{80fb05} 0a{00} 0c{41} 1e{0041} 19{e9}}"),
		ber("3180 a0{30{02{01} 05{}}} 81{2601011200002b0100} 82{018021} a3{05{}} 30{31{}} 17{" + hexOf("9912312359Z") + "} 09{03312e4531} 0000"),
	} {
		f.Add(seed)
	}
	var readings []*codec.Reading
	for _, settings := range []string{everything, events, events + `, framing: "32.297"`} {
		reading, err := input{settings: settings}.prepare()
		if err != nil {
			f.Fatal(err)
		}
		readings = append(readings, reading)
	}
	f.Fuzz(func(t *testing.T, file string) {
		for _, reading := range readings {
			_, _ = checkAnyChunks(t, reading, file)
		}
	})
}

// checkAnyChunks requires of a fuzzed file that its records are JSON, whatever the size of a chunk.
func checkAnyChunks(t *testing.T, reading *codec.Reading, file string) (rows []row, err error) {
	var first string
	for i, size := range []int{1, 13, 1 << 10} {
		rows = nil
		reader := reading.NewReader(strings.NewReader(file), codec.FileOrigin("in"), size)
		err = errors.Join(reader.Each(func(r *record.Record) error {
			rows = append(rows, row{r.Line, string(r.AppendPayload(nil)), r.Fault})
			if _, ok := decodeObject(rows[len(rows)-1].text); r.Fault == nil && !ok || r.Fault != nil && strings.Contains(r.Fault.Detail, "invalid JSON") {
				t.Fatalf("%s is not a JSON object: %v", rows[len(rows)-1].text, r.Fault)
			}
			return nil
		}), reader.Close())
		if got := spell(rows, err); i == 0 {
			first = got
		} else if got != first {
			t.Fatalf("in chunks of %d\n got %s\nwant %s", size, got, first)
		}
	}
	return rows, err
}
