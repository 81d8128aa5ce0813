//go:build !unix

package disk

import "io/fs"

// IsUnlinked is false where an open file cannot be removed.
func IsUnlinked(fs.FileInfo) bool { return false }
