package file

import (
	"errors"
	"io/fs"
	"regexp"

	"github.com/weir-stream/weir/internal/connector/filenote"
)

var noteOf = filenote.Encode

var fileExtensions = regexp.MustCompile(`(?i)(\.[a-z]+)?(\.(gz|gzip|zst|zstd))?$`)

func withoutExtensions(name string) string { return name[:fileExtensions.FindStringIndex(name)[0]] }

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
