package state

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/record"
)

type text string

func (t text) AppendState(dst []byte) []byte { return record.AppendBytes(dst, []byte(t)) }

type textCodec struct{}

func (textCodec) Decode(_ component.Sub, r *record.Reader) (component.Value, error) {
	return text(r.Bytes()), nil
}

func (textCodec) Describe(dst, _ []byte, _ component.Sub, _ component.Value) []byte { return dst }

var texts = &component.Keyed{Contents: component.Contents{Codec: textCodec{}}}

type cellName struct {
	key string
	id  int64
}

func (a cellName) compare(b cellName) int {
	return cmp.Or(strings.Compare(a.key, b.key), cmp.Compare(a.id, b.id))
}

// A model is what a step should hold.
type model struct {
	cells map[cellName]component.Cell
	lists map[string][]string
}

func (m model) clone() model {
	lists := maps.Clone(m.lists)
	for key := range lists {
		lists[key] = slices.Clip(lists[key])
	}
	return model{maps.Clone(m.cells), lists}
}

// A rig does the same to a step and to a model of it.
type rig struct {
	*testing.T
	random         *rand.Rand
	options        Options
	dir            string
	store          *Store
	step           *Step
	now, committed model
	watermark      record.Time
	keys           int
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newRig(t *testing.T, seed uint64, options Options, dir string) *rig {
	r := &rig{T: t, random: rand.New(rand.NewPCG(seed, 24)), options: options, dir: dir, keys: 1500}
	r.committed = model{map[cellName]component.Cell{}, map[string][]string{}}
	r.open()
	t.Cleanup(func() { check(t, r.store.Close()) })
	return r
}

func durableRig(t *testing.T, seed uint64) *rig {
	return newRig(t, seed, Options{FS: unsynced{disk.OS}, Memory: 4 << 20}, filepath.Join(t.TempDir(), "state"))
}

// unsynced keeps a test from waiting for the disk.
type unsynced struct{ disk.FS }

type unsyncedFile struct{ disk.File }

func (unsyncedFile) Sync() error     { return nil }
func (unsyncedFile) SyncData() error { return nil }

func (u unsynced) Create(name string, category vfs.DiskWriteCategory) (disk.File, error) {
	file, err := u.FS.Create(name, category)
	return unsyncedFile{file}, err
}

func (u unsynced) OpenDir(name string) (disk.File, error) {
	file, err := u.FS.OpenDir(name)
	return unsyncedFile{file}, err
}

func (u unsynced) OpenReadWrite(name string, category vfs.DiskWriteCategory, options ...vfs.OpenOption) (disk.File, error) {
	file, err := u.FS.OpenReadWrite(name, category, options...)
	return unsyncedFile{file}, err
}

// open goes on from the last commit, with any number of shards.
func (r *rig) open() {
	if r.dir == "" {
		r.store = Temporary(r.options)
	} else {
		r.store = must(Open(r.dir, r.options))(r)
	}
	r.openStep()
}

func (r *rig) openStep() {
	r.step, r.now = must(r.store.OpenStep("step", texts, 1+r.random.IntN(4)))(r), r.committed.clone()
}

func (r *rig) reopen() {
	check(r, r.store.Close())
	r.open()
}

func (r *rig) key(number int) []byte {
	return record.AppendKeyPart(nil, record.Text(fmt.Sprintf("%.*s%d", number%3*13, "a key too long to be inline", number)))
}

func (r *rig) shardOf(key []byte) *Shard {
	return r.step.Shards[ShardOf(Hash(key), len(r.step.Shards))]
}

// batch checks and changes some cells, a few of them often.
func (r *rig) batch(size int) {
	items := map[*Shard][]Item{}
	for range size {
		key := r.key(r.random.IntN([]int{r.keys, r.keys, 20}[r.random.IntN(3)]))
		var item Item
		item.Set(nil, 0, key, Hash(key), component.Sub{ID: int64(r.random.IntN(2)) - 1})
		items[r.shardOf(key)] = append(items[r.shardOf(key)], item)
	}
	for _, s := range r.step.Shards {
		s.Resolve(items[s])
		for i := range items[s] {
			s.Begin(i, r.watermark)
			e := items[s][i].Entry
			due := e.Due
			r.change(e)
			if r.random.IntN(40) == 0 {
				r.changeList(s, items[s][i].Key)
			}
			s.Settle(e, due, r.watermark)
		}
		s.Sweep(r.watermark)
		check(r, s.Err())
	}
}

func (r *rig) change(e *Entry) {
	name := cellName{string(e.Key()), e.id}
	want, exists := r.now.cells[name]
	if !exists {
		want.Due = component.NoTimer
	}
	if e.Cell != want {
		r.Fatalf("%v is %.40v, want %.40v", name, e.Cell, want)
	}
	size := r.random.IntN(60)
	switch r.random.IntN(100) {
	case 0:
		size = 3 * largestPacked
	case 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12:
		e.Value = nil
		delete(r.now.cells, name)
		return
	}
	e.Value = text(fmt.Sprintf("%0*d", size, r.random.Uint32()))
	e.Due = []record.Time{e.Due, component.NoTimer, r.watermark + record.Time(1+r.random.IntN(30))}[r.random.IntN(3)]
	r.now.cells[name] = e.Cell
}

func (r *rig) changeList(s *Shard, key []byte) {
	var got []string
	for item := range s.Items(key, component.Sub{}) {
		got = append(got, string(item))
	}
	if want := r.now.lists[string(key)]; !slices.Equal(got, want) {
		r.Fatalf("the list of %q has %d items, want %d", key, len(got), len(want))
	}
	if r.random.IntN(8) == 0 {
		s.Clear(key, component.Sub{})
		delete(r.now.lists, string(key))
		return
	}
	item := fmt.Sprintf("%02500d", r.random.Uint32())
	s.Append(key, component.Sub{}, []byte(item))
	r.now.lists[string(key)] = append(r.now.lists[string(key)], item)
}

// fire moves the watermark, and deletes the cells whose timers it passes.
func (r *rig) fire() {
	r.watermark++
	for _, s := range r.step.Shards {
		var want []cellName
		for name, cell := range r.now.cells {
			if cell.Due != component.NoTimer && cell.Due <= r.watermark && r.shardOf([]byte(name.key)) == s {
				want = append(want, name)
			}
		}
		slices.SortFunc(want, func(a, b cellName) int {
			return cmp.Or(cmp.Compare(r.now.cells[a].Due, r.now.cells[b].Due), a.compare(b))
		})
		s.Resolve(nil)
		for _, name := range want {
			e := s.NextTimer(r.watermark)
			if e == nil || (cellName{string(e.Key()), e.id}) != name || e.Cell != r.now.cells[name] {
				r.Fatalf("the next timer is %.60v (%v), want that of %v", e, s.Err(), name)
			}
			s.BeginTimer(e, r.watermark)
			e.Value = nil
			s.Settle(e, component.NoTimer, r.watermark)
			delete(r.now.cells, name)
		}
		if e := s.NextTimer(r.watermark); e != nil {
			r.Fatalf("%q has a timer that should not fire", e.Key())
		}
		s.Sweep(r.watermark)
	}
}

func (r *rig) commit(spill bool) {
	c := r.store.NewCommit()
	for _, s := range r.step.Shards {
		s.Flush(c, r.watermark, spill)
	}
	check(r, c.Apply())
	r.committed = r.now.clone()
	if spill {
		r.step.Evict()
	}
}

func cellsOf(store *Store, prefix, from []byte) (names []cellName, cells map[cellName]component.Cell, err error) {
	cells = map[cellName]component.Cell{}
	err = store.View("step", texts).Each(prefix, from, func(s *Stored) bool {
		if name := (cellName{string(s.Key), s.Sub.ID}); s.Value != nil {
			names, cells[name] = append(names, name), s.Cell
		}
		return true
	})
	return names, cells, err
}

// checkView compares the committed cells whose keys have a prefix and are not before from.
func (r *rig) checkView(prefix, from []byte) {
	r.Helper()
	want := maps.Clone(r.committed.cells)
	maps.DeleteFunc(want, func(name cellName, _ component.Cell) bool {
		return !strings.HasPrefix(name.key, string(prefix)) || name.key < string(from)
	})
	names, got, err := cellsOf(r.store, prefix, from)
	if err != nil || len(names) != len(want) || !slices.IsSortedFunc(names, cellName.compare) || !maps.Equal(got, want) {
		r.Fatalf("under %q from %q the view has %d cells (%v), and they are not the %d wanted in order", prefix, from, len(names), err, len(want))
	}
}

// checkStored compares all that is committed, and what the runs' list says of them.
func (r *rig) checkStored() {
	r.Helper()
	r.checkView(nil, nil)
	key := r.key(r.random.IntN(r.keys))
	r.checkView(key, nil)
	r.checkView(key[:1], key)
	if counts := must(r.store.View("step", texts).Counts())(r); counts[0] != int64(len(r.committed.cells)) {
		r.Fatalf("%d cells are counted, want %d", counts[0], len(r.committed.cells))
	}
	var live int64
	for _, run := range r.step.runs.runs() {
		live += run.growth
	}
	for _, table := range []byte{cellTable, timerTable} {
		check(r, r.store.scanTable(r.step.prefix, table, nil, nil, func(row tableRow) (bool, error) {
			if row.location == inRun {
				live--
			}
			return true, nil
		}))
	}
	if live != 0 {
		r.Fatalf("the list counts %d keys too many", live)
	}
}

// work does a random batch, and may fire timers.
func (r *rig) work() {
	r.batch([]int{1, 20, 100, 800}[r.random.IntN(4)])
	if r.random.IntN(2) == 0 {
		r.fire()
	}
}

func (r *rig) restoreFromBackup() {
	var backup bytes.Buffer
	check(r, r.store.Backup(&backup))
	r.dir = filepath.Join(r.TempDir(), "restored")
	check(r, Restore(&backup, r.dir, r.options, nil))
	r.reopen()
}

func (r *rig) deleteAKey() {
	r.reopen()
	key, c := r.key(r.random.IntN(20)), r.store.NewCommit()
	must(r.store.View("step", texts).Delete(c, key))(r)
	check(r, c.Apply())
	maps.DeleteFunc(r.committed.cells, func(name cellName, _ component.Cell) bool { return name.key == string(key) })
	delete(r.committed.lists, string(key))
	r.reopen()
}

func TestShardsAgreeWithAModel(t *testing.T) {
	for seed := range uint64(3) {
		r := durableRig(t, seed)
		for round := range 90 {
			r.work()
			switch r.random.IntN(14) {
			case 0, 1:
			case 2:
				r.reopen()
			case 3:
				r.restoreFromBackup()
			case 4:
				r.deleteAKey()
			default:
				// The first rounds leave loose cells, as format 1 did.
				r.commit(round > 15 && r.random.IntN(2) == 0)
			}
			if round%6 == 0 {
				r.checkStored()
			}
		}
		if len(r.step.runs.runs()) == 0 {
			t.Error("nothing was packed")
		}
	}
}

func TestSpilledShardsAgreeWithAModel(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	r := newRig(t, 5, Options{FS: unsynced{disk.OS}, Memory: 64 << 10}, "")
	for range 100 {
		r.work()
		r.commit(true)
	}
	r.checkStored()
}

func TestACacheGivesItsChangelogEveryCell(t *testing.T) {
	logged := map[string][]byte{}
	r := newRig(t, 6, Options{FS: unsynced{disk.OS}, Memory: 64 << 20, Changelog: func(changes Changes) ([]byte, error) {
		for key, value := range changes {
			logged[string(key)] = bytes.Clone(value)
		}
		return []byte("bookmark"), nil
	}}, t.TempDir())
	for range 10 {
		r.work()
		r.commit(true)
	}
	check(t, r.store.Close())
	r.store = must(Open(t.TempDir(), r.options))(t)
	replay := r.store.Replay()
	for key, value := range logged {
		replay.Add([]byte(key), value)
	}
	check(t, replay.Store([]byte("bookmark")))
	r.openStep()
	r.checkStored()
	r.work()
}
