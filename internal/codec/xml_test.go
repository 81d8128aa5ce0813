package codec_test

import (
	"encoding/xml"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/weir-stream/weir/internal/record"
)

func inUTF16(text string) string {
	var wide []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	return string(wide)
}

const latin1XML = "<?xml version='1.0' encoding='ISO-8859-1'?><r>\xc5</r>"

var xmlFiles = map[string]reading{
	"members": {text: `<a xmlns="u" xmlns:m="v">` + "\r\n" + `<m:r id="007" m:n = '1.50' xsi:schemaLocation="u x"><kwh unit="kWh"> 2 </kwh><no xsi:nil="true"/><p>x<!-- <r> --><b>1</b>y</p></m:r></a>`,
		want: `2:{"id":"007","n":1.50,"kwh":{"unit":"kWh","value":2},"no":null,"p":{"b":1,"value":"xy"}}`},
	"text":         {text: "<r a='x&#10;\ty>'><b>&lt;&#xe5;&quot;\r\n<![CDATA[</r>&amp;]]></b></r>", want: `1:{"a":"x\n y>","b":"<å\"\n</r>&amp;"}`},
	"lists":        {settings: "lists: [one, b.c]", text: `<r n="0"><n>1</n><one/><b><c>1</c></b><n>2</n><c>3</c></r>`, want: `1:{"n":[0,1,2],"one":[null],"b":{"c":[1]},"c":3}`},
	"types":        {settings: "types: {id: text, n: number, ok: boolean}", text: `<a><r id="7"><n>007</n><ok>true</ok></r><r n="x"/></a>`, want: `1:{"id":"7","n":7,"ok":true} 1:bad_value`},
	"only a value": {text: "<a><r>5</r><r/><r><r>1</r><r/></r></a>", want: `1:{"value":5} 1:{} 1:{"r":[1,null]}`},
	"joined":       {text: "<?xml version='1.0'?><r n='1'/>\n\ufeff<?xml version='1.0' encoding='utf-8'?><a><r n='2'/></a>\x1a", want: `1:{"n":1} 2:{"n":2}`},
	"bad records": {text: "<a><r><n>1</N></r>\n<r>R&D</r>\n<r>1 < 2</r>\n<r n=1/>\n<r n=\"1></r>\n<r>\xe5</r>\n<r><n></r>\n<r n='1' m='2/>\n<r>&nbsp;</r>\n<r n='a<b'/></a>",
		want: `1:malformed 2:malformed 3:malformed 4:malformed 5:malformed 6:malformed 7:malformed 8:malformed 9:malformed 10:{"n":"a<b"}`, detail: "at byte 3: <n> is not closed before </N>"},

	"a DTD": {text: `<!DOCTYPE a SYSTEM "a.dtd" [<!-- it's ]> --><!ENTITY co "R&#38;#38;D &town;"><!ENTITY town 'Åre'><!ELEMENT r (#PCDATA)>` +
		`<!ATTLIST r id ID #REQUIRED unit (Wh | kWh) "kWh" v CDATA #FIXED '1'>]><a><r>&co;</r><r unit="Wh"/></a>`,
		want: `1:{"unit":"kWh","v":1,"value":"R&D Åre"} 1:{"unit":"Wh","v":1}`},
	"an entity in another file": {text: `<!DOCTYPE a [<!ENTITY % p SYSTEM "xml_test.go">%p;<!ENTITY e SYSTEM "xml_test.go">]><a><r>&e;</r><r>1</r></a>`,
		want: `1:malformed 1:{"value":1}`, detail: "other files are never read"},
	"entities without end": {text: `<!DOCTYPE a [<!ENTITY e "&e;&e;"><!ENTITY z ""><!ENTITY y "` + strings.Repeat("&z;", 99) + `"><!ENTITY x "` + strings.Repeat("&y;", 99) + `">]><a><r>&e;</r><r n="&x;"/></a>`,
		want: "1:too_large 1:too_large"},

	"a declared encoding":     {text: latin1XML, want: `1:{"value":"Å"}`},
	"the setting comes first": {settings: "encoding: iso-8859-2", text: latin1XML, want: `1:{"value":"Ĺ"}`},
	"and so does a mark":      {text: "\ufeff" + strings.Replace(latin1XML, "\xc5", "Å", 1), want: `1:{"value":"Å"}`},
	"UTF-16":                  {text: inUTF16("\ufeff<r>Å</r>"), want: `1:{"value":"Å"}`},
	"UTF-16 with no mark":     {text: inUTF16("<?xml version='1.0' encoding='UTF-16'?><r>Å</r>"), want: `1:{"value":"Å"}`},
	"only said to be UTF-16":  {text: "<?xml version='1.0' encoding='utf-16'?><r>Å</r>", want: `1:{"value":"Å"}`},
	"an unknown encoding":     {text: "<?xml version='1.0' encoding='EBCDIC'?><r/>", want: "error: is not known"},
	"a DTD in another":        {text: "<!DOCTYPE r [<!ENTITY e '\xc5'>]><r>&e;</r>", want: "error: name the file's `encoding`"},
	"two encodings":           {text: latin1XML + "<?xml version='1.0'?><r>Å</r>", want: "error: separate files"},

	"carry": {settings: "carry: {made: a.made, day: day.date, site: day.head.site.value}", want: `1:{"made":1,"day":2,"site":"n","n":1} 1:{"made":1,"n":2} 1:{"made":1,"day":4,"n":3} 1:{"made":1}`,
		text: `<a><made>1</made><day date="2"><head><site id="1">n</site></head><r n="1"/></day><r n="2"/><day date="3"><head><site>s</site></head></day><day date="4"><r n="3"/></day><r/></a>`},
	"carry comes late":  {settings: "carry: {n: a.foot.n}", text: "<a><day><r/></day>\n<foot><n>1</n></foot></a>", want: "error: line 2: a.foot.n comes after the records"},
	"carry holds them":  {settings: "carry: {n: a}", text: "<a><r/></a>", want: "error: holds the records"},
	"carry has a rival": {settings: "carry: {n: n}", text: "<a n='1'><r n='2'/></a>", want: "1:bad_value"},

	"none today":       {text: "<a v='1'><made>1</made><rs/></a>"},
	"of another name":  {text: "<a><row n='1'/></a>", want: "error: no element r, which `records` names, but it has <row>"},
	"of another case":  {text: "<R>1</R>", want: "error: but it has <R>"},
	"a server's error": {text: "<Error><Code>Denied</Code></Error>", want: "error: but it has <Error>"},
	"cut after one":    {text: "<a><r/>\n", want: "error: it ends before </a>"},
	"cut inside one":   {text: "<a><r/>\n<r><n>1", want: "error: inside what begins on line 2"},
	"crossed tags":     {text: "<a><b><r/></a></b>", want: "error: <b> is not closed before </a>"},
	"text after it":    {text: "<r/>\nKilled", want: "error: line 2: there is text outside"},
	"no bytes":         {settings: "format: xml", want: "error: it is empty"},
	"not XML":          {settings: "format: xml", text: "r\n1\n", want: "error: does not start as XML"},
}

