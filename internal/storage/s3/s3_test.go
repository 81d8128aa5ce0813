package s3

import (
	"context"
	"errors"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
)

func TestOnlyCredentialsThatHaveWorkedAreWaitedFor(t *testing.T) {
	var failure error
	provider := &explainedCredentials{CredentialsProvider: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{}, failure
	})}
	retrieve := func(with error) (final, passing error) {
		failure = with
		_, err := provider.Retrieve(t.Context())
		return classify(err)
	}
	away := errors.New("the issuer is away")
	if final, passing := retrieve(away); final == nil || passing != nil {
		t.Errorf("at first: final %v, passing %v", final, passing)
	}
	if err := errors.Join(retrieve(nil)); err != nil {
		t.Fatal(err)
	}
	if final, passing := retrieve(away); final != nil || passing == nil {
		t.Errorf("on renewal: final %v, passing %v", final, passing)
	}
}
