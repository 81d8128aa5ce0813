package s3

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/remote"
	"github.com/weir-stream/weir/internal/storage"
)

// A store is one bucket.
type store struct {
	env     *component.Env
	bucket  string
	connect func() (*s3.Client, error)
}

func keyOf(path string) *string {
	_, rest := storage.Split(path)
	return new(strings.TrimPrefix(rest, "/"))
}

func (s *store) infoOf(key string, size *int64, modified *time.Time, tag *string) storage.Info {
	// A listing may give fractions of a second, which a header cannot.
	at := aws.ToTime(modified).Truncate(time.Second)
	return storage.Info{Path: "s3://" + s.bucket + "/" + key, Size: aws.ToInt64(size), Modified: at, Changed: at, Version: strings.Trim(aws.ToString(tag), `"`)}
}

// condition returns the header that holds a request to one version of a file.
func condition(file storage.Info) *string {
	if file.Version == "" {
		return nil
	}
	return new(`"` + file.Version + `"`)
}

// List implements storage.Store. A folder that has nothing is the same as one that is not there.
func (s *store) List(ctx context.Context, dir string, filter storage.Filter) (found []storage.Info, _ error) {
	folder := strings.TrimPrefix(strings.TrimSuffix(*keyOf(dir), "/")+"/", "/")
	add := func(info storage.Info) {
		// Tools make an empty object with a folder's own name, to show the folder.
		if name := strings.TrimPrefix(*keyOf(info.Path), folder); name != "" && name != "." && name != ".." && filter.Takes(name) {
			found = append(found, info)
		}
	}
	input := &s3.ListObjectsV2Input{Bucket: &s.bucket, Prefix: new(folder + filter.Prefix), Delimiter: new("/")}
	for more := true; more; {
		page, err := request(ctx, s, shortRequest, func(ctx context.Context, c *s3.Client) (*s3.ListObjectsV2Output, error) {
			return c.ListObjectsV2(ctx, input)
		})
		if err != nil {
			return nil, err
		}
		for _, object := range page.Contents {
			add(s.infoOf(aws.ToString(object.Key), object.Size, object.LastModified, object.ETag))
		}
		for _, prefix := range page.CommonPrefixes {
			add(storage.Info{Path: "s3://" + s.bucket + "/" + strings.TrimSuffix(aws.ToString(prefix.Prefix), "/"), Type: fs.ModeDir})
		}
		input.ContinuationToken, more = page.NextContinuationToken, aws.ToBool(page.IsTruncated)
		if more && aws.ToString(page.NextContinuationToken) == "" {
			return nil, errors.New("the server gave part of a listing, and no way to ask for the rest")
		}
	}
	slices.SortFunc(found, func(a, b storage.Info) int { return cmp.Compare(a.Path, b.Path) })
	return found, nil
}

func (s *store) Stat(ctx context.Context, path string) (storage.Info, error) {
	key := keyOf(path)
	if *key == "" {
		return storage.Info{Path: path, Type: fs.ModeDir}, nil
	}
	head, err := request(ctx, s, shortRequest, func(ctx context.Context, c *s3.Client) (*s3.HeadObjectOutput, error) {
		return c.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &s.bucket, Key: key})
	})
	if err != nil {
		return storage.Info{}, err
	}
	return s.infoOf(*key, head.ContentLength, head.LastModified, head.ETag), nil
}

func (s *store) Open(ctx context.Context, file storage.Info) (storage.File, error) {
	return object{ctx, s, file}, nil
}

// An object is one version of a file, which is read by ranges.
type object struct {
	ctx   context.Context
	store *store
	info  storage.Info
}

