package http

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/live"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/remote"
)

// Output declares the `http` output.
var Output = component.Spec[component.Output]{
	Kind:    "http",
	Summary: "Posts records, at least once.",
	Doc: "Records are posted in order after they are committed. A request that has to be sent again has the same body and `Idempotency-Key` header. " +
		"[HTTP](../http.md#answers) says what each answer leads to.",
	Example: `
outputs:
  - http: {url: "https://billing.example.com/usage", format: cloudevents}`,
	New: func() component.Builder[component.Output] { return new(outputConfig) },
}

type outputConfig struct {
	codec.MessageWriting
	url              component.Text
	token            string
	oauth            *live.OAuth
	headers          component.Map[string]
	format, refused  string
	batch            int
	key              *record.Field
	delivered, retry []int
	timeout          time.Duration
	tls              *remote.TLS

	batcher codec.Batcher
}

func (c *outputConfig) Settings() []component.Setting {
	format := component.Setting{Name: "format", Into: &c.format, Default: "jsonl", OneOf: []string{"jsonl", "json", "object", "form", "cloudevents"},
		Doc: "[What a request holds](../http.md#bodies): JSON Lines, a JSON list, one object, one form, a CloudEvent, or another format."}
	return slices.Concat([]component.Setting{
		{Name: "url", Into: &c.url, Main: true, Required: true, Doc: "Where to post. Messages show only its host."},
		{Name: "batch", Into: &c.batch, Positive: true,
			Doc: "The most records in a request, which also ends after about 1 MB. The default is 1,000, or 1 for `cloudevents`."},
		{Name: "idempotency_key", Into: &c.key, Doc: "The field that gives the `Idempotency-Key` header, and a CloudEvent's `id`. Each record then has a request of its own."},
		{Name: "token", Into: &c.token, Doc: "Sent as `Authorization: Bearer`. Write it as `${env:NAME}`."},
		{Name: "oauth", Into: &c.oauth, Doc: "Get that token with OAuth 2's client credentials."},
		{Name: "headers", Into: &c.headers, Doc: "More headers for every request."},
		{Name: "timeout", Into: &c.timeout, Default: "30s", Positive: true, Doc: "How long a request may take."},
		{Name: "refused", Into: &c.refused, Default: "stop", OneOf: []string{"stop", "reject"},
			Doc: "What to do when the answer is 207, 400, 409, 413 or 422: stop the run, or find the records that are refused and reject them."},
		{Name: "delivered", Into: &c.delivered, Doc: "More statuses that mean that the receiver has the whole request, such as 409 from one that answers so to a repeat."},
		{Name: "retry", Into: &c.retry, Doc: "More statuses to try again until they pass."},
		{Name: "tls", Into: &c.tls, Doc: "The files to use for HTTPS."},
	}, c.BatchSettings(format))
}

func (c *outputConfig) Build(b *component.Build) (component.Output, error) {
	target, err := remote.ParseWebURL("url", c.url, c.tls)
	if err != nil {
		return component.Output{}, err
	}
	if c.batcher, err = c.PrepareBatches(b, c.format); err != nil {
		return component.Output{}, err
	}
	if err := cmp.Or(c.settleBatch(b), c.checkStatuses(b), c.oauth.Check()); err != nil {
		return component.Output{}, err
	}
	header, err := c.header(b)
	if err != nil {
		return component.Output{}, err
	}
	open := func(ctx context.Context, env *component.Env) (component.Sink, error) {
		if err := c.OpenFormat(ctx, env); err != nil {
			return nil, err
		}
		secure, err := c.tls.Load(b)
		if err != nil {
			return nil, err
		}
		to := &endpoint{url: c.url.Value, client: remote.NewHTTPClient(secure, c.timeout), header: header, secrets: c.secrets(target)}
		if c.oauth != nil {
			if to.tokens, err = c.oauth.Open(b); err != nil {
				return nil, err
			}
		}
		return live.OpenOutbox(ctx, env, live.Route{
			Destination: &poster{config: c, endpoint: to},
			Name:        b.Name, Target: c.url.Value, Server: target.Scheme + "://" + target.Host,
		})
	}
	return component.Output{Open: open}, nil
}

func (c *outputConfig) settleBatch(b *component.Build) error {
	const usual = 1000
	switch {
	case c.key != nil && c.batch > 1:
		return b.At.Errorf("with `idempotency_key` each record has a request of its own, so leave out `batch`")
	case c.key != nil, c.format == "object", c.format == "form", c.IsSingle():
		c.batch = 1
	// The standard allows batches only to a receiver that has asked for them.
	case c.format == "cloudevents":
		c.batch = cmp.Or(c.batch, 1)
	default:
		c.batch = cmp.Or(c.batch, usual)
	}
	return nil
}

func (c *outputConfig) checkStatuses(b *component.Build) error {
	for _, status := range slices.Concat(c.delivered, c.retry) {
		if status < 200 || status > 599 {
			return b.At.Errorf("`delivered` and `retry` take HTTP statuses, such as 409, and %d is none", status)
		}
		if slices.Contains(c.delivered, status) && slices.Contains(c.retry, status) {
			return b.At.Errorf("%d is in both `delivered` and `retry`; keep one", status)
		}
	}
	return nil
}

func (c *outputConfig) header(b *component.Build) (http.Header, error) {
	header := http.Header{"Content-Type": {c.contentType()}, "User-Agent": {"weir"}}
	headers := c.headers
	if c.token != "" {
		headers = append(headers, component.Entry[string]{Name: "Authorization", At: b.At, Value: "Bearer " + c.token})
	}
	for _, h := range headers {
		if strings.ContainsAny(h.Name, " :\r\n\x00") || strings.ContainsAny(h.Value, "\r\n\x00") {
			return nil, h.At.Errorf("the header %q has a line break or other character that HTTP does not allow", h.Name)
		}
		header.Set(h.Name, h.Value)
	}
	if c.oauth != nil && header.Get("Authorization") != "" {
		return nil, b.At.Errorf("`oauth` gives the Authorization header, so leave out `token` and that header")
	}
	return header, nil
}

// secrets lists what an answer may echo that must not be shown.
func (c *outputConfig) secrets(target *url.URL) []string {
	password, _ := target.User.Password()
	secrets := []string{c.token, password, target.RawQuery, target.EscapedPath(), target.Path}
	for _, values := range target.Query() {
		secrets = append(secrets, values...)
	}
	for _, h := range c.headers {
		_, credentials, _ := strings.Cut(h.Value, " ")
		secrets = append(secrets, h.Value, credentials)
	}
	return secrets
}
