package format

import (
	"context"

	"github.com/weir-stream/weir/internal/component"
)

// An Opener is a MessageWriter that has something to do before its first message, such as to agree on a schema.
type Opener interface {
	// Open is called for each run of an output, and may wait until ctx ends.
	Open(ctx context.Context, env *component.Env) error
}

// Single is the Batcher of a format whose messages cannot be joined, so that each has a request of its own. It is the media type.
type Single string

// MediaType implements Batcher.
func (s Single) MediaType() string { return string(s) }

// AppendBatch implements Batcher.
func (Single) AppendBatch(dst []byte, messages [][]byte) []byte { return append(dst, messages[0]...) }

// IsSingle tells it from the Batchers that join messages.
func (Single) IsSingle() {}
