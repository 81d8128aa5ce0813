package http

import (
	"crypto/subtle"
	"net/http"
	"strings"

	"github.com/weir-stream/weir/internal/component"
)

// access is who may post to an input.
type access struct {
	token   *component.Text
	basic   *login
	signing *signing
}

func (a *access) settings() []component.Setting {
	return []component.Setting{
		{Name: "token", Into: &a.token,
			Doc: "What senders must give as `Authorization: Bearer`. Write it as `${env:NAME}`. Any address but loopback needs this, `basic` or `hmac`."},
		{Name: "basic", Into: &a.basic, Doc: "What senders must give as `Authorization: Basic`. With `token` too, either will do."},
		{Name: "hmac", Into: &a.signing, Doc: "How senders must sign each request."},
	}
}

type login struct {
	user     string
	password component.Text
}

func (l *login) Settings() []component.Setting {
	return []component.Setting{
		{Name: "user", Into: &l.user, Required: true, Doc: "The user's name."},
		{Name: "password", Into: &l.password, Required: true, Doc: "Write it as `${env:NAME}`."},
	}
}

func (a *access) isOpen() bool { return a.token == nil && a.basic == nil && a.signing == nil }

func (a *access) check() error {
	switch {
	case a.token != nil && a.token.Value == "":
		return a.token.At.Errorf("`token` is empty")
	case a.basic != nil && a.basic.password.Value == "":
		return a.basic.password.At.Errorf("`password` is empty")
	case a.signing != nil:
		return a.signing.prepare()
	}
	return nil
}

// admit looks at the headers. A signature is checked later, with the body.
func (a *access) admit(request *http.Request) *answer {
	same := func(given, want string) bool { return subtle.ConstantTimeCompare([]byte(given), []byte(want)) == 1 }
	scheme, token, _ := strings.Cut(request.Header.Get("Authorization"), " ")
	user, password, isBasic := request.BasicAuth()
	switch {
	case a.token != nil && strings.EqualFold(scheme, "Bearer") && same(token, a.token.Value):
		return nil
	case a.basic != nil && (!isBasic || !same(user+":"+password, a.basic.user+":"+a.basic.password.Value)):
		return refusal(http.StatusUnauthorized, "give this input's user and password as Authorization: Basic")
	case a.basic == nil && a.token != nil:
		return refusal(http.StatusUnauthorized, "give this input's token as Authorization: Bearer TOKEN")
	// Any page that a user opens could post to a loopback address, or with a password that the browser remembers.
	case a.signing == nil && request.Header.Get("Origin") != "":
		return refusal(http.StatusForbidden, "requests from web pages are taken only with a token or a signature")
	}
	return nil
}

// challenge adds the ways to sign in to an answer of 401.
func (a *access) challenge(header http.Header) {
	if a.basic != nil {
		header.Add("WWW-Authenticate", `Basic realm="weir", charset="UTF-8"`)
	}
	if a.token != nil {
		header.Add("WWW-Authenticate", "Bearer")
	}
}
