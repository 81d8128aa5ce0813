package kafka

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir-stream/weir/internal/disk"
)

// A one-shot run that is killed leaves its transaction open, and the topic's readers wait for that to
// time out. It has no state folder to keep its transactional id in. So it holds an empty temporary
// file that is named after the id, and later runs abort the transactions whose files nobody holds.

func (p *producer) markerPrefix() string {
	hash := sha256.Sum256([]byte(p.config.String() + " " + p.config.prefix))
	return fmt.Sprintf("weir-transaction-%x-", hash[:8])
}

// mark does what it can: without the file, a transaction only times out.
func (p *producer) mark(stream string) {
	path := filepath.Join(os.TempDir(), p.markerPrefix()+stream)
	file, err := disk.CreateHeld(disk.OS, path, func() (disk.File, error) { return disk.OS.Create(path, "") })
	if err != nil {
		p.unmark = func(bool) {}
		return
	}
	p.unmark = func(ended bool) {
		_ = file.Close()
		if ended {
			_ = os.Remove(path)
		}
	}
}

func (p *producer) abortLeftovers(ctx context.Context) {
	names, _ := disk.OS.List(os.TempDir())
	prefix := p.markerPrefix()
	for _, name := range names {
		stream, ok := strings.CutPrefix(name, prefix)
		path := filepath.Join(os.TempDir(), name)
		if !ok {
			continue
		}
		if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if file, err := disk.OS.Open(path); err == nil {
			if disk.Hold(file) == nil && p.abort(ctx, p.config.prefix+stream) == nil {
				_ = os.Remove(path)
			}
			_ = file.Close()
		}
	}
}

// abort ends any transaction that has an id, by taking that id.
func (p *producer) abort(ctx context.Context, id string) error {
	client, err := p.newClient(ctx, kgo.TransactionalID(id))
	if err != nil {
		return err
	}
	defer client.Close()
	_, _, err = client.ProducerID(ctx)
	return err
}
