package storagetest

import (
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// A Proxy stands between Weir and a server on loopback, as a network that can be slow or break.
type Proxy struct {
	Address string
	// Latency is added to each round trip, in nanoseconds.
	Latency atomic.Int64
	// CutEvery, if set, breaks every connection each time that so many more bytes have passed. Passed counts them all.
	CutEvery, Passed atomic.Int64

	listener net.Listener
	mu       sync.Mutex
	open     map[net.Conn]bool
	down     bool
}

// NewProxy starts one for a server.
func NewProxy(server string) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{Address: listener.Addr().String(), listener: listener, open: map[net.Conn]bool{}}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client, server)
		}
	}()
	return p, nil
}

func (p *Proxy) serve(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	p.mu.Lock()
	down := p.down
	p.open[client] = true
	p.mu.Unlock()
	if !down {
		go p.relay(server, client)
		p.relay(client, server)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.open, client)
}

type packet struct {
	buffer *[packetSize]byte
	size   int
	due    time.Time
}

const packetSize = 128 << 10

var spareBuffers = sync.Pool{New: func() any { return new([packetSize]byte) }}

// relay delays what passes without limiting how much may be on its way.
func (p *Proxy) relay(to, from net.Conn) {
	packets := make(chan packet, 1024)
	go func() {
		defer close(packets)
		for {
			buffer := spareBuffers.Get().(*[packetSize]byte)
			size, err := from.Read(buffer[:])
			if err != nil {
				return
			}
			packets <- packet{buffer, size, time.Now().Add(time.Duration(p.Latency.Load() / 2))}
		}
	}()
	for next := range packets {
		time.Sleep(time.Until(next.due))
		passed := p.Passed.Add(int64(next.size))
		if every := p.CutEvery.Load(); every > 0 && passed%every < int64(next.size) {
			p.SetDown(false)
		}
		if _, err := to.Write(next.buffer[:next.size]); err != nil {
			_ = from.Close() // which ends the loop
		}
		spareBuffers.Put(next.buffer)
	}
	_ = to.Close() // it may be closed already
}

// SetDown breaks every connection, and says whether new ones are to be dropped.
func (p *Proxy) SetDown(down bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down = down
	for client := range p.open {
		_ = client.Close() // it may be closed already
	}
}

// Close ends the proxy.
func (p *Proxy) Close() {
	_ = p.listener.Close() // nothing depends on it
	p.SetDown(true)
}
