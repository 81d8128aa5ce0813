//go:build linux

package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/weir-stream/weir/internal/servertest"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

// fileToOutput is a pipeline that takes its other settings, and then its output.
const fileToOutput = "%s\ninputs: [{file: in.jsonl}]\noutputs: [%s]\nrejects: {file: rejects.jsonl}"

func (p postgres) await(w *weir, query string, want ...string) {
	p.t.Helper()
	w.until(fmt.Sprintf("%s gives %q", query, want), func() bool { return slices.Equal(p.query("%s", query), want) })
}

// hold runs SQL in a transaction that lasts until the result is called.
func (p postgres) hold(sql string) (release func()) {
	conn := must.Get(pgconn.Connect(p.t.Context(), p.PostgresURL()))(p.t)
	must.Get(conn.Exec(p.t.Context(), "BEGIN; "+sql).ReadAll())(p.t)
	release = func() { _ = conn.Close(p.t.Context()) }
	p.t.Cleanup(release)
	return release
}

func TestPostgresStoresTheTimeThatWeirRead(t *testing.T) {
	t.Parallel()
	p := newPostgres(t)
	p.query("DROP DOMAIN IF EXISTS instant CASCADE; CREATE DOMAIN instant AS timestamptz")
	const paris, dayFirst = "zone: Europe/Paris", `layout: "%d/%m/%Y %H:%M"`
	for _, c := range []struct{ time, own, column, value, want string }{
		{"", `"04.03.2024 10:00"`, "timestamptz", "", "2024-03-04 10:00:00+00"},
		{dayFirst, `"01/02/2024 10:00"`, "timestamptz", "", "2024-02-01 10:00:00+00"},
		{paris, `"2024-03-14 10:00:00"`, "instant", "", "2024-03-14 09:00:00+00"},
		{"", `"2024-03-14T10:00:00+02:00"`, "timestamp", "", "2024-03-14 08:00:00"},
		{"", `"2024-03-14T23:59:59.9999999Z"`, "timestamptz", "", "2024-03-14 23:59:59.999999+00"},
		{paris, `"2024-03-13T23:00:00Z"`, "date", "", "2024-03-14"},
		{paris + ", unit: s", "1710370800", "date", "", "2024-03-14"},
		{paris, `"2024-03-14"`, "date", "", "2024-03-14"},
		{dayFirst, `"01/02/2024 10:00"`, "date", `"2024-05-06"`, "2024-05-06"},
		{dayFirst, `"01/02/2024 10:00"`, "timestamptz[]", `["03/04/2024 10:00",null]`, `{"2024-04-03 10:00:00+00",NULL}`},
		{dayFirst, `"01/02/2024 10:00"`, "text", "", "01/02/2024 10:00"},
		{"", `"2024-03-14"`, "timestamptz", `"9999-12-31 00:00:00Z"`, "9999-12-31 00:00:00+00"},
		{"", `"2024-03-14"`, "timestamptz", `"infinity"`, "infinity"},
		{"", `"2024-03-14"`, "date", `20240506`, "2024-05-06"},
		{"", `"2024-03-14"`, "time", `"10:30"`, "10:30:00"},
		{"", `"2024-03-14"`, "timestamptz", `"01/02/2024 10:00"`, ""},
		{"", `"2024-03-14"`, "timestamptz", `"now"`, ""},
	} {
		table, column, record := newName(), "t", `{"t":`+c.own+`}`
		if c.value != "" {
			column, record = "v", `{"t":`+c.own+`,"v":`+c.value+`}`
		}
		p.query("CREATE TABLE %s (%s %s)", table, column, c.column)
		w := newWeir(t, fileToOutput, "time: {field: t, "+c.time+"}", p.entry(table, "columns: "+column))
		w.feed(record)
		if got := strings.Join(p.query("SELECT * FROM %s", table), "\n"); got != c.want {
			t.Errorf("%s with {%s} went into a %s as %q, want %q; rejects: %s", record, c.time, c.column, got, c.want, w.read("rejects.jsonl"))
		} else if c.want == "" {
			wantRejects(t, w, "bad_time", record)
		}
	}
}

func TestPostgresFollowsATableThatIsAltered(t *testing.T) {
	t.Parallel()
	p, table, from := newPostgres(t), newName(), newSender(t)
	p.query("CREATE TABLE %s (n serial, cost numeric(10,2), at text)", table)
	w := newWeir(t, "inputs: [%s]\noutputs: [%s]\nrejects: {file: rejects.jsonl}", from.entry(), p.entry(table, ""))
	w.start()
	must.Succeed(t, from.send([]string{`{"cost":1.25}`, `{"extra":1}`}))
	p.query("ALTER TABLE %s ALTER cost TYPE numeric(14,6), ADD extra int, ALTER at TYPE date USING at::date", table)
	must.Succeed(t, from.send([]string{`{"cost":0.0049}`, `{"extra":2,"at":"04.03.2024"}`}))
	w.stop()
	wantLines(t, p.query("SELECT cost, extra, at FROM %s ORDER BY n", table), "1.250000||", "0.004900||", "|2|2024-03-04")
	wantRejects(t, w, "bad_value", `{"extra":1}`)
}

