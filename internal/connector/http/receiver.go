package http

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/live"
	"github.com/weir-stream/weir/internal/record"
)

// A receiver is a Source whose chunks are requests.
type receiver struct {
	ctx      context.Context
	config   *inputConfig
	formats  codec.Session
	env      *component.Env
	identity *live.Identity
	listener net.Listener
	server   *http.Server
	opened   time.Time
	// started is closed when the engine first reads, which is once every output is open. Until then keys is nil.
	started chan struct{}
	keys    *keys

	waiting chan *delivery
	// held counts the bytes of bodies that are being read or wait for their commit.
	held atomic.Int64
	// overdue counts the requests whose commit is late, as it is when an output is down.
	overdue atomic.Int32
	closed  chan struct{}
	failure chan error
}

// A delivery is one request's records on their way to a commit.
type delivery struct {
	body    []byte
	isLines bool
	origin  *record.Origin
	key     *keyClaim // nil without an Idempotency-Key
	// taken is set by whichever comes first: the engine, or the handler giving up.
	taken     atomic.Bool
	committed chan struct{}

	readable, unreadable int
	firstFault           string
}

const maxWaiting = 4096

func newReceiver(ctx context.Context, config *inputConfig, env *component.Env, identity *live.Identity, listener net.Listener) *receiver {
	r := &receiver{
		ctx: ctx, config: config, env: env, identity: identity, listener: listener, opened: time.Now(), started: make(chan struct{}),
		waiting: make(chan *delivery, maxWaiting), closed: make(chan struct{}), failure: make(chan error, 1),
	}
	r.server = &http.Server{
		Handler: r, ErrorLog: slog.NewLogLogger(env.Log.Handler(), slog.LevelDebug),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
	}
	go func() {
		if err := r.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			r.failure <- err
			env.Wake()
		}
	}()
	return r
}

func (r *receiver) Read(c *component.Chunk) error {
	if r.keys == nil {
		return r.begin(c)
	}
	for {
		select {
		case err := <-r.failure:
			return err
		case d := <-r.waiting:
			if d.taken.CompareAndSwap(false, true) {
				return r.fill(c, d)
			}
		default:
			return component.ErrCaughtUp
		}
	}
}

func (r *receiver) begin(c *component.Chunk) error {
	id, notes, err := r.identity.Resolve()
	if err != nil {
		return err
	}
	if r.keys, err = openKeys(r.env.Notes, id, r.config.keepKeys); err != nil {
		return err
	}
	if r.formats, err = r.config.NewSession(r.ctx, r.env, id); err != nil {
		return err
	}
	c.Notes = notes
	close(r.started)
	r.env.Link.Set(component.Connected)
	return nil
}

func (r *receiver) fill(c *component.Chunk, d *delivery) error {
	decoder, err := r.formats.Follow(c, func(yield func(codec.Message) bool) { yield(d.message()) })
	if err != nil {
		return err
	}
	c.Urgent = true
	c.Decode = func(_ []byte, into *component.Decoded) { r.decode(d, decoder, into) }
	c.Committed = func() error {
		r.keys.release(d.key)
		close(d.committed)
		return nil
	}
	if d.key == nil {
		return nil
	}
	notes, err := r.keys.remember(d.key, time.Now())
	c.Notes = append(c.Notes, notes...)
	return err
}

func (d *delivery) message() codec.Message {
	return codec.Message{Body: d.body, Origin: d.origin, Line: 1, CountLines: true, IsLines: d.isLines}
}

func (r *receiver) decode(d *delivery, decoder codec.MessageDecoder, into *component.Decoded) {
	if len(d.body) > 0 {
		decoder.DecodeMessage(d.message(), into)
	}
	r.config.Unpack(into)
	for _, r := range into.Records {
		if r.Fault == nil {
			d.readable++
		} else if d.unreadable++; d.unreadable == 1 {
			d.firstFault = r.Fault.Detail
		}
	}
}

// Close lets the answers to the last commit go out, and turns away the rest.
func (r *receiver) Close() error {
	if close(r.closed); r.keys != nil {
		r.keys.close()
	}
	ctx, cancel := context.WithTimeout(context.Background(), 300*time.Millisecond)
	defer cancel()
	_ = r.server.Shutdown(ctx) // what outlasts it is cut off below
	_ = r.listener.Close()     // Shutdown has closed it, unless Serve has yet to begin
	return r.server.Close()
}
