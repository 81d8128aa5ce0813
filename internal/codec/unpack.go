package codec

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weir-stream/weir/internal/codec/xml"
)

// A File is a raw stream that can also be read out of order, which spares formats that need that a temporary copy.
type File interface {
	io.Reader
	io.ReaderAt
	Stat() (fs.FileInfo, error)
}

// Unpack returns a stream decompressed and, if it is text, in UTF-8 and without a byte-order mark.
// It may wait for the stream's first bytes. Closing the result does not close raw.
func (r *Reading) Unpack(raw io.Reader) (io.ReadCloser, error) {
	unpacked, wasCompressed, err := decompress(raw)
	if err != nil {
		return nil, err
	}
	content := bufio.NewReaderSize(unpacked, peekSize)
	start, isBinary, err := r.peekAtStart(content)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, errors.Join(err, unpacked.Close())
	case isBinary && !wasCompressed:
		return withRandomAccess(readCloser{content, unpacked}, raw), nil
	case isBinary:
		return readCloser{content, unpacked}, nil
	case r.encoding != nil && r.encoding != unicode.UTF8:
		return readCloser{transform.NewReader(content, unicode.BOMOverride(r.encoding.NewDecoder())), unpacked}, nil
	case r.encoding == nil && len(start) > 0 && (start[0] == '<' || start[0] == 0):
		text, err := asDeclared(content)
		if err != nil {
			return nil, errors.Join(err, unpacked.Close())
		}
		return readCloser{text, unpacked}, nil
	case len(start) == 0 || start[0] < 0xef:
		// A decoder copies all text twice, so it is used only where there is something to decode.
		return readCloser{content, unpacked}, nil
	}
	return readCloser{transform.NewReader(content, unicode.BOMOverride(transform.Nop)), unpacked}, nil
}

// asDeclared converts XML from the encoding that it declares. It waits for no more than the first tag.
func asDeclared(content io.Reader) (io.Reader, error) {
	const longestDeclaration = 256
	text := bufio.NewReaderSize(content, longestDeclaration)
	var start []byte
	for err := error(nil); err == nil && len(start) < longestDeclaration && !bytes.ContainsAny(start, ">"); {
		if start, err = text.Peek(len(start) + 1); err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
	declared, err := xml.Encoding(start)
	if declared == nil {
		return text, err
	}
	return transform.NewReader(text, declared.NewDecoder()), nil
}

// peekAtStart waits for no more bytes than it takes to tell a binary format from text.
func (r *Reading) peekAtStart(content *bufio.Reader) (start []byte, isBinary bool, err error) {
	if r.named != nil && r.named.Binary {
		return nil, true, nil
	}
	for {
		start, err = content.Peek(len(start) + 1)
		if spec, undecided := byMagic(start); err != nil || !undecided {
			return start, spec != nil && spec.Binary, err
		}
	}
}

// peekSize is bufio's smallest buffer, which larger reads bypass.
const peekSize = longestMagic

type readCloser struct {
	io.Reader
	io.Closer
}

func withRandomAccess(content io.ReadCloser, raw io.Reader) io.ReadCloser {
	if file, ok := raw.(File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return seekable{content, io.NewSectionReader(file, 0, info.Size())}
		}
	}
	return content
}

// seekable is a format.Seekable.
type seekable struct {
	io.ReadCloser
	whole *io.SectionReader
}

func (s seekable) Whole() *io.SectionReader { return s.whole }
