package codec_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/weirtest"
)

func TestWorkbooksAsProgramsSaveThem(t *testing.T) {
	const (
		first  = `{"site":"Åre & Co","meter":"007","read at":"2026-03-01T10:15:00","day":"2026-03-01","clock":"00:30:00","uptime":"27:30:00","kwh":1.1,"ok":true,"zip":"00501","double":`
		second = `{"site":"Åre & Co","meter":"12","read at":"2026-03-01T23:59:59","day":"1999-12-31","clock":"23:59:59","uptime":"00:00:05","kwh":0.3,"ok":false,"zip":90210,"double":`
	)
	for _, name := range []string{"libreoffice", "libreoffice-1904", "openpyxl", "openpyxl-1904", "xlsxwriter"} {
		file, err := os.ReadFile(filepath.Join("testdata", "workbooks", name+".xlsx"))
		if err != nil {
			t.Fatal(err)
		}
		rows, err := input{name: "no extension"}.readAnyhow(t, string(file))
		calculates := strings.HasPrefix(name, "libreoffice")
		want := []string{first + `"=G4*2"}`, second + `"=G5*2"}`}
		if calculates {
			want = []string{first + "2.2}", second + "0.6}"}
		}
		if err != nil || len(rows) != len(want) {
			t.Fatalf("%s: got %s", name, spell(rows, err))
		}
		for i, r := range rows {
			if r.text != want[i] || r.line != int64(4+i) || calculates != (r.fault == nil) {
				t.Errorf("%s, line %d, with the fault %v\n got %s\nwant %s", name, r.line, r.fault, r.text, want[i])
			}
		}
	}
}

// A book is the XML inside the parts of a workbook. Its sheets are named S1 and so on.
type book struct {
	sheets                     []string
	properties, shared, styles string
}

func (b book) String() string {
	relation := func(id, kind, target string) string {
		return fmt.Sprintf(`<Relationship Id=%q Type="http://purl.oclc.org/ooxml/officeDocument/relationships/%s" Target=%q/>`, id, kind, target)
	}
	relations, list := relation("s", "sharedStrings", "/xl/SharedStrings.xml")+relation("f", "styles", "styles.xml"), ""
	files := []string{"_rels/.rels", relation("w", "officeDocument", "xl/workbook.xml"), "xl/sharedStrings.xml", "<sst>" + b.shared + "</sst>", "xl/styles.xml", b.styles}
	for i, sheet := range b.sheets {
		name := fmt.Sprint("S", i+1)
		relations, list = relations+relation(name, "worksheet", name+".xml"), list+fmt.Sprintf(`<sheet name=%q r:id=%[1]q/>`, name)
		files = append(files, "xl/"+name+".xml", "<worksheet>"+sheet+"</worksheet>")
	}
	return zipOf(append(files, "xl/_rels/workbook.xml.rels", relations, "xl/workbook.xml", "<workbook>"+b.properties+list+"</workbook>")...)
}

// sheetOf takes rows of cells parted by bars. A cell is XML, a number or text.
func sheetOf(rows ...string) string {
	var text strings.Builder
	for _, row := range rows {
		text.WriteString("<row>")
		for cell := range strings.SplitSeq(row, "|") {
			switch {
			case cell == "":
				text.WriteString("<c/>")
			case cell[0] == '<':
				text.WriteString(cell)
			case cell[0] <= '9':
				text.WriteString("<c><v>" + cell + "</v></c>")
			default:
				text.WriteString(`<c t="inlineStr"><is><t>` + strings.TrimPrefix(cell, "_") + "</t></is></c>")
			}
		}
		text.WriteString("</row>")
	}
	return "<sheetData>" + text.String() + "</sheetData>"
}

func workbookOf(rows ...string) string { return book{sheets: []string{sheetOf(rows...)}}.String() }

func merged(sheet string, areas ...string) string {
	return book{sheets: []string{sheet + `<mergeCells><mergeCell ref="` + strings.Join(areas, `"/><mergeCell ref="`) + `"/></mergeCells>`}}.String()
}

