package state

import (
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weir-stream/weir/internal/disk"
)

// Pebble makes a manifest, then the marker file that names it, and only then
// syncs their folder. A power cut can keep the marker and lose the manifest,
// which leaves a database that will not open. markersLast syncs in between.
type markersLast struct{ disk.FS }

func (m markersLast) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if strings.HasPrefix(m.PathBase(name), "marker.manifest.") {
		if err := disk.SyncDir(m.FS, m.PathDir(name)); err != nil {
			return nil, err
		}
	}
	return m.FS.Create(name, category)
}
