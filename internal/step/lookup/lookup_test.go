package lookup_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/weirtest"
)

func job(settings, table, in string) weirtest.Job {
	return weirtest.Job{
		Pipeline: "time: {field: t}\nsteps: [lookup: {table: table, " + settings + "}, drop: t]",
		Files:    map[string]string{"table": table, "in.csv": in},
	}
}

func TestMatches(t *testing.T) {
	for _, c := range []struct{ name, settings, table, in, want string }{
		{"every other column", "key: k", "K,a,b\n7,1.50,x\n007,2,\n7,1.50,x\n", "t,k\n2024-01-01,\"7\"\n2024-01-01,007\n",
			`{"k":"7","a":1.50,"b":"x"} {"k":"007","a":2,"b":null}`},
		{"other names, JSON", "key: {k: id.n}, fields: {tags: list}", `{"id":{"n":1},"list":[1],"no":2}`, "t,k\n2024-01-01,1\n", `{"k":1,"tags":[1]}`},
		{"two keys", "key: [a, b], missing: drop", "a,b,v\nx-y,z,1\n", "t,a,b\n2024-01-01,x,y-z\n2024-01-01,x-y,z\n", `{"a":"x-y","b":"z","v":1}`},
		{"kept", "key: k, missing: keep", "k,v\n1,1\n,2\n", "t,k\n2024-01-01,2\n2024-01-01,\n", `{"k":2} {"k":null}`},
		{"in force", "key: k, effective: from, until: to, missing: keep",
			"k,from,to,v\na,2024-03-01,2024-04-01,offer\na,2024-02-01,,list\n",
			"t,k\n2024-01-31T23:59:59Z,a\n2024-02-01,a\n2024-03-01,a\n2024-04-01,a\n",
			`{"k":"a"} {"k":"a","v":"list"} {"k":"a","v":"offer"} {"k":"a","v":"list"}`},
		{"zone and layout", `key: k, effective: from, layout: "%d/%m/%Y", zone: "+02:00"`, "k,from,v\na,,old\na,01/02/2024,new\n",
			"t,k\n2024-01-31T21:59:59Z,a\n2024-01-31T22:00:00Z,a\n", `{"k":"a","v":"old"} {"k":"a","v":"new"}`},
		{"longest prefix in force", "key: {n: prefix}, match: prefix, effective: from",
			"prefix,from,v\n46,,se\n4670,,mobile\n46701,2025-01-01,new\n,,world\n0046,,dialled\n",
			"t,n\n2024-01-01,467012\n2025-01-01,467012\n2024-01-01,46\n2024-01-01,4\n2024-01-01,00461\n",
			`{"n":467012,"v":"mobile"} {"n":467012,"v":"new"} {"n":46,"v":"se"} {"n":4,"v":"world"} {"n":"00461","v":"dialled"}`},
	} {
		got := weirtest.Run(t, job(c.settings, c.table, c.in))
		if records := strings.Join(strings.Fields(got.Main()), " "); records != c.want || got.Rejects() != "" {
			t.Errorf("%s: got %s %s, want %s", c.name, records, got.Rejects(), c.want)
		}
	}
}

func TestColumnsTakeTheSpellingOfLaterSteps(t *testing.T) {
	got := weirtest.Run(t, weirtest.Job{
		Pipeline: "steps: [lookup: {table: table, key: k}, set: {cost: unit_price * 3 + Fee + fee}]",
		Files:    map[string]string{"table": "K,Unit Price,Fee,Zone Name\n1,2,10,x\n", "in.csv": "k,fee\n1,100\n"},
	})
	if want := `{"k":1,"fee":100,"unit_price":2,"Fee":10,"Zone Name":"x","cost":116}` + "\n"; got.Main() != want {
		t.Errorf("got %s, want %s", got.Main(), want)
	}
}

func TestNoRowIsRejected(t *testing.T) {
	got := weirtest.Run(t, job("key: k", "k,v\n1,1\n", "t,k\n2024-01-01,2\n"))
	if want := `{"reason":"no_match","detail":"table has no row for k 2"`; !strings.HasPrefix(got.Rejects(), want) {
		t.Errorf("got %s, want %s", got.Rejects(), want)
	}
}

func TestFaultyTablesAreRefused(t *testing.T) {
	for _, c := range []struct{ settings, table, want string }{
		{"key: k", "k,v\n1,1\n2,2\n1,3\n", "lines 2 and 4 have the same k"},
		{"key: k, fields: prise", "k,price\n1,1\n", `no column "prise"; did you mean "price"?`},
		{"key: k", "k,v\n1,1\n1,2,3\n", "line 3: the row has 3 cells"},
		{"key: k, effective: e", "k,e,v\n1,01/02/2024,1\n", "line 2: e: \"01/02/2024\" could be day first or month first"},
		{"key: k", "k,v\n", "it has no rows"},
	} {
		if _, err := weirtest.NewProject(t, job(c.settings, c.table, "")).Build(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestLargeTable(t *testing.T) {
	table, in, want := []byte("k,v\n"), []byte("t,k\n"), []byte{}
	for k := range 30_000 {
		table = fmt.Appendf(table, "%d,v%d\n", 2*k, k)
	}
	for k := 0; k < 60_000; k += 7 {
		in = fmt.Appendf(in, "2024-01-01,%d\n", k)
		if k%2 == 0 {
			want = fmt.Appendf(want, "{\"k\":%d,\"v\":\"v%d\"}\n", k, k/2)
		}
	}
	if got := weirtest.Run(t, job("key: k, missing: drop", string(table), string(in))); got.Main() != string(want) {
		t.Errorf("got %.200s, want %.200s", got.Main(), want)
	}
}

func TestARecordKeepsItsOwnFieldsUnlessTheyAreNamed(t *testing.T) {
	const table, in = "k,zone,price\n1,x,2\n", "t,k,price\n2024-01-01,1,2.0\n2024-01-01,1,\n2024-01-01,1,3\n"
	const listed = `{"k":1,"price":2,"zone":"x"} `
	for settings, want := range map[string]string{
		"key: k":                        listed + listed + "rejected",
		"key: k, fields: [zone, price]": strings.TrimSpace(listed + listed + listed),
		"key: k, fields: zone":          `{"k":1,"price":2.0,"zone":"x"} {"k":1,"price":null,"zone":"x"} {"k":1,"price":3,"zone":"x"}`,
	} {
		got := weirtest.Run(t, job(settings, table, in))
		rows := strings.Fields(got.Main())
		if strings.Contains(got.Rejects(), "price is 3 in the record and 2 in table; list the columns to add in `fields`") {
			rows = append(rows, "rejected")
		}
		if strings.Join(rows, " ") != want {
			t.Errorf("%s: got %s, want %s", settings, rows, want)
		}
	}
}
