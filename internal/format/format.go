// Package format reads and writes records as JSON, CSV, fixed-width text and Parquet, compressed or not.
package format

import (
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/weir-stream/weir/internal/component"
)

const (
	jsonLines     = "jsonl"
	csv           = "csv"
	jsonDocuments = "json"
	fixedWidth    = "fixed"
	parquetFile   = "parquet"
	rejectRows    = "rejects"

	gzipped    = "gzip"
	zstdPacked = "zstd"
)

var (
	formatByExtension      = map[string]string{".jsonl": jsonLines, ".ndjson": jsonLines, ".json": jsonLines, ".csv": csv, ".tsv": csv, ".parquet": parquetFile}
	compressionByExtension = map[string]string{".gz": gzipped, ".gzip": gzipped, ".zst": zstdPacked, ".zstd": zstdPacked}
)

// extensions returns what a file's name says: the extension of its content, in
// lower case, and its compression.
func extensions(name string) (content, compression string) {
	name = strings.ToLower(name)
	if compression = compressionByExtension[filepath.Ext(name)]; compression != "" {
		name = strings.TrimSuffix(name, filepath.Ext(name))
	}
	return filepath.Ext(name), compression
}

// separatorOf checks a `separator` setting. It returns 0 if there is none.
func separatorOf(setting component.Text) (byte, error) {
	switch text := setting.Value; {
	case text == "":
		return 0, nil
	case text == "tab" || text == `\t`:
		return '\t', nil
	case len(text) == 1 && text[0] < utf8.RuneSelf && !strings.Contains("\"\r\n\x00", text):
		return text[0], nil
	}
	return 0, setting.At.Errorf("`separator` takes one ASCII character, such as \";\", or tab")
}
