package codec_test

import "testing"

func TestCSVCells(t *testing.T) {
	check(t, "in.csv", map[string]reading{
		"types by spelling":    {text: "a,b,c,d,e,f\n1.50,007,,NULL, x ,-0\n", want: `2:{"a":1.50,"b":"007","c":null,"d":null,"e":"x","f":-0}`},
		"a code like a number": {fields: "a", text: "a,b,c,d\n12E4,1e3,1.2E5,12E+4\n", want: `2:{"a":"12E4","b":"1e3","c":1.2E5,"d":12E+4}`},
		"unless declared":      {settings: "types: {a: number}", text: "a,b\n12E4,1e3\n", want: `2:{"a":12E4,"b":"1e3"}`},
		"quotes mean text":     {text: "a,b\n\"1\",2\n\"1\",\"\"\n", want: `2:{"a":"1","b":2} 3:{"a":1,"b":null}`},
		"quotes":               {text: "a,b\n\"x\"\"\ny\",5\"\n1,2", want: `2:{"a":"x\"\ny","b":"5\""} 4:{"a":1,"b":2}`},
		"a bad quote costs one row": {text: "a,b\n\"x,1\n2,3\n\"y\"z,4\n5,6\n\"w,7\n",
			want: `2:malformed 3:{"a":2,"b":3} 4:malformed 5:{"a":5,"b":6} 6:malformed`},
		"short and long rows": {text: "a,b\n1\n1,2,3\n", want: `2:{"a":1,"b":null} 3:malformed`},
		"set types": {settings: "types: {a: text, b: number, c: boolean}, nulls: [-]", text: "a,b,c\n1,007,TRUE\n-,(5),0\n1,5-,f\n1,x,1\n",
			want: `2:{"a":"1","b":7,"c":true} 3:{"a":null,"b":-5,"c":false} 4:{"a":"1","b":-5,"c":false} 5:bad_value`},
		"names":     {fields: "read_at", text: "Read At,,x,x\n1,2,3,4\n", want: `2:{"read_at":1,"column2":2,"x":3,"x_4":4}`},
		"not UTF-8": {text: "a\nZ\xfcrich\n", want: `2:malformed`, detail: "`encoding`"},
	})
}

func TestOrdinaryFilesReadLikeCleanOnes(t *testing.T) {
	const one = `{"id":"é","n":1.5}`
	for _, fields := range []string{"", "id n"} {
		check(t, "IN.CSV", map[string]reading{
			"semicolons":          {fields: fields, text: "id;n\né;1,5\n;\n", want: "2:" + one},
			"tabs":                {fields: fields, text: "id\tn\r\n\r\né\t1,5\r\n", want: "3:" + one},
			"bars":                {fields: fields, text: "id | n\né | 1.5", want: "2:" + one},
			"carriage returns":    {fields: fields, text: "id,n\ré,1.5\r", want: "2:" + one},
			"sep line":            {fields: fields, text: "sep=:\r\nid:n\r\né:1.5\r\n", want: "3:" + one},
			"byte-order mark":     {fields: fields, text: "\ufeff\"id\",\"n\"\n\"é\",\"1.5\"\n", want: "2:" + one},
			"UTF-16":              {fields: fields, text: "\xff\xfei\x00d\x00,\x00n\x00\n\x00\xe9\x00,\x001\x00.\x005\x00", want: "2:" + one},
			"Latin-1":             {fields: fields, settings: "encoding: windows-1252", text: "id,n\n\xe9,1.5\n", want: "2:" + one},
			"title":               {fields: fields, text: "Usage, March\n\nid;n;z\né;1,5;\n", want: `4:{"id":"é","n":1.5,"z":null}`},
			"padded title":        {fields: fields, text: "Usage,\n,\nid,n\né,1.5\n", want: "4:" + one},
			"notes":               {fields: fields, text: "Report,Usage\nRows,1\n\nid,n,z\né,1.5,\n", want: `5:{"id":"é","n":1.5,"z":null}`},
			"no header":           {fields: fields, settings: "columns: [id, n]", text: "é;1,5\n", want: "1:" + one},
			"the listed header":   {fields: fields, settings: "columns: [id, n]", text: "ID,N\né,1.5\n", want: "2:" + one},
			"header replaced":     {fields: fields, settings: "columns: [id, n], header: 2", text: "x\na,b\né,1.5\n", want: "3:" + one},
			"files joined":        {fields: fields, text: "id,n\r\nid,n\r\n\ufeffid,n\r\né,1.5\r\nid,n", want: "4:" + one},
			"quoted files joined": {fields: fields, text: "\"id\",\"n\"\n\ufeff\"id\",\"n\"\n\"id\",\"n\"\né,1.5\n", want: "4:" + one},
			"empty":               {fields: fields, text: "\n \n"},
		})
	}
}