func TestXML(t *testing.T) {
	cases := map[string]reading{
		"a path":            {settings: "records: /a/m:day/r", text: "<a><r>1</r><day><r>2</r></day></a>", want: `1:{"value":2}`},
		"a name with a dot": {settings: "records: Meter.id", text: "<a><Meter.id>1</Meter.id><id>2</id></a>", want: `1:{"value":1}`},
		"none on a path":    {settings: "records: day.r", text: "<a><head><to>x</to></head><day/></a>"},
		"others on a path":  {settings: "records: day.r", text: "<a><day><e/><e/></day></a>", want: "error: but it has <e>"},
		"no setting":        {text: "<a><day><r><p>1</p><p>2</p></r><r n='1' m='2'/></day></a>", want: "error: as in `records: r`"},
	}
	for title, c := range xmlFiles {
		c.settings = "records: r, " + c.settings
		cases[title] = c
	}
	checkAndResume(t, "in.xml", cases)
	check(t, "in", map[string]reading{
		"by its content":    {settings: "records: r", text: "\n<a><r>1</r></a>", want: `2:{"value":1}`},
		"in place of JSON":  {settings: "records: data.items", text: "<fault>busy</fault>", want: "error: it is XML with no element data.items"},
		"a header of names": {text: "<DATE>,<CLOSE>\n1,2\n", want: `2:{"<DATE>":1,"<CLOSE>":2}`},
	})
}

