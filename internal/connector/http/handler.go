package http

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// An answer is a response. Its exported fields are the body.
type answer struct {
	status    int
	Accepted  int    `json:"accepted"`
	Malformed int    `json:"malformed,omitempty"`
	Duplicate bool   `json:"duplicate,omitempty"`
	Message   string `json:"error,omitempty"`
}

func (a *answer) Error() string { return a.Message }

func refusal(status int, format string, args ...any) *answer {
	return &answer{status: status, Message: fmt.Sprintf(format, args...)}
}

var (
	errBusy     = refusal(http.StatusTooManyRequests, "the pipeline is behind; nothing was stored, so send this again shortly")
	errUnsure   = refusal(http.StatusServiceUnavailable, "these records may yet be stored; send them again with the same Idempotency-Key")
	errStopping = refusal(http.StatusServiceUnavailable, "Weir is stopping; nothing was stored, so send this again")
	errStarting = refusal(http.StatusServiceUnavailable, "Weir is starting, or waiting for a server; nothing was stored, so send this again shortly")
	// errRepeat stands for the answer that an earlier request had.
	errRepeat = new(answer)
)

const (
	// minHeld is the least room for bodies, beyond which senders are asked to wait.
	minHeld = 32 << 20
	// patience is how long requests may go without a commit before others are turned away.
	patience = 2 * time.Second
	// keyedPatience is how much longer one waits if its Idempotency-Key makes it safe to send again.
	keyedPatience = 3 * time.Second
)

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	a := r.authorise(request)
	if a == nil {
		a = r.receive(request)
	}
	switch a.status {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case http.StatusUnauthorized:
		r.config.challenge(w.Header())
	case http.StatusMethodNotAllowed:
		w.Header().Set("Allow", http.MethodPost)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(a.status)
	_ = json.NewEncoder(w).Encode(a) // the sender has gone, and will try again
}

func (r *receiver) authorise(request *http.Request) *answer {
	switch refused, path := r.config.admit(request), r.config.path.Value; {
	case refused != nil:
		return refused
	case path != "" && request.URL.Path != path:
		return refusal(http.StatusNotFound, "post records to %s", path)
	case request.Method != http.MethodPost:
		return refusal(http.StatusMethodNotAllowed, "send records with POST")
	}
	return nil
}

func (r *receiver) receive(request *http.Request) *answer {
	if !r.awaitStart() {
		return errStarting
	}
	if r.overdue.Load() > 0 {
		return errBusy
	}
	meter := &meter{held: &r.held, room: max(minHeld, 2*int64(r.config.maxSize))}
	defer func() { r.held.Add(-meter.taken) }()
	body, refused := r.readBody(request, meter)
	if refused != nil {
		return refused
	}
	path := bytes.ToValidUTF8([]byte(request.URL.Path), []byte("\ufffd"))
	origin := &record.Origin{Source: "http", Meta: append(record.AppendQuoted([]byte(`{"path":`), path), '}')}
	message := codec.Message{Body: body, Origin: origin, Line: 1, CountLines: true}
	switch mediaType, _, _ := mime.ParseMediaType(request.Header.Get("Content-Type")); {
	case request.Header.Get("Ce-Specversion") != "" && !strings.HasPrefix(mediaType, "application/cloudevents"):
		if message.Body, refused = structuredEvent(request.Header, mediaType, body); refused != nil {
			return refused
		}
	case strings.HasSuffix(mediaType, "ndjson") || strings.HasSuffix(mediaType, "jsonl") || strings.HasSuffix(mediaType, "jsonlines"):
		message.IsLines = true
	}
	key := request.Header.Get("Idempotency-Key")
	// Unlike that header, this one is signed.
	if s := r.config.signing; s != nil && s.scheme == "standard" {
		key = request.Header.Get("Webhook-Id")
	}
	d := &delivery{committed: make(chan struct{})}
	if key != "" {
		d.key, refused = r.keys.claim(key, message.Body)
	}
	switch {
	case refused == errRepeat:
		return r.recount(message, true)
	case refused != nil:
		return refused
	case d.key == nil || d.key.stored == 0:
		d.pieces = r.split(message, 0)
		return r.await(d)
	}
	// A run was stopped part way through this request.
	d.pieces = r.split(message, d.key.stored)
	if a := r.await(d); !isClosed(d.committed) {
		return a
	}
	return r.recount(message, false)
}

