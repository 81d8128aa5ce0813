package format

import "github.com/weir-stream/weir/internal/component"

// A SizedWriter can tell how much text its records make, so that a file can be rolled by size.
type SizedWriter interface {
	component.Writer
	// Size is the length, before compression, of what was encoded. It is called in
	// turn, and may not be known until after Write.
	Size() (size int, known bool)
}

// NewSizedWriter is NewWriter for a caller that needs sizes.
func (s *Stream) NewSizedWriter() SizedWriter { return &writer{stream: s} }

func (w *writer) Size() (int, bool) {
	return len(w.text), w.stream.header == nil || w.rows.isCurrent(w.stream)
}

// Restart writes and flushes the CSV header, if any, for a stream that goes on in a new file.
func (s *Stream) Restart() error {
	if s.header == nil {
		return nil
	}
	if err := s.write(s.appendHeader(nil)); err != nil {
		return err
	}
	return s.Flush()
}
