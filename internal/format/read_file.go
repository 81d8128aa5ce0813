package format

import (
	"errors"
	"io"
	"os"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// ReadFile calls take for each record of a file, including those with a Fault.
// A record is valid only during the call.
func (r *Reading) ReadFile(path string, take func(*record.Record) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := r.Unpack(file)
	if err != nil {
		return err
	}
	defer text.Close()
	const chunkSize = 256 << 10
	return r.NewReader(text, FileOrigin(path), chunkSize).Each(take)
}

// Each decodes the rest of the stream on the caller's goroutine.
func (r *Reader) Each(take func(*record.Record) error) error {
	schema := r.reading.schema
	decoded := component.Decoded{Arena: record.NewArena(schema), Lines: record.NewScanner(schema, true)}
	for chunk := (component.Chunk{}); ; chunk = (component.Chunk{Data: chunk.Data[:0]}) {
		if err := r.Next(&chunk); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		decoded.Arena.Reset()
		decoded.Records = decoded.Records[:0]
		chunk.Decode(chunk.Data, &decoded)
		for _, r := range decoded.Records {
			if err := take(r); err != nil {
				return err
			}
		}
	}
}
