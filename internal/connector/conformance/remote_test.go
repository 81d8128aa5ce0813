//go:build linux

package conformance

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/connector/filetest"
	"github.com/weir-stream/weir/internal/storage"
	"github.com/weir-stream/weir/internal/storage/storagetest"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

// A remoteFolder is one test's folder on a server.
type remoteFolder struct {
	t      *testing.T
	remote *storagetest.Remote
	store  storage.Store
	dir    string
}

func TestRemoteFiles(t *testing.T) {
	t.Parallel()
	storagetest.Each(t, func(t *testing.T, r *storagetest.Remote) {
		store := must.Get(r.Store())(t)
		for name, test := range map[string]func(remoteFolder){
			"kills": testRemoteKills, "life": testRemoteLife, "leave": testRemoteLeave, "once": testRemoteOneShot,
			"parquet": testRemoteParquet, "backup": testRemoteBackup, "login": testRemoteLogin,
		} {
			t.Run(name, func(t *testing.T) { test(remoteFolder{t, r, store, storage.Join(r.Root, name)}) })
		}
	})
}

// Now and then, rclone lists a file with a later second than it gives for the file itself.
func TestABucketWithTwoTimesForAFile(t *testing.T) {
	t.Parallel()
	r := storagetest.Start(t, storagetest.StartS3)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: r.Proxy.Address})
	proxy.ModifyResponse = func(answer *http.Response) error {
		answer.Header.Set("Last-Modified", "Sun, 01 Mar 2026 00:00:00 GMT")
		return nil
	}
	front := httptest.NewServer(proxy)
	defer front.Close()
	r.Settings = strings.Replace(r.Settings, "http://"+r.Proxy.Address, front.URL, 1)
	p := remoteFolder{t, r, must.Get(r.Store())(t), r.Root}
	p.write("in/a.csv", "n\n1\n")
	p.write("in/b.csv", "n\n1\n")
	p.weir("inputs: [{folder: '@/in'}]\noutputs: [{file: out.jsonl}]").once()
	wantLines(t, slices.Concat(p.files("in/*"), p.files("in/*/*")), "in/archive/a.csv", "in/duplicate/b.csv")
}

// weir takes a pipeline in which @ stands for the folder.
func (p remoteFolder) weir(pipeline string) *weir {
	return newWeir(p.t, "%s%s", p.remote.Settings, strings.ReplaceAll(pipeline, "@", p.dir))
}

func (p remoteFolder) path(name string) string { return storage.Join(p.dir, name) }

func (p remoteFolder) put(name, text string) error {
	if p.isBucket() {
		return p.store.Put(p.t.Context(), p.path(name), []byte(text))
	}
	return storagetest.Write(p.t.Context(), p.store, p.path(name), []byte(text))
}

func (p remoteFolder) isBucket() bool { return strings.HasPrefix(p.dir, "s3:") }

func (p remoteFolder) write(name, text string) {
	p.t.Helper()
	must.Succeed(p.t, p.put(name, text))
}

func (p remoteFolder) read(name string) []string {
	p.t.Helper()
	return lines(string(must.Get(storagetest.Read(p.t.Context(), p.store, p.path(name)))(p.t)))
}

// files returns the names of those that match a pattern.
func (p remoteFolder) files(pattern string) (names []string) {
	p.t.Helper()
	for _, info := range must.Get(storage.Glob(p.t.Context(), p.store, p.path(pattern)))(p.t) {
		if info.Type.IsRegular() {
			names = append(names, strings.TrimPrefix(info.Path, p.dir+"/"))
		}
	}
	return names
}

// A collector takes published files away.
type collector struct {
	remoteFolder
	taken   map[string]bool
	records []string
}

// collect returns how many records it has.
func (c *collector) collect() int {
	for _, name := range c.files("out/*.jsonl") {
		if c.taken[name] {
			c.t.Fatalf("%s came again", name)
		}
		c.taken[name], c.records = true, append(c.records, c.read(name)...)
		must.Succeed(c.t, c.store.Remove(c.t.Context(), c.path(name)))
	}
	return len(c.records)
}

