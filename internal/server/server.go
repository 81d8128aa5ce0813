// Package server serves a fleet of pipelines over HTTP: the API, metrics and the console.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/server/fleet"
)

// DefaultAddress is where a server listens unless it is told otherwise.
const DefaultAddress = "127.0.0.1:7171"

// Options says how to listen, and whom to answer.
type Options struct {
	// Address is HOST:PORT. With no host it is on loopback.
	Address string
	// Home is the folder whose .weir holds the token.
	Home   string
	NoAuth bool
	// Hosts are the names, besides localhost and IP addresses, by which the server may be reached.
	Hosts           []string
	TLSCert, TLSKey string
	// RequestTimeout bounds every request but a tail. The default is 30 s.
	RequestTimeout time.Duration
	Version        string
	Log            *slog.Logger
}

// Limits on a request.
const (
	maxBodySize    = 4 << 20
	maxHeaderSize  = 64 << 10
	requestTimeout = 30 * time.Second
)

// A Server has an address from the start, and answers once it is given a fleet.
type Server struct {
	options  Options
	listener net.Listener
	guard    guard
	// madeToken says that the token is not the operator's own, so they must be shown it.
	madeToken bool
	http      *http.Server
	hangUp    context.CancelFunc
}

// Listen checks the options and takes the address.
func Listen(options Options) (_ *Server, err error) {
	address, err := resolve(options.Address)
	if err != nil {
		return nil, err
	}
	timeout := cmp.Or(options.RequestTimeout, requestTimeout)
	options.RequestTimeout = timeout
	s := &Server{options: options, guard: guard{hosts: options.Hosts}}
	if host, _, err := net.SplitHostPort(options.Address); err == nil {
		s.guard.hosts = append([]string{host}, options.Hosts...)
	}
	secure, err := options.loadTLS()
	switch {
	case err != nil:
		return nil, err
	case options.NoAuth && !address.IP.IsLoopback():
		return nil, component.Usagef("--no-auth is only for a loopback address, and %s is not one", options.Address)
	case secure == nil && !address.IP.IsLoopback():
		options.Log.Warn("the token will cross the network in the clear; add --tls-cert and --tls-key, or put a proxy in front")
	}
	s.guard.open = options.NoAuth
	if !options.NoAuth {
		if s.guard.token, s.madeToken, err = ensureToken(options.Home); err != nil {
			return nil, err
		}
	}
	if s.listener, err = net.ListenTCP("tcp", address); err != nil {
		return nil, fmt.Errorf("cannot listen: %w", err)
	}
	requests, hangUp := context.WithCancel(context.Background())
	s.hangUp, s.http = hangUp, &http.Server{
		TLSConfig: secure, MaxHeaderBytes: maxHeaderSize, ReadHeaderTimeout: timeout / 6, ReadTimeout: timeout,
		WriteTimeout: 2 * timeout, IdleTimeout: 4 * timeout,
		BaseContext: func(net.Listener) context.Context { return requests },
		ErrorLog:    slog.NewLogLogger(options.Log.Handler(), slog.LevelWarn),
	}
	return s, nil
}

func resolve(address string) (*net.TCPAddr, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = "", address
	}
	if host == "" {
		host = "127.0.0.1"
	}
	resolved, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, component.Usagef("--listen takes HOST:PORT or a port, such as %s, not %q", DefaultAddress, address)
	}
	return resolved, nil
}

func (o Options) loadTLS() (*tls.Config, error) {
	if o.TLSCert == "" && o.TLSKey == "" {
		return nil, nil
	}
	pair, err := tls.LoadX509KeyPair(o.TLSCert, o.TLSKey)
	if err != nil {
		return nil, component.Usagef("cannot use --tls-cert and --tls-key: %v", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}}, nil
}

// URL is how to reach the server from this machine.
func (s *Server) URL() string {
	scheme, address := "http://", s.listener.Addr().(*net.TCPAddr).AddrPort()
	if s.options.TLSCert != "" {
		scheme = "https://"
	}
	if address.Addr().Unmap().IsUnspecified() {
		address = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), address.Port())
	}
	return scheme + address.String()
}

// Link opens the console. A token in it is in the fragment, which browsers do not send.
func (s *Server) Link() string {
	if s.madeToken {
		return s.URL() + "/#token=" + s.guard.token
	}
	return s.URL() + "/"
}

// Serve answers requests until Close.
func (s *Server) Serve(pipelines *fleet.Fleet) (err error) {
	s.http.Handler = s.guard.protect(routes(pipelines, s.options, s.madeToken), s.options.Log)
	if s.options.TLSCert != "" {
		err = s.http.ServeTLS(s.listener, "", "")
	} else {
		err = s.http.Serve(s.listener)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// Close ends tails and queries, and gives other requests a moment.
func (s *Server) Close() {
	s.hangUp()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close() // the requests that are left are being cut off
	}
	_ = s.listener.Close() // Shutdown has done so, unless Serve was never called
}
