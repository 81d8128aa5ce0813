package xlsx

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/klauspost/compress/zip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weir-stream/weir/internal/codec/xml/markup"
	"github.com/weir-stream/weir/internal/record"
)

// parts are the files in a workbook's zip, by name in lower case. No name is ever used as a path.
type parts map[string]*zip.File

func partName(name string) string {
	return strings.ToLower(path.Join("/", strings.ReplaceAll(name, `\`, "/")))
}

// A part that is over smallPart may be at most mostCompression times its size in the zip. Real sheets are about 10 times.
const smallPart, mostCompression = 16 << 20, 200

func damaged(err error) error {
	if _, ofSystem := errors.AsType[*fs.PathError](err); ofSystem {
		return err
	}
	return fmt.Errorf("the workbook is damaged or cut short (%v); get a complete copy of the file", err) //nolint:errorlint // io.EOF must not pass for the end
}

// A part is one of those files, being read.
type part struct {
	*markup.Reader
	markup.Expander
	// tag is the last one, and attributes are its own.
	tag        markup.Token
	attributes []markup.Attribute
	// kept is the size of the tags of which something is held in memory.
	kept int
}

const mostKept = 32 << 20

// keep is called for such a tag.
func (p *part) keep() error {
	p.kept += len(p.tag.Raw)
	if p.kept > mostKept {
		return fmt.Errorf("its list of sheets, styles or merged cells is over %d MiB; save the sheet as CSV", mostKept>>20)
	}
	return nil
}

// open returns one that holds only memory, so it need not be closed.
func (all parts) open(name string) (*part, error) {
	file := all[name]
	if file == nil {
		return nil, damaged(fmt.Errorf("it lacks %.80s", name))
	}
	if size := file.UncompressedSize64; size > smallPart && size/mostCompression > file.CompressedSize64 {
		return nil, fmt.Errorf("%.80s in it expands over %d times, to %d MiB; save the sheet as CSV", name, mostCompression, size>>20)
	}
	content, err := file.Open()
	if err != nil {
		return nil, damaged(err)
	}
	return &part{Reader: markup.NewReader(transform.NewReader(content, unicode.BOMOverride(transform.Nop)))}, nil
}

// each calls take at each tag, to the end of a part.
func (all parts) each(name string, take func(*part) error) error {
	p, err := all.open(name)
	if err != nil {
		return err
	}
	return p.each(take)
}

func (p *part) each(take func(*part) error) error {
	for {
		err := p.nextTag()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return damaged(err)
		}
		if err := take(p); err != nil {
			return err
		}
	}
}

func (p *part) nextTag() (err error) {
	for {
		switch p.tag, err = p.Next(); {
		case err != nil || p.tag.Kind == markup.End:
			return err
		case p.tag.Opens():
			p.attributes, err = p.tag.AppendAttributes(p.attributes[:0])
			return err
		case p.tag.Kind == markup.Stray:
			return errors.New("a < starts no tag")
		}
	}
}

func (p *part) opens(name string) bool { return p.tag.Opens() && p.tag.Is(name) }

func (p *part) closes(name string) bool { return p.tag.Kind != markup.Start && p.tag.Is(name) }

// raw returns an attribute of the last tag as it is spelled, or nil.
func (p *part) raw(name string) []byte {
	for i := range p.attributes {
		if string(p.attributes[i].Local) == name {
			return p.attributes[i].Value
		}
	}
	return nil
}

// attribute keeps one as it is spelled if it has a bare &.
func (p *part) attribute(name string) string {
	text, err := p.AppendValue(nil, markup.Attribute{Value: p.raw(name)})
	if err != nil {
		return string(p.raw(name))
	}
	return string(text)
}

func (p *part) isSet(name string) bool {
	return string(p.raw(name)) == "1" || string(p.raw(name)) == "true"
}

// appendContent appends the text of the element that the last tag starts, which has no children.
func (p *part) appendContent(dst []byte) ([]byte, error) {
	for start := len(dst); p.tag.Kind == markup.Start; {
		t, err := p.Next()
		switch {
		case err != nil || t.Kind == markup.End:
			return dst, err
		case t.Kind == markup.Text || t.Kind == markup.CDATA:
			dst, err = p.AppendText(dst, t)
		case t.Kind != markup.Remark:
			err = errors.New("a value has a tag in it")
		}
		if err == nil && len(dst)-start > record.MaxSize {
			err = markup.ErrLongToken
		}
		if err != nil {
			return nil, err
		}
	}
	return dst, nil
}

// appendString appends the runs of the si or is element that the last tag starts, without the hints for pronouncing them.
func (p *part) appendString(dst []byte) (_ []byte, err error) {
	start, isHint := len(dst), false
	for err == nil && !p.closes("si") && !p.closes("is") {
		switch err = p.nextTag(); {
		case err != nil:
		case len(dst)-start > record.MaxSize:
			err = markup.ErrLongToken
		case p.tag.Is("rPh"):
			isHint = p.tag.Kind == markup.Start
		case p.opens("t") && !isHint:
			dst, err = p.appendContent(dst)
		}
	}
	if err != nil {
		return nil, err
	}
	text, err := cleanText(dst[start:])
	return append(dst[:start], text...), err
}

// cleanText removes the space around text, and reads escapes such as _x000D_.
func cleanText(text []byte) ([]byte, error) {
	if !utf8.Valid(text) {
		return nil, errors.New("a cell is not UTF-8 text")
	}
	if !bytes.Contains(text, []byte("_x")) {
		return markup.Trim(text), nil
	}
	var units []uint16
	for len(text) > 0 {
		const escapeSize = len("_x000D_")
		if len(text) >= escapeSize && string(text[:2]) == "_x" && text[escapeSize-1] == '_' {
			if unit, err := strconv.ParseUint(string(text[2:escapeSize-1]), 16, 16); err == nil {
				units, text = append(units, uint16(unit)), text[escapeSize:]
				continue
			}
		}
		character, size := utf8.DecodeRune(text)
		units, text = utf16.AppendRune(units, character), text[size:]
	}
	return markup.Trim([]byte(string(utf16.Decode(units)))), nil
}
