package lookup

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-stream/weir/internal/component"
)

// A follower keeps a table that is on a server up to date. It fetches in the background, so no record waits for the server.
type follower struct {
	holder
	*config
	rows    component.RowSource
	fetcher component.Fetcher
	link    *component.Link
	log     *slog.Logger
	live    bool

	// next is a new table that no worker has yet taken, and failures counts the faulty ones that none has reported.
	next     atomic.Pointer[table]
	failures atomic.Int64
	// flaw is what is wrong with the rows that were last fetched, and loadTime how long they took to load.
	flaw     error
	loadTime time.Duration

	// asks takes a request to fetch now, which is closed when that is done.
	asks chan chan struct{}

	// starting guards users, which counts the runs that have started it, and stop.
	starting sync.Mutex
	users    int
	stop     func()
	running  atomic.Bool
	// outcome has the result of the latest fetch, and fresh is when the rows in use were last known to be the server's.
	outcome component.Link
	fresh   atomic.Pointer[time.Time]
}

func (c *config) newFollower(b *component.Build, rows component.RowSource) (f *follower, err error) {
	env := component.DetachedEnv(b.Log)
	f = &follower{config: c, rows: rows, link: env.Link, log: b.Log, live: b.Live, asks: make(chan chan struct{})}
	f.refresh = f.takeNext
	if f.live {
		f.lookNow = f.fetchNow
	}
	var keys []string
	for _, p := range c.key {
		keys = append(keys, p.column)
	}
	f.fetcher, err = rows.NewFetcher(env, keys)
	return f, err
}

// learnColumns loads the table while the pipeline is built, since its columns are the step's fields.
func (f *follower) learnColumns(b *component.Build) error {
	defer f.fetcher.Disconnect()
	asked := time.Now()
	content, err := f.fetcher.Fetch(context.Background())
	if err != nil {
		return err
	}
	if err := f.defaultFields(bytes.NewReader(content), b.Schema); err != nil {
		return err
	}
	return f.adopt(content, asked)
}

// adopt takes the result of a fetch.
func (f *follower) adopt(content []byte, asked time.Time) error {
	f.loadTime = 0
	if content != nil {
		began := time.Now()
		t, err := f.load(bytes.NewReader(content))
		f.flaw, f.loadTime = err, time.Since(began)
		switch {
		case f.flaw != nil:
			f.failures.Add(1)
		case !f.table.CompareAndSwap(nil, t):
			f.next.Store(t)
		}
		f.stale.Store(true)
	}
	if f.flaw == nil {
		f.fresh.Store(&asked)
	}
	return f.flaw
}

func (f *follower) takeNext(count func(figure string)) {
	f.stale.Store(false)
	for range f.failures.Swap(0) {
		count("failed reloads")
	}
	if t := f.next.Swap(nil); t != nil {
		count("reloads")
		f.table.Store(t)
	}
}

func (f *follower) update(ctx context.Context) error {
	asked := time.Now()
	content, err := f.fetcher.Fetch(ctx)
	if err != nil {
		return err
	}
	return f.adopt(content, asked)
}

// Start implements component.Service.
func (f *follower) Start(ctx context.Context) (stop func(), _ error) {
	f.starting.Lock()
	defer f.starting.Unlock()
	if f.users == 0 {
		if err := f.begin(ctx); err != nil {
			return nil, fmt.Errorf("the table %s: %w", f.name, err)
		}
	}
	f.users++
	return f.leave, nil
}

func (f *follower) begin(ctx context.Context) error {
	f.running.Store(true)
	f.stop = func() {}
	if fresh := f.fresh.Load(); fresh == nil || time.Since(*fresh) > f.rows.Every {
		if err := f.update(ctx); err != nil {
			f.end()
			return err
		}
	}
	f.outcome.Set(component.Connected)
	if !f.live {
		f.fetcher.Disconnect()
		return nil
	}
	following, cancel := context.WithCancel(context.Background())
	var done sync.WaitGroup
	done.Go(func() { f.follow(following) })
	f.stop = func() {
		cancel()
		done.Wait()
	}
	return nil
}

func (f *follower) leave() {
	f.starting.Lock()
	defer f.starting.Unlock()
	f.users--
	if f.users == 0 {
		f.end()
	}
}

func (f *follower) end() {
	f.stop()
	f.fetcher.Disconnect()
	f.running.Store(false)
}

func (f *follower) follow(ctx context.Context) {
	const longestAfterFailure = 10 * time.Second
	var told string
	for {
		// A large table that keeps changing must leave time for the records.
		pause := max(f.rows.Every, 2*f.loadTime)
		if told != "" {
			pause = min(pause, longestAfterFailure)
		}
		done := make(chan struct{})
		select {
		case <-ctx.Done():
			return
		case done = <-f.asks:
		case <-time.After(pause):
		}
		switch err := f.update(ctx); {
		case ctx.Err() != nil:
		case err == nil:
			told = ""
			f.outcome.Set(component.Connected)
		case err.Error() != told:
			told = err.Error()
			f.outcome.Fail("the table "+f.name, err)
			f.log.Warn("the lookup table cannot be renewed, so the last good one stays", "table", f.name, "error", err)
		}
		close(done)
	}
}

// fetchNow does not wait for a server that is known to be away.
func (f *follower) fetchNow(ctx context.Context) {
	if !f.running.Load() || f.link.Health().State == component.Retrying {
		return
	}
	done := make(chan struct{})
	select {
	case f.asks <- done:
	case <-ctx.Done():
	}
	select {
	case <-done:
	case <-ctx.Done():
	}
}

// Health implements component.Service.
func (f *follower) Health() component.Health {
	if !f.running.Load() {
		return component.Health{}
	}
	health := f.outcome.Health()
	// The link knows of a failure while the fetch is still trying.
	if link := f.link.Health(); health.State == "" || link.State == component.Retrying {
		health = link
	}
	health.Fresh = f.fresh.Load()
	return health
}
