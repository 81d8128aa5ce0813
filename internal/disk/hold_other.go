//go:build !unix

package disk

import "errors"

// Hold is not supported on this system.
func Hold(File) error { return errors.ErrUnsupported }
