package component

import (
	"path/filepath"

	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/storage"
	"github.com/weir-stream/weir/internal/storage/local"
)

// Place is Path for a component that reaches its files through Files.Store.
func (b *Build) Place(path string) string { return b.Path(path) }

// Store returns the store of a path that Place gave. A local one uses the given file system, within the fence.
func (f *Files) Store(_ string, files disk.FS) storage.Store {
	return local.Store{FS: f.Fence.Around(files)}
}

// KnownStore is Store for a path from elsewhere, whose server the pipeline may not use.
func (f *Files) KnownStore(path string) (_ storage.Store, known bool) {
	return f.Store(path, disk.OS), !storage.IsRemote(path)
}

// IsStateFolder reports whether a folder holds any pipeline's state.
func IsStateFolder(files disk.FS, dir string) bool {
	for _, name := range []string{"FORMAT", "COMMITTED"} {
		if _, err := files.Stat(filepath.Join(dir, name)); err != nil {
			return false
		}
	}
	return true
}
