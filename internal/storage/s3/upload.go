package s3

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/weir-stream/weir/internal/storage"
)

// An upload is a staged file: a multipart upload that has not been completed. Completing
// it both shows the file and ends the upload, which copying a hidden object would not.
// An empty file has no upload, since some servers refuse an empty part.
type upload struct {
	ID   string   `json:"id"`
	Tags []string `json:"tags"`
}

// sendPart sends a range of a file as one part, and returns its tag.
type sendPart func(ctx context.Context, c *s3.Client, id string, number int32, offset, size int64) (*string, error)

func (s *store) upload(ctx context.Context, path string, size, partSize int64, send sendPart) (upload, error) {
	const mostParts = 10_000
	partSize = max(partSize, size/mostParts+1)
	begun, err := request(ctx, s, shortRequest, func(ctx context.Context, c *s3.Client) (*s3.CreateMultipartUploadOutput, error) {
		return c.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: &s.bucket, Key: keyOf(path)})
	})
	if err != nil {
		return upload{}, err
	}
	u := upload{aws.ToString(begun.UploadId), make([]string, max((size+partSize-1)/partSize, 1))}
	offsets := make([]int64, len(u.Tags))
	for i := range offsets {
		offsets[i] = int64(i) * partSize
	}
	err = storage.EachAtOnce(offsets, func(offset int64) error {
		index := offset / partSize
		tag, err := request(ctx, s, longRequest, func(ctx context.Context, c *s3.Client) (*string, error) {
			return send(ctx, c, u.ID, int32(index+1), offset, min(partSize, size-offset))
		})
		u.Tags[index] = aws.ToString(tag)
		return err
	})
	if err != nil {
		_ = s.abort(ctx, path, u) // the first error is the one to report
	}
	return u, err
}

func (s *store) Stage(ctx context.Context, path, _ string, content *io.SectionReader) (string, error) {
	const partSize, attempts = 16 << 20, 3
	if content.Size() == 0 {
		return "{}", nil
	}
	send := func(ctx context.Context, c *s3.Client, id string, number int32, offset, size int64) (*string, error) {
		sent, err := c.UploadPart(ctx, &s3.UploadPartInput{
			Bucket: &s.bucket, Key: keyOf(path), UploadId: &id, PartNumber: &number, Body: io.NewSectionReader(content, offset, size), ContentLength: &size,
		})
		if err != nil {
			return nil, err
		}
		return sent.ETag, nil
	}
	for attempt := 1; ; attempt++ {
		u, err := s.upload(ctx, path, content.Size(), partSize, send)
		// Some servers forget their uploads when they restart.
		if !errors.Is(err, fs.ErrNotExist) || attempt == attempts {
			ticket, _ := json.Marshal(u) // it holds only text
			return string(ticket), err
		}
	}
}

func (s *store) copyInParts(ctx context.Context, file storage.Info, source, to string) error {
	const partSize = 512 << 20
	u, err := s.upload(ctx, to, file.Size, partSize, func(ctx context.Context, c *s3.Client, id string, number int32, offset, size int64) (*string, error) {
		copied, err := c.UploadPartCopy(ctx, &s3.UploadPartCopyInput{
			Bucket: &s.bucket, Key: keyOf(to), UploadId: &id, PartNumber: &number,
			CopySource: &source, CopySourceIfMatch: condition(file), CopySourceRange: new(fmt.Sprintf("bytes=%d-%d", offset, offset+size-1)),
		})
		if err != nil || copied.CopyPartResult == nil {
			return nil, err
		}
		return copied.CopyPartResult.ETag, nil
	})
	if err != nil {
		return err
	}
	return s.complete(ctx, to, u, nil)
}

func (s *store) Publish(ctx context.Context, path, ticket string, replace bool) error {
	var u upload
	if err := json.Unmarshal([]byte(ticket), &u); err != nil {
		return err
	}
	// A server may answer that a completed upload is complete, so whether it is still staged is asked first.
	switch staged, err := s.isStaged(ctx, path, u); {
	case err != nil:
		return err
	case !staged:
		return fs.ErrNotExist
	case replace:
		return s.complete(ctx, path, u, nil)
	}
	// Not every server honours the condition below.
	if _, err := s.Stat(ctx, path); err == nil {
		return fs.ErrExist
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	switch err := s.complete(ctx, path, u, new("*")); {
	case hasStatus(err, http.StatusNotImplemented):
		return s.complete(ctx, path, u, nil)
	case hasStatus(err, http.StatusPreconditionFailed):
		// What is in the way may be this very file, if an answer was lost.
		if staged, err := s.isStaged(ctx, path, u); !staged || err != nil {
			return err
		}
		return fs.ErrExist
	default:
		return err
	}
}

func (s *store) isStaged(ctx context.Context, path string, u upload) (bool, error) {
	if u.ID == "" {
		return true, nil
	}
	listed, err := request(ctx, s, shortRequest, func(ctx context.Context, c *s3.Client) (*s3.ListPartsOutput, error) {
		return c.ListParts(ctx, &s3.ListPartsInput{Bucket: &s.bucket, Key: keyOf(path), UploadId: &u.ID})
	})
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && len(listed.Parts) > 0, err
}

func (s *store) complete(ctx context.Context, path string, u upload, ifNoneMatch *string) error {
	if u.ID == "" {
		return s.Put(ctx, path, nil)
	}
	parts := new(types.CompletedMultipartUpload)
	for i := range u.Tags {
		parts.Parts = append(parts.Parts, types.CompletedPart{PartNumber: new(int32(i + 1)), ETag: &u.Tags[i]})
	}
	mayHaveArrived := false
	_, err := request(ctx, s, longRequest, func(ctx context.Context, c *s3.Client) (*s3.CompleteMultipartUploadOutput, error) {
		done, err := c.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
			Bucket: &s.bucket, Key: keyOf(path), UploadId: &u.ID, MultipartUpload: parts, IfNoneMatch: ifNoneMatch,
		})
		_, passing := classify(err)
		dial, isOfNetwork := errors.AsType[*net.OpError](err)
		mayHaveArrived = mayHaveArrived || passing != nil && (!isOfNetwork || dial.Op != "dial")
		return done, err
	})
	if mayHaveArrived && errors.Is(err, fs.ErrNotExist) {
		return nil // only the answer was lost
	}
	return err
}

func (s *store) Discard(ctx context.Context, path, ticket string) error {
	var u upload
	if err := json.Unmarshal([]byte(ticket), &u); err != nil || u.ID == "" {
		return err
	}
	return s.abort(ctx, path, u)
}

func (s *store) abort(ctx context.Context, path string, u upload) error {
	_, err := request(ctx, s, shortRequest, func(ctx context.Context, c *s3.Client) (*s3.AbortMultipartUploadOutput, error) {
		return c.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &s.bucket, Key: keyOf(path), UploadId: &u.ID})
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