func TestNumbersOfASheet(t *testing.T) {
	for _, c := range []struct{ format, stored, want string }{
		{"0", "1.1000000000000001", "1.1"},
		{"0", "3.141592653589793", "3.141592653589793"},
		{"0", "1.2E-3", "0.0012"},
		{"0", "1.772359200123456E+15", "1772359200123456"},
		{"0", "12345678901234567890", "12345678901234567890"},
		{"0", "12.0", "12"},
		{"9", "0.15", "0.15"},
		{"0.0 kWh", "46082", "46082"},
		{`[Red]0.0\ \d;&quot;days&quot;`, "46082", "46082"},
		{"[$-407]General", "46082", "46082"},
		{"000", "7", `"007"`},
		{"000", "7.5", "7.5"},
		{"14", "46082.5", `"2026-03-01T12:00:00"`},
		{"14", "59", `"1900-02-28"`},
		{"14", "60", "60"},
		{"14", "61", `"1900-03-01"`},
		{"14", "0", "0"},
		{"14", "20260301", "20260301"},
		{"31", "46082", `"2026-03-01"`},
		{"22", "46082.99999999999", `"2026-03-02T00:00:00"`},
		{"[$-x-sysdate]dddd, mmmm dd, yyyy", "46082", `"2026-03-01"`},
		{"[Magenta]mmm", "46082", `"2026-03-01"`},
		{"yyyy-mm-dd hh:mm:ss.000", "46082.000001423611", `"2026-03-01T00:00:00.123"`},
		{"20", "46082.25", `"2026-03-01T06:00:00"`},
		{"20", "0", `"00:00:00"`},
		{"20", "1", `"24:00:00"`},
		{"[mm]:ss", "-0.0625", `"-01:30:00"`},
	} {
		styles := `<dxf><numFmt numFmtId="14" formatCode="0"/></dxf><cellStyleXfs><xf/></cellStyleXfs><cellXfs><xf/><xf numFmtId="` + c.format + `"/></cellXfs>`
		if strings.Trim(c.format, "0123456789") != "" || c.format == "000" {
			styles = `<numFmts><numFmt numFmtId="164" formatCode="` + c.format + `"/></numFmts><cellXfs><xf/><xf numFmtId="164"/></cellXfs>`
		}
		file := book{sheets: []string{sheetOf("n", `<c s="1"><v>`+c.stored+"</v></c>")}, styles: styles}.String()
		if got := spell(input{name: "in.xlsx"}.read(strings.NewReader(file), 1<<10)); got != `2:{"n":`+c.want+"}" {
			t.Errorf("%s as %s: got %s, want %s", c.stored, c.format, got, c.want)
		}
	}
}

