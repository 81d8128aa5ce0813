package storage_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/storage"
	"github.com/weir-stream/weir/internal/storage/local"
	"github.com/weir-stream/weir/internal/storage/storagetest"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

// A trial is one part of the suite, in a folder of its own.
type trial struct {
	*testing.T
	ctx   context.Context
	store storage.Store
	dir   string
	// remote is nil for local storage.
	remote *storagetest.Remote
}

// TestConformance holds every kind of storage to what storage.Store promises.
func TestConformance(t *testing.T) {
	suite := func(t *testing.T, store storage.Store, root string, remote *storagetest.Remote) {
		for name, test := range map[string]func(trial){
			"absence": testAbsence, "names": testNames, "pages": testPages, "patterns": testPatterns, "ranges": testRanges,
			"publishing": testPublishing, "moves": testMoves, "changes": testChanges, "outages": testOutages,
		} {
			t.Run(name, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
				defer cancel()
				test(trial{t, ctx, store, storage.Join(root, name), remote})
			})
		}
	}
	t.Run("local", func(t *testing.T) { suite(t, local.Store{FS: disk.OS}, t.TempDir(), nil) })
	storagetest.Each(t, func(t *testing.T, r *storagetest.Remote) { suite(t, must.Get(r.Store())(t), r.Root, r) })
}

func (t trial) path(name string) string { return storage.Join(t.dir, name) }

func (t trial) must(err error) {
	t.Helper()
	must.Succeed(t.T, err)
}

