package live

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"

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
		pair, err := LoadKeyPair(b, t.cert, t.key)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// LoadKeyPair reads a certificate and its key.
func LoadKeyPair(b *component.Build, cert, key string) (pair tls.Certificate, err error) {
	if cert == "" || key == "" {
		err = errors.New("give both")
	} else if pair, err = tls.LoadX509KeyPair(b.Path(cert), b.Path(key)); err == nil {
		return pair, nil
	}
	return pair, b.At.Errorf("cannot use `tls.cert` and `tls.key`: %v", err)
}

func isUntrusted(err error) bool {
	_, ok := errors.AsType[*tls.CertificateVerificationError](err)
	return ok
}