func TestSheets(t *testing.T) {
	two := book{sheets: []string{sheetOf("a", "1"), sheetOf("|"), sheetOf("b", "2")}}.String()
	whole := workbookOf("a", "1")
	sums := workbookOf("id|n", "a|<c><f>SUM(C2:D2)</f><v>1</v></c>", "b|<c><f>SUM(C$2:C3)</f><v>2</v></c>", "c|<c><f>SUBTOTAL(9,T[[#This Row],[x]])</f><v>3</v></c>",
		"north|<c><f>SUM($B$2:B4)</f><v>6</v></c>", "|<c><f>SUBTOTAL(9,B2:B4)</f><v>6</v></c>", "_合計|<c><f>SUBTOTAL(109,T[n])</f><v>6</v></c>")
	checkAndResume(t, "in.xlsx", map[string]reading{
		"kinds of cell": {want: `2:{"a":"東京\r\nx","b":null,"c":"#N/A","d":"2026-03-01T10:00:00","e":null,"f":0}`, text: book{
			shared: `<si/><si><r><t>東</t></r><r><t>京_x000D_&#10;x </t></r><rPh><t>とう</t></rPh></si>`,
			sheets: []string{sheetOf("a|b|c|d|e|f", `<x:c t="s"><x:v>1</x:v></x:c>|<c t="s"><v>0</v></c>|<c t="e"><f>NA()</f><v>#N/A</v></c>|`+
				`<c t="d"><v>2026-03-01T10:00:00</v></c>|<c t="str"><f>""</f><v/></c>|<c><f t="shared" si="0"/><v>0</v></c>`)},
		}.String()},
		"gaps": {want: `4:{"a":1,"b":null,"column6":"note"} 9:{"a":null,"b":2}`, text: book{sheets: []string{
			`<sheetData><row r="3"><c r="B3" t="str"><v>a</v></c><c t="str"><v>b</v></c></row><row><c r="B4"><v>1</v></c><c r="F4" t="str"><v>note</v></c></row>` +
				`<row r="7"/><row r="9"><c r="C9"><v>2</v></c></row></sheetData>`}}.String()},
		"notes above the header": {text: workbookOf("Report", "Made|_2026-03-01", "", "id|Energy&#10;kWh|ok", "1|2|y", "id|Energy&#10;kWh|ok", "3|4|NULL"),
			want: `5:{"id":1,"Energy kWh":2,"ok":"y"} 7:{"id":3,"Energy kWh":4,"ok":null}`},
		"the pipeline's spelling": {fields: "read_at", text: workbookOf("Read At|n", "1|2"), want: `2:{"read_at":1,"n":2}`},
		"a header of two rows": {text: merged(sheetOf("meter|kWh||cost|", "|day|night|day|night", "m1|1|2|3|4"), "A1:A2", "B1:C1", "D1:E1"),
			want: `3:{"meter":"m1","kWh day":1,"kWh night":2,"cost day":3,"cost night":4}`},
		"a merged title":  {text: merged(sheetOf("Sites", "id|town", "a|b"), "A1:B1"), want: `3:{"id":"a","town":"b"}`},
		"numbers as text": {settings: `decimal: ","`, text: workbookOf("a|b|c", "_1.234|_1,5|_12"), want: `2:{"a":1234,"b":1.5,"c":"12"}`},
		"a point among commas": {fields: "b", text: workbookOf("a|b", "_1,5|2.5", "2|_20.000", "3|20.125"),
			want: `2:{"a":"1,5","b":2.5} 3:bad_value 4:{"a":3,"b":20.125}`, detail: "set `decimal`"},
		"stored numbers show no mark": {settings: "types: {a: number}", text: workbookOf("a", "2.5", "_1,234"), want: `2:{"a":2.5} 3:bad_value`, detail: "set `decimal`"},
		"a merged amount counts once": {text: merged(sheetOf("site|fee|n", "north|10|1", "||2", "||3"), "A2:A3", "B2:B4"),
			want: `2:{"site":"north","fee":10,"n":1} 3:{"site":"north","fee":null,"n":2} 4:{"site":null,"fee":null,"n":3}`},
		"totals":         {fields: "n", text: workbookOf("id|n", "a|1", "Total|1"), want: `2:{"id":"a","n":1} 3:malformed`, detail: "total_rows"},
		"totals skipped": {settings: "total_rows: skip", text: workbookOf("id|n", "a|1", "Total|<c><f>SUM(B2)</f><v/></c>"), want: `2:{"id":"a","n":1}`},
		"totals by formula": {fields: "n", text: sums, detail: "total_rows",
			want: `2:{"id":"a","n":1} 3:{"id":"b","n":2} 4:{"id":"c","n":3} 5:malformed 6:malformed 7:malformed`},
		"totals by formula, skipped": {settings: "total_rows: skip", text: sums, want: `2:{"id":"a","n":1} 3:{"id":"b","n":2} 4:{"id":"c","n":3}`},
		"totals by formula, kept":    {fields: "n", settings: "total_rows: keep", text: workbookOf("n", "1", "<c><f>SUM(A2:A2)</f><v>1</v></c>"), want: `2:{"n":1} 3:{"n":1}`},
		"no result":                  {text: workbookOf("a|b", "1|<c><f>A2</f></c>", "2|3"), want: `2:bad_value 3:{"a":2,"b":3}`, detail: "column B was saved without its result"},
		"types": {settings: `types: {a: text, b: number}, decimal: ",", nulls: [-999]`, text: workbookOf("a|b", "7|_1.234,5", "-999|1.234", "1|x"),
			want: `2:{"a":"7","b":1234.5} 3:{"a":null,"b":1.234} 4:bad_value`},
		"columns":      {settings: "columns: [a, b]", text: workbookOf("1|2"), want: `1:{"a":1,"b":2}`},
		"no header":    {text: workbookOf("1|2", "3|4"), want: "error: name the `columns`"},
		"no data":      {text: workbookOf()},
		"a sheet":      {settings: "sheet: s3", text: two, want: `2:{"b":2}`},
		"two sheets":   {text: two, want: "error: the sheets S1 and S3 have data"},
		"no such":      {settings: "sheet: March", text: two, want: "error: it has no `sheet` \"March\""},
		"cut short":    {text: whole[:len(whole)-30], want: "error: damaged or cut short"},
		"no end":       {text: book{sheets: []string{"<sheetData><row><c><v>1</v></c></row>"}}.String(), want: "error: damaged or cut short"},
		"no such text": {text: workbookOf("a", `<c t="s"><v>0</v></c>`), want: "error: row 2: a cell's text is missing"},
		"a row twice":  {text: book{sheets: []string{`<sheetData><row r="2"/><row r="2"/></sheetData>`}}.String(), want: "error: out of order"},
		"an old file":  {text: "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", want: "error: save it as .xlsx"},
		"text":         {text: "a,b\n1,2\n3,4\n", want: "error: name its `format`"},
	})
	check(t, "in.zip", map[string]reading{"in a zip": {text: zipOf("a.xlsx", whole, "b.csv", "b\n2\n"), want: `2:{"a":1} 2:{"b":2}`}})
}

