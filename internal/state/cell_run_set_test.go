package state

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// set gives a cell a value, or deletes it.
func (r *rig) set(key []byte, value component.Value) {
	s, name := r.shardOf(key), cellName{key: string(key)}
	s.Cell(key, component.Sub{}).Value = value
	s.Settle(nil, 0, 0)
	s.Sweep(0)
	r.now.cells[name] = component.Cell{Value: value, Due: component.NoTimer}
	if value == nil {
		delete(r.now.cells, name)
	}
}

func (r *rig) setAll(value component.Value) {
	for number := range r.keys {
		r.set(r.key(number), value)
	}
}

func (r *rig) runFiles() []string { return must(filepath.Glob(filepath.Join(r.dir, runsDir, "*")))(r) }

func packedRig(t *testing.T, seed uint64) *rig {
	r := durableRig(t, seed)
	for range 5 {
		r.batch(1000)
		r.commit(true)
	}
	r.step.runs.merges.Wait()
	if len(r.runFiles()) == 0 {
		t.Fatal("no run is a file")
	}
	return r
}

func TestABulkCommitIsPacked(t *testing.T) {
	r := durableRig(t, 1)
	r.keys = 5 * leastPacked
	r.setAll(text("a value"))
	r.commit(false)
	stored := 0
	check(t, r.store.scan(nil, nil, func(_, _ []byte) (bool, error) {
		stored++
		return true, nil
	}))
	if stored > 5 {
		t.Errorf("Pebble has %d keys", stored)
	}
	r.reopen()
	r.checkStored()
}

func TestRunsStayFewAndLeaveTheDisk(t *testing.T) {
	r := durableRig(t, 2)
	for round := range 300 {
		for number := range 1 + round%7*20 {
			r.set(r.key((round*37+number)%r.keys), text(fmt.Sprintf("%0100d", round)))
		}
		r.commit(round == 0)
		r.step.runs.merges.Wait()
		runs, keys := r.step.runs.runs(), int64(0)
		for _, run := range runs {
			keys += run.keys
		}
		if len(runs) > 3*fanIn || keys > int64(mostVersions*r.keys) {
			t.Fatalf("after %d commits %d runs have %d keys", round, len(runs), keys)
		}
	}
	r.checkStored()
	r.setAll(nil)
	r.commit(false)
	check(t, r.store.Tidy(true))
	if runs, files := r.step.runs.runs(), r.runFiles(); len(runs)+len(files) > 0 {
		t.Errorf("an empty step has %d runs and the files %v", len(runs), files)
	}
}

func TestEachViewIsOfOneCommitWhileRunsAreMerged(t *testing.T) {
	r := durableRig(t, 3)
	r.setAll(text("first"))
	r.commit(true)
	var done atomic.Bool
	var reader sync.WaitGroup
	defer reader.Wait()
	defer done.Store(true)
	reader.Go(func() {
		for !done.Load() {
			names, cells, err := cellsOf(r.store, nil, nil)
			if err == nil {
				err = r.store.Backup(io.Discard)
			}
			if err != nil || len(names) != r.keys || slices.ContainsFunc(names, func(n cellName) bool { return cells[n] != cells[names[0]] }) {
				t.Errorf("a view has %d cells, or those of two commits: %v", len(names), err)
				return
			}
		}
	})
	for round := range 40 {
		r.setAll(text(fmt.Sprint(round)))
		r.commit(round%5 == 0)
	}
}

func TestHotCellsOutliveAnEviction(t *testing.T) {
	r := durableRig(t, 4)
	r.setAll(text("cold"))
	r.commit(true)
	use := func(number int) {
		items, key := make([]Item, 1), r.key(number)
		items[0].Set(nil, 0, key, Hash(key), component.Sub{})
		r.shardOf(key).Resolve(items)
	}
	for number := range r.keys + 10 {
		use(number % r.keys)
	}
	for _, want := range []int{10, 0} {
		r.commit(true)
		held := 0
		for _, s := range r.step.Shards {
			held += s.Held()
		}
		if held != want {
			t.Errorf("%d cells are in memory, want %d", held, want)
		}
		for number := 10; number < r.keys; number++ {
			use(number)
		}
	}
}

