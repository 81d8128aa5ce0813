package host

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/rpc"
	"os"
	"os/signal"
	"runtime/debug"
	"sync"
	"syscall"

	"github.com/weir-stream/weir/internal/component"
)

// Command is the first argument of a process that Spawn starts. The program must then call Main.
const Command = "host"

// greeting is the line after which a child's standard output has only responses.
const greeting = "weir host 1\n"

// mostStack ends a recursion well before it has taken the machine's memory.
const mostStack = 256 << 20

// Main answers calls on the standard streams. It returns when they end, as they do with
// the server, and the process must then exit at once: its state is as after any crash.
func Main(registry *component.Registry) error {
	// A terminal or a service manager signals all of the server's processes, but it is for the server to stop them.
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	debug.SetMaxStack(mostStack)
	becomeExpendable()
	in, out := bufio.NewReader(os.Stdin), os.Stdout
	os.Stdout = os.Stderr // for any component that prints
	var config Config
	line, err := in.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &config)
	}
	if err != nil {
		return fmt.Errorf("only `weir serve` runs this command: %w", err)
	}
	h := newHost(config, registry, slog.New(slog.NewJSONHandler(os.Stderr, nil)))
	h.workers = SpareThread(config.Workers)
	h.guardMemory()

	server := rpc.NewServer()
	if err := server.RegisterName(service, &Answerer{host: h}); err != nil {
		return err
	}
	if _, err := io.WriteString(out, "\n"+greeting); err != nil {
		return err
	}
	ended := make(chan struct{})
	// ServeConn would wait for the calls in hand.
	go server.ServeConn(pipes{endSignal{in, sync.OnceFunc(func() { close(ended) })}, out})
	<-ended
	return nil
}

// pipes are a connection that ends with its process.
type pipes struct {
	io.Reader
	io.WriteCloser
}

// An endSignal calls ended when a read fails.
type endSignal struct {
	io.Reader
	ended func()
}

func (s endSignal) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if err != nil {
		s.ended()
	}
	return n, err
}

const service = "Host"

// An Answerer is a host as net/rpc needs it.
type Answerer struct {
	host *Host
	// cancels holds that of each request in hand, by ID.
	cancels sync.Map
}

// Answer answers a call.
func (a *Answerer) Answer(r Request, response *Response) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	a.cancels.Store(r.ID, cancel)
	defer a.cancels.Delete(r.ID)
	if r.Timeout > 0 {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeout(ctx, r.Timeout)
		defer stop()
	}
	answer, err := answerers[r.Name](a.host, ctx, r.Question)
	response.Answer, response.Failure = answer, failureOf(err)
	return nil
}

// Cancel ends the work for a request that nobody awaits any more.
func (a *Answerer) Cancel(id uint64, _ *bool) error {
	if cancel, ok := a.cancels.Load(id); ok {
		cancel.(context.CancelFunc)()
	}
	return nil
}
