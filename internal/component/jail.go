package component

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/disk"
)

// PrivateDir names the folders in which a server keeps its token and its pipelines' state.
const PrivateDir = ".weir"

// ErrOutsideJail is why a path on the wrong side of a Jail cannot be used.
var ErrOutsideJail = errors.New("it is outside the server's root folder, or private to the server")

// A Jail keeps a pipeline that came over the network to one folder. A nil Jail allows everything.
//
// Build.Path and Env.FS apply it. A component calls Check itself only for a path
// that it finds while running, such as a name in a folder.
type Jail struct {
	// Root is the folder, as RealPath gives it. Any PrivateDir in it is out of bounds.
	Root string
	// Own is a folder that may be used although it is private, or "".
	Own string
	// Modules are the operator's files and folders, as RealPath gives them, that scripts may import from.
	Modules []string
	// Lent lists the kinds of the operator's own credentials that the pipeline may use.
	Lent []string
}

// The kinds of credentials that a process may have without a pipeline giving them.
const (
	AWSCredentials = "aws"
	SSHCredentials = "ssh"
)

// Borrow refuses the use of the process's own credentials of a kind, unless the operator lends them.
func (f *Jail) Borrow(kind string) error {
	if f == nil || slices.Contains(f.Lent, kind) {
		return nil
	}
	return fmt.Errorf("a pipeline may use the server's own credentials only if the server has --allow-credentials %s", kind)
}

// Check refuses a path that leads, by any links, to the wrong side of the jail.
func (f *Jail) Check(path string) error {
	if f == nil {
		return nil
	}
	if resolved, ok := follow(path); ok && f.holds(resolved) {
		return nil
	}
	return &fs.PathError{Op: "cannot use", Path: path, Err: ErrOutsideJail}
}

// CheckImport is Check for a script's import.
func (f *Jail) CheckImport(path string) error {
	err := f.Check(path)
	for i := 0; err != nil && i < len(f.Modules); i++ {
		err = (&Jail{Root: f.Modules[i]}).Check(path)
	}
	return err
}

func (f *Jail) holds(path string) bool {
	if rest, err := filepath.Rel(f.Own, path); f.Own != "" && err == nil && filepath.IsLocal(rest) {
		return true
	}
	rest, err := filepath.Rel(f.Root, path)
	// Some file systems ignore letter case.
	return err == nil && filepath.IsLocal(rest) && !slices.Contains(strings.Split(strings.ToLower(rest), string(filepath.Separator)), PrivateDir)
}

// follow resolves an absolute path as the system would on creating it. Unlike
// RealPath it does not tidy `link/..` away, and gives up on a link to nothing.
func follow(path string) (string, bool) {
	if !filepath.IsAbs(path) {
		return "", false
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved, true
	}
	path = strings.TrimRight(path, string(filepath.Separator))
	dir, name := filepath.Split(path)
	if info, err := os.Lstat(path); name == ".." || err == nil && info.Mode()&fs.ModeSymlink != 0 {
		return "", false
	}
	dir, ok := follow(dir)
	return filepath.Join(dir, name), ok
}

// Around returns a file system that stays within the jail.
func (f *Jail) Around(files disk.FS) disk.FS {
	if f == nil {
		return files
	}
	return disk.Guarded(files, f.Check)
}
