package remote

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
	"sync"

	"github.com/weir-stream/weir/internal/component"
)

// TLS is a client's `tls` setting. A nil one is off.
type TLS struct {
	enabled       bool
	ca, cert, key string
}

// Settings declares what `tls` takes.
func (t *TLS) Settings() []component.Setting {
	return []component.Setting{
		{Name: "enabled", Into: &t.enabled, Main: true, Default: "true", Doc: "`tls: true` trusts the system's authorities."},
		{Name: "ca", Into: &t.ca, Doc: "A PEM file of the authorities to trust, in place of the system's."},
		{Name: "cert", Into: &t.cert, Doc: "A PEM file with the certificate to present."},
		{Name: "key", Into: &t.key, Doc: "A PEM file with that certificate's private key."},
	}
}

// Enabled reports whether the user asked for TLS.
func (t *TLS) Enabled() bool { return t != nil && t.enabled }

// Load reads the files that the setting names. It returns nil if TLS is off.
func (t *TLS) Load(b *component.Build) (*tls.Config, error) {
	if !t.Enabled() {
		return nil, nil
	}
	config := new(tls.Config)
	if t.ca != "" {
		authorities, err := os.ReadFile(b.Path(t.ca))
		if err != nil {
			return nil, b.At.Errorf("cannot read `tls.ca`: %v", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, b.At.Errorf("%s holds no PEM certificate", t.ca)
		}
	}
	if t.cert != "" || t.key != "" {
		current, err := WatchKeyPair(b, t.cert, t.key)
		if err != nil {
			return nil, err
		}
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return current(), nil }
	}
	return config, nil
}

// WatchKeyPair reads a certificate and its key. Its result gives them for a handshake, and reads them again when the files have changed.
func WatchKeyPair(b *component.Build, cert, key string) (current func() *tls.Certificate, _ error) {
	if cert == "" || key == "" {
		return nil, b.At.Errorf("cannot use `tls.cert` and `tls.key`: give both")
	}
	p := &keyPair{certPath: b.Path(cert), keyPath: b.Path(key)}
	if err := p.load(); err != nil {
		return nil, b.At.Errorf("cannot use `tls.cert` and `tls.key`: %v", err)
	}
	return func() *tls.Certificate {
		p.mu.Lock()
		defer p.mu.Unlock()
		_ = p.load() // while only one file has been replaced, the old pair still serves
		return p.pair
	}, nil
}

type keyPair struct {
	certPath, keyPath string

	mu        sync.Mutex
	cert, key []byte
	pair      *tls.Certificate
}

func (p *keyPair) load() error {
	cert, certErr := os.ReadFile(p.certPath)
	key, keyErr := os.ReadFile(p.keyPath)
	if err := cmp.Or(certErr, keyErr); err != nil || p.pair != nil && bytes.Equal(cert, p.cert) && bytes.Equal(key, p.key) {
		return err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err == nil {
		p.cert, p.key, p.pair = cert, key, &pair
	}
	return err
}

func isUntrusted(err error) bool {
	_, ok := errors.AsType[*tls.CertificateVerificationError](err)
	return ok
}