func TestHeaders(t *testing.T) {
	check(t, "in.csv", map[string]reading{
		"notes as wide as the table": {fields: "id n", text: "Report,Usage\nid,n\nx,1\n", want: `3:{"id":"x","n":1}`},
		"data that holds a name":     {fields: "total", text: "a,b\nx,y\ntotal,z\n", want: `2:{"a":"x","b":"y"} 3:{"a":"total","b":"z"}`},
		"a long row is no header":    {text: "a,b\nx,y,z\np,q\n", want: `2:malformed 3:{"a":"p","b":"q"}`},
		"one column":                 {text: "name\nSmith, J\nJones, K\n", want: `2:malformed 3:malformed`},
		"data for a header":          {text: "1,2,x\n3,4,y\n", want: "error: line 1: this looks like data"},
		"a time over a time":         {text: "Call 1,00:08:10,Ext.10\nCall 2,00:00:50,Ext.10\n", want: "error: name the `columns`"},
		"a number over a number":     {text: "ann,north,4.5\nbob,south,7\n", want: "error: name the `columns`"},
		"a lone row with a date":     {text: "ann,north,14 Mar 2024\n", want: "error: name the `columns`"},
		"dates over numbers":         {text: "a,b,c,2024,2024-01-01\nw,x,y,1,2\n", want: `2:{"a":"w","b":"x","c":"y","2024":1,"2024-01-01":2}`},
		"a wider title":              {fields: "at", text: "Logger,4711,a,b\nat,mm\nTS,mm\n2024-05-01,1\n", want: `3:{"at":"TS","mm":"mm"} 4:{"at":"2024-05-01","mm":1}`},
		"a wider title, no names":    {text: "Logger,4711,a,b\nat,mm\n2024-05-01,1\n", want: `3:{"at":"2024-05-01","mm":1}`},
		"units under a title":        {text: "Logger,4711\nat,n,mm\nTS,,mm\n2024-05-01,0,1\n", want: `3:{"at":"TS","n":null,"mm":"mm"} 4:{"at":"2024-05-01","n":0,"mm":1}`},
		"a logger's four rows":       {text: "\"TOA5\",\"Hill\",\"CR300\"\n\"at\",\"mm\"\n\"TS\",\"mm\"\n\"\",\"Tot\"\n\"2024-05-01\",1\n", want: `5:{"at":"2024-05-01","mm":1}`},
		"short rows are no header":   {text: "a,b,c\nx,y\nz,1\n", want: `2:{"a":"x","b":"y","c":null} 3:{"a":"z","b":1,"c":null}`},
		"data is never a title": {fields: "n tax", text: "id,to,n\na,b,1\nc,d,2\nid,to,n,tax\ne,f,3,4\n",
			want: `2:{"id":"a","to":"b","n":1} 3:{"id":"c","to":"d","n":2} 4:malformed 5:malformed`},
		"years for a header":  {settings: "header: 1", text: "2023,2024\n3,4\n", want: `2:{"2023":3,"2024":4}`},
		"header past the end": {settings: "header: 9", text: "a\n", want: "error: `header` is line 9"},
		"UTF-16 with no mark": {text: "a\x00,\x00b\x00\n\x00", want: "error: `encoding`"},
		"a spreadsheet":       {text: zipOf("[Content_Types].xml", "<Types/>"), want: "error: save it as CSV"},
		"unknown encoding":    {settings: "encoding: klingon", want: "error: unknown `encoding`"},
	})
}