func TestLimitsOfASheet(t *testing.T) {
	long, cell := "<si><t>"+strings.Repeat("x", 1<<20)+"</t></si>", `<c t="s"><v>0</v></c>`
	for want, file := range map[string]string{
		`2:too_large 3:{"a":1}`:       book{shared: long, sheets: []string{sheetOf("a", strings.Repeat(cell, 1000), "1")}}.String(),
		"expands over 200 times":      workbookOf("a", "<c/>"+strings.Repeat(" ", 17<<20)),
		"out of order, or past the l": workbookOf("a", `<c r="XFE2"><v>1</v></c>`),
	} {
		if got := spell(input{name: "in.xlsx"}.read(strings.NewReader(file), 1<<16)); !strings.Contains(got, want) {
			t.Errorf("got %.200s, want %s", got, want)
		}
	}
}

func TestASheetAndXMLSurviveCrashes(t *testing.T) {
	rows, elements := []string{"Title", "", "n|m|k"}, "<r><k>7</k>"
	var want strings.Builder
	for n := range 150 {
		rows, elements = append(rows, fmt.Sprint(n, "|x|7")), elements+fmt.Sprintf("<e n='%d'><m>x</m></e>\n", n)
		fmt.Fprintf(&want, `{"n":%d,"m":"x","k":7}`+"\n", n)
	}
	for _, job := range []weirtest.Job{
		{Pipeline: "inputs: [file: in.xlsx]", Files: map[string]string{"in.xlsx": workbookOf(rows...)}},
		{Pipeline: "inputs: [file: {path: in.xml, records: e, carry: {k: k}}]", Files: map[string]string{"in.xml": elements + "</r>"}},
	} {
		job.Pipeline += "\nsteps: [keep: [n, m, k]]"
		if got := weirtest.SameEverywhere(t, job, 1); got.Main() != want.String() {
			t.Errorf("got %.300s%s", got.Main(), got.Rejects())
		}
	}
}

func FuzzSheet(f *testing.F) {
	f.Add(sheetOf("a|b", `<c t="s"><v>0</v></c>|<c s="1"><v>1.5</v></c>`, "Total|<c><f>A1</f></c>")+`<mergeCells><mergeCell ref="A1:A2"/><mergeCell ref="B1:C1"/></mergeCells>`, "h:mm")
	f.Add(`<sheetData><row r="2"><c r="C2" t="b"><v>1</v></c><c t="str"><v>_xD83D_&amp;</v></c></row></sheetData>`, "000")
	reading, err := input{settings: "format: xlsx, header: 1, types: {b: number}", fields: []string{"a"}}.prepare()
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, sheet, format string) {
		styles := `<numFmts><numFmt numFmtId="164" formatCode="` + format + `"/></numFmts><cellXfs><xf/><xf numFmtId="164"/></cellXfs>`
		_, _ = checkAnyChunks(t, reading, book{sheets: []string{sheet}, shared: "<si><t>x</t></si>", styles: styles}.String())
	})
}
