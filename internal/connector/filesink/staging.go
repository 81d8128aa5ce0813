package filesink

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/storage"
)

// staging is the hidden folder that holds an output's parts. It is on the
// output's own file system or, for an output on a server, on this machine.
type staging struct {
	files disk.FS
	dir   string
	mode  os.FileMode
	// A one-shot run has no state to name the folder after a crash, so it holds it while it lives.
	oneShot bool
	held    disk.File
	made    bool
	// The names of this run's files are run and a count.
	run   string
	count int
	// handles counts the files that are open.
	handles int
}

// oneShotName matches a hidden name whose tag is from rand.Text. A durable run's tags are shorter.
var oneShotName = regexp.MustCompile(`^(?s:\..*)?\.weir-[A-Z2-7]{26}$`)

func randomTag() string { return strings.ToLower(rand.Text()[:10]) }

func newStaging(env *component.Env, root, tag string) staging {
	g := staging{files: env.FS, mode: 0o777, oneShot: !env.Durable, run: randomTag()}
	if storage.IsRemote(root) {
		root, g.files, g.mode = os.TempDir(), env.StateFS, 0o700
		if env.Durable {
			root = env.StateDir
		}
	}
	if g.oneShot {
		tag = rand.Text()
		disk.RemoveLeftovers(g.files, root, oneShotName)
	}
	g.dir = filepath.Join(root, ".weir-"+tag)
	return g
}

func (g *staging) path(name string) string { return filepath.Join(g.dir, name) }

func (g *staging) newName() string {
	g.count++
	return g.run + strconv.Itoa(g.count)
}

// make makes the folder. A durable run must have committed its tag, so that no crash can lose track of it.
func (g *staging) make() (err error) {
	if !g.oneShot {
		return disk.MakeDir(g.files, g.dir, g.mode) // each time, since it may be cleared away while it is empty
	}
	if g.made {
		return nil
	}
	if err := disk.MakeDir(g.files, filepath.Dir(g.dir), 0o777); err != nil {
		return err
	}
	g.held, err = disk.MakeHeldDir(g.files, g.dir, g.mode)
	g.made = err == nil
	return err
}

// create makes a file, with a mode unless that is 0.
func (g *staging) create(name string, mode os.FileMode) (disk.File, error) {
	if err := g.make(); err != nil {
		return nil, err
	}
	file, err := g.files.OpenAppend(g.path(name), true)
	if err != nil || mode == 0 {
		return file, err
	}
	// Weir must be able to open it again, whatever the file that it replaces allows.
	if err := g.files.Chmod(g.path(name), mode|0o600); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (g *staging) remove(names []string) error {
	for _, name := range names {
		if err := unlessAbsent(g.files.Remove(g.path(name))); err != nil {
			return err
		}
	}
	return nil
}

func (g *staging) removeAll() error {
	if g.held != nil {
		_ = g.held.Close() // nothing was written through it
	}
	return unlessAbsent(g.files.RemoveAll(g.dir))
}

// cut shortens a file, so that the cut survives a power cut.
func cut(files disk.FS, path string, size int64) error {
	if err := files.Truncate(path, size); err != nil {
		return err
	}
	return syncFile(files, path)
}

func syncFile(files disk.FS, path string) error {
	file, err := files.OpenAppend(path, false)
	if err != nil {
		return err
	}
	return errors.Join(file.SyncData(), file.Close())
}

// copyAside copies the end of a file, from an offset, to a new hidden file in dir, and returns its path.
func copyAside(files disk.FS, path string, offset int64, dir string) (string, error) {
	from, err := files.Open(path)
	if err != nil {
		return "", err
	}
	defer from.Close()
	aside := filepath.Join(dir, ".weir-set-aside-"+randomTag())
	to, err := files.Create(aside, disk.Category)
	if err != nil {
		return "", err
	}
	_, err = io.Copy(to, io.NewSectionReader(from, offset, 1<<62))
	return aside, errors.Join(err, to.Sync(), to.Close(), disk.SyncDir(files, dir))
}

func unlessAbsent(err error) error {
	if storage.IsAbsent(err) {
		return nil
	}
	return err
}
