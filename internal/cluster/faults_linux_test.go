package cluster_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/cli"
	"github.com/weir-stream/weir/internal/cluster"
	"github.com/weir-stream/weir/internal/servertest"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

func TestMain(m *testing.M) {
	if os.Getenv("BE_WEIR") != "" {
		os.Exit(cli.Main(builtin.Registry()))
	}
	// These tests mostly wait, for commits and for groups to settle.
	_ = flag.Set("test.parallel", "8") // the flag exists
	os.Exit(m.Run())
}

// A trial is processes on a real broker, whose input keeps coming.
type trial struct {
	*cluster.Site
	dir string
	out *cluster.Tail
}

const statusOfRejects = 3

const token = "WEIR_TOKEN=only-for-tests-only-for-tests"

type process struct {
	*exec.Cmd
	exited chan struct{}
	log    string
}

func (tr *trial) start(name string) *process {
	t := tr.T
	log, err := os.CreateTemp(tr.dir, name+"-*.log")
	must.Succeed(t, err)
	defer log.Close()
	p := &process{exec.Command(os.Args[0], "run", "pipeline.yaml", "--cluster", "real", "--state", name, "--listen", "0"), make(chan struct{}), log.Name()}
	p.Dir, p.Env, p.Stderr, p.SysProcAttr = tr.dir, append(os.Environ(), "BE_WEIR=1", token), log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must.Succeed(t, p.Start())
	go func() {
		defer close(p.exited)
		if err := p.Wait(); err != nil && p.ProcessState.Exited() && p.ProcessState.ExitCode() != statusOfRejects {
			t.Errorf("%s: %v", name, err)
		}
	}()
	t.Cleanup(func() {
		p.end(syscall.SIGKILL)
		if t.Failed() || os.Getenv("WEIR_TEST_LOG") != "" {
			t.Logf("%s:\n%s", name, p.logged())
		}
	})
	return p
}

func (p *process) logged() string {
	text, _ := os.ReadFile(p.log)
	return string(text)
}

// ask runs a command against the member's listener.
func (p *process) ask(arguments ...string) string {
	link := regexp.MustCompile(`http://[0-9.:]+`).FindString(p.logged())
	cmd := exec.Command(os.Args[0], append(arguments, "--server", link)...)
	cmd.Env = append(os.Environ(), "BE_WEIR=1", token)
	output, _ := cmd.CombinedOutput() // the caller looks for what it wants
	return string(output)
}

func (p *process) end(signal syscall.Signal) {
	_ = p.Process.Signal(signal) // it may have ended
	<-p.exited
}

// settle waits for so many members to share the partitions evenly, and then for rows, which need every partition.
func (tr *trial) settle(after string, members int) {
	tr.T.Helper()
	start := time.Now()
	must.Eventually(tr.T, "sharing after "+after, func() bool {
		groups, _ := tr.Admin.DescribeGroups(context.Background(), "weir-real")
		group, even := groups["weir-real"], 0
		for _, m := range group.Members {
			if a, ok := m.Assigned.AsConsumer(); ok && len(a.Topics) == 1 && len(a.Topics[0].Partitions) == partitions/members {
				even++
			}
		}
		return group.State == "Stable" && even == members && len(group.Members) == members
	})
	// More than a commit that was already on its way could hold.
	before := tr.out.Len()
	must.Eventually(tr.T, "rows after "+after, func() bool { return tr.out.Len() > before+300 })
	tr.T.Logf("after %s, %d members were writing rows in %.1f s", after, members, time.Since(start).Seconds())
}

const partitions = 12

