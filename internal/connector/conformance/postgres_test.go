//go:build linux

package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/servertest"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

type postgres struct {
	t *testing.T
	*servertest.Server
}

var database = share(servertest.StartPostgres)

func newPostgres(t *testing.T) postgres { return postgres{t, database.take(t)} }

func (p postgres) query(sql string, args ...any) []string {
	p.t.Helper()
	return lines(must.Get(servertest.Run("SET TimeZone = 'UTC'; "+fmt.Sprintf(sql, args...), "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", p.PostgresURL()))(p.t))
}

func (p postgres) entry(table, more string) string {
	return fmt.Sprintf("{postgres: {url: %q, table: %q, %s}}", p.PostgresURL(), table, more)
}

func postgresOutput(t *testing.T) endpoint {
	p, table := newPostgres(t), newName()
	p.query("CREATE TABLE %s (id bigserial, n int)", table)
	return endpoint{entry: p.entry(table, ""), exactlyOnce: true, ordered: true, down: p.Stop, up: func() { must.Succeed(t, p.Start()) }, received: func() (list []delivered) {
		for _, row := range p.query("SELECT json_build_object('n', n) FROM %s ORDER BY id", table) {
			list = append(list, delivered{payload: row})
		}
		return list
	}}
}

func TestPostgresRejectsRowsThatItRefuses(t *testing.T) {
	t.Parallel()
	p, table := newPostgres(t), `"`+newName()+` odd;name"`
	p.query(`CREATE TABLE %s (t timestamptz, "Who" text UNIQUE DEFERRABLE INITIALLY DEFERRED, amount numeric CHECK (amount > 0), tags jsonb, plan text DEFAULT 'free')`, table)
	w := newWeir(t, "time: {field: t, unit: ms}\ninputs: [{file: in.jsonl}]\noutputs: [%s]\nrejects: {file: rejects.jsonl}", p.entry(table, ""))
	w.write("in.jsonl", `{"t":1500,"who":"a'); DROP TABLE x; --","amount":12345678901234567890.10,"tags":{"k":[1]}}
{"t":2000,"who":"negative","amount":-1}
{"t":2000,"who":"text","amount":"much"}
{"t":2000,"who":"nul\u0000"}
{"t":3000,"who":"b","plan":"paid"}
{"t":3000,"who":"b"}
{"t":3000,"who":"extra","x\"); --":1}
{"t":4000,"who":"c","plan":null}
`)
	w.start("--state", "state")
	w.end(0)
	wantLines(t, p.query("SELECT * FROM %s ORDER BY t", table),
		`1970-01-01 00:00:01.5+00|a'); DROP TABLE x; --|12345678901234567890.10|{"k": [1]}|free`,
		`1970-01-01 00:00:03+00|b|||paid`,
		`1970-01-01 00:00:04+00|c|||`)
	rejects := w.read("rejects.jsonl")
	for i, phrase := range []string{"23514", "22P02", "22P05", "23505", "has no column for the field"} {
		if len(rejects) != 5 || !strings.Contains(rejects[i], phrase) {
			t.Fatalf("reject %d should mention %s:\n%s", i, phrase, strings.Join(rejects, "\n"))
		}
	}
}

func TestPostgresUpserts(t *testing.T) {
	t.Parallel()
	p, table := newPostgres(t), newName()
	p.query("CREATE TABLE %s (k int PRIMARY KEY, a int, b int)", table)
	w := newWeir(t, "inputs: [{file: in.jsonl}]\noutputs: [%s]", p.entry(table, "key: k, columns: [a, b]"))
	w.write("in.jsonl", `{"k":1,"a":1,"b":1}
{"k":1,"a":2,"b":2}
{"k":"01","a":3,"b":3}
{"k":2,"a":1,"b":1,"unlisted":1}
{"k":1,"b":4}
{"k":2}
`)
	w.start()
	w.end(0)
	wantLines(t, p.query("SELECT * FROM %s ORDER BY k", table), "1|3|4", "2|1|1")
}

func TestPostgresExplainsWhatIsWrong(t *testing.T) {
	t.Parallel()
	p, table := newPostgres(t), newName()
	p.query("CREATE TABLE %s (n int)", table)
	for entry, phrase := range map[string]string{
		p.entry("absent", ""):                    "there is no such table",
		p.entry(table, "key: m"):                 `no column "m"`,
		p.entry(table, "key: n"):                 "no unique or exclusion constraint",
		p.entry(table, "password: wrong-secret"): "password authentication failed",
	} {
		w := newWeir(t, "inputs: [{file: in.jsonl}]\noutputs: [%s]", entry)
		w.write("in.jsonl", `{"n":1}`)
		w.start()
		w.end(1, phrase)
		w.keepsSecret("wrong-secret")
		w.keepsSecret(servertest.PostgresPassword)
	}
}

func TestPostgresEndsATransactionThatTookNothing(t *testing.T) {
	t.Parallel()
	p, table, from := newPostgres(t), newName(), newSender(t)
	p.query("CREATE TABLE %s (n int CHECK (n > 0))", table)
	w := newWeir(t, "inputs: [%s]\noutputs: [%s]\nrejects: {file: rejects.jsonl}", from.entry(), p.entry(table, ""))
	w.start()
	must.Succeed(t, from.send([]string{`{"n":-1}`}))
	w.until("its connection is idle", func() bool {
		return slices.Equal(p.query("SELECT state FROM pg_stat_activity WHERE application_name = 'weir'"), []string{"idle"})
	})
	must.Succeed(t, from.send([]string{`{"n":1}`}))
	w.stop()
	wantLines(t, p.query("SELECT n FROM %s", table), "1")
}

func TestPostgresNoticesThatItWasRestored(t *testing.T) {
	t.Parallel()
	p, schema, from := newPostgres(t), newName(), newSender(t)
	p.query("CREATE SCHEMA %[1]s; CREATE TABLE %[1]s.t (n int)", schema)
	const pipeline = "inputs: [%s]\noutputs: [%s]"
	w := newWeir(t, pipeline, from.entry(), p.entry(schema+".t", ""))
	deliver := func(n int) {
		must.Succeed(t, from.send([]string{fmt.Sprintf(`{"n":%d}`, n)}))
		w.until("the row is there", func() bool { return len(p.query("SELECT n FROM %s.t WHERE n = %d", schema, n)) > 0 })
	}
	w.start()
	deliver(0)
	backup := must.Get(servertest.Run("", "pg_dump", "--clean", "--schema", schema, p.PostgresURL()))(t)
	deliver(1)
	p.Stop()
	must.Succeed(t, p.Start())
	p.query("%s", backup)
	w.until("it meets the restored database", func() bool {
		from.status(`{"n":2}`)
		return strings.Contains(w.said(), "had committed")
	})
	w.end(1, "had committed 2 records from this state folder, and now has only 1", "lost: skip")

	w.write("pipeline.yaml", fmt.Sprintf(pipeline, from.entry(), p.entry(schema+".t", "lost: skip")))
	w.once("went on without the rest")
	w.write("pipeline.yaml", fmt.Sprintf(pipeline, from.entry(), p.entry(schema+".t", "")))
	w.start()
	deliver(2)
	w.stop()
	wantLines(t, p.query("SELECT n FROM %s.t ORDER BY n", schema), "0", "2")
}
