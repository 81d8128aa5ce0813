package lookup

import (
	"context"
	"io"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/storage"
)

// An unversionedStore has one file, which can be seen half written, as on SFTP.
type unversionedStore struct {
	storage.Store
	text atomic.Value
}

func (s *unversionedStore) Stat(_ context.Context, path string) (storage.Info, error) {
	return storage.Info{Path: path, Size: int64(len(s.text.Load().(string)))}, nil
}

func (s *unversionedStore) Open(context.Context, storage.Info) (storage.File, error) {
	return struct {
		io.ReaderAt
		io.Closer
	}{strings.NewReader(s.text.Load().(string)), io.NopCloser(nil)}, nil
}

func TestRenewingFetchesARemoteTableThatHasSettled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := new(unversionedStore)
		store.text.Store("k,v\na,1\n")
		rows := component.RowSource{Every: time.Hour, NewFetcher: func(*component.Env, []string) (component.Fetcher, error) {
			return &remoteFile{store: store, path: "table.csv"}, nil
		}}
		c := &config{file: "table.csv", key: pairs{{column: "k"}}, fields: pairs{{column: "v"}}}
		f, err := c.newFollower(&component.Build{Log: slog.New(slog.DiscardHandler), Live: true}, rows)
		if err != nil {
			t.Fatal(err)
		}
		stop, err := f.Start(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		defer stop()
		expect := func(when, want string) {
			f.renew(t.Context())
			table := f.current(func(string) {}).(*table)
			at, _ := table.inForce([]byte("a"), xxh3.HashString("a"), record.Time(0))
			if value, _ := table.values(at).Next(); value.String() != want {
				t.Errorf("%s: the value is %s, not %s", when, value, want)
			}
		}
		store.text.Store("k,v\na,2")
		time.AfterFunc(remoteLookEvery/2, func() { store.text.Store("k,v\na,25\n") })
		expect("while it is being written", "1")
		expect("once it has settled", "25")
	})
}
