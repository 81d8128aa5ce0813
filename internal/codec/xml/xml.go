// Package xml reads the elements of one name as records.
//
// A walker finds them in order, and checks what stands around them. Workers then decode them.
package xml

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"sync"

	"github.com/weir-stream/weir/internal/codec/csv"
	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
)

const extension = ".xml"

// Spec declares the format.
var Spec = format.Spec{
	Name:         "xml",
	Extensions:   []string{extension},
	ReadFiles:    func() format.FileReader { return new(reader) },
	ReadMessages: func() format.MessageReader { return new(reader) },
}

type reader struct {
	records component.Text
	carry   component.Map[string]
	lists   []string
	types   component.Map[string]

	named bool
	// target is the path of `records`.
	target  path
	carried []carriedField
	shapes  shapes
}

func (r *reader) Settings() []component.Setting {
	return []component.Setting{
		{Name: "records", Into: &r.records, Doc: "XML: the name of the element that is a record, or the end of its path, such as `day.reading`."},
		{Name: "carry", Into: &r.carry, Doc: "XML: the path starts at the root, and ends in an element or an attribute."},
		{Name: "lists", Into: &r.lists, Doc: "XML: the elements that are a list even where there is only one."},
		{Name: "types", Into: &r.types, OneOf: csv.CellTypes, Doc: "XML: that of some elements and attributes."},
	}
}

func (r *reader) Prepare(setup format.Setup) error {
	r.named, r.target = setup.Named, pathOf(r.records.Value)
	for _, entry := range r.carry {
		if r.target == "" {
			return entry.At.Errorf("`carry` copies fields onto the records of a list, which `records` must name")
		}
		r.carried = append(r.carried, carriedField{name: entry.Name, path: pathOf(entry.Value)})
	}
	for _, name := range r.lists {
		r.shapes.lists = append(r.shapes.lists, pathOf(name))
	}
	for _, entry := range r.types {
		r.shapes.types = append(r.shapes.types, typedPath{pathOf(entry.Name), entry.Value})
	}
	return nil
}

var (
	firstTag = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^<([?!]|[\pL_][\pL\pN_.:-]*(/?>|\s+[\pL_][\pL\pN_.:-]*\s*=))`)
	})
	webPage = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)<(!doctype\s+)?html[\s>]`) })
)

func (r *reader) Recognise(head format.Head) format.Evidence {
	const enough = 512
	start := head.Start()
	start = start[:min(len(start), enough)]
	if !bytes.HasPrefix(start, []byte("<")) || !firstTag().Match(start) || webPage().Match(start) {
		return format.NoEvidence
	}
	// Some programs put the names in a CSV header in such brackets.
	if r.target == "" && start[1] != '?' && start[1] != '!' && !bytes.Contains(head.Text, []byte("</")) && !bytes.Contains(head.Text, []byte("/>")) {
		return format.NoEvidence
	}
	return format.ByDeclaration
}

func (r *reader) Open(in *format.Input) (format.Chunks, error) {
	size := format.HeadSize
	if r.target == "" {
		size = surveySize
	}
	head, err := in.Peek(size)
	switch start := head.Start(); {
	case err != nil:
		return nil, err
	case len(start) == 0 && head.Ended:
		return nil, errors.New("it is empty, " + cutShort)
	case len(start) > 0 && start[0] != '<':
		return nil, errors.New("it does not start as XML does; if it has another `format` or `encoding`, name that")
	case r.target == "" && head.Starved:
		return nil, component.ErrNotYet
	case r.target == "":
		return nil, survey(head.Text)
	}
	w := newWalker(r)
	w.mustHaveRecords = !r.named && in.Extension != extension
	return in.Stream(format.Layout{Framing: newFraming(w, in.Origin)}), nil
}

// A NoRecordsError says that `records` is needed, and what the start of the file suggests.
type NoRecordsError struct {
	Records string
	// Lists are the elements that repeat inside a record.
	Lists []string
}

func (e *NoRecordsError) Error() string {
	return fmt.Sprintf("it is XML, so `records` must name the element that is a record, as in `records: %s`", e.Records)
}
