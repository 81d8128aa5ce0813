package xml

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/codec/xml/markup"
	"github.com/weir-stream/weir/internal/record"
)

// A walker goes through a file a token or a record at a time. The tags around records must be sound.
// Inside one it heeds only those of the record's own name, so a slip there costs only that record.
type walker struct {
	*reader
	line int64
	// names has the local names of the open elements. The text in it and in open is never changed.
	names [][]byte
	open  []frame
	// encoding is the first document's, and dtd the present one's.
	encoding string
	dtd      *markup.DTD
	// oversized is a record that has been rejected, and is being passed over.
	oversized element

	carrier
	search
}

// A frame is an open element.
type frame struct {
	name []byte
	// lastChild is a local name.
	lastChild  []byte
	hasRecords bool
}

func newWalker(r *reader) walker {
	return walker{reader: r, line: 1, carrier: carrier{values: make([][]byte, len(r.carried))}}
}

func (w walker) clone() walker {
	w.names, w.open, w.values = slices.Clone(w.names), slices.Clone(w.open), slices.Clone(w.values)
	return w
}

// An element counts the open tags of one local name.
type element struct {
	local []byte
	depth int
	line  int64
}

func (e *element) take(t *markup.Token) {
	switch {
	case t.Kind != markup.Start && t.Kind != markup.End || !bytes.Equal(t.Local(), e.local):
	case t.Kind == markup.Start:
		e.depth++
	default:
		e.depth--
	}
}

// extent returns the size of the element that starts data, or 0 if it goes on past that.
func extent(data []byte, tag *markup.Token) int {
	e, end := element{local: tag.Local()}, len(tag.Raw)
	for e.take(tag); e.depth > 0; {
		t := markup.Next(data[end:])
		if t.Kind == markup.Short {
			return 0
		}
		e.take(&t)
		end += len(t.Raw)
	}
	return end
}

// A step is some bytes that have been walked. One with no size means that more must be seen, or that there is no room.
type step struct {
	size     int
	isRecord bool
	// isOversized says that the bytes are only the start of the record.
	isOversized bool
}

// advance takes the step at the start of data.
func (w *walker) advance(data []byte, room format.Room) (s step, err error) {
	// Nothing past the limit is looked at, so that the result does not depend on how much has been read.
	isFull := len(data) > record.MaxSize
	data = data[:min(len(data), record.MaxSize)]
	t := markup.Next(data)
	if t.Kind == markup.Text {
		t.Raw = t.Raw[:min(len(t.Raw), room.Size)]
	}
	if t.Kind == markup.Text && len(w.open)+w.oversized.depth == 0 {
		t.Raw = t.Raw[:min(format.LineEnd(t.Raw)+1, len(t.Raw))] // so that any is reported at its own line
	}
	s.size = len(t.Raw)
	switch {
	case t.Kind == markup.Short && isFull:
		err = markup.ErrLongToken
	case t.Kind == markup.Short || !room.Takes(s.size):
		return step{}, nil
	case w.oversized.depth > 0:
		w.oversized.take(&t)
	case t.Opens() && w.isRecord(t.Local()):
		s, err = w.takeRecord(data, &t, room, isFull)
	case t.Opens():
		s, err = w.enter(data, &t)
	default:
		err = w.passOver(&t)
	}
	if err == nil {
		w.line += int64(bytes.Count(data[:s.size], []byte{'\n'}))
	}
	return s, err
}

// isRecord takes the root for the record of a message, unless `records` names another.
func (w *walker) isRecord(local []byte) bool {
	parents, matches := w.target.cutLast(local)
	return w.target == "" || matches && parents.ends(w.names)
}

