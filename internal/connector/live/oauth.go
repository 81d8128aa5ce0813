package live

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/remote"
)

// OAuth is the `oauth` setting: how to get tokens with OAuth 2's client credentials.
type OAuth struct {
	tokenURL         component.Text
	clientID, secret string
	scopes           []string
	parameters       component.Map[string]
	tls              *remote.TLS
}

// Settings declares what `oauth` takes.
func (o *OAuth) Settings() []component.Setting {
	return []component.Setting{
		{Name: "token_url", Into: &o.tokenURL, Required: true, Doc: "Where tokens are issued."},
		{Name: "client_id", Into: &o.clientID, Required: true, Doc: "The client's id."},
		{Name: "client_secret", Into: &o.secret, Required: true, Doc: "Write it as `${env:NAME}`."},
		{Name: "scope", Into: &o.scopes, Doc: "One scope to ask for, or several."},
		{Name: "parameters", Into: &o.parameters, Doc: "More for the request, such as `audience`."},
		{Name: "tls", Into: &o.tls, Doc: "The files to use for HTTPS to the issuer."},
	}
}

// Check is called from Build. A nil setting is sound.
func (o *OAuth) Check() error {
	if o == nil {
		return nil
	}
	_, err := remote.ParseWebURL("token_url", o.tokenURL, o.tls)
	return err
}

// Tokens gives an access token, and gets another when it is about to expire. It is safe for any goroutine.
type Tokens struct {
	issuer string
	fetch  func(context.Context) (*oauth2.Token, error)

	mu    sync.Mutex
	token *oauth2.Token
}

// Open asks for no token yet.
func (o *OAuth) Open(b *component.Build) (*Tokens, error) {
	issuer, err := remote.ParseWebURL("token_url", o.tokenURL, o.tls)
	if err != nil {
		return nil, err
	}
	secure, err := o.tls.Load(b)
	if err != nil {
		return nil, err
	}
	config := &clientcredentials.Config{ClientID: o.clientID, ClientSecret: o.secret, TokenURL: o.tokenURL.Value, Scopes: o.scopes, EndpointParams: url.Values{}}
	for _, parameter := range o.parameters {
		config.EndpointParams.Set(parameter.Name, parameter.Value)
	}
	client := remote.NewHTTPClient(secure, 15*time.Second)
	return &Tokens{issuer: issuer.Host, fetch: func(ctx context.Context) (*oauth2.Token, error) {
		defer client.CloseIdleConnections()
		return config.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	}}, nil
}

// Get returns an error that is Permanent if the issuer refuses the client.
func (t *Tokens) Get(ctx context.Context) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.token.Valid() {
		return t.token.AccessToken, nil
	}
	token, err := t.fetch(ctx)
	// The library's own message has the whole answer, which may echo the secret.
	switch refusal, refused := errors.AsType[*oauth2.RetrieveError](err); {
	case err == nil:
		t.token = token
		return token.AccessToken, nil
	case !refused:
		return "", fmt.Errorf("cannot get a token from %s: %w", t.issuer, remote.WithoutURL(err))
	case remote.IsPassing(refusal.Response.StatusCode):
		return "", fmt.Errorf("cannot get a token from %s: the answer was %d", t.issuer, refusal.Response.StatusCode)
	default:
		return "", remote.Permanentf("%s refused a token with %d %.40q; check the settings under `oauth`", t.issuer, refusal.Response.StatusCode, refusal.ErrorCode)
	}
}

// Forget has the next Get ask for a new token, because this one was refused.
func (t *Tokens) Forget() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.token = nil
}
