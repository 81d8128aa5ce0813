package host

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/server/monitor"
)

// A Peer is a *Host, or a *Process that has one.
type Peer interface{ isPeer() }

func (*Host) isPeer()    {}
func (*Process) isPeer() {}

// A Call is something that a host can be asked. Its question and answer go between processes as JSON.
type Call[Q, A any] struct {
	name string
	do   func(*Host, context.Context, Q) (A, error)
}

// Nothing is the question or answer of a call that has none.
type Nothing struct{}

// answerers holds each call by name.
var answerers = map[string]func(*Host, context.Context, []byte) ([]byte, error){}

func define[Q, A any](name string, do func(*Host, context.Context, Q) (A, error)) Call[Q, A] {
	answerers[name] = func(h *Host, ctx context.Context, text []byte) (_ []byte, err error) {
		defer catch(&err)
		var question Q
		if err := json.Unmarshal(text, &question); err != nil {
			return nil, err
		}
		answer, err := do(h, ctx, question)
		if err != nil {
			return nil, err
		}
		return encode(answer)
	}
	return Call[Q, A]{name, do}
}

// Ask makes the call, and gives up when ctx ends.
func (c Call[Q, A]) Ask(ctx context.Context, peer Peer, question Q) (answer A, _ error) {
	if h, isHere := peer.(*Host); isHere {
		return c.do(h, ctx, question)
	}
	text, err := encode(question)
	if err == nil {
		text, err = peer.(*Process).call(ctx, c.name, text)
	}
	if err == nil {
		err = json.Unmarshal(text, &answer)
	}
	return answer, err
}

// encode leaves the text of records as it is, which json.Marshal does not.
func encode(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return text.Bytes(), err
}

// catch is deferred to turn a panic into an error.
func catch(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("internal error: %v\n%s", cause, debug.Stack())
	}
}

// A Request is a call on its way to a process. It is exported for net/rpc.
type Request struct {
	ID       uint64
	Name     string
	Question []byte
	// Timeout is 0 for none.
	Timeout time.Duration
}

// A Response is what comes back.
type Response struct {
	Answer  []byte
	Failure *Failure
}

// A Conflict is a request that a pipeline's present state does not allow.
type Conflict string

func (c Conflict) Error() string { return string(c) }

// Conflictf makes one.
func Conflictf(format string, args ...any) error { return Conflict(fmt.Sprintf(format, args...)) }

// A Failure is an error that keeps its kind from one process to another.
type Failure struct {
	Kind    string
	Message string
	At      component.Position
	// Malformed says that a streamdaq task does not have the shape of one.
	Malformed bool
}

const (
	usageKind    = "usage"
	conflictKind = "conflict"
	notFoundKind = "not found"
	timeoutKind  = "timeout"
)

func failureOf(err error) *Failure {
	if err == nil {
		return nil
	}
	f := &Failure{Message: err.Error()}
	if usage, ok := errors.AsType[*component.UsageError](err); ok {
		f.Kind = usageKind
		if usage.Error() == f.Message {
			f.Message, f.At = usage.Message, usage.At
		}
	} else if _, ok := errors.AsType[Conflict](err); ok {
		f.Kind = conflictKind
	} else if _, ok := errors.AsType[monitor.NotFound](err); ok {
		f.Kind = notFoundKind
	} else if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		f.Kind = timeoutKind
	}
	return f
}

// Err returns nil for a nil failure.
func (f *Failure) Err() error {
	if f == nil {
		return nil
	}
	switch f.Kind {
	case usageKind:
		return f.At.Errorf("%s", f.Message)
	case conflictKind:
		return Conflict(f.Message)
	case notFoundKind:
		return monitor.NotFound(f.Message)
	case timeoutKind:
		return context.DeadlineExceeded
	}
	return errors.New(f.Message)
}
