package http

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/weir-stream/weir/internal/connector/live"
	"github.com/weir-stream/weir/internal/record"
)

// A poster is a live.Destination. A stored message is a record's body.
type poster struct {
	config    *outputConfig
	client    *http.Client
	header    http.Header
	stream    string
	delivered uint64
}

func (p *poster) Append(dst []byte, r *record.Record) ([]byte, *record.Fault) {
	return p.config.AppendBody(dst, r)
}

func (p *poster) Connect(_ context.Context, stream live.Stream) (uint64, error) {
	p.stream = stream.ID
	return max(p.delivered, stream.Settled), nil
}

// Send cuts batches by the messages alone, so that a later run cuts them in the same places.
func (p *poster) Send(ctx context.Context, first uint64, messages [][]byte, refuse func(live.Refusal)) error {
	const fullSize = 1_000_000
	for start := first; len(messages) > 0; {
		n, size := 1, len(messages[0])
		for ; n < min(len(messages), p.config.batch) && size+len(messages[n]) < fullSize; n++ {
			size += len(messages[n]) + 1
		}
		err := p.post(ctx, first, messages[:n], refuse)
		if postponed, ok := errors.AsType[live.Postponed](err); ok {
			postponed.Progressed = first > start
			return postponed
		} else if err != nil {
			return err
		}
		first, messages = first+uint64(n), messages[n:]
		p.delivered = first
	}
	return nil
}

func (p *poster) body(first uint64, messages [][]byte) []byte {
	switch p.config.format {
	case "object":
		return messages[0]
	case "json", "cloudevents":
	default:
		return p.config.batcher.AppendBatch(nil, messages)
	}
	body := []byte{'['}
	for i, message := range messages {
		if body = record.AppendComma(body); p.config.format == "json" {
			body = append(body, message...)
		} else {
			body = appendEvent(body, p.stream, strconv.FormatUint(first+uint64(i), 10), message)
		}
	}
	return append(body, ']')
}

func (p *poster) post(ctx context.Context, first uint64, messages [][]byte, refuse func(live.Refusal)) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.config.url.Value, bytes.NewReader(p.body(first, messages)))
	if err != nil {
		return live.Permanentf("%w", withoutURL(err))
	}
	key := fmt.Sprintf("%s-%d-%d", p.stream, first, len(messages))
	request.Header = p.header.Clone()
	request.Header.Set("Idempotency-Key", key)
	response, err := p.client.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	// The body may echo a secret, so it is not shown. Reading it keeps the connection.
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10)

	status := response.StatusCode
	failure := fmt.Errorf("the answer was %d %s", status, http.StatusText(status))
	switch {
	case status/100 == 2:
		return nil
	case status >= 500, status == http.StatusRequestTimeout, status == http.StatusConflict, status == http.StatusTooEarly, status == http.StatusTooManyRequests:
		return live.Postponed{Err: failure, Delay: retryAfter(response.Header.Get("Retry-After"))}
	case status != http.StatusBadRequest && status != http.StatusRequestEntityTooLarge && status != http.StatusUnprocessableEntity:
		return live.Permanentf("%w; check `url`, `token` and `headers`", failure)
	case p.config.refused == "stop":
		firstRecord, _ := p.config.Recover(messages[0])
		return live.Permanentf("%w to the batch %s, which starts with %s; mend the receiver, change `format` or `batch`, or send such batches to the rejects with `refused: reject`",
			failure, key, record.JSON(firstRecord).Excerpt())
	}
	fault := record.Faultf(record.BadValue, "%v to the batch %s", failure, key)
	if status == http.StatusRequestEntityTooLarge {
		fault.Reason = record.TooLarge
	}
	for i, message := range messages {
		refuse(live.RefusalOf(&p.config.MessageWriting, first+uint64(i), message, fault))
	}
	return nil
}

// withoutURL leaves out the address, whose path or query may be a secret.
func withoutURL(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}

func retryAfter(header string) time.Duration {
	const longest = time.Hour
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil {
		return min(time.Duration(seconds)*time.Second, longest)
	}
	if at, err := http.ParseTime(header); err == nil {
		return min(time.Until(at), longest)
	}
	return 0
}

func (*poster) Commit(context.Context, uint64) error { return nil }

func (p *poster) Close() error {
	p.client.CloseIdleConnections()
	return nil
}
