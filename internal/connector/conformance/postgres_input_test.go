//go:build linux

package conformance

import (
	"fmt"
	"testing"

	"github.com/weir-stream/weir/internal/weirtest/must"
)

func (p postgres) reader(query, more string) *weir {
	return newWeir(p.t, "inputs: [{postgres: {url: %q, query: %q, %s}}]\noutputs: [{file: out.jsonl}]", p.PostgresURL(), query, more)
}

func TestPostgresColumnsBecomeFields(t *testing.T) {
	t.Parallel()
	w := newPostgres(t).reader(`SELECT 12345678901234567890.10 AS r, '007' AS "a""b", 'x'::char(3) AS q, 1.5::money AS m, NULL AS n, 'NaN'::float AS f,
		timestamp '2024-03-01 10:00' AS t, ARRAY[1, 2] AS l, E'{"a":\n1}'::json AS j -- the end`, "")
	w.start()
	w.end(0)
	wantLines(t, w.read("out.jsonl"), `{"r":12345678901234567890.10,"a\"b":"007","q":"x","m":1.50,"n":null,"f":"NaN","t":"2024-03-01T10:00:00","l":[1,2],"j":{"a":1}}`)
}

func TestPostgresExplainsABadQuery(t *testing.T) {
	t.Parallel()
	p, sequence := newPostgres(t), newName()
	p.query("CREATE SEQUENCE %s", sequence)
	for query, want := range map[string]string{
		"SELECT 1 AS a, 2 AS a":                           "two columns named",
		"SELECT * FROM absent":                            "does not exist",
		"SELECT $1::int":                                  "has parameters",
		"SELECT 1 / (3 - n) FROM generate_series(1, 5) n": "division by zero",
		"SELECT nextval('" + sequence + "')":              "read-only",
	} {
		w := p.reader(query, "")
		w.start()
		w.end(1, want)
		wantLines(t, w.read("out.jsonl"))
	}
}

func TestPostgresRowsAreReadOnce(t *testing.T) {
	t.Parallel()
	const total = 300_000
	p, table := newPostgres(t), newName()
	p.query("CREATE TABLE %s AS SELECT generate_series(0, %d) AS n", table, total-1)
	// The query waits at every 100,000th row until the gate lets it pass.
	p.query(`CREATE TABLE %[1]s_gate AS SELECT 0 AS upto;
		CREATE FUNCTION %[1]s_pass(n int) RETURNS int AS $$ BEGIN
			WHILE n > (SELECT upto FROM %[1]s_gate) LOOP PERFORM pg_sleep(0.01); END LOOP; RETURN n; END $$ LANGUAGE plpgsql;
		CREATE INDEX ON %[1]s (n); ANALYZE %[1]s`, table)
	query := fmt.Sprintf("SELECT CASE WHEN n %% 100000 = 0 THEN %[1]s_pass(n) ELSE n END AS n FROM (SELECT n FROM %[1]s ORDER BY n) rows", table)
	w := p.reader(query, "")
	w.start("--state", "state")
	w.untilLines("out.jsonl", 1)
	w.kill()

	p.query("UPDATE %s_gate SET upto = 100000", table)
	w.start("--state", "state")
	w.untilLines("out.jsonl", 100_001)
	p.Stop()
	must.Succeed(t, p.Start())
	p.query("UPDATE %s_gate SET upto = %d", table, total)
	w.end(0)

	p.query("INSERT INTO %s VALUES (%d)", table, total)
	w.start("--state", "state")
	w.end(0)
	endpoint{exactlyOnce: true, ordered: true}.verify(t, w.read("out.jsonl"), total+1)

	p.query("DELETE FROM %s WHERE n > 1", table)
	w.start("--state", "state")
	w.end(1, "set `replaced: new`")
	w.write("pipeline.yaml", fmt.Sprintf("inputs: [{postgres: {url: %q, query: %q, replaced: new}}]\noutputs: [{file: out.jsonl}]", p.PostgresURL(), query))
	w.start("--state", "state")
	w.end(0)
	wantLines(t, w.read("out.jsonl")[total+1:], `{"n":0}`, `{"n":1}`)
}
