package remote

import (
	"crypto/tls"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/weir-stream/weir/internal/component"
)

// NewHTTPClient returns a client that follows no redirect: one could turn a POST into a GET, whose success would mean nothing.
func NewHTTPClient(secure *tls.Config, timeout time.Duration) *http.Client {
	return &http.Client{
		Timeout: timeout, Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: secure, IdleConnTimeout: time.Minute},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// IsPassing reports whether an HTTP status says that the same request may succeed later.
func IsPassing(status int) bool {
	return status >= 500 || status == http.StatusRequestTimeout || status == http.StatusTooEarly || status == http.StatusTooManyRequests
}

// WithoutURL leaves out a request's address, whose path or query may be a secret.
func WithoutURL(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}

// ParseWebURL checks a setting that names an HTTP or HTTPS address.
func ParseWebURL(setting string, text component.Text, tls *TLS) (*url.URL, error) {
	u, err := url.Parse(text.Value)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, text.At.Errorf("`%s` takes http://HOST/PATH or https://HOST/PATH", setting)
	}
	if tls.Enabled() && u.Scheme != "https" {
		return nil, text.At.Errorf("with `tls`, `%s` must start with https://", setting)
	}
	return u, nil
}