func TestDamageToARunIsNeverReadAsState(t *testing.T) {
	for name, damage := range map[string]func(path string, content []byte) error{
		"page":    func(path string, content []byte) error { content[20] ^= 1; return os.WriteFile(path, content, 0o600) },
		"trailer": func(path string, c []byte) error { c[len(c)-9] ^= 1; return os.WriteFile(path, c, 0o600) },
		"cut":     func(path string, content []byte) error { return os.WriteFile(path, content[:len(content)/2], 0o600) },
		"missing": func(path string, _ []byte) error { return os.Remove(path) },
	} {
		r := packedRig(t, 5)
		check(t, r.store.Close())
		path := r.runFiles()[0]
		check(t, damage(path, must(os.ReadFile(path))(t)))
		r.store = must(Open(r.dir, r.options))(t)
		timersErr := r.store.scanTable(stepPrefix("step"), timerTable, nil, nil, func(tableRow) (bool, error) { return true, nil })
		for _, err := range []error{timersErr, r.store.Backup(io.Discard)} {
			if err == nil || !strings.Contains(err.Error(), "is damaged") {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
}

func TestFilesThatNoListNamesAreRemoved(t *testing.T) {
	r := packedRig(t, 6)
	want := r.runFiles()
	check(t, r.store.Close())
	check(t, os.WriteFile(r.store.runPath(7), []byte("half a run"), 0o600))
	r.open()
	if got := r.runFiles(); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	c := r.store.NewCommit()
	c.DeleteStep("step")
	check(t, c.Apply())
	r.committed = model{}
	r.reopen()
	r.checkStored()
	if got := r.runFiles(); len(got) > 0 {
		t.Errorf("a deleted step has left %v", got)
	}
}

func TestAPurgedKeyIsInNoFile(t *testing.T) {
	r := packedRig(t, 7)
	secret := record.AppendKeyPart(nil, record.Text("Zsecret"))
	for _, value := range []component.Value{text("Zsecret 1"), text("Zsecret 2"), nil} {
		r.set(secret, value)
		r.batch(1000)
		r.commit(true)
	}
	r.reopen()
	mentions := func(stored []byte) bool { return bytes.Contains(stored, []byte("Zsecret")) }
	if steps, _, err := r.store.Search(mentions); err != nil || len(steps) != 1 {
		t.Fatalf("the search found %v: %v", steps, err)
	}
	c := r.store.NewCommit()
	must(r.store.View("step", texts).Purge(c, mentions, nil))(t)
	check(t, c.Apply())
	check(t, r.store.Rewrite(Graft{}))
	// An open database deletes its obsolete files in the background.
	check(t, r.store.Close())
	check(t, filepath.WalkDir(r.dir, func(path string, file fs.DirEntry, err error) error {
		if err == nil && !file.IsDir() && mentions(must(os.ReadFile(path))(t)) {
			t.Errorf("%s has the key", path)
		}
		return err
	}))
	r.open()
	r.checkStored()
}

func TestRunsGoThroughASnapshotAndAGraft(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	r := packedRig(t, 8)
	var snapshot bytes.Buffer
	check(t, r.store.Snapshot(&snapshot))
	want := r.committed
	r.batch(1000)
	r.commit(true)
	scratch := must(Scratch(r.options))(t)
	check(t, scratch.Load(&snapshot))
	check(t, r.store.Rewrite(Graft{From: scratch, Steps: []string{"step"}}))
	check(t, scratch.Close())
	r.committed = want
	r.reopen()
	r.checkStored()
	r.work()
}

func TestABufferGivesTheLastChangeToEachKeyInOrder(t *testing.T) {
	random, b, want := rand.New(rand.NewPCG(9, 9)), new(runBuffer), map[string]string{}
	for i := range 20_000 {
		key := fmt.Sprintf("%c%.*s%x%.*s", "tv"[i%2], random.IntN(3)*11, "a head that many keys share", random.IntN(3000), 14+random.IntN(2), strings.Repeat("\x00", 15))
		want[key] = strings.Repeat("x", i%200)
		b.add([]byte(key), []byte(want[key]))
	}
	var content bytes.Buffer
	w := &runWriter{run: &cellRun{filtered: filtered{filter: newFilter(len(want))}}, out: &content, pageSize: cellPageSize}
	check(t, b.writeTo(w))
	check(t, w.finish())
	run := &cellRun{runHeader: w.run.runHeader, content: bytes.NewReader(content.Bytes())}
	check(t, run.readTrailer())
	c := &cursor{pages: pageScanner{run: run}}
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if !c.advance() || string(c.key) != key || string(c.value) != want[key] || run.pageOf(c.key, 0) != c.pages.page-1 {
			t.Fatalf("got %q on page %d (%v), want %q", c.key, c.pages.page-1, c.err(), key)
		}
	}
	if c.advance() {
		t.Errorf("%q is too many", c.key)
	}
}

func FuzzPage(f *testing.F) {
	f.Add([]byte("one\ntwo\n\ntwenty-two"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var r pageReader
		for r.reset(data); r.next(); {
			continue // no bytes may make it panic
		}
		var w pageWriter
		keys := bytes.Split(data, []byte("\n"))
		for _, key := range keys {
			w.add(key, key)
		}
		r = pageReader{rest: w.data}
		for _, key := range keys {
			if !r.next() || !bytes.Equal(r.key, key) || !bytes.Equal(r.value, key) {
				t.Fatalf("got %q and %q, want %q", r.key, r.value, key)
			}
		}
	})
}
