package lookup

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/record"
)

func TestReloadsOnlyGoodSettledTables(t *testing.T) {
	path := filepath.Join(t.TempDir(), "table.csv")
	write := func(text string, age time.Duration) {
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, time.Time{}, time.Now().Add(-age)); err != nil {
			t.Fatal(err)
		}
	}
	write("k,v\na,1\n", time.Hour)
	w := &watcher{config: &config{file: path, key: pairs{{column: "k"}}, fields: pairs{{column: "v"}}}, log: slog.New(slog.DiscardHandler), live: true}
	if err := w.start(nil); err != nil {
		t.Fatal(err)
	}
	expect := func(when, want string) {
		w.stale.Store(true)
		table := w.current(func(string) {}).(*table)
		at, found := table.inForce([]byte("a"), xxh3.HashString("a"), record.Time(0))
		if value, _ := table.values(at).Next(); !found || value.String() != want {
			t.Fatalf("%s: the value is not %s", when, want)
		}
	}
	write("k,v\na,2", -settleTime/2)
	expect("while it is being written", "1")
	write("k,v\na,25\n", time.Minute)
	expect("once it has settled", "25")
	write("k,v\na,3\na,4\n", time.Minute)
	expect("when it is faulty", "25")
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	expect("when it is gone", "25")
	write("k,v\na,5\n", time.Minute)
	expect("when it is back", "5")
}
