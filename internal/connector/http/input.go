// Package http receives and sends records over HTTP.
package http

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/live"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/remote"
)

// Input declares the `http` input.
var Input = component.Spec[component.Input]{
	Kind:    "http",
	Summary: "Takes records that are posted to it.",
	Doc: "A body is a JSON object, a list of them, JSON Lines or CloudEvents (structured, batched or binary), and may be gzipped. " +
		"The answer comes once the records are committed. A request that is sent again with the same `Idempotency-Key` header counts once.",
	Example: `
inputs:
  - http: 127.0.0.1:8080`,
	New: func() component.Builder[component.Input] { return new(inputConfig) },
}

type inputConfig struct {
	codec.MessageReading
	listen, path component.Text
	access
	tls      *certificate
	maxSize  component.Size
	keepKeys time.Duration

	schema *record.Schema
}

type certificate struct{ cert, key string }

func (c *certificate) Settings() []component.Setting {
	return []component.Setting{
		{Name: "cert", Into: &c.cert, Required: true, Doc: "A PEM file with the server's certificate."},
		{Name: "key", Into: &c.key, Required: true, Doc: "A PEM file with its private key."},
	}
}

func (c *inputConfig) Settings() []component.Setting {
	return slices.Concat([]component.Setting{
		{Name: "listen", Into: &c.listen, Main: true, Default: "127.0.0.1:8080", Doc: "`host:port`, or a port on this machine's loopback address."},
		{Name: "path", Into: &c.path, Doc: "The only path that takes records. The default is any."},
	}, c.settings(), []component.Setting{
		{Name: "tls", Into: &c.tls, Doc: "The files with which to serve HTTPS."},
		{Name: "max_size", Into: &c.maxSize, Default: "16MiB", Positive: true, Doc: "The largest body, once it is decompressed."},
		{Name: "keep_keys", Into: &c.keepKeys, Default: "24h", Positive: true, Doc: "How long an `Idempotency-Key` is remembered."},
	}, c.MessageReading.Settings())
}

func (c *inputConfig) Build(b *component.Build) (component.Input, error) {
	c.schema = b.Schema
	address := c.listen.Value
	if !strings.Contains(address, ":") {
		address = "127.0.0.1:" + address
	}
	host, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = net.LookupPort("tcp", port)
	}
	switch {
	case err != nil:
		return component.Input{}, c.listen.At.Errorf("`listen` takes HOST:PORT or a port, not %q", c.listen.Value)
	case c.isOpen() && host != "localhost" && !net.ParseIP(host).IsLoopback():
		return component.Input{}, c.listen.At.Errorf("other machines can reach %s, so it needs a `token`, such as \"${env:WEIR_TOKEN}\", or `basic` or `hmac`", address)
	case c.path.Value != "" && c.path.Value[0] != '/':
		return component.Input{}, c.path.At.Errorf("`path` starts with /")
	case c.maxSize > 1<<30:
		return component.Input{}, b.At.Errorf("`max_size` can be at most 1GiB")
	}
	if err := c.check(); err != nil {
		return component.Input{}, err
	}
	open := func(ctx context.Context, env *component.Env) ([]component.Source, error) {
		var secure *tls.Config
		if c.tls != nil {
			current, err := remote.WatchKeyPair(b, c.tls.cert, c.tls.key)
			if err != nil {
				return nil, err
			}
			secure = &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return current(), nil }}
		}
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return nil, fmt.Errorf("input %s: %w", b.Name, err)
		}
		env.Log.Info("listening", "address", listener.Addr().String())
		if secure != nil {
			listener = tls.NewListener(listener, secure)
		}
		return []component.Source{newReceiver(ctx, c, env, live.ClaimIdentity(env, b.Name, address+c.path.Value), listener)}, nil
	}
	return component.Input{Open: open, Live: true}, c.Prepare(b, codec.Channel{})
}
