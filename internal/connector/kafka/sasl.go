package kafka

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/aws"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/live"
)

// credentials is the `sasl` setting.
type credentials struct {
	mechanism, user, password          string
	token, tokenFile                   string
	oauth                              *live.OAuth
	extensions                         component.Map[string]
	accessKey, secretKey, sessionToken string

	mu sync.Mutex
	// built is shared by all of the component's clients, and so are its tokens.
	built sasl.Mechanism
}

const (
	bearer = "oauthbearer"
	iam    = "aws-msk-iam"
)

func (c *credentials) Settings() []component.Setting {
	return []component.Setting{
		{Name: "mechanism", Into: &c.mechanism, Required: true, OneOf: []string{"plain", "scram-sha-256", "scram-sha-512", bearer, iam}, Doc: "The one that the brokers offer."},
		{Name: "user", Into: &c.user, Doc: "For `plain` and `scram`: the user's name."},
		{Name: "password", Into: &c.password, Doc: "Write it as `${env:NAME}`."},
		{Name: "oauth", Into: &c.oauth, Doc: "For `oauthbearer`: get tokens with OAuth 2's client credentials."},
		{Name: "token", Into: &c.token, Doc: "For `oauthbearer`: a token that does not change."},
		{Name: "token_file", Into: &c.tokenFile, Doc: "For `oauthbearer`: a file with the token, which is read for each connection."},
		{Name: "extensions", Into: &c.extensions, Doc: "For `oauthbearer`: more to tell the brokers, such as Confluent's `logicalCluster`."},
		{Name: "access_key", Into: &c.accessKey, Doc: "For `aws-msk-iam`: the id of an access key. The default is the process's own AWS credentials."},
		{Name: "secret_key", Into: &c.secretKey, Doc: "That key's secret. Write it as `${env:NAME}`."},
		{Name: "session_token", Into: &c.sessionToken, Doc: "The token of a temporary key."},
	}
}

// check refuses settings that do not go with the mechanism. It reads no file.
func (c *credentials) check(b *component.Build) error {
	if c == nil {
		return nil
	}
	var given []string
	for _, s := range c.Settings()[1:] {
		if text, ok := s.Into.(*string); ok && *text != "" || s.Name == "oauth" && c.oauth != nil {
			given = append(given, s.Name)
		}
	}
	is := func(names ...string) bool { return slices.Equal(given, names) }
	switch {
	case c.mechanism != bearer && len(c.extensions) > 0:
		return b.At.Errorf("`extensions` are for the mechanism %s", bearer)
	case c.mechanism == bearer && !is("oauth") && !is("token") && !is("token_file"):
		return b.At.Errorf("the mechanism %s takes just one of `oauth`, `token` and `token_file`", bearer)
	case c.mechanism == iam && is():
		if err := b.Jail().Borrow(component.AWSCredentials); err != nil {
			return b.At.Errorf("give `access_key` and `secret_key`: %v", err)
		}
	case c.mechanism == iam && !is("access_key", "secret_key") && !is("access_key", "secret_key", "session_token"):
		return b.At.Errorf("the mechanism %s takes `access_key`, `secret_key` and perhaps `session_token`, or none of them", iam)
	case c.mechanism != bearer && c.mechanism != iam && !is("user", "password"):
		return b.At.Errorf("the mechanism %s takes `user` and `password`", c.mechanism)
	}
	if c.tokenFile != "" {
		c.tokenFile = b.Path(c.tokenFile)
	}
	return c.oauth.Check()
}

func (c *credentials) open(b *component.Build) (_ sasl.Mechanism, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.built == nil {
		c.built, err = c.build(b)
	}
	return c.built, err
}

func (c *credentials) build(b *component.Build) (sasl.Mechanism, error) {
	switch auth := (scram.Auth{User: c.user, Pass: c.password}); c.mechanism {
	case "scram-sha-256":
		return auth.AsSha256Mechanism(), nil
	case "scram-sha-512":
		return auth.AsSha512Mechanism(), nil
	case bearer:
		return c.buildBearer(b)
	case iam:
		return c.buildIAM(), nil
	}
	return plain.Auth{User: c.user, Pass: c.password}.AsMechanism(), nil
}

func (c *credentials) buildBearer(b *component.Build) (sasl.Mechanism, error) {
	next := func(context.Context) (string, error) { return c.token, nil }
	if c.oauth != nil {
		tokens, err := c.oauth.Open(b)
		if err != nil {
			return nil, err
		}
		next = tokens.Get
	} else if c.tokenFile != "" {
		next = func(context.Context) (string, error) {
			text, err := os.ReadFile(c.tokenFile)
			return strings.TrimSpace(string(text)), err
		}
	}
	extensions := map[string]string{}
	for _, extension := range c.extensions {
		extensions[extension.Name] = extension.Value
	}
	return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
		token, err := next(ctx)
		return oauth.Auth{Token: token, Extensions: extensions}, err
	}), nil
}

func (c *credentials) buildIAM() sasl.Mechanism {
	if c.accessKey != "" {
		return aws.Auth{AccessKey: c.accessKey, SecretKey: c.secretKey, SessionToken: c.sessionToken, UserAgent: "weir"}.AsManagedStreamingIAMMechanism()
	}
	return aws.ManagedStreamingIAM(ownAWSKeys())
}
