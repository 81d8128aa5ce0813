package file

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/weir-stream/weir/internal/component"
)

func (c *folderConfig) preparePlaces(b *component.Build) error {
	resolve := func(given, standard string) string {
		if given == "" {
			given = filepath.Join(c.path.Value, standard)
		}
		path := b.Path(given)
		if rest, err := filepath.Rel(component.RealPath(c.dir), component.RealPath(path)); err == nil && filepath.IsLocal(rest) {
			name, _, _ := strings.Cut(rest, string(filepath.Separator))
			c.reserved = append(c.reserved, name)
		}
		return path
	}
	c.reprocess = resolve(c.reprocess, "reprocess")
	c.ends = map[status]string{archived: resolve(c.archive, "archive"), duplicated: resolve(c.duplicate, "duplicate"), failed: resolve(c.failed, "failed")}
	read := []string{component.RealPath(c.dir), component.RealPath(c.reprocess)}
	for _, end := range c.ends {
		if read[0] == read[1] || slices.Contains(read, component.RealPath(end)) {
			return c.path.At.Errorf("files would be read again and again; give `path` and `reprocess` folders of their own")
		}
	}
	return nil
}

// clearing is shared because two inputs may watch one folder.
var clearing sync.Mutex

// clearPlaces renames any dropped file that has the name of one of the folder's places, and makes that place.
func (c *folderConfig) clearPlaces(env *component.Env) error {
	clearing.Lock()
	defer clearing.Unlock()
	for _, name := range c.reserved {
		from := filepath.Join(c.dir, name)
		if info, err := os.Stat(from); err != nil || info.IsDir() {
			continue
		}
		to := from + "-renamed"
		for exists(to) {
			to += "_"
		}
		if err := os.Rename(from, to); err != nil {
			return err
		}
		env.Warn("a file had the name of the folder %s, so it is now %s", from, filepath.Base(to))
		err := os.Mkdir(from, 0o777)
		if c.marker != "" {
			err = errors.Join(err, unlessAbsent(os.Rename(from+c.marker, to+c.marker)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
