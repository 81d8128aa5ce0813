package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/servertest"
)

func needServers(t *testing.T) {
	if servertest.KafkaJars() == "" {
		t.Skip("needs a real server; run make test-servers")
	}
}

// awaitHealth waits until the API and the metrics say how a node of the pipeline a stands with its server.
func (s *site) awaitHealth(role, name string, up bool) string {
	s.t.Helper()
	state, value := "connected", 1
	if !up {
		state, value = "retrying", 0
	}
	s.await("/metrics", fmt.Sprintf(`weir_connection_up{node=%q,pipeline="a",role=%q} %d`, name, role, value))
	return s.await("/api/pipelines/a", fmt.Sprintf(`"role":%q,"name":%q,"state":%q`, role, name, state))
}

// throughAnOutage checks that a broker's absence shows, and that its messages count once, a reject among them.
func (s *site) throughAnOutage(kind string, broker *servertest.Server, publish func(message string)) {
	s.t.Helper()
	s.awaitHealth("input", kind, true)
	publish(`{"v":1}`)
	publish(`{"v":"lots"}`)
	s.await("/api/pipelines/a", `"read":2,"written":1,"rejected":1`)
	broker.Stop()
	holds(s.t, s.awaitHealth("input", kind, false), broker.Address)

	// The queue needs no broker.
	row := s.expect(200, "GET /api/pipelines/a/rejects/download", "", "bad_value", `"topic":"readings"`)
	s.expect(200, "POST /api/pipelines/a/rejects/resubmit", `{"rows":[`+strings.Replace(row, `"v":"lots"`, `"v":2`, 1)+`]}`, `"resubmitted":1,"rejected_again":0`)

	s.must(broker.Start())
	s.awaitHealth("input", kind, true)
	publish(`{"v":3}`)
	s.await("/api/pipelines/a", `"read":3,"written":3,"rejected":1,"open_rejects":0`)
	s.expect(200, "POST /api/pipelines/a/pause", "")
	if got := s.read("output/a.jsonl"); got != `{"v":10}`+"\n"+`{"v":20}`+"\n"+`{"v":30}`+"\n" {
		s.t.Errorf("the output is:\n%s", got)
	}
}

const tenfold = "\nsteps: [{set: {v: v * 10}}]"

func TestRealMosquittoDropsAndReturns(t *testing.T) {
	needServers(t)
	s := newSite(t)
	broker, err := servertest.StartMosquitto("")
	s.must(err)
	defer broker.Close()
	defer func() { s.stop() }()
	s.create("a", fmt.Sprintf(`inputs: [{mqtt: {url: "mqtt://%s", topic: readings}}]`, broker.Address)+tenfold)
	s.throughAnOutage("mqtt", broker, func(message string) {
		_, err := servertest.Run(message, "mosquitto_pub", "-h", "127.0.0.1", "-p", broker.Port(), "-t", "readings", "-q", "1", "-s")
		s.must(err)
	})
}

func TestRealKafkaDropsAndReturns(t *testing.T) {
	needServers(t)
	s := newSite(t)
	broker, err := servertest.StartKafka(servertest.KafkaOptions{Java: servertest.QuickStart})
	s.must(err)
	defer broker.Close()
	defer func() { s.stop() }()
	s.must(servertest.CreateTopic(broker.Address, "readings", 1))
	s.create("a", fmt.Sprintf(`inputs: [{kafka: {brokers: %q, topic: readings}}]`, broker.Address)+tenfold)
	s.throughAnOutage("kafka", broker, func(message string) {
		_, err := servertest.Run(message, "kcat", "-P", "-b", broker.Address, "-t", "readings")
		s.must(err)
	})
}

func newSiteWithPostgres(t *testing.T) (*site, *servertest.Server) {
	needServers(t)
	database, err := servertest.StartPostgres()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(database.Close)
	return newSite(t), database
}

func (s *site) sql(database *servertest.Server, statement string) string {
	s.t.Helper()
	said, err := servertest.Run("", "psql", database.PostgresURL(), "--tuples-only", "--no-align", "-c", statement)
	s.must(err)
	return said
}

func TestRealPostgresDropsAndReturns(t *testing.T) {
	s, database := newSiteWithPostgres(t)
	s.sql(database, "CREATE TABLE readings (v integer)")
	s.create("a", watching+fmt.Sprintf(`outputs: [{postgres: {url: %q, table: readings}}]`, database.PostgresURL()))
	s.write("in/1.jsonl", `{"v":1}`)
	s.await("/api/pipelines/a", `"written":1`)

	database.Stop()
	s.write("in/2.jsonl", `{"v":20}`)
	text := s.awaitHealth("output", "postgres", false)
	holds(t, text, `"written":1`)
	if strings.Contains(text, servertest.PostgresPassword) {
		t.Errorf("the password is in %s", text)
	}

	s.must(database.Start())
	s.awaitHealth("output", "postgres", true)
	s.await("/api/pipelines/a", `"read":2,"written":2`)
	holds(t, s.sql(database, "SELECT count(*), sum(v) FROM readings"), "2|21")
}

func TestRealPostgresTableIsReadAgainForAResubmission(t *testing.T) {
	s, database := newSiteWithPostgres(t)
	s.sql(database, "CREATE TABLE prices AS SELECT 'gold' AS plan, 2 AS price")
	s.create("a", watching+fmt.Sprintf(`steps: [{lookup: {table: {postgres: {url: %q, query: SELECT * FROM prices, refresh: 1h}}, key: plan}}]`, database.PostgresURL()))
	s.write("in/1.jsonl", `{"plan":"bronze"}`)
	s.await("/api/pipelines/a", `"open_rejects":1`)
	s.sql(database, "INSERT INTO prices VALUES ('bronze', 1)")
	s.expect(200, "POST /api/pipelines/a/rejects/resubmit", `{"all":true}`, `"resubmitted":1,"rejected_again":0`)
}
