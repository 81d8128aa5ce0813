package files

import (
	"context"
	"io"
	"sync"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
)

// A pump reads a pipe in the background, so that reading it never waits.
type pump struct {
	mu      sync.Mutex
	drained *sync.Cond
	text    []byte
	taken   int
	err     error
}

const pumpSize = 1 << 20

func startPump(ctx context.Context, open func() (io.ReadCloser, error), reading *codec.Reading, wake func()) *pump {
	p := new(pump)
	p.drained = sync.NewCond(&p.mu)
	context.AfterFunc(ctx, func() { p.end(component.ErrNotYet) })
	go func() {
		defer wake()
		p.end(p.fill(open, reading, wake))
	}()
	return p
}

func (p *pump) end(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err == nil {
		p.err = err
	}
	p.drained.Signal()
}

func (p *pump) fill(open func() (io.ReadCloser, error), reading *codec.Reading, wake func()) error {
	raw, err := open()
	if err != nil {
		return err
	}
	defer raw.Close()
	text, err := reading.Unpack(raw)
	if err != nil {
		return err
	}
	defer text.Close()
	for buf := make([]byte, pumpSize/4); err == nil; {
		var n int
		n, err = text.Read(buf)
		p.mu.Lock()
		for len(p.text)-p.taken >= pumpSize && p.err == nil {
			p.drained.Wait()
		}
		if p.taken > 0 {
			p.text, p.taken = p.text[:copy(p.text, p.text[p.taken:])], 0
		}
		p.text = append(p.text, buf[:n]...)
		if p.err != nil {
			err = p.err
		}
		p.mu.Unlock()
		wake()
	}
	return err
}

func (p *pump) Read(into []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	n := copy(into, p.text[p.taken:])
	p.taken += n
	p.drained.Signal()
	switch {
	case n > 0:
		return n, nil
	case p.err != nil:
		return 0, p.err
	}
	return 0, component.ErrNotYet
}
