package format

import (
	"io"

	"github.com/weir-stream/weir/internal/format/parquet"
)

// Converts reports whether a Stream only stages the records, as JSON Lines, for
// Convert. A Parquet file cannot be added to, or even begun before its types are known.
func (w *Writing) Converts() bool { return w.format == parquetFile }

// Convert writes the file that staged text stands for.
func (w *Writing) Convert(to io.Writer, staged io.ReaderAt, size int64, warn func(string, ...any)) error {
	options := parquet.Options{Columns: w.columns, Types: map[string]string{}, Compression: w.codec, LeftOut: func(name string) {
		warn("the field %s is not among the Parquet output's `columns`, so it was left out", name)
	}}
	for _, column := range w.types {
		options.Types[column.Name] = column.Value
	}
	return parquet.Convert(to, staged, size, options)
}