func TestDecimalMarks(t *testing.T) {
	check(t, "in.csv", map[string]reading{
		"plain to see":         {text: "a;b;c;d\n0,123;-1234,567;1.234,5;1\u00a0234,5\n", want: `2:{"a":0.123,"b":-1234.567,"c":1234.5,"d":1234.5}`},
		"ambiguous alone":      {text: "a;b\n1,234;1.234\n", want: `2:{"a":"1,234","b":"1.234"}`},
		"a point alone":        {fields: "n", text: "at;n\n10:00:00.123;850\nx;2.155\n", want: `2:{"at":"10:00:00.123","n":850} 3:bad_value`, detail: "set `decimal`"},
		"a point among points": {fields: "n", text: "n;m\n2.155;0.125\n", want: `2:{"n":2.155,"m":0.125}`},
		"a point among tabs":   {fields: "n", text: "n\tm\n2.155\t1\n", want: `2:{"n":2.155,"m":1}`},
		"each column its own mark": {fields: "n lat", text: "n;lat\n1,5;52.52\n1,234;52.525\n2.155;52.5\n",
			want: `2:{"n":1.5,"lat":52.52} 3:{"n":1.234,"lat":52.525} 4:bad_value`},
		"settled by other rows":    {text: "a;b\n1,234;x\n1,5;y", want: `2:{"a":1.234,"b":"x"} 3:{"a":1.5,"b":"y"}`},
		"among decimal points":     {text: "a;b\n1,234;1.5\n", want: `2:{"a":"1,234","b":1.5}`},
		"a point among commas":     {fields: "a", text: "a;b\n1.234;1,5\n", want: `2:bad_value`, detail: "set `decimal`"},
		"commas in quotes":         {fields: "b", text: "a,b\n\"1,5\",12\n2,20.000\n", want: `2:{"a":"1,5","b":12} 3:bad_value`, detail: "set `decimal`"},
		"commas in quotes, set":    {fields: "b", settings: `decimal: ","`, text: "a,b\n\"1,5\",12\n2,20.000\n", want: `2:{"a":"1,5","b":12} 3:{"a":2,"b":20000}`},
		"a list beside points":     {fields: "b", text: "a,b\n\"1,5\",0.125\n2,20.125\n", want: `2:{"a":"1,5","b":0.125} 3:{"a":2,"b":20.125}`},
		"a point in quotes":        {fields: "b", text: "a;b\n1,5;\"20.000\"\n", want: `2:bad_value`, detail: "number or text in `types`"},
		"a point in quotes, typed": {fields: "b", settings: `decimal: ",", types: {b: number}`, text: "a;b\n1,5;\"20.000\"\n", want: `2:{"a":1.5,"b":20000}`},
		"set to a comma":           {settings: `decimal: ","`, text: "a;b;c;d\n1.234;1,234;1.234.567;10.100.200.123\n", want: `2:{"a":1234,"b":1.234,"c":1234567,"d":"10.100.200.123"}`},
		"set to a point":           {settings: `decimal: "."`, text: "a;b;c\n1.234;1,234;1,5\n", want: `2:{"a":1.234,"b":1234,"c":"1,5"}`},
		"lists stay text":          {text: "a;b;c\n1,2,3;100,200,300;01,02\n", want: `2:{"a":"1,2,3","b":"100,200,300","c":"01,02"}`},
		"quoted among commas":      {text: "a,b\n\"1,5\",x\n", want: `2:{"a":"1,5","b":"x"}`},
		"a column of numbers":      {settings: "types: {a: number}", text: "a,b\n\"1,234.5\",x\n\"1,234\",y\n", want: `2:{"a":1234.5,"b":"x"} 3:{"a":1234,"b":"y"}`},
		"an ambiguous number":      {settings: "types: {a: number}", text: "a,b\n\"1,234\",y\n", want: `2:bad_value`, detail: "set `decimal`"},
	})
}

