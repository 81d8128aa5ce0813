package storage

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
)

// A Download is a remote file that is fetched in blocks, several at once. It fetches
// further ahead the longer a run of blocks is read in order, so it suits both a
// file that is read from start to end and one whose columns are read side by side.
type Download struct {
	file File
	size int64
	stop context.CancelFunc

	mu       sync.Mutex
	blocks   map[int64]*block
	clock    int64
	fetching sync.WaitGroup
}

const (
	// BlockSize is the least that one request asks for.
	BlockSize = 1 << 20
	// A long run is asked for so many blocks at a time, since a server may have much to do for each request.
	longRange = 8
	mostAhead = 4 * longRange
	mostHeld  = mostAhead + 2*longRange
)

// A request fetches some blocks into one buffer.
type request struct {
	buffer *[]byte
	err    error
	ready  chan struct{}
	// unread counts the blocks that may still be read.
	unread int64
}

type block struct {
	*request
	data []byte
	// run counts the blocks just before it that were read, and used is when it last was, or was asked for.
	run, used int64
	readers   int
}

// spareBuffers has a pool for each of the usual sizes of request.
var spareBuffers = map[int]*sync.Pool{BlockSize: {}, longRange * BlockSize: {}}

func newBuffer(size int) *[]byte {
	if pool := spareBuffers[size]; pool != nil {
		if spare, ok := pool.Get().(*[]byte); ok {
			return spare
		}
	}
	return new(make([]byte, size))
}

// OpenDownload opens a file. Nothing is fetched until it is read.
func OpenDownload(ctx context.Context, store Store, info Info) (*Download, error) {
	ctx, stop := context.WithCancel(ctx)
	file, err := store.Open(ctx, info)
	if err != nil {
		stop()
		return nil, err
	}
	return &Download{file: file, size: info.Size, stop: stop, blocks: map[int64]*block{}}, nil
}

// Warm says that the file will be read in order, and starts fetching the rest of its first range.
func (d *Download) Warm() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if first := d.blocks[0]; first != nil {
		first.run = longRange
		d.fetchAfter(0, longRange-1)
	}
}

// ReadAt implements io.ReaderAt.
func (d *Download) ReadAt(p []byte, offset int64) (n int, _ error) {
	for n < len(p) {
		if offset >= d.size {
			return n, io.EOF
		}
		index := offset / BlockSize
		b := d.acquire(index)
		<-b.ready
		if b.err != nil {
			return n, b.err
		}
		copied := copy(p[n:], b.data[offset%BlockSize:])
		n, offset = n+copied, offset+int64(copied)
		d.release(index, b, offset%BlockSize == 0 && offset < d.size)
	}
	return n, nil
}

// WriteTo writes the whole file.
func (d *Download) WriteTo(w io.Writer) (written int64, _ error) {
	if d.size > BlockSize {
		d.mu.Lock()
		d.request(0, longRange)
		d.blocks[0].run = longRange
		d.mu.Unlock()
	}
	for written < d.size {
		index := written / BlockSize
		b := d.acquire(index)
		<-b.ready
		if b.err != nil {
			return written, b.err
		}
		n, err := w.Write(b.data)
		written += int64(n)
		if err != nil {
			return written, err
		}
		d.release(index, b, written < d.size)
	}
	return written, nil
}

func (d *Download) acquire(index int64) *block {
	d.mu.Lock()
	defer d.mu.Unlock()
	b := d.fetch(index)
	b.readers++
	d.fetchAfter(index, min(4*b.run, mostAhead))
	return b
}

// release forgets a block that has been read to its end, and takes that for the sign of a run.
func (d *Download) release(index int64, b *block, isFinished bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	b.readers--
	if !isFinished || d.blocks[index] != b {
		return
	}
	delete(d.blocks, index)
	d.fetch(index + 1).run = b.run + 1
	if b.readers == 0 {
		b.unread--
	}
	if pool := spareBuffers[len(*b.buffer)]; pool != nil && b.unread == 0 {
		pool.Put(b.buffer)
	}
}

// fetchAfter fetches only as many blocks as there is room for. No request crosses the end of a long range, and in a long run each reaches it.
func (d *Download) fetchAfter(index, count int64) {
	for next := index + 1; next <= index+count && next*BlockSize < d.size; next++ {
		blocks := longRange - next%longRange
		if count < 2*longRange {
			blocks = min(blocks, index+count+1-next)
		}
		switch {
		case d.blocks[next] != nil:
		case len(d.blocks)+int(blocks) > mostHeld:
			return
		default:
			d.request(next, blocks)
		}
	}
}

func (d *Download) fetch(index int64) *block {
	if d.blocks[index] == nil {
		if len(d.blocks) >= mostHeld {
			d.evict()
		}
		d.request(index, 1)
	}
	d.clock++
	d.blocks[index].used = d.clock
	return d.blocks[index]
}

func (d *Download) request(first, blocks int64) {
	offset := first * BlockSize
	r := &request{buffer: newBuffer(int(min(blocks*BlockSize, d.size-offset))), ready: make(chan struct{})}
	for data := range slices.Chunk(*r.buffer, BlockSize) {
		d.clock++
		d.blocks[first+r.unread] = &block{request: r, data: data, used: d.clock}
		r.unread++
	}
	d.fetching.Go(func() {
		defer close(r.ready)
		switch n, err := d.file.ReadAt(*r.buffer, offset); {
		case n == len(*r.buffer):
		case errors.Is(err, io.EOF):
			r.err = ErrChanged
		default:
			r.err = err
		}
	})
}

func (d *Download) evict() {
	oldest := int64(-1)
	for index, b := range d.blocks {
		if oldest < 0 || b.used < d.blocks[oldest].used {
			oldest = index
		}
	}
	delete(d.blocks, oldest)
}

// Close gives up what is being fetched.
func (d *Download) Close() error {
	d.stop()
	d.fetching.Wait()
	return d.file.Close()
}
