//go:build !linux

package disk

// HasWriter cannot be known on this system.
func HasWriter(string) (has, known bool) { return false, false }