func TestPostgresWaitsOutItsOwnFaults(t *testing.T) {
	t.Parallel()
	p := newPostgres(t)
	for name, c := range map[string]struct{ create, says, mend string }{
		"an exhausted sequence": {"CREATE TABLE T (id smallserial, v int); SELECT setval('T_id_seq', 32767)",
			"2200H", "ALTER SEQUENCE T_id_seq AS int; ALTER TABLE T ALTER id TYPE int"},
		"a sequence that outgrew its column": {"CREATE SEQUENCE T_ids START 2147483648; CREATE TABLE T (id int DEFAULT nextval('T_ids'), v int)",
			"widen the serial column", "ALTER TABLE T ALTER id TYPE bigint"},
		"a sequence that is behind": {"CREATE TABLE T (id serial PRIMARY KEY, v int); INSERT INTO T SELECT generate_series(1, 1000)",
			"setval", "SELECT setval('T_id_seq', 1000)"},
		"no partition": {"CREATE TABLE T (v int) PARTITION BY RANGE (v)",
			"Create that partition", "CREATE TABLE T_rest PARTITION OF T DEFAULT"},
		"a full disk": {"CREATE TABLE T (v int); CREATE FUNCTION T_full() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'; " +
			"CREATE TRIGGER f BEFORE INSERT ON T EXECUTE FUNCTION T_full()", "53100", "DROP TRIGGER f ON T"},
	} {
		t.Run(name, func(t *testing.T) {
			table := newName()
			named := strings.NewReplacer(" T ", " "+table+" ", "ON T", "ON "+table, "T_", table+"_").Replace
			p.query("%s", named(c.create))
			w := newWeir(t, fileToOutput, "", p.entry(table, ""))
			w.write("in.jsonl", `{"v":1}`+"\n"+`{"v":"bad"}`+"\n"+`{"v":2}`+"\n")
			w.start("--state", "state")
			w.untilSaid(c.says)
			p.query("%s", named(c.mend))
			w.end(0)
			wantLines(t, p.query("SELECT v FROM %s WHERE v > 0 ORDER BY v", table), "1", "2")
			wantRejects(t, w, "bad_value", `{"v":"bad"}`)
		})
	}
}

func TestPostgresThroughPgBouncer(t *testing.T) {
	t.Parallel()
	p, table := newPostgres(t), newName()
	pool := postgres{t, must.Get(servertest.StartPgBouncer(p.Server))(t)}
	defer pool.Close()
	p.query("CREATE TABLE %s (v int)", table)
	for _, parameter := range []string{"", "", "&default_query_exec_mode=exec", "&default_query_exec_mode=simple_protocol"} {
		newWeir(t, fileToOutput, "", fmt.Sprintf("{postgres: {url: %q, table: %s}}", pool.PostgresURL()+parameter, table)).feed(`{"v":1}`, `{"v":"bad"}`)
	}
	wantLines(t, p.query("SELECT sum(v) FROM %s", table), "4")
}

func TestPostgresTakesSoundRows(t *testing.T) {
	t.Parallel()
	p, table := newPostgres(t), newName()
	p.query(`CREATE TABLE %[1]s (k bigint UNIQUE, name text NOT NULL, v bigint, cap int DEFAULT 0, CHECK (v <= cap), list int[]);
		INSERT INTO %[1]s (k, name, cap) VALUES (1, 'kept', 5000), (2, 'also', 5000)`, table)
	w := newWeir(t, fileToOutput, "", p.entry(table, "key: k"))
	w.feed(`{"k":1,"v":2}`, `{"k":"1","v":3.0}`, `{"k":2.0,"v":1e3}`, `{"k":2,"list":[1.0,"2"]}`, `{"k":2}`, `{"k":3,"name":"new"}`, `{"k":4,"v":0}`, `{"k":1,"v":3.5}`)
	wantLines(t, p.query("SELECT k, name, v, list FROM %s ORDER BY k", table), "1|kept|3|", "2|also|1000|{1,2}", "3|new||")
	wantRejects(t, w, "bad_value", `{"k":4,"v":0}`, `{"k":1,"v":3.5}`)
}

func TestPostgresGivesUpOnAStatementAndTriesAgain(t *testing.T) {
	t.Parallel()
	p, table, from := newPostgres(t), newName(), newSender(t)
	p.query("CREATE TABLE %s (n int)", table)
	w := newWeir(t, "inputs: [%s]\noutputs: [%s]", from.entry(), p.entry(table, "timeout: 1s"))
	w.start()
	must.Succeed(t, from.send([]string{`{"n":1}`}))
	release := p.hold("LOCK " + table)
	sent := make(chan error, 1)
	go func() { sent <- from.send([]string{`{"n":2}`}) }()
	w.untilSaid("no answer within 1s")
	release()
	must.Succeed(t, <-sent)
	p.await(w, "SELECT n FROM "+table+" ORDER BY n", "1", "2")
}

// A machine that loses power leaves its connection open, with its rows locked. Here a frozen run stands for it.
func TestPostgresEndsTheTransactionOfARunThatIsGone(t *testing.T) {
	t.Parallel()
	p, table, from := newPostgres(t), newName(), newSender(t)
	p.query("CREATE TABLE %s (n int PRIMARY KEY)", table)
	const pipeline = "inputs: [%s]\noutputs: [%s]"
	gone := newWeir(t, pipeline, from.entry(), p.entry(table, ""))
	gone.once()
	w := newWeir(t, pipeline, "{file: in.jsonl}", p.entry(table, "timeout: 1h"))
	must.Get(servertest.Run("", "cp", "-r", gone.dir+"/pipeline.state", w.dir))(t)

	gone.start()
	must.Succeed(t, from.send([]string{"{bad"}))
	release := p.hold("INSERT INTO " + table + " VALUES (1)")
	go from.status(`{"n":1}`)
	p.await(gone, "SELECT wait_event_type FROM pg_stat_activity WHERE application_name = 'weir'", "Lock")
	gone.freeze()
	release()
	p.await(gone, "SELECT state FROM pg_stat_activity WHERE application_name = 'weir'", "idle in transaction")

	w.write("in.jsonl", `{"n":1}`+"\n")
	w.start("--state", "pipeline.state")
	w.end(0)
	wantLines(t, p.query("SELECT n FROM %s", table), "1")
}
