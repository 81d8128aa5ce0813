//go:build linux

// Command live times Weir's connectors against servers on this machine, beside
// each one's peer. Run it with `make bench-live`. See docs/connectors.md.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/weir-stream/weir/internal/servertest"
)

type bench struct {
	dir, weir, profile string
	records, members   int
	peers              bool
}

func main() {
	b := new(bench)
	flag.StringVar(&b.weir, "weir", "./weir", "the binary to time")
	flag.StringVar(&b.profile, "cpu-profile", "", "where Weir writes a profile")
	flag.IntVar(&b.records, "records", 5_000_000, "records for Kafka and HTTP; MQTT has a tenth as many")
	flag.BoolVar(&b.peers, "peers", true, "time the peers too")
	flag.IntVar(&b.members, "members", 3, "the most members of a cluster to time")
	jobs := flag.String("jobs", "kafka,latency,mqtt,http", "the jobs to run; there are also cluster and restore")
	flag.Parse()
	if err := b.run(strings.Split(*jobs, ",")); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(names []string) (err error) {
	if servertest.KafkaJars() == "" {
		return errors.New("the servers are not installed; run make bench-live")
	}
	jobs := map[string]func() error{"kafka": b.kafka, "latency": b.latency, "mqtt": b.mqtt, "http": b.http, "cluster": b.cluster, "restore": b.restore}
	for _, name := range names {
		if jobs[name] == nil {
			return fmt.Errorf("there is no job %q", name)
		}
		if b.dir, err = os.MkdirTemp("", "weir-bench"); err != nil {
			return err
		}
		if err := errors.Join(jobs[name](), os.RemoveAll(b.dir)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// The readings are of 10,000 counters in turn, so all but the first of each has a difference.
const (
	users    = 1000
	counters = 10 * users
)

func appendUser(dst []byte, n int) []byte {
	return strconv.AppendInt(append(dst, "user_"...), int64(n%users), 10)
}

func appendReading(dst []byte, n int, timestamp int64) []byte {
	dst = strconv.AppendInt(append(dst, `{"timestamp":`...), timestamp, 10)
	dst = appendUser(append(dst, `,"user_id":"`...), n)
	dst = strconv.AppendInt(append(dst, `","sensor_id":"sensor_`...), int64(n%counters/users), 10)
	return append(strconv.AppendInt(append(dst, `","value":`...), int64(n/counters*1000+n*7919%997), 10), '}')
}

const firstTimestamp = 1_700_000_000_000

// A contender is a running process.
type contender struct {
	*exec.Cmd
	started time.Time
	exited  chan struct{}
}

func start(command ...string) (*contender, error) { return startLogging(os.Stderr, command...) }

func startLogging(log io.Writer, command ...string) (*contender, error) {
	c := &contender{Cmd: exec.Command(command[0], command[1:]...), started: time.Now(), exited: make(chan struct{})}
	c.Stderr, c.SysProcAttr = log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := c.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = c.Wait() // until notices an early end
		close(c.exited)
	}()
	return c, nil
}

const diff = "{diff: {key: [user_id, sensor_id], counters: value}}"

// startWeir runs a pipeline. Runs of one name share their state.
func (b *bench) startWeir(name, input, step, output string, flags ...string) (*contender, error) {
	path := filepath.Join(b.dir, name+".yaml")
	pipeline := fmt.Sprintf("time: {field: timestamp, unit: ms}\ninputs: [%s]\nsteps: [%s]\noutputs: [%s]\n", input, step, output)
	if err := os.WriteFile(path, []byte(pipeline), 0o666); err != nil {
		return nil, err
	}
	return start(append([]string{b.weir, "run", path, "--quiet", "--cpu-profile", b.profile}, flags...)...)
}

func (c *contender) until(holds func() bool) error {
	for !holds() {
		select {
		case <-c.exited:
			return fmt.Errorf("%s ended early", c.Path)
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}

// peakMiB is the most resident memory so far.
func (c *contender) peakMiB() float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.Process.Pid))
	match := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)
	if match == nil {
		return 0
	}
	kib, _ := strconv.ParseFloat(string(match[1]), 64)
	return kib / 1024
}

func (c *contender) stop() {
	_ = c.Process.Signal(syscall.SIGTERM) // it may have ended
	<-c.exited
}

func perSecond(n int, since time.Time) float64 { return float64(n) / time.Since(since).Seconds() }