func (w *walker) takeRecord(data []byte, tag *markup.Token, room format.Room, isFull bool) (step, error) {
	s := step{size: extent(data, tag), isRecord: true}
	switch {
	case s.size == 0 && isFull:
		s.size, s.isOversized = len(tag.Raw), true
	case s.size == 0 || !room.Takes(s.size):
		return step{}, nil
	}
	if err := w.noteRecord(); err != nil {
		return step{}, err
	}
	if s.isOversized {
		w.oversized = element{local: bytes.Clone(tag.Local()), depth: 1, line: w.line}
	}
	return s, nil
}

// maxName bounds the names that are held.
const maxName = 1 << 10

// enter changes nothing unless it takes the tag.
func (w *walker) enter(data []byte, tag *markup.Token) (step, error) {
	attributes, err := tag.AppendAttributes(nil)
	switch {
	case err != nil:
		return step{}, err
	case len(w.open) == record.MaxDepth:
		return step{}, errTooDeep
	case len(tag.Name()) > maxName:
		return step{}, fmt.Errorf("an element's name is over %d bytes", maxName)
	}
	name := bytes.Clone(tag.Name())
	names := append(w.names, name[len(name)-len(tag.Local()):]) //nolint:gocritic // it is kept only if the tag is taken
	if isWhole, err := w.capture(data, tag, names, attributes); err != nil || !isWhole {
		return step{}, err
	}
	w.names, w.open = names, append(w.open, frame{name: name})
	w.noteOther(attributes)
	if tag.Kind == markup.Empty {
		w.leave()
	}
	return step{size: len(tag.Raw)}, nil
}

func (w *walker) leave() {
	last := len(w.open) - 1
	if w.open[last].hasRecords {
		w.forget()
	}
	if last == 0 {
		w.dtd = nil
	}
	w.names, w.open = w.names[:last], w.open[:last]
}

// betweenDocuments is what files that were joined may have there: space, a byte-order mark, and the ends that DOS and C give them.
var betweenDocuments = []byte(markup.Space + format.ByteOrderMark + "\x1a\x00")

func (w *walker) passOver(t *markup.Token) (err error) {
	isOutside := len(w.open) == 0
	isText := func(c byte) bool { return bytes.IndexByte(betweenDocuments, c) < 0 }
	switch {
	case t.Kind == markup.End && isOutside:
		return fmt.Errorf("%.80s closes nothing", t.Raw)
	case t.Kind == markup.End && !t.Closes(w.open[len(w.open)-1].name):
		return fmt.Errorf("<%s> is not closed before %.80s", w.open[len(w.open)-1].name, t.Raw)
	case t.Kind == markup.End:
		w.leave()
	case t.Kind == markup.Declaration && isOutside:
		dtd, err := markup.ParseDTD(*t)
		if err != nil {
			return err
		}
		w.dtd = dtd
	case t.Kind == markup.Stray || t.Kind == markup.Declaration:
		return errors.New("a < starts no tag")
	case t.Kind == markup.Remark:
		return w.checkEncoding(t.Raw)
	case isOutside && slices.ContainsFunc(t.Raw, isText):
		return errors.New("there is text outside any element")
	}
	return nil
}

// checkEncoding refuses documents that were joined, but do not all have the encoding in which the file is read.
func (w *walker) checkEncoding(remark []byte) error {
	name, isDeclaration := declaredEncoding(remark)
	switch {
	case !isDeclaration:
	case w.encoding == "":
		w.encoding = name
	case w.encoding != name:
		return fmt.Errorf("a document in %s follows one in %s; read them from separate files", name, w.encoding)
	}
	return nil
}

const cutShort = "so it may have been cut short; get a complete copy of the file"

// finish checks that the file may end here.
func (w *walker) finish() error {
	switch {
	case w.oversized.depth > 0:
		return fmt.Errorf("it ends inside the <%s> of line %d, %s", w.oversized.local, w.oversized.line, cutShort)
	case len(w.open) > 0:
		return fmt.Errorf("it ends before </%s>, %s", w.open[len(w.open)-1].name, cutShort)
	}
	return w.checkFound()
}
