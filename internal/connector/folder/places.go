package folder

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/filetext"
	"github.com/weir-stream/weir/internal/storage"
)

func (c *config) preparePlaces(b *component.Build) error {
	if c.leave && (c.archive+c.duplicate+c.failed != "" || c.dated) {
		return c.path.At.Errorf("with `leave: true` no file is moved, so `archive`, `duplicate`, `failed` and `dated` have no meaning")
	}
	inside := filepath.ToSlash(storage.Join(component.RealPath(c.dir), "x"))
	inside = strings.TrimSuffix(inside, "x")
	resolve := func(given, standard string) string {
		if given == "" {
			given = storage.Join(c.path.Value, standard)
		}
		path := b.Location(given)
		if rest, ok := strings.CutPrefix(filepath.ToSlash(component.RealPath(path)), inside); ok && !c.leave {
			name, _, _ := strings.Cut(rest, "/")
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
		if !isBeside(c.dir, end) || !isBeside(c.dir, c.reprocess) {
			return c.path.At.Errorf("a file is moved within its server or machine, so `archive`, `duplicate`, `failed` and `reprocess` must be where `path` is")
		}
	}
	return nil
}

func isBeside(a, b string) bool {
	serverOfA, _ := storage.Split(a)
	serverOfB, _ := storage.Split(b)
	return serverOfA == serverOfB
}

// clearing is shared because two inputs may watch one folder.
var clearing sync.Mutex

// makePlaces renames any dropped file that has the name of one of the folder's places. On this machine it then makes the two that are read.
func (c *config) makePlaces(ctx context.Context, env *component.Env) error {
	if c.leave {
		return nil
	}
	if !c.isRemote() {
		clearing.Lock()
		defer clearing.Unlock()
	}
	for _, name := range c.reserved {
		if err := c.clearPlace(ctx, env, storage.Join(c.dir, name)); err != nil {
			return err
		}
	}
	for _, dir := range []string{c.dir, c.reprocess} {
		if c.isRemote() {
			break
		}
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return filetext.Describe(dir, err)
		}
	}
	return nil
}

func (c *config) clearPlace(ctx context.Context, env *component.Env, place string) error {
	info, err := c.store.Stat(ctx, place)
	if err != nil || info.Type.IsDir() {
		return nil // any error comes again when the place is used
	}
	to := place + "-renamed"
	for {
		if _, err := c.find(ctx, to); err != nil {
			break
		}
		to += "_"
	}
	if err := c.store.Move(ctx, info, to); err != nil {
		return err
	}
	env.Warn("a file had the name of the folder %s, so it is now %s", place, storage.Base(to))
	if c.marker == "" {
		return nil
	}
	marker, err := c.store.Stat(ctx, place+c.marker)
	if storage.IsAbsent(err) {
		return nil
	} else if err != nil {
		return err
	}
	return c.store.Move(ctx, marker, to+c.marker)
}
