package sftp

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/weir-stream/weir/internal/remote"
)

// lanes is how many connections a large file is fetched over. One has at most 2 MiB on its way, which distance makes slow.
const lanes = 4

// A server is one user on one host. Its connections are made when they are needed, and close when they are idle or dead.
type server struct {
	config        *config
	user, address string
	lanes         [lanes]lane
}

type lane struct {
	mu      sync.Mutex
	current *connection
	// failure is that of the last attempt to connect, which those who were waiting for it share.
	failure  error
	failedAt time.Time
	// refused says that the server would not give this lane a connection of its own.
	refused atomic.Bool
}

type connection struct {
	*sftp.Client
	transport *ssh.Client
	// users counts the operations under way, and used says that one has ended since the last look.
	users        atomic.Int32
	used, closed atomic.Bool
}

// connection returns that of a lane, or of the first if the server allows no more.
func (s *server) connection(index int) (*connection, error) {
	l, asked := &s.lanes[index], time.Now()
	if l.refused.Load() {
		return s.connection(0)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.current != nil && !l.current.closed.Load() {
		return l.current, nil
	}
	if !l.failedAt.After(asked) {
		l.current, l.failure = s.dial()
	}
	if l.failure == nil {
		return l.current, nil
	}
	l.failedAt = time.Now()
	if index == 0 {
		return nil, l.failure
	}
	first, err := s.connection(0)
	l.refused.Store(err == nil)
	return first, err
}

const patience = 30 * time.Second

func (s *server) dial() (*connection, error) {
	check, algorithms, err := s.config.hostCheck(s.address)
	if err != nil {
		return nil, remote.Permanentf("%w", err)
	}
	logins, closer, err := s.config.logins()
	if closer != nil {
		defer closer.Close()
	}
	if err != nil {
		return nil, remote.Permanentf("%w", err)
	}
	socket, err := net.DialTimeout("tcp", s.address, patience)
	if err != nil {
		return nil, err
	}
	defer time.AfterFunc(patience, func() { _ = socket.Close() }).Stop()
	session, channels, requests, err := ssh.NewClientConn(socket, s.address, &ssh.ClientConfig{User: s.user, Auth: logins, HostKeyCallback: check, HostKeyAlgorithms: algorithms})
	if err != nil {
		return nil, explainHandshake(err)
	}
	c := &connection{transport: ssh.NewClient(session, channels, requests)}
	if c.Client, err = sftp.NewClient(c.transport, sftp.UseConcurrentWrites(true)); err != nil {
		return nil, errors.Join(err, c.transport.Close())
	}
	go c.watch()
	return c, nil
}

func explainHandshake(err error) error {
	if wrongKey, ok := errors.AsType[hostKeyError](err); ok {
		return remote.Permanentf("%w", wrongKey)
	}
	// The library has no type for this error.
	if strings.Contains(err.Error(), "unable to authenticate") {
		return remote.Permanentf("the server refused the login (%w); check the user, and the `key` or `password` under `sftp`", err)
	}
	if _, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return remote.Permanentf("%w", err)
	}
	return err
}

// watch closes the connection once it has been idle for a while, or its server has stopped answering.
func (c *connection) watch() {
	defer c.close()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = c.Wait() // operations report why
	}()
	for {
		select {
		case <-ended:
			return
		case <-time.After(patience):
		}
		if !c.used.Swap(false) && c.users.Load() == 0 {
			return
		}
		timeout := time.AfterFunc(2*patience, c.close)
		_, _, _ = c.transport.SendRequest("keepalive@openssh.com", true, nil) // any answer will do
		timeout.Stop()
	}
}

func (c *connection) close() {
	c.closed.Store(true)
	_ = c.transport.Close() // it may be closed already
}

// use runs an operation on a lane's connection. The library cannot be interrupted, so if ctx ends the operation is left to finish alone.
func (s *server) use(ctx context.Context, lane int, operation func(*connection) error) error {
	done := make(chan error, 1)
	go func() {
		c, err := s.connection(lane)
		if err == nil {
			c.users.Add(1)
			err = operation(c)
			c.used.Store(true)
			c.users.Add(-1)
		}
		if c != nil && err != nil && !isAnswer(err) {
			c.close()
		}
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