func (t trial) expect(err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func (t trial) write(name, text string) storage.Info {
	t.Helper()
	t.must(storagetest.Write(t.ctx, t.store, t.path(name), []byte(text)))
	return must.Get(t.store.Stat(t.ctx, t.path(name)))(t.T)
}

func (t trial) holds(name, want string) {
	t.Helper()
	if got, err := storagetest.Read(t.ctx, t.store, t.path(name)); err != nil || string(got) != want {
		t.Fatalf("%s has %.80q (%v), want %.80q", name, got, err, want)
	}
}

func (t trial) named(found []storage.Info, err error, want ...string) {
	t.Helper()
	var got []string
	for _, info := range found {
		got = append(got, strings.ReplaceAll(info.Path[len(t.dir)+1:], `\`, "/"))
	}
	if err != nil || !slices.Equal(got, want) {
		t.Fatalf("found %q (%v), want %q", got, err, want)
	}
}

// visible checks what a reader that passes over hidden names sees.
func (t trial) visible(want ...string) {
	t.Helper()
	found, err := storage.Glob(t.ctx, t.store, t.path("*"))
	t.named(found, err, want...)
}

func (t trial) stage(name, id, text string) string {
	t.Helper()
	return must.Get(t.store.Stage(t.ctx, t.path(name), id, io.NewSectionReader(strings.NewReader(text), 0, int64(len(text)))))(t.T)
}

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}

func testAbsence(t trial) {
	_, err := t.store.Stat(t.ctx, t.path("a"))
	t.expect(err, fs.ErrNotExist)
	if found, err := t.store.List(t.ctx, t.dir, storage.Filter{}); len(found) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("listing gave %v and %v", found, err)
	}
	t.must(t.store.Remove(t.ctx, t.path("a")))
	info := t.write("a", "1")
	t.must(t.store.Remove(t.ctx, t.path("a")))
	_, err = storage.ReadAll(t.ctx, t.store, info)
	t.expect(err, fs.ErrNotExist)
}

func testNames(t trial) {
	names := []string{"50%25 a+b&c=d#e", "Zürich 日本.csv", "empty"}
	for _, name := range names {
		info := t.write(name, strings.TrimPrefix(name, "empty"))
		t.must(t.store.Move(t.ctx, info, t.path("moved/"+name)))
		t.holds("moved/"+name, strings.TrimPrefix(name, "empty"))
	}
	listed := must.Get(t.store.List(t.ctx, t.path("moved"), storage.Filter{}))(t.T)
	for i, name := range names {
		// A file must look the same however it is found.
		if found := must.Get(t.store.Stat(t.ctx, t.path("moved/"+name)))(t.T); listed[i] != found {
			t.Errorf("listed %+v, and found %+v", listed[i], found)
		}
	}
}

func testPages(t trial) {
	names := make([]string, 1050)
	for i := range names {
		names[i] = fmt.Sprintf("%04d", i)
	}
	t.must(t.store.Put(t.ctx, t.path(names[0]), nil))
	if !strings.HasPrefix(t.dir, "s3:") {
		names = names[:150] // which is more than one answer of an SFTP server
	}
	t.must(storage.EachAtOnce(names, func(name string) error { return t.store.Put(t.ctx, t.path(name), []byte(name)) }))
	t.visible(names...)
	t.holds("0000", "0000")
}

func testPatterns(t trial) {
	for _, name := range []string{"a/1.csv", "a/2.txt", "ab/3.csv", "b/4.csv", "a/.5.csv", ".c/6.csv", "a[1].csv"} {
		t.write(name, "x")
	}
	for pattern, want := range map[string][]string{
		"*/*.csv": {"a/1.csv", "ab/3.csv", "b/4.csv"}, "a*/[23].*": {"a/2.txt", "ab/3.csv"}, "a/.*": {"a/.5.csv"}, storage.Escape("a[1].csv"): {"a[1].csv"}, "z/*": nil,
	} {
		found, err := storage.Glob(t.ctx, t.store, t.path(pattern))
		t.named(found, err, want...)
	}
}

func testRanges(t trial) {
	text, random := noise(19*storage.BlockSize+5), rand.New(rand.NewPCG(1, 1))
	file := must.Get(storage.OpenDownload(t.ctx, t.store, t.write("large", text)))(t.T)
	defer file.Close()
	if got := must.Get(io.ReadAll(io.NewSectionReader(file, 0, int64(len(text)))))(t.T); string(got) != text {
		t.Fatal("reading in order gave other bytes")
	}
	var copied bytes.Buffer
	must.Get(file.WriteTo(&copied))(t.T)
	if copied.String() != text {
		t.Fatal("copying gave other bytes")
	}
	t.must(storage.EachAtOnce(random.Perm(30), func(i int) error {
		offset, got := len(text)-i*i*20_000, make([]byte, 1+i*50_000)
		n, err := file.ReadAt(got, int64(offset))
		if want := text[offset:min(offset+len(got), len(text))]; string(got[:n]) != want || (n < len(got)) != errors.Is(err, io.EOF) {
			return fmt.Errorf("%d bytes at %d: got %d and %w", len(got), offset, n, err)
		}
		return nil
	}))
}

func testPublishing(t trial) {
	first, second, third := t.stage("a", "1", "first"), t.stage("a", "2", "second"), t.stage("b", "3", "third")
	t.visible()
	if t.remote != nil {
		t.store = must.Get(t.remote.Store())(t.T) // as a later process would
	}
	t.must(t.store.Publish(t.ctx, t.path("a"), first, false))
	t.expect(t.store.Publish(t.ctx, t.path("a"), second, false), fs.ErrExist)
	t.holds("a", "first")
	t.must(t.store.Publish(t.ctx, t.path("a"), second, true))
	t.holds("a", "second")

	// A file that has been taken away never comes again.
	t.must(t.store.Remove(t.ctx, t.path("a")))
	t.expect(t.store.Publish(t.ctx, t.path("a"), second, false), fs.ErrNotExist)
	for range 2 {
		t.must(t.store.Discard(t.ctx, t.path("b"), third))
	}
	t.expect(t.store.Publish(t.ctx, t.path("b"), third, true), fs.ErrNotExist)
	t.visible()
}

func testMoves(t trial) {
	t.must(t.store.Move(t.ctx, t.write("a", "1"), t.path("x/y/a")))
	t.must(t.store.Move(t.ctx, t.write("a", "2"), t.path("x/y/a")))
	t.holds("x/y/a", "2")
	t.visible("x")
}

// A remote file is fetched in pieces, which must not be of two files.
func testChanges(t trial) {
	if t.remote == nil {
		t.Skip("a local file is read through one descriptor")
	}
	info := t.write("a", "the first text")
	t.write("a", "another")
	_, err := storage.ReadAll(t.ctx, t.store, info)
	t.expect(err, storage.ErrChanged)
	// rclone's server heeds no condition.
	if info.Version != "" && !strings.Contains(t.Name(), "rclone") {
		t.must(t.store.Move(t.ctx, info, t.path("b")))
		t.holds("a", "another")
	}
}

func testOutages(t trial) {
	if t.remote == nil {
		t.Skip("there is no network")
	}
	text := noise(9 * storage.BlockSize)
	info, proxy := t.write("a", text), t.remote.Proxy
	proxy.CutEvery.Store(4 << 20)
	file := must.Get(storage.OpenDownload(t.ctx, t.store, info))(t.T)
	defer file.Close()
	if got := must.Get(io.ReadAll(io.NewSectionReader(file, 0, info.Size)))(t.T); !bytes.Equal(got, []byte(text)) {
		t.Fatal("a download that was cut gave other bytes")
	}
	proxy.CutEvery.Store(0)

	proxy.SetDown(true)
	time.AfterFunc(200*time.Millisecond, func() { proxy.SetDown(false) })
	t.write("b", "after the outage")
	t.holds("b", "after the outage")

	proxy.SetDown(true)
	defer proxy.SetDown(false)
	ctx, cancel := context.WithTimeout(t.ctx, 100*time.Millisecond)
	defer cancel()
	_, err := t.store.Stat(ctx, t.path("b"))
	t.expect(err, context.DeadlineExceeded)
}
