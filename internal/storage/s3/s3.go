// Package s3 is the storage of Amazon S3, and of servers that speak its protocol.
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/storage"
)

// Spec declares the storage.
var Spec = component.Spec[component.Storage]{
	Kind:    "s3",
	Summary: "How `s3://BUCKET/KEY` paths are reached.",
	Doc: "None of these is needed: Weir takes the standard AWS settings, such as `AWS_ENDPOINT_URL`, `AWS_REGION`, `AWS_PROFILE` and a machine's own role. " +
		"A server that is not Amazon's is addressed by path. See [files on servers](../remote-files.md).",
	Example: `
s3:
  endpoint: https://storage.example.com
  access_key_id: weir
  secret_access_key: ${env:S3_SECRET}
inputs:
  - file: s3://usage/2026/*.csv.gz`,
	New: func() component.Builder[component.Storage] { return new(config) },
}

type config struct {
	endpoint             component.Text
	region               string
	keyID, secret, token string
}

func (c *config) Settings() []component.Setting {
	return []component.Setting{
		{Name: "endpoint", Into: &c.endpoint, Doc: "The URL of a server that is not Amazon's."},
		{Name: "region", Into: &c.region, Doc: "The buckets' region. The default is that of the AWS settings, or else `us-east-1`."},
		{Name: "access_key_id", Into: &c.keyID, Doc: "With `secret_access_key`, credentials in place of the process's own."},
		{Name: "secret_access_key", Into: &c.secret, Doc: "Write it as `${env:NAME}`."},
		{Name: "session_token", Into: &c.token, Doc: "For temporary credentials."},
	}
}

func (c *config) Build(b *component.Build) (component.Storage, error) {
	if (c.keyID == "") != (c.secret == "") {
		return nil, b.At.Errorf("`access_key_id` and `secret_access_key` go together")
	}
	if endpoint, err := url.Parse(c.endpoint.Value); c.endpoint.Value != "" && (err != nil || endpoint.Host == "" || endpoint.User != nil) {
		return nil, c.endpoint.At.Errorf("`endpoint` takes a URL with no password, such as https://storage.example.com")
	}
	refusal := b.Jail().Borrow(component.AWSCredentials)
	connect := sync.OnceValues(func() (*s3.Client, error) { return c.newClient(refusal == nil) })
	return func(address *url.URL) (component.Server, error) {
		switch {
		case address.User != nil || address.Port() != "":
			return nil, errors.New("a path starts with its bucket, as in s3://bucket/key; another server is named by `s3.endpoint` or AWS_ENDPOINT_URL")
		case refusal != nil && c.keyID == "":
			return nil, fmt.Errorf("%w; or give `access_key_id` and `secret_access_key` under `s3`", refusal)
		}
		return func(env *component.Env) storage.Store { return &store{env, address.Host, connect} }, nil
	}, nil
}

// newClient reads the process's own AWS settings only if it may.
func (c *config) newClient(withOwnSettings bool) (*s3.Client, error) {
	const connections = 128
	settings := aws.Config{HTTPClient: awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConns, t.MaxIdleConnsPerHost, t.ResponseHeaderTimeout = connections, connections, 5*time.Minute
	})}
	if withOwnSettings {
		var err error
		if settings, err = awsconfig.LoadDefaultConfig(context.Background(), awsconfig.WithHTTPClient(settings.HTTPClient)); err != nil {
			return nil, fmt.Errorf("the AWS settings cannot be used: %w", err)
		}
	}
	if c.keyID != "" {
		settings.Credentials = credentials.NewStaticCredentialsProvider(c.keyID, c.secret, c.token)
	}
	settings.Region, settings.Logger = cmp.Or(c.region, settings.Region, "us-east-1"), logging.Nop{}
	settings.Credentials = &explainedCredentials{CredentialsProvider: settings.Credentials}
	return s3.NewFromConfig(settings, func(o *s3.Options) {
		if c.endpoint.Value != "" {
			o.BaseEndpoint = &c.endpoint.Value
		}
		o.UsePathStyle, o.Retryer = o.BaseEndpoint != nil, aws.NopRetryer{}
		// Many other servers know none of the newer checksums.
		o.RequestChecksumCalculation, o.ResponseChecksumValidation = aws.RequestChecksumCalculationWhenRequired, aws.ResponseChecksumValidationWhenRequired
	}), nil
}

type explainedCredentials struct {
	aws.CredentialsProvider
	hasWorked atomic.Bool
}

// A credentialsError is a failure to get any credentials.
type credentialsError struct {
	cause error
	// isRenewal says that there have been some, so that their issuer may only be away.
	isRenewal bool
}

func (e credentialsError) Error() string {
	if e.isRenewal {
		return fmt.Sprintf("the AWS credentials cannot be renewed: %v", e.cause)
	}
	return fmt.Sprintf("there are no AWS credentials (%v); set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE", e.cause)
}

func (c *explainedCredentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	found, err := c.CredentialsProvider.Retrieve(ctx)
	if err != nil {
		return found, credentialsError{err, c.hasWorked.Load()}
	}
	c.hasWorked.Store(true)
	return found, nil
}
