package sftp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/pkg/sftp"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/remote"
	"github.com/weir-stream/weir/internal/storage"
)

// A store is a storage.Store and a storage.Linker. Its tickets are the names of hidden files.
type store struct {
	*server
	env *component.Env
}

// onServer returns a path as the server knows it.
func onServer(whole string) string {
	_, rest := storage.Split(whole)
	if inHome, ok := strings.CutPrefix(rest+"/", "/~/"); ok {
		return path.Clean(inHome)
	}
	return rest
}

// isAnswer reports whether an error is the server's answer to an operation, and not a failure to get one.
func isAnswer(err error) bool {
	if errors.Is(err, sftp.ErrSSHFxConnectionLost) {
		return false
	}
	_, isStatus := errors.AsType[*sftp.StatusError](err)
	return isStatus || slices.ContainsFunc([]error{fs.ErrNotExist, fs.ErrExist, fs.ErrPermission, syscall.ENOTDIR, storage.ErrChanged}, func(answer error) bool {
		return errors.Is(err, answer)
	})
}

// request repeats an operation until the server has answered it.
func request[T any](ctx context.Context, s *store, lane int, operation func(*connection) (T, error)) (T, error) {
	var answer error
	var result T
	err := remote.Retry(ctx, s.env, "sftp://"+s.user+"@"+s.address, func() error {
		var got T
		err := s.use(ctx, lane, func(c *connection) (err error) {
			got, err = operation(c)
			return err
		})
		_, isPermanent := errors.AsType[remote.Permanent](err)
		_, isPostponed := errors.AsType[remote.Postponed](err)
		if err != nil && (isPermanent || isPostponed || !isAnswer(err)) {
			return err
		}
		result, answer = got, err
		return nil
	})
	return result, cmp.Or(err, answer)
}

func (s *store) do(ctx context.Context, operation func(*connection) error) error {
	_, err := request(ctx, s, 0, func(c *connection) (any, error) { return nil, operation(c) })
	return err
}

func infoOf(path string, info fs.FileInfo) storage.Info {
	return storage.Info{Path: path, Type: info.Mode().Type(), Size: info.Size(), Modified: info.ModTime(), Changed: info.ModTime()}
}

func (s *store) List(ctx context.Context, dir string, filter storage.Filter) (found []storage.Info, _ error) {
	entries, err := request(ctx, s, 0, func(c *connection) ([]fs.FileInfo, error) { return c.ReadDir(onServer(dir)) })
	for _, entry := range entries {
		if filter.Takes(entry.Name()) {
			found = append(found, infoOf(storage.Join(dir, entry.Name()), entry))
		}
	}
	slices.SortFunc(found, func(a, b storage.Info) int { return cmp.Compare(a.Path, b.Path) })
	return found, err
}

func (s *store) Stat(ctx context.Context, path string) (storage.Info, error) {
	return s.find(ctx, path, func(c *connection) (fs.FileInfo, error) { return c.Stat(onServer(path)) })
}

func (s *store) Lstat(ctx context.Context, path string) (storage.Info, error) {
	return s.find(ctx, path, func(c *connection) (fs.FileInfo, error) { return c.Lstat(onServer(path)) })
}

func (s *store) find(ctx context.Context, path string, stat func(*connection) (fs.FileInfo, error)) (storage.Info, error) {
	info, err := request(ctx, s, 0, stat)
	if err != nil {
		return storage.Info{}, err
	}
	return infoOf(path, info), nil
}

func (s *store) Open(ctx context.Context, info storage.Info) (storage.File, error) {
	return &file{ctx: ctx, store: s, info: info}, nil
}

// A file is opened on each lane that reads it, and again whenever that has a new connection.
type file struct {
	ctx     context.Context
	store   *store
	info    storage.Info
	handles [lanes]handle
	// reads takes the lanes in turn.
	reads atomic.Uint32
}

type handle struct {
	mu   sync.Mutex
	of   *connection
	file *sftp.File
}

