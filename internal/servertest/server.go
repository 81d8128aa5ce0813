//go:build linux

// Package servertest starts real servers on loopback, for tests and benchmarks.
// The script with-servers installs them.
package servertest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// KafkaJars returns the folder of Kafka's libraries, or "" if not run by with-servers.
func KafkaJars() string { return os.Getenv("WEIR_KAFKA_JARS") }

// A Server keeps its address and its data when it is stopped and started.
type Server struct {
	Address string
	dir     string
	command []string
	// environment adds to the test's own.
	environment []string
	// helper is a server that lives as long as this one.
	helper *Server
	user   *syscall.Credential
	// ready is a client's command that succeeds once the server is up.
	ready []string
	// signal is what Stop sends.
	signal  syscall.Signal
	process *exec.Cmd
	exited  chan struct{}
}

func newServer(signal syscall.Signal) (*Server, error) {
	dir, err := os.MkdirTemp("", "weir-server")
	return &Server{Address: FreeAddress(), dir: dir, signal: signal}, err
}

// newUnprivilegedServer is for programs that refuse to run as root.
func newUnprivilegedServer(signal syscall.Signal) (*Server, error) {
	s, err := newServer(signal)
	if err != nil || os.Geteuid() != 0 {
		return s, err
	}
	const daemon = 1 // since sshd takes "nobody" for a locked account
	s.user = &syscall.Credential{Uid: daemon, Gid: daemon}
	return s, os.Chown(s.dir, daemon, daemon)
}

// Port returns the port of Address.
func (s *Server) Port() string { return portOf(s.Address) }

func portOf(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }

func (s *Server) path(name string) string { return filepath.Join(s.dir, name) }

func (s *Server) prepare(command ...string) *exec.Cmd {
	cmd := exec.Command(command[0], command[1:]...)
	// A test that is killed, or times out, takes its servers with it.
	cmd.Dir, cmd.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: s.user, Pdeathsig: syscall.SIGKILL}
	cmd.Env = append(os.Environ(), s.environment...)
	return cmd
}

// launch makes the server's files and data, and starts it for the first time.
func (s *Server) launch(files map[string]string, initialise ...string) (_ *Server, err error) {
	for name, text := range files {
		err = errors.Join(err, os.WriteFile(s.path(name), []byte(text), 0o644))
	}
	if err == nil && len(initialise) > 0 {
		if output, failure := s.prepare(initialise...).CombinedOutput(); failure != nil {
			err = fmt.Errorf("%s: %w\n%s", initialise[0], failure, output)
		}
	}
	if err == nil {
		err = s.Start()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Start returns once the server answers.
func (s *Server) Start() error {
	if s.process != nil {
		return nil
	}
	log, err := os.Create(s.path("log"))
	if err != nil {
		return err
	}
	defer log.Close()
	process, exited := s.prepare(s.command...), make(chan struct{})
	process.Stdout, process.Stderr = log, log
	if err := process.Start(); err != nil {
		return err
	}
	s.process, s.exited = process, exited
	go func() {
		_ = process.Wait() // it ends by a signal
		close(exited)
	}()
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); {
		if _, err = Run("", s.ready...); err == nil {
			return nil
		}
		select {
		case <-exited:
			deadline = time.Now()
		case <-time.After(100 * time.Millisecond):
		}
	}
	text, _ := os.ReadFile(s.path("log"))
	return fmt.Errorf("%s did not start: %w\n%s", s.command[0], err, text[max(0, len(text)-4000):])
}

// Stop ends the server as abruptly as it can without losing what it has acknowledged.
func (s *Server) Stop() {
	if s.process != nil {
		_ = s.process.Process.Signal(s.signal) // it may have ended already
		<-s.exited
		s.process = nil
	}
}

// Close stops the server and removes its data.
func (s *Server) Close() {
	s.Stop()
	if s.helper != nil {
		s.helper.Close()
	}
	_ = os.RemoveAll(s.dir) // it is a temporary folder
}

// reservations holds a UDP socket for each port that was handed out, so that no other test process takes it.
var reservations sync.Map

// FreeAddress returns an unused loopback address. Its port is below those that
// the system gives to clients, so none takes it while its server is stopped.
func FreeAddress() string {
	for {
		address := "127.0.0.1:" + strconv.Itoa(12000+rand.IntN(20000))
		reservation, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		reservations.Store(address, reservation)
		if listener, err := net.Listen("tcp", address); err == nil && listener.Close() == nil {
			return address
		}
	}
}

// Run runs a client, and returns what it printed.
func Run(input string, command ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", command[0], err, &stderr)
	}
	return string(output), err
}
