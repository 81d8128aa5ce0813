package postgres

import (
	"errors"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/live"
	"github.com/weir-stream/weir/internal/servertest"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

func TestAFormerOwnerIsFencedOut(t *testing.T) {
	if servertest.KafkaJars() == "" {
		t.Skip("needs a real server; run make test-servers")
	}
	s := must.Get(servertest.StartPostgres())(t)
	defer s.Close()
	query := func(text string) string { return must.Get(servertest.Run(text, "psql", "-XqAt", s.PostgresURL()))(t) }
	query("CREATE TABLE t (n int PRIMARY KEY)")
	config := &outputConfig{server: server{url: component.Text{Value: s.PostgresURL()}, timeout: time.Minute}, table: "t"}
	must.Succeed(t, config.prepare(new(component.Build)))
	owner := func(epoch int64) *database {
		d := &database{config: config, times: new(times), durable: true, position: position{epoch: epoch}}
		t.Cleanup(d.disconnect)
		must.Get(d.Connect(t.Context(), live.Stream{ID: "s"}))(t)
		return d
	}
	send := func(d *database, row string) error {
		return d.Send(t.Context(), 0, [][]byte{[]byte(row)}, func(r live.Refusal) { t.Errorf("%s was refused: %v", row, r.Fault) })
	}

	// The first is paused in a transaction, with its row locked, and the second between transactions.
	first := owner(1)
	must.Succeed(t, send(first, `{"n":1}`))
	second, third := owner(2), owner(3)
	if first.Commit(t.Context(), 1) == nil || send(second, `{"n":2}`) == nil && second.Commit(t.Context(), 1) == nil {
		t.Error("a former owner committed")
	}
	must.Succeed(t, send(third, `{"n":1}`))
	if _, err := first.Connect(t.Context(), live.Stream{ID: "s"}); !errors.Is(err, ErrReplaced) {
		t.Errorf("a former owner connected again with %v", err)
	}
	must.Succeed(t, third.Commit(t.Context(), 1))
	if got := query("SELECT n FROM t"); got != "1\n" {
		t.Errorf("the table has %q", got)
	}
}