func testRemoteKills(p remoteFolder) {
	const perRound, perFile = 100, 3
	kills := 4
	if p.remote.IsReal() {
		kills = 20
	}
	w := p.weir(`
inputs: [{folder: {path: "@/in", settle: 0s, poll: 20ms}}]
outputs: [{file: {path: "@/out/{seq}.jsonl", roll: {count: 70, every: 50ms}}}]`)
	c, random := &collector{remoteFolder: p, taken: map[string]bool{}}, rand.New(rand.NewPCG(20, 1))
	send := func(round int) {
		must.Succeed(p.t, storage.EachAtOnce(random.Perm(perRound), func(i int) error {
			file := round*perRound + i
			return p.put(fmt.Sprintf("in/%05d.csv", file), fmt.Sprintf("n\n%d\n%d\n%d\n", file*perFile, file*perFile+1, file*perFile+2))
		}))
	}
	for round := range kills {
		send(round)
		before := c.collect()
		w.start()
		// Most kills come while files are being published and archived, and some while Weir recovers.
		if round%4 != 3 {
			w.until("a file is published", func() bool { return c.collect() > before })
		}
		if round == kills/2 {
			must.Succeed(p.t, p.remote.Restart())
			w.until("it goes on after the restart", func() bool { return c.collect() > round*perRound*perFile })
		}
		time.Sleep(time.Duration(random.IntN(60)) * time.Millisecond)
		w.kill()
	}
	w.once()
	c.collect()
	endpoint{exactlyOnce: true}.verify(p.t, c.records, kills*perRound*perFile)
	if archived, left := p.files("in/archive/*"), p.files("in/*"); len(archived) != kills*perRound || len(left) > 0 {
		p.t.Errorf("%d files were archived, and these were left: %q", len(archived), left)
	}
}

func testRemoteLife(p remoteFolder) {
	w := p.weir(`
inputs:
  - folder: {path: "@/in", settle: 20ms, sequence: '^c(\d+)', trailer: {regex: '^T,(?<count>\d+)'}}
outputs: [{file: "@/out/{input}.jsonl"}]
rejects: {file: "@/rejects/{seq}.jsonl"}`)
	p.write("in/c1.csv", "n\n1\n2,too many\nT,2\n")
	p.write("in/c2.csv.gz", filetest.Gzip("n\n1\n2,too many\nT,2\n"))
	p.write("in/c3.csv", "n\n3\nT,2\n")
	p.write("in/c5.csv", "n\n5\nT,1\n")
	p.write("in/c6.csv.part", "n\n6\n")
	w.start("--once")
	w.end(3, "a gap in the sequence")
	wantLines(p.t, p.files("in/*/*"), "in/archive/c1.csv", "in/archive/c5.csv", "in/duplicate/c2.csv.gz", "in/failed/c3.csv")
	wantLines(p.t, p.files("in/*"), "in/c6.csv.part")
	if rejects := p.read("rejects/000001.jsonl"); len(rejects) != 1 || !strings.Contains(rejects[0], p.path("in/c1.csv")) {
		p.t.Errorf("the rejects are %q", rejects)
	}

	p.write("in/reprocess/c3.csv", "n\n3\n4\nT,2\n")
	w.once()
	wantLines(p.t, slices.Concat(p.read("out/c1.jsonl"), p.read("out/c3.jsonl"), p.read("out/c5.jsonl")), `{"n":1}`, `{"n":3}`, `{"n":4}`, `{"n":5}`)
}

func testRemoteLeave(p remoteFolder) {
	w := p.weir(`
inputs: [{folder: {path: "@", settle: 0s, leave: true}}]
outputs: [{file: out.jsonl}]`)
	p.write("a.csv", "n\n1\n")
	w.once()
	p.write("b.csv", "n\n2\n")
	w.once()
	w.once()
	wantLines(p.t, w.read("out.jsonl"), `{"n":1}`, `{"n":2}`)
	wantLines(p.t, slices.Concat(p.files("*"), p.files("*/*")), "a.csv", "b.csv")
}

func testRemoteOneShot(p remoteFolder) {
	w := p.weir(`
inputs: [{file: "@/in/*/*.csv*"}]
outputs: [{file: "@/all.csv"}, {file: "@/none.jsonl", when: n > 2}]`)
	p.write("in/b/2.csv.gz", filetest.Gzip("n\n2\n"))
	p.write("in/a/1.csv", "n\n1\n")
	for range 2 {
		w.start()
		w.end(0)
		wantLines(p.t, slices.Concat(p.read("all.csv"), p.read("none.jsonl")), "n", "1", "2")
	}
	w.start("--state", "state")
	w.end(2, "put {seq} in the path")
}

