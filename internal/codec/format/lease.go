package format

import "sync/atomic"

// A Lease keeps a file open for the chunks that may still read it. A nil one does nothing.
type Lease struct {
	holders atomic.Int32
	end     func()
}

// NewLease returns a lease that the caller holds. It calls end when nobody does.
func NewLease(end func()) *Lease {
	l := &Lease{end: end}
	l.Hold()
	return l
}

// Hold adds a holder.
func (l *Lease) Hold() {
	if l != nil {
		l.holders.Add(1)
	}
}

// Release removes one.
func (l *Lease) Release() {
	if l != nil && l.holders.Add(-1) == 0 {
		l.end()
	}
}

// IsLent reports whether a chunk that holds the input's Lease may read its File.
func (in *Input) IsLent() bool { return in.Lease != nil && in.spool == nil }
