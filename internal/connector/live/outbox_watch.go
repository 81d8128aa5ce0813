package live

import (
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/remote"
)

// watchEvery is how often a destination is asked whether it is still there.
const watchEvery = 3 * time.Second

// watch keeps the health true while there is nothing to send. It holds nothing
// up: a server that is away matters to the pipeline only once it is owed something.
func (o *outbox) watch(pinger Pinger) {
	look := func() (err error) {
		o.using.Lock()
		defer o.using.Unlock()
		if o.ctx.Err() != nil {
			return o.ctx.Err()
		}
		if o.away || pinger.Ping(o.ctx) != nil {
			o.replaced = true
			_, err = o.Connect(o.ctx, Stream{ID: o.stream, Inherited: o.inherited})
		}
		o.away = err != nil
		return err
	}
	for component.Sleep(o.ctx, watchEvery) {
		_ = remote.Retry(o.ctx, o.env, o.Server, look) // what needs a person stops the next delivery
	}
}

// Close cuts the watch short only if it is using the destination, which may otherwise take its leave.
func (o *outbox) Close() error {
	if !o.using.TryLock() {
		o.end()
		o.using.Lock()
	}
	defer o.using.Unlock()
	defer o.end()
	return o.Destination.Close()
}
