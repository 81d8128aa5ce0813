package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"time"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"

	"github.com/weir-stream/weir/internal/remote"
	"github.com/weir-stream/weir/internal/storage"
)

// How long one attempt may take before its connection is taken for dead.
const (
	shortRequest = time.Minute
	longRequest  = 15 * time.Minute
)

// A refusal is a server's answer that trying again will not change.
type refusal struct {
	status        int
	code, message string
}

func (r refusal) Error() string {
	if r.code == "NotFound" {
		return "there is no such file, or no such bucket"
	}
	return fmt.Sprintf("%s (%d %s)", cmp.Or(r.message, http.StatusText(r.status)), r.status, r.code)
}

func (r refusal) Is(target error) bool {
	switch target {
	case fs.ErrNotExist:
		return r.status == http.StatusNotFound && r.code != "NoSuchBucket"
	case storage.ErrChanged:
		return r.status == http.StatusPreconditionFailed || r.status == http.StatusRequestedRangeNotSatisfiable
	}
	return false
}

func hasStatus(err error, status int) bool {
	r, ok := errors.AsType[refusal](err)
	return ok && r.status == status
}

// passingCodes come with statuses that are otherwise final.
var passingCodes = []string{"RequestTimeout", "SlowDown", "OperationAborted", "ConditionalRequestConflict", "IncompleteBody"}

// request makes a request until it succeeds or is refused.
func request[T any](ctx context.Context, s *store, limit time.Duration, attempt func(context.Context, *s3.Client) (T, error)) (result T, final error) {
	client, err := s.connect()
	if err != nil {
		return result, err
	}
	err = remote.Retry(ctx, s.env, "s3://"+s.bucket, func() (err error) {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		result, err = attempt(ctx, client)
		final, err = classify(err)
		return err
	})
	return result, cmp.Or(err, final)
}

// classify returns an error as one that is final, or as one that may pass.
func classify(err error) (final, passing error) {
	if missing, ok := errors.AsType[credentialsError](err); ok && missing.isRenewal {
		return nil, missing
	} else if ok {
		return missing, nil
	}
	if unsent, ok := errors.AsType[*smithy.OperationError](err); ok && !errors.As(err, new(*awshttp.ResponseError)) {
		if !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, context.Canceled) {
			return unsent.Err, nil // the request could not even be made
		}
	}
	response, answered := errors.AsType[*awshttp.ResponseError](err)
	if !answered {
		return nil, err
	}
	answer, hasCode := errors.AsType[smithy.APIError](err)
	if !hasCode {
		return nil, response.Err
	}
	r := refusal{response.HTTPStatusCode(), answer.ErrorCode(), answer.ErrorMessage()}
	if region := response.Response.Header.Get("X-Amz-Bucket-Region"); region != "" && (r.status == http.StatusMovedPermanently || r.status == http.StatusBadRequest) {
		r.message = "the bucket is in " + region + "; set AWS_REGION, or `region` under `s3`"
	}
	// The answer to a HEAD has no words of the server's own.
	if r.code == "Forbidden" {
		r.message = "access is refused; check the keys, and that they may list the bucket and read its objects"
	}
	isFinal := r.status >= 300 && r.status < 500 && r.status != http.StatusTooManyRequests && r.status != http.StatusRequestTimeout
	if isFinal && !slices.Contains(passingCodes, r.code) || r.status == http.StatusNotImplemented {
		return r, nil
	}
	return nil, r
}