func (f *file) ReadAt(p []byte, offset int64) (n int, _ error) {
	const large = 8 * storage.BlockSize
	lane := 0
	if f.info.Size >= large {
		lane = int(f.reads.Add(1) % lanes)
	}
	wanted := p[:max(min(int64(len(p)), f.info.Size-offset), 0)]
	// A server may give less than it is asked for.
	for n < len(wanted) {
		rest, from := wanted[n:], offset+int64(n)
		more, err := request(f.ctx, f.store, lane, func(c *connection) (int, error) {
			opened, err := f.open(&f.handles[lane], c)
			if err != nil {
				return 0, err
			}
			more, err := opened.ReadAt(rest, from)
			if more > 0 || err == io.EOF { //nolint:errorlint // a lost connection wraps it
				return more, nil
			}
			return 0, err
		})
		if more == 0 {
			return n, cmp.Or(err, storage.ErrChanged)
		}
		n += more
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// open lets a file have grown, as it does while it is being written, since only as much as was found is read.
func (f *file) open(h *handle, c *connection) (*sftp.File, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.of == c {
		return h.file, nil
	}
	opened, err := c.Open(onServer(f.info.Path))
	if err != nil {
		return nil, err
	}
	now, err := opened.Stat()
	if err == nil && (now.Size() < f.info.Size || now.Size() == f.info.Size && !now.ModTime().Equal(f.info.Modified)) {
		err = storage.ErrChanged
	}
	if err != nil || f.ctx.Err() != nil {
		_ = opened.Close() // it was only read
		return nil, cmp.Or(err, storage.ErrChanged)
	}
	h.of, h.file = c, opened
	return opened, nil
}

func (f *file) Close() error {
	for i := range f.handles {
		h := &f.handles[i]
		h.mu.Lock()
		if h.file != nil {
			_ = h.file.Close() // it was only read, and its connection may have gone
		}
		h.of, h.file = nil, nil
		h.mu.Unlock()
	}
	return nil
}

// write makes or overwrites a file, and its folder.
func (c *connection) write(name string, flags int, content *io.SectionReader) error {
	created, err := c.OpenFile(name, os.O_WRONLY|os.O_CREATE|flags)
	if errors.Is(err, fs.ErrNotExist) {
		if err := c.MkdirAll(path.Dir(name)); err != nil {
			return err
		}
		created, err = c.OpenFile(name, os.O_WRONLY|os.O_CREATE|flags)
	}
	if err != nil {
		return err
	}
	_, err = created.ReadFrom(io.NewSectionReader(content, 0, content.Size()))
	if _, canSync := c.HasExtension("fsync@openssh.com"); canSync && err == nil {
		err = created.Sync()
	}
	err = cmp.Or(err, created.Close())
	// This is all that a server says of a full disk, which somebody may clear.
	if status, ok := errors.AsType[*sftp.StatusError](err); ok && status.FxCode() == sftp.ErrSSHFxFailure {
		return remote.Postponed{Err: err}
	}
	return err
}

func (s *store) Stage(ctx context.Context, path, id string, content *io.SectionReader) (string, error) {
	ticket := ".weir-" + id + ".part"
	return ticket, s.do(ctx, func(c *connection) error { return c.write(beside(path, ticket), os.O_TRUNC, content) })
}

func beside(whole, name string) string { return path.Join(path.Dir(onServer(whole)), name) }

func (s *store) Publish(ctx context.Context, path, ticket string, replace bool) error {
	return s.rename(ctx, beside(path, ticket), onServer(path), replace)
}

func (s *store) Discard(ctx context.Context, path, ticket string) error {
	return s.Remove(ctx, storage.Join(storage.Dir(path), ticket))
}

func (s *store) Put(ctx context.Context, path string, content []byte) error {
	text := io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))
	return s.do(ctx, func(c *connection) error { return c.write(onServer(path), os.O_TRUNC, text) })
}

func (s *store) Move(ctx context.Context, file storage.Info, to string) error {
	return s.rename(ctx, onServer(file.Path), onServer(to), true)
}

// rename makes the folder if need be. If an answer is lost and the file has then gone, the rename was made.
func (s *store) rename(ctx context.Context, from, to string, replace bool) error {
	mayHaveArrived := false
	return s.do(ctx, func(c *connection) error {
		if _, err := c.Lstat(from); mayHaveArrived && errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		_, err := c.Lstat(to)
		switch {
		case err == nil && !replace:
			return fs.ErrExist
		case err != nil && !isAnswer(err):
			return err
		}
		mayHaveArrived = true
		return c.rename(from, to, err == nil)
	})
}

func (c *connection) rename(from, to string, isTaken bool) error {
	// OpenSSH's plain rename is a link and an unlink, which are two steps.
	rename := c.PosixRename
	if _, isAtomic := c.HasExtension("posix-rename@openssh.com"); !isAtomic {
		rename = c.Rename
		if isTaken {
			if err := c.Remove(to); err != nil {
				return err
			}
		}
	}
	if err := rename(from, to); err == nil || !isAnswer(err) {
		return err
	}
	if err := c.MkdirAll(path.Dir(to)); err != nil {
		return err
	}
	return rename(from, to)
}

func (s *store) Remove(ctx context.Context, path string) error {
	if err := s.do(ctx, func(c *connection) error { return c.Remove(onServer(path)) }); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
