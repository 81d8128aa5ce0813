package kafka

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/twmb/franz-go/pkg/kgo"
)

// An inflater bounds what the client decompresses between two polls. Brokers
// limit a fetch by its compressed size, which may be a thousandth of that.
// The client keeps the batches before one that is refused, and fetches the rest again.
type inflater struct {
	kgo.Decompressor
	// largest is the most that one batch may take in memory.
	largest int

	mu sync.Mutex
	// allowed is how much may be taken before the next poll. The batch that goes past it is kept.
	allowed, taken, compressed int
}

const (
	// mostInflated is what the partitions' queues may take, beyond a batch or so for each.
	mostInflated = 32 << 20
	// A fetch asks for these many compressed bytes, unless they turn out to be too many.
	usualFetch, usualPartitionFetch, leastFetch = 1 << 20, 256 << 10, 4 << 10
)

var errEnoughInflated = errors.New("enough has been decompressed for now")

func newInflater(memory int64, options []kgo.Opt) (*inflater, error) {
	largest := 1 << 30
	if memory > 0 {
		largest = int(min(max(memory/3, LargestBatch), 1<<30))
	}
	// Only a client makes a decompressor that has a limit. This one has ended before it can connect.
	ended, end := context.WithCancel(context.Background())
	end()
	maker, err := kgo.NewClient(append(options, kgo.WithContext(ended), kgo.MaxDecompressBatchBytes(largest))...)
	if err != nil {
		return nil, err
	}
	defer maker.Close()
	return &inflater{Decompressor: maker.OptValue(kgo.WithDecompressor).(kgo.Decompressor), largest: largest, allowed: mostInflated / 2}, nil
}

func (f *inflater) Decompress(src []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.taken >= f.allowed {
		return nil, errEnoughInflated
	}
	batch, err := f.Decompressor.Decompress(src, codec)
	size := len(batch) + messageOverhead*countMessages(batch)
	if size > f.largest {
		return nil, kgo.ErrMaxDecompress
	}
	f.taken, f.compressed = f.taken+size, f.compressed+len(src)
	return batch, err
}

// countMessages walks a batch, in which each message has its length first.
func countMessages(batch []byte) (count int) {
	for {
		length, width := binary.Varint(batch)
		if length <= 0 || length > int64(len(batch)-width) {
			return count
		}
		batch, count = batch[width+int(length):], count+1
	}
}

// renew is called after each poll, with the size of what waits to be read, and returns how much to fetch next.
func (f *inflater) renew(queued, least int) (fetchSize int32) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.allowed = min(max(mostInflated-queued, least), mostInflated/2)
	size := usualFetch
	if f.taken > 0 {
		// What is fetched and not decompressed is wasted, so this aims a little low.
		size = min(max(f.allowed*3/4*f.compressed/f.taken, leastFetch), usualFetch)
	}
	f.taken, f.compressed = 0, 0
	return int32(size)
}

func (f *inflater) tooLarge(batch *kgo.ErrDecompressTooLarge) error {
	return fmt.Errorf("the compressed batch at offset %d takes over %s once it is decoded; raise --memory, of which a batch may take a third, up to 1 GiB",
		batch.Offset, humanize.IBytes(uint64(f.largest)))
}
