package kafka

import (
	"context"
	"fmt"
	"sync"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/twmb/franz-go/pkg/sasl/aws"

	"github.com/weir-stream/weir/internal/remote"
)

// ownAWSKeys returns a source of the process's own credentials, from wherever AWS's tools would find them. It renews those that expire.
func ownAWSKeys() func(context.Context) (aws.Auth, error) {
	load := sync.OnceValues(func() (sdk.Config, error) { return config.LoadDefaultConfig(context.Background()) })
	return func(ctx context.Context) (aws.Auth, error) {
		settings, err := load()
		if err != nil {
			return aws.Auth{}, remote.Permanentf("cannot read the AWS settings: %w", err)
		}
		keys, err := settings.Credentials.Retrieve(ctx)
		if err != nil {
			return aws.Auth{}, fmt.Errorf("found no AWS credentials: %w", err)
		}
		return aws.Auth{AccessKey: keys.AccessKeyID, SecretKey: keys.SecretAccessKey, SessionToken: keys.SessionToken, UserAgent: "weir"}, nil
	}
}