func (o object) ReadAt(p []byte, offset int64) (n int, _ error) {
	wanted := p[:max(min(int64(len(p)), o.info.Size-offset), 0)]
	var flaw error
	_, err := request(o.ctx, o.store, shortRequest, func(ctx context.Context, c *s3.Client) (any, error) {
		if n == len(wanted) {
			return nil, nil
		}
		// An attempt goes on from where the last was cut off.
		from := offset + int64(n)
		got, err := c.GetObject(ctx, &s3.GetObjectInput{
			Bucket: &o.store.bucket, Key: keyOf(o.info.Path), Range: new(fmt.Sprintf("bytes=%d-%d", from, offset+int64(len(wanted))-1)),
		})
		if err != nil {
			return nil, err
		}
		defer got.Body.Close()
		if flaw = o.check(got, from); flaw != nil {
			return nil, nil
		}
		more, err := io.ReadFull(got.Body, wanted[n:])
		n += more
		if err != nil {
			return nil, remote.Postponed{Err: err, Progressed: more > 0}
		}
		return nil, nil
	})
	if err = cmp.Or(err, flaw); err == nil && n < len(p) {
		return n, io.EOF
	}
	return n, err
}

// check makes sure that an answer is the part that was asked for, of the version that was found.
func (o object) check(got *s3.GetObjectOutput, from int64) error {
	span := aws.ToString(got.ContentRange)
	switch tag := strings.Trim(aws.ToString(got.ETag), `"`); {
	case tag != "" && o.info.Version != "" && tag != o.info.Version:
		return storage.ErrChanged
	case span == "" && from > 0 || span != "" && !strings.HasPrefix(span, fmt.Sprintf("bytes %d-", from)):
		return errors.New("the server does not give the part of a file that is asked for")
	case span != "" && !strings.HasSuffix(span, fmt.Sprint("/", o.info.Size)):
		return storage.ErrChanged
	}
	return nil
}

func (object) Close() error { return nil }

func (s *store) Put(ctx context.Context, path string, content []byte) error {
	_, err := request(ctx, s, shortRequest, func(ctx context.Context, c *s3.Client) (*s3.PutObjectOutput, error) {
		return c.PutObject(ctx, &s3.PutObjectInput{Bucket: &s.bucket, Key: keyOf(path), Body: bytes.NewReader(content)})
	})
	return err
}

// Move implements storage.Store, by copying. A file that is put in the place of this one meanwhile stays.
func (s *store) Move(ctx context.Context, file storage.Info, to string) error {
	err := s.onVersion(ctx, file, func(file storage.Info) error { return s.copy(ctx, file, to) })
	if err == nil {
		err = s.onVersion(ctx, file, func(file storage.Info) error { return s.delete(ctx, file) })
	}
	if errors.Is(err, storage.ErrChanged) {
		return nil
	}
	return err
}

// onVersion makes a request that must be of one version of a file. Some servers lack
// such conditions, or misjudge them for a file that came in parts, so a refusal is checked.
func (s *store) onVersion(ctx context.Context, file storage.Info, act func(storage.Info) error) error {
	if err := act(file); !errors.Is(err, storage.ErrChanged) && !hasStatus(err, http.StatusNotImplemented) {
		return err
	}
	switch now, err := s.Stat(ctx, file.Path); {
	case errors.Is(err, fs.ErrNotExist), err == nil && now.Version != file.Version:
		return storage.ErrChanged
	case err != nil:
		return err
	}
	file.Version = ""
	return act(file)
}

func (s *store) copy(ctx context.Context, file storage.Info, to string) error {
	const largestCopy = 5 << 30
	source := (&url.URL{Path: s.bucket + "/" + *keyOf(file.Path)}).EscapedPath()
	source = strings.ReplaceAll(source, "+", "%2B") // which the server would take for a space
	if file.Size > largestCopy {
		return s.copyInParts(ctx, file, source, to)
	}
	_, err := request(ctx, s, longRequest, func(ctx context.Context, c *s3.Client) (*s3.CopyObjectOutput, error) {
		return c.CopyObject(ctx, &s3.CopyObjectInput{Bucket: &s.bucket, Key: keyOf(to), CopySource: &source, CopySourceIfMatch: condition(file)})
	})
	return err
}

func (s *store) Remove(ctx context.Context, path string) error {
	return s.delete(ctx, storage.Info{Path: path})
}

func (s *store) delete(ctx context.Context, file storage.Info) error {
	_, err := request(ctx, s, shortRequest, func(ctx context.Context, c *s3.Client) (*s3.DeleteObjectOutput, error) {
		return c.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &s.bucket, Key: keyOf(file.Path), IfMatch: condition(file)})
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
