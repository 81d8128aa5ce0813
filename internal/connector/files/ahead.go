package files

import (
	"io"
	"regexp"
	"runtime/debug"
	"sync"

	"github.com/weir-stream/weir/internal/storage"
)

// Chunks are read in turn, so whatever is slow about getting a file's text is
// done before that: remote files are opened, and compressed ones inflated.
const (
	filesOpenedAhead   = 32
	filesInflatedAhead = 3
	aheadBlockSize     = 256 << 10
)

var compressedName = regexp.MustCompile(`(?i)\.(gz|gzip|zst|zstd)$`)

// runAhead is called just before the first waiting file is read.
func (s *source) runAhead() {
	for i, f := range s.waiting[:min(len(s.waiting), filesOpenedAhead)] {
		isNear := i <= filesInflatedAhead
		if f.opening == nil && f.isWorthOpening(isNear) {
			f.inBackground(func() { f.failure = f.open() })
		}
		if f.opening != nil && isNear && !f.warmed {
			f.warmed = true
			f.inBackground(f.warm)
		}
	}
}

func (f *file) isWorthOpening(isNear bool) bool {
	return (storage.IsRemote(f.info.Path) || isNear && f.inflatesAhead()) && !f.isPipe() && !f.past.isSurelySame(f.info)
}

// inflatesAhead is false of a small file, which would not repay the handing over.
func (f *file) inflatesAhead() bool {
	const small = 16 << 10
	return f.info.Size > small && compressedName.MatchString(f.info.Path)
}

// inBackground does some work on a file after any that was asked for before.
func (f *file) inBackground(work func()) {
	earlier, done := f.opening, make(chan struct{})
	f.opening = done
	go func() {
		defer close(done)
		if earlier != nil {
			<-earlier
		}
		work()
	}()
}

func (f *file) warm() {
	if f.failure != nil || f.text.IsSeekable() {
		return
	}
	if download, ok := f.raw.(*storage.Download); ok {
		download.Warm()
	}
	if f.inflatesAhead() {
		// Inflating is the larger part of the work, so it keeps all cores busy only if it may get about a file ahead.
		const mostAhead = 128 << 20
		budget := min(debug.SetMemoryLimit(-1)/8, mostAhead) / (filesInflatedAhead + 1)
		f.ahead = startReadAhead(f.text.Reader, max(int(budget/aheadBlockSize), 2))
		f.text.Reader = f.ahead
	}
}

// A readAhead reads a text in the background, up to some number of blocks ahead.
type readAhead struct {
	filled  chan []byte
	stopped chan struct{}
	// end is set before filled is closed.
	end error
	// rest is what is left of block.
	block, rest []byte
}

var spareBlocks = sync.Pool{New: func() any { return new([aheadBlockSize]byte) }}

func startReadAhead(text io.Reader, blocks int) *readAhead {
	a := &readAhead{filled: make(chan []byte, blocks), stopped: make(chan struct{})}
	go func() {
		defer close(a.filled)
		for a.end == nil {
			block := spareBlocks.Get().(*[aheadBlockSize]byte)[:0]
			for len(block) < cap(block) && a.end == nil {
				var n int
				n, a.end = text.Read(block[len(block):cap(block)])
				block = block[:len(block)+n]
			}
			select {
			case <-a.stopped:
				return
			default:
				a.filled <- block
			}
		}
	}()
	return a
}

func (a *readAhead) Read(p []byte) (int, error) {
	for len(a.rest) == 0 {
		recycle(a.block)
		block, more := <-a.filled
		a.block, a.rest = block, block
		if !more {
			return 0, a.end
		}
	}
	n := copy(p, a.rest)
	a.rest = a.rest[n:]
	return n, nil
}

func recycle(block []byte) {
	if block != nil {
		spareBlocks.Put((*[aheadBlockSize]byte)(block[:aheadBlockSize]))
	}
}

// close returns once the text is no longer being read.
func (a *readAhead) close() {
	close(a.stopped)
	for block := range a.filled {
		recycle(block)
	}
}
