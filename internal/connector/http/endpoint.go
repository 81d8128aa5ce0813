package http

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/weir-stream/weir/internal/connector/live"
	"github.com/weir-stream/weir/internal/remote"
)

// An endpoint is where an output posts.
type endpoint struct {
	url    string
	client *http.Client
	header http.Header
	// tokens is nil without `oauth`.
	tokens  *live.Tokens
	secrets []string
}

// A reply is what a receiver answered.
type reply struct {
	status int
	// reason is the start of the body, without secrets. It is not kept for a plain success.
	reason string
	// retryAfter is the header of that name.
	retryAfter string
}

func (r reply) String() string {
	text := fmt.Sprintf("the answer was %d %s", r.status, http.StatusText(r.status))
	if r.reason != "" {
		text += " (" + r.reason + ")"
	}
	return text
}

func (r reply) pause() time.Duration {
	const longest = time.Hour
	if seconds, err := strconv.ParseUint(r.retryAfter, 10, 31); err == nil {
		return min(time.Duration(seconds)*time.Second, longest)
	}
	if at, err := http.ParseTime(r.retryAfter); err == nil {
		return min(time.Until(at), longest)
	}
	return 0
}

// post tries once more with a new token if the one in hand is refused, since it may have been revoked.
func (e *endpoint) post(ctx context.Context, key string, body []byte) (reply, error) {
	r, err := e.postOnce(ctx, key, body)
	if r.status == http.StatusUnauthorized && e.tokens != nil {
		e.tokens.Forget()
		return e.postOnce(ctx, key, body)
	}
	return r, err
}

func (e *endpoint) postOnce(ctx context.Context, key string, body []byte) (reply, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil {
		return reply{}, remote.Permanentf("%w", remote.WithoutURL(err))
	}
	request.Header, request.Host = e.header.Clone(), cmp.Or(e.header.Get("Host"), request.Host)
	request.Header.Set("Idempotency-Key", key)
	if e.tokens != nil {
		token, err := e.tokens.Get(ctx)
		if err != nil {
			return reply{}, err
		}
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := e.client.Do(request)
	if err != nil {
		return reply{}, remote.WithoutURL(err)
	}
	defer response.Body.Close()
	// Reading it keeps the connection. The status stands even if it is cut short.
	text, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	r := reply{status: response.StatusCode, retryAfter: response.Header.Get("Retry-After")}
	if r.status/100 != 2 || r.status == http.StatusMultiStatus {
		// This request has any credentials that were in the URL.
		_, credentials, _ := strings.Cut(response.Request.Header.Get("Authorization"), " ")
		r.reason = excerpt(string(text), append([]string{credentials}, e.secrets...))
	}
	return r, nil
}

// excerpt returns the start of a text, on one line and without secrets.
func excerpt(text string, secrets []string) string {
	// Hiding every "/" or "5" would only garble it.
	const shortestSecret, longest = 4, 500
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	for _, secret := range secrets {
		if len(secret) >= shortestSecret {
			inJSON := strings.ReplaceAll(secret, "/", `\/`)
			text = strings.NewReplacer(secret, "[hidden]", inJSON, "[hidden]").Replace(text)
		}
	}
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	if len(text) > longest {
		text = text[:longest] + "..."
	}
	return strings.ToValidUTF8(text, "")
}