// feed adds readings in order of time, each run to the next partition, until the result is called.
func (tr *trial) feed(sent int) (stop func()) {
	const run = 100
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for ; ; sent += run {
			select {
			case <-stopping:
				return
			case <-time.After(25 * time.Millisecond):
				tr.Produce("in", cluster.Readings(sent, sent+run), func(string) int { return sent / run % partitions })
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}

func TestOnRealKafkaNoFaultChangesARow(t *testing.T) {
	if servertest.KafkaJars() == "" {
		t.Skip("needs a real broker; run make test-cluster")
	}
	// The cleaner is eager, so that caches are rebuilt from a changelog that has been compacted.
	broker, err := servertest.StartKafka(servertest.KafkaOptions{Java: servertest.QuickStart, Settings: "log.cleaner.backoff.ms=500\nlog.cleaner.min.cleanable.ratio=0.01\nlog.cleaner.dedupe.buffer.size=16777216"})
	must.Succeed(t, err)
	t.Cleanup(broker.Close)
	for _, topic := range []string{"in", "out", "alone"} {
		must.Succeed(t, servertest.CreateTopic(broker.Address, topic, partitions))
	}
	database := must.Get(servertest.StartPostgres())(t)
	t.Cleanup(database.Close)
	query := func(sql string) string {
		return must.Get(servertest.Run(sql, "psql", "-XqAt", database.PostgresURL()))(t)
	}
	// The tables refuse about one row in a hundred.
	query("CREATE TABLE out (window_start timestamptz, region text, kwh bigint, digest int CHECK (digest % 100 <> 0)); CREATE TABLE alone (LIKE out INCLUDING ALL)")
	table := fmt.Sprintf("outputs: [{postgres: {url: %q, table: OUT, columns: [window_start, region, kwh, digest]}}, ", database.PostgresURL())
	tr := &trial{Site: cluster.NewSite(t, broker.Address, strings.Replace(cluster.Chain, "outputs: [", table, 1)), dir: t.TempDir()}
	must.Succeed(t, os.WriteFile(filepath.Join(tr.dir, "pipeline.yaml"), []byte(tr.Text("out")), 0o666))
	const backlog = 100_000
	tr.Scatter("in", partitions, cluster.Readings(0, backlog))
	tr.out = tr.Tail("out")
	stopFeeding := tr.feed(backlog)

	a, b, c := tr.start("a"), tr.start("b"), tr.start("c")
	tr.settle("starting", 3)
	tr.Set("weir-real.changelog", "segment.ms", "3000")

	a.end(syscall.SIGKILL)
	tr.settle("a kill", 2)
	a = tr.start("a")
	tr.settle("adding one with its cache", 3)

	must.Succeed(t, b.Process.Signal(syscall.SIGSTOP))
	tr.settle("a pause", 2)
	must.Succeed(t, b.Process.Signal(syscall.SIGCONT))
	tr.settle("its waking", 3)
	must.Eventually(t, "the paused member finds that it was replaced", func() bool { return strings.Contains(b.logged(), "out of the group") })

	c.end(syscall.SIGKILL)
	must.Succeed(t, os.RemoveAll(filepath.Join(tr.dir, "c")))
	c = tr.start("c")
	// Until it has joined, the group looks as it did.
	must.Eventually(t, "joining", func() bool { return strings.Contains(c.logged(), "taking partitions") })
	tr.settle("a kill and a wipe", 3)

	broker.Stop()
	must.Succeed(t, broker.Start())
	tr.settle("killing the broker and starting it again", 3)

	database.Stop()
	must.Eventually(t, "a member says that the database is away", func() bool { return strings.Contains(b.ask("status"), "output postgres has been retrying") })
	must.Succeed(t, database.Start())
	tr.settle("a crash of the database", 3)

	d := tr.start("d")
	tr.settle("adding a new one", 4)
	a.end(syscall.SIGTERM)
	tr.settle("a clean stop", 3)

	stopFeeding()
	want, _ := tr.Alone()
	cluster.Compare(t, tr.out, want)
	var stored int
	must.Get(fmt.Sscan(query("SELECT count(*) FROM alone"), &stored))(t)
	rejects := tr.Tail("weir-real.rejects")
	must.Eventually(t, "the table has what one process wrote, and the rest is rejected", func() bool {
		return rejects.Len() == len(want)-stored && query("SELECT count(*) FROM ((TABLE out EXCEPT ALL TABLE alone) UNION ALL (TABLE alone EXCEPT ALL TABLE out)) d") == "0\n"
	})
	for _, p := range []*process{b, c, d} {
		must.Eventually(t, "a member knows the whole cluster", func() bool {
			return strings.Count(p.ask("status"), " running\n") == partitions && strings.Count(p.ask("state", "get", "script"), `"digest"`) == 5
		})
	}
	for _, p := range []*process{b, c, d} {
		p.end(syscall.SIGTERM)
	}
	// Nothing more came, and a client that shares no code with Weir sees the same.
	text, err := servertest.Run("", "kcat", "-C", "-e", "-q", "-b", broker.Address, "-t", "out", "-X", "isolation.level=read_committed")
	must.Succeed(t, err)
	if got := slices.Sorted(strings.SplitSeq(strings.TrimSpace(text), "\n")); !slices.Equal(got, want) {
		t.Errorf("kcat reads %d rows, and one process wrote %d", len(got), len(want))
	}
	must.Eventually(t, "the changelog has been compacted", func() bool {
		first, err := servertest.Run("", "kcat", "-C", "-q", "-b", broker.Address, "-t", "weir-real.changelog", "-p", "0", "-c", "1", "-f", "%o")
		return err == nil && first != "0"
	})
	t.Logf("%d rows are the same as those of one process, as are the %d in the table", len(want), stored)
}
