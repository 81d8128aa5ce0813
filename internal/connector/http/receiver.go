package http

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/live"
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
	// current is the delivery whose pieces are being read, or nil.
	current *delivery
	// held counts the bytes of bodies that are being read or wait for their commit.
	held atomic.Int64
	// overdue counts the requests whose commit is late, as it is when an output is down.
	overdue atomic.Int32
	closed  chan struct{}
	failure chan error
}

// A delivery is one request's records on their way to a commit.
type delivery struct {
	// pieces are those that have yet to be read. Most requests have one.
	pieces []codec.Piece
	key    *keyClaim // nil without an Idempotency-Key
	// taken is set by whichever comes first: the engine, or the handler giving up.
	taken     atomic.Bool
	committed chan struct{}

	mu                   sync.Mutex
	readable, unreadable int
	firstFault           string
	firstFaultLine       int64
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
	for r.current == nil {
		select {
		case err := <-r.failure:
			return err
		case d := <-r.waiting:
			if d.taken.CompareAndSwap(false, true) {
				r.current = d
			}
		default:
			return component.ErrCaughtUp
		}
	}
	return r.fill(c, r.current)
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
	piece := d.pieces[0]
	decoder, err := r.formats.Follow(c, func(yield func(codec.Message) bool) { yield(piece.Message) })
	if err != nil {
		return err
	}
	c.Decode = func(_ []byte, into *component.Decoded) { r.decode(d, piece.Message, decoder, into) }
	d.pieces = d.pieces[1:]
	through := piece.Through
	if len(d.pieces) == 0 {
		r.current, d.pieces, through = nil, nil, 0
		c.Urgent = true
		c.Committed = func() error {
			r.keys.release(d.key)
			close(d.committed)
			return nil
		}
	}
	if d.key == nil {
		return nil
	}
	notes, err := r.keys.remember(d.key, through, time.Now())
	c.Notes = append(c.Notes, notes...)
	return err
}

// decode adds a piece's records, and counts them towards the delivery's answer.
func (r *receiver) decode(d *delivery, piece codec.Message, decoder codec.MessageDecoder, into *component.Decoded) {
	if !r.config.Skips(piece.Body) {
		decoder.DecodeMessage(piece, into)
	}
	r.config.Unpack(into)
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, r := range into.Records {
		if r.Fault == nil {
			d.readable++
			continue
		}
		if d.unreadable == 0 || r.Line < d.firstFaultLine {
			d.firstFault, d.firstFaultLine = r.Fault.Detail, r.Line
		}
		d.unreadable++
	}
}

// Close lets the answers to the last commit go out, and turns away the rest.
func (r *receiver) Close() error {
	close(r.closed)
	if r.keys != nil {
		r.keys.close()
	}
	ctx, cancel := context.WithTimeout(context.Background(), 300*time.Millisecond)
	defer cancel()
	_ = r.server.Shutdown(ctx) // what outlasts it is cut off below
	_ = r.listener.Close()     // Shutdown has closed it, unless Serve has yet to begin
	return r.server.Close()
}