func (r *receiver) split(message codec.Message, skip int) []codec.Piece {
	if pieces := r.config.Split(message, skip); pieces != nil {
		return pieces
	}
	return []codec.Piece{{Message: message}}
}

func (r *receiver) awaitStart() bool {
	select {
	case <-r.started:
		return true
	case <-r.closed:
	case <-time.After(time.Until(r.opened.Add(patience))):
	}
	return isClosed(r.started)
}

func isClosed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// recount answers for a body that was stored earlier, in whole or in part. The answer depends only on the body.
func (r *receiver) recount(message codec.Message, duplicate bool) *answer {
	d, arena := new(delivery), record.NewArena(r.config.schema)
	for _, piece := range r.split(message, 0) {
		r.decode(d, piece.Message, r.config.Decoder(), &component.Decoded{Arena: arena})
		arena.Reset()
	}
	a := d.answer()
	a.Duplicate = duplicate
	return a
}

func (r *receiver) readBody(request *http.Request, meter *meter) ([]byte, *answer) {
	limit := int64(r.config.maxSize)
	tooLarge := func() *answer {
		return refusal(http.StatusRequestEntityTooLarge, "the body is over %s; send fewer records at a time", humanize.IBytes(uint64(limit)))
	}
	if request.ContentLength > limit {
		return nil, tooLarge()
	}
	var sent io.Reader = request.Body
	var signed *signature
	if r.config.signing != nil {
		var refused *answer
		if signed, refused = r.config.signing.begin(request.Header, time.Now()); refused != nil {
			return nil, refused
		}
		sent = io.TeeReader(sent, signed)
	}
	var err error
	switch encoding := strings.ToLower(request.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
		meter.from = sent
	case "gzip", "x-gzip":
		meter.from, err = gzip.NewReader(io.LimitReader(sent, 2*limit+1<<10))
	default:
		return nil, refusal(http.StatusUnsupportedMediaType, "Content-Encoding can be gzip, or be left out")
	}
	// A length that is only claimed earns little memory.
	body := bytes.NewBuffer(make([]byte, 0, min(max(request.ContentLength, 0), 256<<10)+bytes.MinRead))
	if err == nil {
		_, err = body.ReadFrom(io.LimitReader(meter, limit+1))
	}
	switch {
	case errors.Is(err, errBusy):
		return nil, errBusy
	case err != nil:
		return nil, refusal(http.StatusBadRequest, "cannot read the body: %v", err)
	case int64(body.Len()) > limit:
		return nil, tooLarge()
	case signed != nil && !signed.holds():
		return nil, refusal(http.StatusUnauthorized, "the signature does not match; check the secret, and sign the body exactly as it is sent")
	}
	return body.Bytes(), nil
}

// A meter counts what it reads against the room that all requests share.
type meter struct {
	from        io.Reader
	held        *atomic.Int64
	taken, room int64
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.from.Read(p)
	m.taken += int64(n)
	if m.held.Add(int64(n)) > m.room {
		return n, errBusy
	}
	return n, err
}

// await hands a delivery to the engine, and answers once its fate is known.
func (r *receiver) await(d *delivery) *answer {
	withdraw := func() bool {
		if !d.taken.CompareAndSwap(false, true) {
			return false
		}
		d.pieces = nil
		r.keys.release(d.key)
		return true
	}
	select {
	case r.waiting <- d:
		r.env.Wake()
	default:
		withdraw()
		return errBusy
	}
	select {
	case <-d.committed:
	case <-r.closed:
	case <-time.After(patience):
		if withdraw() {
			return errBusy
		}
		r.awaitOverdue(d)
	}
	if isClosed(d.committed) {
		return d.answer()
	}
	if withdraw() {
		return errStopping
	}
	return errUnsure
}

// awaitOverdue has other requests turned away until a delivery is committed, though it may return sooner.
func (r *receiver) awaitOverdue(d *delivery) {
	r.overdue.Add(1)
	ended := make(chan struct{})
	go func() {
		select {
		case <-d.committed:
		case <-r.closed:
		}
		r.overdue.Add(-1)
		close(ended)
	}()
	var limit <-chan time.Time
	if d.key != nil {
		limit = time.After(keyedPatience)
	}
	select {
	case <-ended:
	case <-limit:
	}
}

func (d *delivery) answer() *answer {
	a := &answer{status: http.StatusOK, Accepted: d.readable, Malformed: d.unreadable, Message: d.firstFault}
	if d.readable == 0 && d.unreadable > 0 {
		a.status = http.StatusBadRequest
	}
	return a
}