func testRemoteParquet(p remoteFolder) {
	const rows, width = 3000, 8000
	var text []byte
	noise, random := make([]byte, width/2), rand.NewChaCha8([32]byte{})
	for n := range rows {
		_, _ = random.Read(noise)
		text = fmt.Appendf(text, `{"n":%d,"wide":"x%x"}`+"\n", n, noise)
	}
	p.weir("inputs: [{file: in.jsonl}]\noutputs: [{file: '@/wide.parquet'}]").feed(string(text))
	size := must.Get(p.store.Stat(p.t.Context(), p.path("wide.parquet")))(p.t).Size

	w := p.weir("inputs: [{file: '@/wide.parquet'}]\nsteps: [{keep: n}]\noutputs: [{file: out.jsonl}]")
	w.setenv("TMPDIR", filepath.Join(w.dir, "absent")) // so that no copy can be made
	before := p.remote.Proxy.Passed.Load()
	w.start()
	w.end(0)
	endpoint{exactlyOnce: true, ordered: true}.verify(p.t, w.read("out.jsonl"), rows)
	if fetched := p.remote.Proxy.Passed.Load() - before; fetched > size/2 {
		p.t.Errorf("%d of %d bytes were fetched for one small column", fetched, size)
	}
}

func testRemoteBackup(p remoteFolder) {
	w := p.weir("inputs: [{file: '*.csv'}]\nsteps: [{dedup: {key: n}}]\noutputs: [{file: 'out/{seq}.jsonl'}]")
	w.write("1.csv", "n\n1\n")
	w.start("--state", "old")
	w.end(0)
	backup := []string{"state", "backup", p.path("backups/first"), "--state", "old", "--login", "pipeline.yaml"}
	w.launch(backup...)
	w.end(0)
	w.launch(backup...)
	w.end(1, "already exists")
	w.launch("state", "restore", p.path("backups/first"), "--state", "new", "--login", "pipeline.yaml")
	w.end(0)
	w.write("2.csv", "n\n1\n2\n")
	w.start("--state", "new")
	w.end(0)
	wantLines(p.t, w.read("out/000002.jsonl"), `{"n":2}`)
}

// testRemoteLogin signs in with the process's own credentials, and then meets a server that it must not trust, or that does not trust it.
func testRemoteLogin(p remoteFolder) {
	p.write("in.csv", "n\n1\n")
	w := newWeir(p.t, "inputs: [{file: %q}]\noutputs: [{file: out.jsonl}]", p.path("in.csv"))
	w.setenv("HOME", w.dir)
	w.setenv("SSH_AUTH_SOCK", "")
	w.setenv("AWS_ENDPOINT_URL", "http://"+p.remote.Proxy.Address)
	w.setenv("AWS_ACCESS_KEY_ID", storagetest.User)
	w.setenv("AWS_SECRET_ACCESS_KEY", storagetest.Secret)
	if !p.isBucket() {
		must.Succeed(p.t, os.Mkdir(filepath.Join(w.dir, ".ssh"), 0o700))
		w.write(".ssh/id_ed25519", string(must.Get(os.ReadFile(p.remote.Key))(p.t)))
		w.write(".ssh/known_hosts", string(must.Get(os.ReadFile(p.remote.KnownHosts))(p.t)))
	}
	w.start()
	w.end(0)
	wantLines(p.t, w.read("out.jsonl"), `{"n":1}`)

	if p.isBucket() {
		testProfile(p)
	}
	switch {
	case !p.isBucket():
		w.write(".ssh/known_hosts", p.remote.KnownHostsLine(storagetest.NewKeyPair("").PublicKey()))
		w.start()
		w.end(1, "this may be another server")
	case p.remote.IsReal():
		w.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
		w.start()
		w.end(1, "403")
	}
	w.keepsSecret("-secret")
}

func testProfile(p remoteFolder) {
	w := newWeir(p.t, "inputs: [{file: %q}]\noutputs: [{file: out.jsonl}]", p.path("in.csv"))
	w.write("config", fmt.Sprintf("[profile billing]\nendpoint_url = http://%s\naws_access_key_id = %s\naws_secret_access_key = %s\n",
		p.remote.Proxy.Address, storagetest.User, storagetest.Secret))
	w.environment = []string{"AWS_CONFIG_FILE=config", "AWS_PROFILE=billing", "AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=", "AWS_ENDPOINT_URL="}
	w.start()
	w.end(0)
	wantLines(p.t, w.read("out.jsonl"), `{"n":1}`)
}
