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
)

// Output declares the `http` output.
var Output = component.Spec[component.Output]{
	Kind:    "http",
	Summary: "Posts batches of records, at least once.",
	Doc: "Records are posted in order after they are committed. A batch that has to be sent again has the same body and `Idempotency-Key` header.\n\n" +
		"Failures to connect, time-outs and the statuses 408, 409, 425, 429 and 5xx are tried again, no sooner than `Retry-After`. " +
		"Any other answer but 2xx stops the run, and the next run sends the batch again.",
	Example: `
outputs:
  - http: {url: "https://billing.example.com/usage", format: cloudevents}`,
	New: func() component.Builder[component.Output] { return new(outputConfig) },
}

type outputConfig struct {
	codec.MessageWriting
	url             component.Text
	token           string
	headers         component.Map[string]
	format, refused string
	batch           int
	timeout         time.Duration
	tls             *live.TLS

	batcher codec.Batcher
}

func (c *outputConfig) Settings() []component.Setting {
	format := component.Setting{Name: "format", Into: &c.format, Default: "jsonl", OneOf: []string{"jsonl", "json", "object", "cloudevents"},
		Doc: "JSON Lines, a JSON list, one object to a request, or a batch of CloudEvents, each with a lasting `id` and the record as its `data`."}
	return slices.Concat([]component.Setting{
		{Name: "url", Into: &c.url, Main: true, Required: true, Doc: "Where to post. Messages show only its host."},
		{Name: "batch", Into: &c.batch, Default: "1000", Positive: true, Doc: "The most records in a request. A request also ends after about 1 MB."},
		{Name: "token", Into: &c.token, Doc: "Sent as `Authorization: Bearer`. Write it as `${env:NAME}`."},
		{Name: "headers", Into: &c.headers, Doc: "More headers for every request."},
		{Name: "timeout", Into: &c.timeout, Default: "30s", Positive: true, Doc: "How long a request may take."},
		{Name: "refused", Into: &c.refused, Default: "stop", OneOf: []string{"stop", "reject"},
			Doc: "What to do with a batch that is answered with 400, 413 or 422: stop the run, or reject each of its records."},
		{Name: "tls", Into: &c.tls, Doc: "The files to use for HTTPS."},
	}, c.BatchSettings(format))
}

var contentTypes = map[string]string{
	"json": "application/json", "object": "application/json", "cloudevents": "application/cloudevents-batch+json",
}

func (c *outputConfig) Build(b *component.Build) (component.Output, error) {
	target, err := url.Parse(c.url.Value)
	if err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https" {
		return component.Output{}, c.url.At.Errorf("`url` takes http://HOST/PATH or https://HOST/PATH")
	}
	if c.tls.Enabled() && target.Scheme != "https" {
		return component.Output{}, c.url.At.Errorf("with `tls`, `url` must start with https://")
	}
	if c.format == "object" {
		c.batch = 1
	}
	if c.batcher, err = c.PrepareBatches(b, c.format); err != nil {
		return component.Output{}, err
	}
	header := http.Header{"Content-Type": {cmp.Or(contentTypes[c.format], c.batcher.MediaType())}, "User-Agent": {"weir"}}
	headers := c.headers
	if c.token != "" {
		headers = append(headers, component.Entry[string]{Name: "Authorization", At: b.At, Value: "Bearer " + c.token})
	}
	for _, h := range headers {
		if strings.ContainsAny(h.Name, " :\r\n\x00") || strings.ContainsAny(h.Value, "\r\n\x00") {
			return component.Output{}, h.At.Errorf("the header %q has a line break or other character that HTTP does not allow", h.Name)
		}
		header.Set(h.Name, h.Value)
	}
	open := func(ctx context.Context, env *component.Env) (component.Sink, error) {
		secure, err := c.tls.Load(b)
		if err != nil {
			return nil, err
		}
		client := &http.Client{
			Timeout: c.timeout, Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: secure, IdleConnTimeout: time.Minute},
			// Following one could turn the POST into a GET, whose success would mean nothing.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}
		return live.OpenOutbox(ctx, env, live.Route{
			Destination: &poster{config: c, client: client, header: header},
			Name:        b.Name, Target: c.url.Value, Server: target.Scheme + "://" + target.Host,
		})
	}
	return component.Output{Open: open}, nil
}
