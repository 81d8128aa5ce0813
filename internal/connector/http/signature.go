package http

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/weir-stream/weir/internal/component"
)

// signing is the `hmac` setting: how senders sign their requests.
type signing struct {
	secrets              []component.Text
	scheme, header, hash string
	tolerance            time.Duration

	keys [][]byte
}

func (s *signing) Settings() []component.Setting {
	return []component.Setting{
		{Name: "secret", Into: &s.secrets, Required: true, Doc: "Write it as `${env:NAME}`. While it is being changed, list both."},
		{Name: "scheme", Into: &s.scheme, Default: "body", OneOf: []string{"body", "stripe", "standard"},
			Doc: "[What is signed](../http.md#signatures): the body alone, or the body and a time as by Stripe or by Standard Webhooks."},
		{Name: "header", Into: &s.header, Doc: "The header that has the signature. The default is `X-Signature`, or the scheme's own."},
		{Name: "hash", Into: &s.hash, Default: "sha256", OneOf: []string{"sha1", "sha256", "sha512"}, Doc: "The hash function."},
		{Name: "tolerance", Into: &s.tolerance, Default: "5m", Positive: true, Doc: "How far from now a signed time may be."},
	}
}

var (
	hashes           = map[string]func() hash.Hash{"sha1": sha1.New, "sha256": sha256.New, "sha512": sha512.New}
	signatureHeaders = map[string]string{"body": "X-Signature", "stripe": "Stripe-Signature", "standard": "Webhook-Signature"}
)

func (s *signing) prepare() error {
	s.header, s.keys = cmp.Or(s.header, signatureHeaders[s.scheme]), nil
	for _, secret := range s.secrets {
		key := []byte(secret.Value)
		if s.scheme == "standard" {
			var err error
			if key, err = base64.StdEncoding.DecodeString(strings.TrimPrefix(secret.Value, "whsec_")); err != nil {
				return secret.At.Errorf("with `scheme: standard`, `secret` is whsec_ and then base64")
			}
		}
		if len(key) == 0 {
			return secret.At.Errorf("`secret` is empty")
		}
		s.keys = append(s.keys, key)
	}
	return nil
}

// A signature is one request's, and is checked once the body has been written to it as it was sent.
type signature struct {
	io.Writer
	// sums has one for each key.
	sums   []hash.Hash
	claims []string
}

func (s *signing) begin(header http.Header, now time.Time) (*signature, *answer) {
	var at, prefix string
	var claims []string
	switch given := header.Get(s.header); s.scheme {
	case "stripe":
		for item := range strings.SplitSeq(given, ",") {
			switch name, value, _ := strings.Cut(strings.TrimSpace(item), "="); name {
			case "t":
				at, prefix = value, value+"."
			case "v1":
				claims = append(claims, value)
			}
		}
	case "standard":
		at = header.Get("Webhook-Timestamp")
		prefix = header.Get("Webhook-Id") + "." + at + "."
		for item := range strings.FieldsSeq(given) {
			if value, ok := strings.CutPrefix(item, "v1,"); ok {
				claims = append(claims, value)
			}
		}
	default:
		claims = strings.Fields(strings.TrimPrefix(given, s.hash+"="))
	}
	if len(claims) == 0 {
		return nil, refusal(http.StatusUnauthorized, "the request has no signature in %s", s.header)
	}
	seconds, err := strconv.ParseInt(at, 10, 64)
	if s.scheme != "body" && (err != nil || now.Sub(time.Unix(seconds, 0)).Abs() > s.tolerance) {
		return nil, refusal(http.StatusUnauthorized, "the signed time is missing, or over %s from now", s.tolerance)
	}
	signed, writers := &signature{claims: claims}, []io.Writer(nil)
	for _, key := range s.keys {
		sum := hmac.New(hashes[s.hash], key)
		signed.sums, writers = append(signed.sums, sum), append(writers, sum)
	}
	signed.Writer = io.MultiWriter(writers...)
	_, _ = io.WriteString(signed, prefix) // a hash takes everything
	return signed, nil
}

func (s *signature) holds() bool {
	for _, sum := range s.sums {
		want := sum.Sum(nil)
		for _, claim := range s.claims {
			if hmac.Equal([]byte(strings.ToLower(claim)), hex.AppendEncode(nil, want)) || hmac.Equal([]byte(claim), base64.StdEncoding.AppendEncode(nil, want)) {
				return true
			}
		}
	}
	return false
}
