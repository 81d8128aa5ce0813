package format_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// prefixed is a binary framing: each record follows its length.
type prefixed struct{}

func (prefixed) Cut(w format.Window) (end int, _ error) {
	for end < w.Want {
		length, n := binary.Uvarint(w.Data[end:])
		next := end + n + int(length)
		switch {
		case n < 0:
			return 0, errors.New("a length is damaged")
		case n == 0 || next > w.Want && end > 0:
			return end, nil
		}
		end = next
	}
	return end, nil
}

func eachPrefixed(data []byte, take func([]byte)) {
	for len(data) > 0 {
		length, n := binary.Uvarint(data)
		take(data[n:][:length])
		data = data[n+int(length):]
	}
}

func (prefixed) Count(data []byte) (count int) {
	eachPrefixed(data, func([]byte) { count++ })
	return count
}

func (prefixed) Decode(data []byte, line int64, into *component.Decoded) {
	eachPrefixed(data, func(body []byte) {
		into.Add(into.Arena.Parse(fmt.Appendf(nil, `{"size":%d}`, len(body)), nil, line))
		line++
	})
}

func frames(sizes ...int) (data []byte) {
	for _, size := range sizes {
		data = append(binary.AppendUvarint(data, uint64(size)), bytes.Repeat([]byte{'\n'}, size)...)
	}
	return data
}

func open(data []byte, chunkSize int) *format.Stream {
	in := &format.Input{Source: bytes.NewReader(data), ChunkSize: chunkSize, Tracked: true}
	return in.Stream(format.Layout{Framing: prefixed{}})
}

// nextChunk returns a chunk's records, as line:payload or line:reason.
func nextChunk(s *format.Stream) (rows []string, err error) {
	var c component.Chunk
	if err := s.Next(&c); err != nil {
		return nil, err
	}
	decoded := component.Decoded{Arena: record.NewArena(record.NewSchema())}
	c.Decode(c.Data, &decoded)
	for _, r := range decoded.Records {
		if r.Fault != nil {
			rows = append(rows, fmt.Sprintf("%d:%s", r.Line, r.Fault.Reason))
		} else {
			rows = append(rows, fmt.Sprintf("%d:%s", r.Line, r.AppendPayload(nil)))
		}
	}
	return rows, nil
}

func TestABinaryStreamResumesAfterAnyChunk(t *testing.T) {
	data := frames(3, 0, 200, 2*record.MaxSize, 10, 1)
	const want = `1:{"size":3} 2:{"size":0} 3:{"size":200} 4:too_large 5:{"size":10} 6:{"size":1}`
	for _, chunkSize := range []int{1, 1 << 10} {
		var rows []string
		for at := (format.Position{}); ; {
			s := open(data, chunkSize)
			if err := s.Resume(context.Background(), at); err != nil {
				t.Fatal(err)
			}
			chunk, err := nextChunk(s)
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.Fatal(err)
			}
			rows, at = append(rows, chunk...), s.Position()
		}
		if got := strings.Join(rows, " "); got != want {
			t.Errorf("in chunks of %d: got %s", chunkSize, got)
		}
	}
}

func TestABinaryStreamThatIsCutShortFails(t *testing.T) {
	for _, data := range [][]byte{frames(3, 200)[:5], frames(3, 200)[:100], frames(3, 2*record.MaxSize)[:record.MaxSize*3/2]} {
		s := open(data, 64)
		var err error
		for err == nil {
			_, err = nextChunk(s)
		}
		if !strings.Contains(err.Error(), "ends inside record 2") {
			t.Errorf("%d bytes: got %v", len(data), err)
		}
	}
}

func TestABinaryChunkHasABoundedNumberOfRecords(t *testing.T) {
	rows, err := nextChunk(open(make([]byte, 1<<20), 512<<10))
	if err != nil || len(rows) == 0 || len(rows) > 40_000 {
		t.Errorf("got %d records, %v", len(rows), err)
	}
}