func TestFixedWidth(t *testing.T) {
	const widths = "columns: {id: 4, name: 6, n: 5}"
	check(t, "in.dat", map[string]reading{
		"widths":          {settings: widths, text: "0007Zürich  1.5\r\n\n12  \"a,b\"\x00   -3   \n", want: `1:{"id":"0007","name":"Zürich","n":1.5} 3:{"id":12,"name":"\"a,b\"","n":-3}`},
		"ranges":          {settings: "columns: {b: 3-4, a: 1-1}, header: 1, types: {b: number}", text: "A B\nx 07 more\n", want: `2:{"b":7,"a":"x"}`},
		"trimmed":         {settings: widths, text: "0007Bo\n", want: `1:{"id":"0007","name":"Bo","n":null}`},
		"cut short":       {settings: widths, text: "0007Bo    001\n0007Bo      1\n", want: `1:malformed 2:malformed`, detail: "ends inside n"},
		"too long":        {settings: widths, text: "0007Bo    000012\n", want: `1:malformed`, detail: "16 characters"},
		"padded in bytes": {settings: "columns: {name: 5, n: 3, unit: 1}", text: "Bo   120s\nZoë 045s\n", want: `1:{"name":"Bo","n":120,"unit":"s"} 2:{"name":"Zoë","n":"045","unit":"s"}`},
		"needs widths":    {settings: "format: fixed, columns: [a]", want: "error: needs `columns` with their widths"},
		"bad width":       {settings: "columns: {a: 5-2}", want: "error: takes a width"},
	})
}

const callTypes = "record_types: {H: {columns: [type, switch], carry: switch}, D: [type, caller], S: [type, to, size], T: {}}"

func TestRecordTypes(t *testing.T) {
	check(t, "in.dat", map[string]reading{
		"carried": {settings: callTypes, text: "\nH;north\nD;1\n\"H\";\"so\nuth\"\nS;2;3\nT;2\nX;1\n",
			want: `3:{"type":"D","caller":1,"switch":"north"} 6:{"type":"S","to":2,"size":3,"switch":"so\nuth"} 8:malformed`, detail: `type is "X"`},
		"a row above its header": {settings: "record_types: {F: {columns: [t, day], carry: day, emit: true}, H: {columns: [t, at], carry: at}, D: [t, n]}", text: "F,31\nD,1\nH,a\nD,2\n",
			want: `1:{"t":"F","day":31} 2:malformed 4:{"t":"D","n":2,"day":31,"at":"a"}`, detail: "no H row is above it to give it at"},
		"an optional header": {settings: "record_types: {H: {columns: [t, at], carry: at, optional: true}, D: [t, n]}", text: "D,1\nH,a\nD,2\n",
			want: `1:{"t":"D","n":1} 3:{"t":"D","n":2,"at":"a"}`},
		"a bad header spoils its rows": {settings: callTypes, text: "H,a\nH,b,c\nD,1\nH,d\nD,2\n", want: `2:malformed 3:malformed 5:{"type":"D","caller":2,"switch":"d"}`},
		"so does one whose code is damaged": {settings: callTypes, text: "H,a\nX,1\nD,1\n\"H,b\nD,2\nH,c\n\ufeffH,d\nD,3\nH,e\nh,f\nD,4\n",
			want: `2:malformed 3:{"type":"D","caller":1,"switch":"a"} 4:malformed 5:malformed 7:malformed 8:malformed 10:malformed 11:malformed`},
		"or at a fixed width": {settings: "record_types: {H: {columns: {t: 1, day: 2}, carry: day}, D: {columns: {t: 1, n: 1}}}", text: "H30\n\ufeffH31\nD5\n",
			want: `2:malformed 3:malformed`},
		"the type in another cell": {settings: `type_at: 2, record_types: {"01": [a, t], "1": [b, t]}`, text: "x,01\r\ny,1\r\nz\r\n", want: `1:{"a":"x","t":"01"} 2:{"b":"y","t":1} 3:malformed`},
		"fixed width": {settings: "record_types: {H: {columns: {t: 1, day: 2}, carry: day, emit: true}, D: {columns: {t: 1, n: 2}}, DX: {columns: {t: 2, m: 1}}}", text: "H31\nD 5\nDX6\n",
			want: `1:{"t":"H","day":31} 2:{"t":"D","n":5,"day":31} 3:{"t":"DX","m":6,"day":31}`},
		"a carried name in use": {settings: "record_types: {H: {columns: [t, a], carry: a}, D: [t, a]}", want: "error: also a column of the record type D"},
	})
}

