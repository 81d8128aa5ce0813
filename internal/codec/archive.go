package codec

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zip"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/codec/xlsx"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// zipped is recognised as a format is, but only packs files, as compression does. So it is not in the registry.
var zipped = format.Spec{Name: "zip", Magic: []string{"PK\x03\x04", "PK\x05\x06"}, Binary: true}

// An archive is the Chunks of a zip: those of its files, in order of name, each in its own format.
//
// Its position adds up those of the files so far, and Detail says which is being read. With a single
// file it is that file's own, so the same content has the same hash in a zip and out of one.
type archive struct {
	reading *Reading
	in      *format.Input
	members []*zip.File
	filter  func(io.Reader) io.Reader

	// index is that of current, and done the position at its start.
	index   int
	done    Position
	current *Reader
	closers []io.Closer
}

func (r *Reading) openArchive(in *format.Input, filter func(io.Reader) io.Reader) (format.Chunks, error) {
	file, err := in.File()
	if err != nil {
		return nil, err
	}
	index, err := zip.NewReader(file, file.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // no name is ever used as a path
		return nil, explainZip(err)
	}
	if i := slices.IndexFunc(r.candidates, func(f fileReader) bool { return f.Spec == &xlsx.Spec }); i >= 0 && xlsx.Holds(index) {
		return r.candidates[i].config.Open(in)
	}
	a := &archive{reading: r, in: in, filter: filter}
	var packed uint64
	for _, member := range index.File {
		const encrypted = 1
		switch packed += min(member.CompressedSize64, uint64(file.Size())); {
		case member.Name == "[Content_Types].xml" || member.Name == "META-INF/manifest.xml":
			return nil, errors.New("it is a spreadsheet or another office document; save it as CSV, or read it as xlsx")
		case !member.Mode().IsRegular() || isHidden(member.Name):
		case member.Flags&encrypted != 0:
			return nil, errors.New("it is a zip with a password; unpack it first")
		case packed > uint64(file.Size()):
			return nil, explainZip(errors.New("its files overlap"))
		default:
			a.members = append(a.members, member)
		}
	}
	if filter != nil && len(a.members) != 1 {
		return nil, errNotOneText
	}
	slices.SortStableFunc(a.members, func(a, b *zip.File) int { return strings.Compare(a.Name, b.Name) })
	return a, nil
}

// isHidden is true of what systems add to a folder, such as .DS_Store.
func isHidden(name string) bool {
	return strings.HasPrefix(name, "__MACOSX/") || strings.HasPrefix(path.Base(name), ".")
}

func explainZip(err error) error {
	if _, ofSystem := errors.AsType[*fs.PathError](err); ofSystem {
		return err
	}
	if errors.Is(err, zip.ErrAlgorithm) {
		return errors.New("it is compressed by a method other than Deflate; unpack the zip first")
	}
	return damaged(zipped.Name, err)
}

func (a *archive) name() string { return strings.ToValidUTF8(a.members[a.index].Name, "\ufffd") }

// within says which file an error is about.
func (a *archive) within(err error) error {
	if err == nil || errors.Is(err, ErrChanged) {
		return err
	}
	return fmt.Errorf("%s: %w", a.name(), err)
}

func (a *archive) openMember() error {
	raw, err := a.members[a.index].Open()
	if err != nil {
		return explainZip(err)
	}
	a.closers = []io.Closer{raw}
	content, err := a.reading.Unpack(explained{raw, zipped.Name})
	if err != nil {
		return err
	}
	origin := *a.in.Origin
	origin.Meta = []byte{'{'}
	for name, v := range record.JSON(a.in.Origin.Meta).Members() {
		origin.Meta = record.AppendMember(origin.Meta, name, v)
	}
	origin.Meta = append(record.Text(a.name()).AppendJSON(record.AppendName(origin.Meta, "member")), '}')

	in := a.in.With(content)
	in.Origin = &origin
	in.Extension, _ = extensions(a.name())
	a.current = &Reader{reading: a.reading, input: in, isMember: true, filter: a.filter}
	a.closers = []io.Closer{a.current, content, raw}
	return nil
}

func (a *archive) Next(c *component.Chunk) error {
	for len(a.members) > 0 {
		err := a.nextOfMember(c)
		if !errors.Is(err, io.EOF) {
			return a.within(err)
		}
		if a.index == len(a.members)-1 {
			break
		}
		if err := a.advance(); err != nil {
			return err
		}
	}
	return io.EOF
}

func (a *archive) nextOfMember(c *component.Chunk) error {
	if a.current == nil {
		if err := a.openMember(); err != nil {
			return err
		}
	}
	if err := a.current.Next(c); err != nil {
		return err
	}
	// A reject's source is the zip, and its line is in one of the files.
	decode, name := c.Decode, a.name()
	c.Decode = func(data []byte, into *component.Decoded) {
		first := len(into.Records)
		decode(data, into)
		for _, r := range into.Records[first:] {
			if r.Fault != nil {
				r.Fault = &record.Fault{Reason: r.Fault.Reason, Detail: name + ": " + r.Fault.Detail, Unparsed: r.Fault.Unparsed}
			}
		}
	}
	return nil
}

func (a *archive) advance() error {
	a.done = a.Position()
	a.index++
	return a.Close()
}

// hashWeight makes the order of the files count. Any odd number would do.
const hashWeight = 0x9e3779b97f4a7c15

func (a *archive) Position() Position {
	if a.current == nil {
		return a.done
	}
	own := a.current.Position()
	return Position{
		Offset: a.done.Offset + own.Offset, Lines: a.done.Lines + own.Lines, Detail: strconv.Itoa(a.index) + ":" + own.Detail,
		Hash: [2]uint64{a.done.Hash[0]*hashWeight + own.Hash[0], a.done.Hash[1]*hashWeight + own.Hash[1]},
	}
}

func (a *archive) Resume(ctx context.Context, at Position) error {
	if at.Offset == 0 {
		return nil
	}
	number, detail, _ := strings.Cut(at.Detail, ":")
	index, _ := strconv.Atoi(number) // with none, the position is of a file that was not yet in a zip
	if index >= len(a.members) {
		return ErrChanged
	}
	for c := (component.Chunk{}); a.index < index; c.Data = c.Data[:0] {
		err := ctx.Err()
		if err == nil {
			err = a.nextOfMember(&c)
		}
		if errors.Is(err, io.EOF) {
			err = a.advance()
		}
		if err != nil {
			return a.within(err)
		}
	}
	own := Position{
		Offset: at.Offset - a.done.Offset, Lines: at.Lines - a.done.Lines, Detail: detail,
		Hash: [2]uint64{at.Hash[0] - a.done.Hash[0]*hashWeight, at.Hash[1] - a.done.Hash[1]*hashWeight},
	}
	if err := a.openMember(); err != nil {
		return a.within(err)
	}
	if own.Offset > 0 {
		return a.within(a.current.Resume(ctx, own))
	}
	// The file was empty, so only the hash can vouch for those before it.
	if own.Offset < 0 || own.Hash != format.EmptyHash() {
		return ErrChanged
	}
	return nil
}

func (a *archive) Close() (err error) {
	for _, c := range a.closers {
		err = errors.Join(err, c.Close())
	}
	a.current, a.closers = nil, nil
	return err
}
