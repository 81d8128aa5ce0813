package codec

import (
	"bytes"
	"errors"
	"io"
	"os"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// wholeFileChunk is the size of a chunk where one goroutine reads them all.
const wholeFileChunk = 256 << 10

// ReadFile calls take for each record of a file, including those with a Fault.
// A record is valid only during the call.
func (r *Reading) ReadFile(path string, take func(*record.Record) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return r.ReadAll(file, path, take)
}

// ReadAll is ReadFile for a file that is open.
func (r *Reading) ReadAll(file io.Reader, path string, take func(*record.Record) error) error {
	text, err := r.Unpack(file)
	if err != nil {
		return err
	}
	defer text.Close()
	reader := r.NewReader(text, FileOrigin(path), wholeFileChunk)
	defer reader.Close()
	return reader.Each(take)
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

// Text returns what a file says, for a test to compare: its text, decompressed, or the records of a binary format as JSON Lines.
func Text(raw io.Reader) ([]byte, error) {
	var r Reading
	if err := r.Prepare(&component.Build{Schema: record.NewSchema()}); err != nil {
		return nil, err
	}
	unpacked, err := r.Unpack(raw)
	if err != nil {
		return nil, err
	}
	defer unpacked.Close()
	content, err := io.ReadAll(unpacked)
	if spec, _ := byMagic(content); spec == nil || err != nil {
		return content, err
	}
	reader := r.NewReader(bytes.NewReader(content), new(record.Origin), wholeFileChunk)
	defer reader.Close()
	var text []byte
	err = reader.Each(func(r *record.Record) error {
		text = append(r.AppendPayload(text), '\n')
		return nil
	})
	return text, err
}