func TestXMLMessages(t *testing.T) {
	for _, c := range []struct{ settings, body, want string }{
		{"xml", "\ufeff<m id='1'><n>2</n></m>", `{"id":1,"n":2}`},
		{"xml", latin1XML, `{"value":"Å"}`},
		{"xml, records: r", "<a><r>1</r><r>&</r></a>", `{"value":1} malformed`},
		{"xml, records: r", "<a><r>1</r>", "malformed"},
		{"xml", "21.5", "malformed"},
		{"xml", " ", ""},
	} {
		if got := strings.Join(readMessage(t, c.settings, c.body), " "); got != c.want {
			t.Errorf("%q: got %s, want %s", c.body, got, c.want)
		}
	}
}

func TestXMLLimits(t *testing.T) {
	deep := func(depth int) string { return strings.Repeat("<d>", depth) + strings.Repeat("</d>", depth) }
	long := strings.Repeat("x", record.MaxSize+1<<20)
	for _, c := range []struct{ inside, want string }{
		{"<r>" + deep(1<<16) + "</r>", "1:too_large 2:{}"},
		{"<r><r>" + long + "</r></r>", "1:too_large 2:{}"},
		{"<r>" + strings.Repeat("<e/>", 1<<20) + "</r>", "1:too_large 2:{}"},
		{long, "2:{}"},
		{deep(1 << 16), "error: line 1: it is nested over 256 levels deep"},
		{"<!--" + long, "error: line 1: a tag, comment or text does not end within 16 MiB"},
		{"<r>" + long, "error: it ends inside the <r> of line 1"},
	} {
		in := input{name: "in.xml", settings: "records: r"}
		if got := spell(in.read(strings.NewReader("<a>"+c.inside+"\n<r/></a>"), 1<<20)); !strings.HasPrefix(got, c.want) {
			t.Errorf("%.20s: got %.100s, want %s", c.inside, got, c.want)
		}
	}
}

func TestXMLAgreesWithTheStandardLibrarysEncoder(t *testing.T) {
	type reading struct {
		XMLName xml.Name `xml:"urn:meters r"`
		Note    string   `xml:"note,attr"`
		Parts   []string `xml:"part"`
		Raw     struct {
			Text string `xml:",cdata"`
		} `xml:"raw"`
	}
	text := rapid.StringMatching(`x[ -~\n\tåä€😀]*(\]\]>)?x`)
	in := input{name: "in.xml", settings: "records: r, lists: part"}
	rapid.Check(t, func(t *rapid.T) {
		want := reading{Note: text.Draw(t, "note"), Parts: rapid.SliceOfN(text, 1, 40).Draw(t, "parts")}
		want.Raw.Text = text.Draw(t, "raw")
		file, _ := xml.MarshalIndent(want, "", " ")
		rows, err := in.read(strings.NewReader(string(file)), 64)
		if err != nil || len(rows) != 1 {
			t.Fatal(spell(rows, err))
		}
		got, _ := decodeObject(rows[0].text)
		if got["note"] != want.Note || got["raw"] != want.Raw.Text || fmt.Sprintf("%q", got["part"]) != fmt.Sprintf("%q", want.Parts) {
			t.Fatalf("%s was read as %s", file, rows[0].text)
		}
	})
}

func FuzzXML(f *testing.F) {
	for _, c := range xmlFiles {
		f.Add(c.text)
	}
	reading, err := input{settings: "format: xml, records: r, lists: b, carry: {made: a.made, day: day.date}"}.prepare()
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, file string) { _, _ = checkAnyChunks(t, reading, file) })
}
