//go:build linux

package conformance

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/storage/storagetest"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

// A priceList is a table on a server, with the columns plan and price.
type priceList struct {
	// settings go at the top of a pipeline.
	settings, table string
	set             func(plan, price string)
	remove          func(plan string)
	// spoil makes the table faulty until the plan is removed.
	spoil    func(plan string)
	down, up func()
}

func postgresPrices(t *testing.T) priceList {
	p, table := newPostgres(t), newName()
	p.query("CREATE TABLE %s (plan char(8), price numeric)", table)
	return priceList{
		table: fmt.Sprintf("{postgres: {url: %q, query: 'SELECT * FROM %s;', refresh: 50ms}}", p.PostgresURL(), table),
		set: func(plan, price string) {
			p.query("BEGIN; DELETE FROM %[1]s WHERE plan = '%[2]s'; INSERT INTO %[1]s VALUES ('%[2]s', %[3]s); COMMIT", table, plan, price)
		},
		remove: func(plan string) { p.query("DELETE FROM %s WHERE plan = '%s'", table, plan) },
		spoil:  func(plan string) { p.query("INSERT INTO %[1]s VALUES ('%[2]s', 1), ('%[2]s', 2)", table, plan) },
		down:   p.Stop, up: func() { must.Succeed(t, p.Start()) },
	}
}

func kafkaPrices(t *testing.T) priceList {
	k := stoppableKafka(t)
	topic, client := k.topic(3), k.client()
	k.configure(topic, "cleanup.policy", "compact")
	send := func(plan string, value []byte) {
		must.Succeed(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Key: []byte(plan), Value: value}).FirstErr())
	}
	return priceList{
		table:  k.entry(topic, ""),
		set:    func(plan, price string) { send(plan, []byte(`{"price":`+price+"}")) },
		remove: func(plan string) { send(plan, nil) },
		spoil:  func(plan string) { send(plan, []byte("{bad")) },
		down:   k.down, up: k.up,
	}
}

func bucketPrices(t *testing.T) priceList {
	r, rows := storagetest.Start(t, storagetest.StartS3), map[string]string{}
	p := remoteFolder{t, r, must.Get(r.Store())(t), r.Root}
	put := func(plan, row string) {
		rows[plan] = row
		text := "plan,price\n"
		for _, row := range rows {
			text += row
		}
		p.write("prices.csv", text)
	}
	return priceList{
		settings: r.Settings, table: strconv.Quote(p.path("prices.csv")),
		set:    func(plan, price string) { put(plan, plan+","+price+"\n") },
		remove: func(plan string) { put(plan, "") },
		spoil:  func(plan string) { put(plan, "1,2,3\n") },
		down:   func() { r.Proxy.SetDown(true) }, up: func() { r.Proxy.SetDown(false) },
	}
}

var tableAge = regexp.MustCompile(`weir_table_age_seconds\{node="lookup".*\} (\S+)`)

func TestLiveTables(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(*testing.T) priceList{"postgres": postgresPrices, "kafka": kafkaPrices, "s3": bucketPrices} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testLiveTable(t, open(t))
		})
	}
}

