package http

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/connector/live"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/remote"
)

// A poster is a live.Destination. It cuts batches by the messages alone, and halves
// them by the answers alone, so that a later run sends the same requests with the same keys.
type poster struct {
	config   *outputConfig
	endpoint *endpoint
	stream   live.Stream
	// delivered counts the messages before the batch in hand.
	delivered uint64
	// parts are what is left of that batch, the next one last, and refused is what has been found in it.
	parts   []part
	refused []live.Refusal
}

// A part is the messages of one request.
type part struct {
	first    uint64
	messages [][]byte
	// inDoubt says that the receiver may have taken it before, and conflicts counts its answers of 409 since.
	inDoubt   bool
	conflicts int
}

func (p *poster) Append(dst []byte, r *record.Record) ([]byte, *record.Fault) {
	return p.config.appendMessage(dst, r)
}

func (p *poster) Connect(_ context.Context, stream live.Stream) (uint64, error) {
	p.stream = stream
	return max(p.delivered, stream.Settled), nil
}

func (p *poster) Send(ctx context.Context, first uint64, messages [][]byte, refuse func(live.Refusal)) error {
	const fullSize = 1_000_000
	progressed := false
	for len(messages) > 0 {
		n, size := 1, len(messages[0])
		for ; n < min(len(messages), p.config.batch) && size+len(messages[n]) < fullSize; n++ {
			size += len(messages[n]) + 1
		}
		if len(p.parts) == 0 {
			p.push(first, messages[:n])
		}
		for len(p.parts) > 0 {
			err := p.sendNext(ctx)
			if postponed, ok := errors.AsType[remote.Postponed](err); ok {
				postponed.Progressed = progressed
				return postponed
			} else if err != nil {
				return err
			}
			progressed = true
		}
		for _, refusal := range p.refused {
			refuse(refusal)
		}
		first, messages = first+uint64(n), messages[n:]
		p.delivered, p.refused = first, nil
	}
	return nil
}

func (p *poster) push(first uint64, messages [][]byte) {
	p.parts = append(p.parts, part{first: first, messages: messages, inDoubt: first < p.stream.Inherited})
}

// refusals are the statuses that are about a request's records.
var refusals = []int{http.StatusMultiStatus, http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}

// sendNext posts the next part. Unless it fails, that is then done with, or replaced by its halves.
func (p *poster) sendNext(ctx context.Context) error {
	// An earlier request with the same key may still be at work, which is also answered with 409.
	const conflictsWaited, conflictPause = 3, time.Second
	next := &p.parts[len(p.parts)-1]
	key := fmt.Sprintf("%s-%d-%d", p.stream.ID, next.first, len(next.messages))
	if own, _ := readMessage(next.messages[0]); len(next.messages) == 1 {
		key = cmp.Or(own, key)
	}
	r, err := p.endpoint.post(ctx, key, p.config.body(p.stream.ID, next.first, next.messages))
	isConflict := r.status == http.StatusConflict
	switch {
	case err != nil:
		next.inDoubt = true
		return remote.Postponed{Err: err}
	case slices.Contains(p.config.delivered, r.status):
	case remote.IsPassing(r.status), slices.Contains(p.config.retry, r.status), isConflict && r.retryAfter != "":
		next.inDoubt = next.inDoubt || r.status != http.StatusTooManyRequests
		return remote.Postponed{Err: errors.New(r.String()), Delay: r.pause()}
	case isConflict && next.inDoubt && next.conflicts < conflictsWaited:
		next.conflicts++
		return remote.Postponed{Err: errors.New(r.String()), Delay: conflictPause}
	case slices.Contains(refusals, r.status):
		return p.sift(*next, key, r)
	case r.status/100 != 2:
		return remote.Permanentf("%s; check `url`, `token` and `headers`", r)
	}
	p.parts = p.parts[:len(p.parts)-1]
	return nil
}

// sift deals with the next part, which has been refused.
func (p *poster) sift(refused part, key string, r reply) error {
	if p.config.refused == "stop" {
		_, body := readMessage(refused.messages[0])
		payload, _ := p.config.Recover(body)
		advice := "mend the receiver, change `format` or `batch`, or have the records that it refuses rejected with `refused: reject`"
		if r.status == http.StatusConflict || r.status == http.StatusMultiStatus {
			advice = fmt.Sprintf("if that means that the receiver has them all, set `delivered: %d`; otherwise %s", r.status, advice)
		}
		return remote.Permanentf("%s to the request %s, which starts with %s; %s", r, key, record.JSON(payload).Excerpt(), advice)
	}
	p.parts = p.parts[:len(p.parts)-1]
	// Halves have keys of their own, so they would double what the receiver already has.
	mayHaveSome := r.status == http.StatusMultiStatus || r.status == http.StatusConflict && refused.inDoubt
	if half := len(refused.messages) / 2; half > 0 && !mayHaveSome {
		p.push(refused.first+uint64(half), refused.messages[half:])
		p.push(refused.first, refused.messages[:half])
		return nil
	}
	fault := record.Faultf(record.BadValue, "%s", r)
	if mayHaveSome {
		fault.Detail += fmt.Sprintf(" to the request %s, of whose %d records the receiver may have stored some or all", key, len(refused.messages))
	} else if r.status == http.StatusRequestEntityTooLarge {
		fault.Reason = record.TooLarge
	}
	for i, message := range refused.messages {
		_, body := readMessage(message)
		p.refused = append(p.refused, live.RefusalOf(&p.config.MessageWriting, refused.first+uint64(i), body, fault))
	}
	return nil
}

func (*poster) Commit(context.Context, uint64) error { return nil }

func (p *poster) Close() error {
	p.endpoint.client.CloseIdleConnections()
	return nil
}
