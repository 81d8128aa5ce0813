package live

import (
	"crypto/tls"
	"errors"
	"net/http"
	"net/url"
	"time"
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