func testLiveTable(t *testing.T, prices priceList) {
	from, asked := newSender(t), 0
	w := newWeir(t, "%sjournal: 1d\ninputs: [%s]\nsteps: [{lookup: {table: %s, key: plan, missing: keep}}]\noutputs: [{file: out.jsonl}]", prices.settings, from.entry(), prices.table)
	priceOf := func(plan string) string {
		asked++
		must.Succeed(t, from.send([]string{fmt.Sprintf(`{"plan":%q}`, plan)}))
		w.untilLines("out.jsonl", asked)
		_, price, _ := strings.Cut(w.read("out.jsonl")[asked-1], `"price":`)
		return strings.TrimSuffix(price, "}")
	}
	prices.set("a", "1.00")
	prices.set("a", "1.50")
	prices.set("b", "2")
	watch(w)
	wantLines(t, []string{priceOf("a"), priceOf("b")}, "1.50", "2")

	prices.set("a", "3")
	prices.remove("b")
	w.until("the changes arrive", func() bool { return priceOf("a") == "3" && priceOf("b") == "" })

	w.kill()
	prices.set("c", "4")
	run := watch(w)
	wantLines(t, []string{priceOf("c"), priceOf("a"), priceOf("b")}, "4", "3", "")

	prices.down()
	fresh := run.reaches("table", component.Retrying).Fresh
	wantLines(t, []string{priceOf("a")}, "3")
	if status := run.status(); fresh == nil || !strings.Contains(status, "and its rows are") || !tableAge.MatchString(run.get("/metrics")) {
		t.Errorf("it was fresh at %v, and the status is %s", fresh, status)
	}
	prices.up()
	prices.spoil("d")
	prices.set("a", "5")
	w.until("it finds the fault", func() bool {
		return regexp.MustCompile(`last good one stays.*(the same plan|cannot be read|3 cells)`).MatchString(w.said())
	})
	wantLines(t, []string{priceOf("a")}, "3")
	prices.remove("d")
	w.until("the table is sound again", func() bool { return priceOf("a") == "5" })
	if now := run.reaches("table", component.Connected).Fresh; !now.After(*fresh) {
		t.Errorf("it was fresh at %v, and is now at %v", fresh, now)
	}
	w.stop()

	// The journal has the table as it was.
	trace := exec.Command(must.Get(os.Executable())(t), "trace", "pipeline.yaml", "--state", "pipeline.state", "--where", "price == 4")
	trace.Dir, trace.Env = w.dir, append(os.Environ(), "BE_WEIR=1", "GORACE=atexit_sleep_ms=0")
	prices.remove("c")
	if found := string(must.Get(trace.Output())(t)); !strings.Contains(found, `"record":{"plan":"c"}`) {
		t.Errorf("the trace is %q", found)
	}
}

func TestKafkaTableKeys(t *testing.T) {
	t.Parallel()
	k := newKafka(t)
	for _, c := range []struct{ lookup, key, value string }{
		{"key: {n: id}", "other", `{"id":7,"v":1}`},
		{"key: {n: inner.id}, fields: v", "other", `{"inner":{"id":7},"v":1}`},
		{"key: {n: id}", "7", `{"v":1}`},
		{"key: {n: id}", `{"id":7}`, `{"v":1}`},
		{"key: {n: $key}", "7", `{"v":1}`},
		{"key: {n: id}", "list", `[{"id":6,"v":0},{"id":7,"v":1}]`},
	} {
		topic := k.topic(1)
		must.Succeed(t, k.client().ProduceSync(t.Context(), &kgo.Record{Topic: topic, Key: []byte(c.key), Value: []byte(c.value)}).FirstErr())
		aborted := k.client(kgo.TransactionalID(topic))
		must.Succeed(t, aborted.BeginTransaction())
		must.Succeed(t, aborted.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Key: []byte(c.key)}).FirstErr())
		must.Succeed(t, aborted.EndTransaction(t.Context(), kgo.TryAbort))
		w := newWeir(t, "inputs: [{file: in.jsonl}]\nsteps: [{lookup: {table: %s, %s}}]\noutputs: [{file: out.jsonl}]", k.entry(topic, ""), c.lookup)
		w.feed(`{"n":7}`)
		wantLines(t, w.read("out.jsonl"), `{"n":7,"v":1}`)
	}
}

func TestATableThatCannotBeLoadedStopsTheRun(t *testing.T) {
	t.Parallel()
	w := newWeir(t, "inputs: [%s]\nsteps: [{lookup: {table: %s, key: k, fields: v}}]\noutputs: [{file: out.jsonl}]", newSender(t).entry(), newKafka(t).entry("absent", ""))
	w.launch("check", "pipeline.yaml")
	w.end(0)
	w.start()
	w.end(1, "the table in the topic absent", "no such topic")
}

func TestAClustersPartitionsShareATable(t *testing.T) {
	t.Parallel()
	k, prices := newKafka(t), kafkaPrices(t)
	in, out := k.topic(2), k.topic(1)
	prices.set("a", "1")
	w := newWeir(t, "inputs: [%s]\nsteps: [{lookup: {table: %s, key: plan, fields: price}}]\noutputs: [%s]", k.entry(in, ""), prices.table, k.entry(out, ""))
	w.start("--cluster", newName())
	for _, price := range []string{"1", "2"} {
		prices.set("a", price)
		for partition := range int32(2) {
			w.until("each partition has the price "+price, func() bool {
				must.Succeed(t, k.produce(in, partition, fmt.Sprintf(`{"plan":"a","p":%d}`, partition)))
				return slices.Contains(k.values(out), fmt.Sprintf(`{"plan":"a","p":%d,"price":%s}`, partition, price))
			})
		}
	}
	w.stop()
}