func TestOtherKindsOfFileAreNotTakenForCSV(t *testing.T) {
	check(t, "in.csv", map[string]reading{
		"an error page": {text: "<html><body>502 Bad Gateway</body></html>\n", want: "error: a web page"},
		"XML":           {text: "<?xml version=\"1.0\"?>\n<calls>\n</calls>\n", want: "error: `records` must name"},
		"bzip2":         {text: "BZh91AY&SY\xbf\x87", want: "error: bzip2 or xz"},
		"xz":            {text: "\xfd7zXZ\x00\x00", want: "error: bzip2 or xz"},
		"CSV rejects":   {settings: "format: rejects", text: "reason,detail\nlate,x\n", want: "error: convert it"},
		"a bracket":     {text: "<id>,n\n1,2\n", want: `2:{"<id>":1,"n":2}`},
	})
}

func TestRowsThatEndWithASeparator(t *testing.T) {
	check(t, "in.csv", map[string]reading{
		"are read":                     {fields: "b", text: "a;b\nx;0,5;\n\"1\";\"2\";\ny;2;75\n", want: `2:{"a":"x","b":0.5} 3:{"a":1,"b":2} 4:malformed`},
		"unless it may be a stray one": {text: "a,n,note\nx,1,\ny,1,5,\n", want: `2:{"a":"x","n":1,"note":null} 3:malformed`},
	})
}

func TestRowsOfTotals(t *testing.T) {
	const text, rows = "a,b,n\nTotal,fuel,1\nSummer,,2\n,Total:,3\n", `2:{"a":"Total","b":"fuel","n":1} 3:{"a":"Summer","b":null,"n":2}`
	check(t, "in.csv", map[string]reading{
		"could be counted": {fields: "n", text: text, want: rows + " 4:malformed", detail: "`total_rows`"},
		"skipped":          {fields: "n", settings: "total_rows: skip", text: text, want: rows},
		"kept":             {fields: "n", settings: "total_rows: keep", text: text, want: rows + ` 4:{"a":null,"b":"Total:","n":3}`},
		"only passed on":   {text: text, want: rows + ` 4:{"a":null,"b":"Total:","n":3}`},
	})
}

func TestRowsOfSubtotals(t *testing.T) {
	const text = "a,b,n\nsubtotal,,1\nNorth,Subtotal,2\nSub Total North,fuel,3\nNorth Total,,4\ncpu,Total,5\nSubway,,6\n"
	const rows = `6:{"a":"cpu","b":"Total","n":5} 7:{"a":"Subway","b":null,"n":6}`
	check(t, "in.csv", map[string]reading{
		"could be counted": {fields: "n", text: text, want: "2:malformed 3:malformed 4:malformed 5:malformed " + rows, detail: "`total_rows`"},
		"skipped":          {fields: "n", settings: "total_rows: skip", text: text, want: rows},
	})
}

func TestText(t *testing.T) {
	check(t, "in.txt", map[string]reading{
		"lines": {settings: "format: text", text: "\ufeff12.79\r\n\n ON \n007\n12E4\nNULL\n\"a\", b\n\xff\n-1",
			want: `1:{"value":12.79} 3:{"value":"ON"} 4:{"value":"007"} 5:{"value":"12E4"} 6:{"value":null} 7:{"value":"\"a\", b"} 8:malformed 9:{"value":-1}`},
		"carriage returns": {settings: "format: text", text: "1\r2\r", want: `1:{"value":1} 2:{"value":2}`},
	})
}

func TestSettingsMustSuitTheFormat(t *testing.T) {
	check(t, "in", map[string]reading{
		"of another":       {settings: "format: csv, records: a", want: "error: , not of csv; remove it, or set `format`"},
		"of two":           {settings: "columns: [a], records: a", want: "error: `columns` is a setting of csv, fixed"},
		"for other files":  {settings: "types: {a: text}", text: `{"a":1}`, want: `1:{"a":1}`},
		"another's magic":  {settings: "format: csv", text: "PAR1\x15", want: "error: it is parquet, but `format` is csv"},
		"a name like that": {text: "PAR1,PARENT\nx,y\n", want: `2:{"PAR1":"x","PARENT":"y"}`},
	})
}
