package host

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/rpc"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// A Process is a child that has a host. It may be used from any goroutine.
type Process struct {
	cmd    *exec.Cmd
	client *rpc.Client
	// inHand bounds the calls that can pile up behind a child that has stopped reading.
	inHand chan struct{}
	lastID atomic.Uint64
	// usedAt is in Unix nanoseconds.
	usedAt atomic.Int64
	killed atomic.Bool
	// exited is closed once end is set.
	exited chan struct{}
	end    error
}

const mostInHand = 256

// ErrDismissed is the result of a call to a process that was killed on purpose.
var ErrDismissed = Conflict("the pipeline is being stopped or replaced; try again")

// A Crash is the result of a call to a process that ended by itself. It is the cause.
type Crash string

func (c Crash) Error() string { return string(c) }

// Spawn starts this program as a child, which ends when this process does, and passes its log on.
func Spawn(config Config, log *slog.Logger) (*Process, error) {
	program, err := ownProgram()
	if err != nil {
		return nil, err
	}
	p := &Process{inHand: make(chan struct{}, mostInHand), exited: make(chan struct{})}
	p.cmd = &exec.Cmd{Path: program, Args: []string{os.Args[0], Command, config.Name}, Env: environment(config), SysProcAttr: endsWithParent()}
	in, errIn := p.cmd.StdinPipe()
	out, errOut := p.cmd.StdoutPipe()
	said, errSaid := p.cmd.StderrPipe()
	if err := errors.Join(errIn, errOut, errSaid); err != nil {
		return nil, err
	}
	started := make(chan error)
	go func() {
		// The system takes this thread for the child's parent.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := p.cmd.Start()
		started <- err
		if err == nil {
			p.await(said, log)
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("cannot start a process: %w", err)
	}
	_ = json.NewEncoder(in).Encode(config) // if the child has ended, the first call says why
	p.client = rpc.NewClient(pipes{&afterGreeting{Reader: bufio.NewReader(out)}, in})
	p.usedAt.Store(time.Now().UnixNano())
	return p, nil
}

func environment(config Config) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return strings.EqualFold(name, TokenVariable)
	})
	if config.Scratch != "" {
		env = append(env, "TMPDIR="+config.Scratch, "TMP="+config.Scratch)
	}
	return env
}

// afterGreeting skips whatever a program with its own components prints as it starts.
type afterGreeting struct {
	*bufio.Reader
	greeted bool
}

func (r *afterGreeting) Read(p []byte) (int, error) {
	for !r.greeted {
		line, err := r.ReadString('\n')
		if err != nil {
			return 0, err
		}
		r.greeted = line == greeting
	}
	return r.Reader.Read(p)
}

func (p *Process) await(said io.Reader, log *slog.Logger) {
	defer close(p.exited)
	lastWords := relayLog(said, log)
	_ = p.cmd.Wait() // ProcessState has it
	if p.killed.Load() {
		p.end = ErrDismissed
		return
	}
	p.end = causeOf(lastWords, p.cmd.ProcessState)
	log.Error("a process crashed", "cause", p.end, "output", strings.Join(lastWords, "\n"))
}

func (p *Process) call(ctx context.Context, name string, question []byte) ([]byte, error) {
	select {
	case p.inHand <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	request := Request{ID: p.lastID.Add(1), Name: name, Question: question}
	if deadline, ok := ctx.Deadline(); ok {
		request.Timeout = max(time.Until(deadline), 1)
	}
	var response Response
	done := make(chan error, 1)
	go func() {
		defer func() { <-p.inHand }()
		defer context.AfterFunc(ctx, func() { _ = p.client.Call(service+".Cancel", request.ID, new(bool)) })()
		err := p.client.Call(service+".Answer", request, &response)
		p.usedAt.Store(time.Now().UnixNano())
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil {
			return nil, p.lost(err)
		}
		return response.Answer, response.Failure.Err()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// lost explains a connection that has broken, which is almost always because the process is ending.
func (p *Process) lost(err error) error {
	select {
	case <-p.exited:
		return p.end
	case <-time.After(10 * time.Second):
		p.Kill()
		return Crash("its process stopped answering: " + err.Error())
	}
}

// Kill returns once the process has ended, and so has let go of any state.
func (p *Process) Kill() {
	p.killed.Store(true)
	_ = p.cmd.Process.Kill() // it may have ended
	<-p.exited
}

// Exited is closed once the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// IdleFor is how long it has had no call in hand.
func (p *Process) IdleFor() time.Duration {
	if len(p.inHand) > 0 {
		return 0
	}
	return time.Since(time.Unix(0, p.usedAt.Load()))
}

// PID is the system's number for it.
func (p *Process) PID() int { return p.cmd.Process.Pid }
