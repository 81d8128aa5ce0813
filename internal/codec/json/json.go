// Package json reads and writes JSON: lines, documents and messages.
package json

import (
	"bytes"
	"errors"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Lines declares JSON Lines. Unless the user names it, it also reads a file that turns out to hold documents.
var Lines = format.Spec{
	Name:       "jsonl",
	Extensions: []string{".jsonl", ".ndjson", ".json"},
	ReadFiles:  func() format.FileReader { return new(Reader) },
	WriteFiles: func() format.FileWriter { return new(Writer) },
}

// Documents declares JSON of any other shape.
var Documents = format.Spec{
	Name:          "json",
	ReadFiles:     func() format.FileReader { return &Reader{documents: true} },
	ReadMessages:  func() format.MessageReader { return new(framedReader) },
	WriteMessages: func() format.MessageWriter { return new(framedWriter) },
}

// A Reader reads files of JSON.
type Reader struct {
	Envelopes
	records component.Text
	carry   component.Map[string]

	carried []carriedField
	// documents and lines are set if the user has said which a file has.
	documents, lines bool
}

// Settings implements format.Config.
func (r *Reader) Settings() []component.Setting {
	return append([]component.Setting{
		{Name: "records", Into: &r.records, Doc: "JSON: the path of the array of records inside each document, such as `data.items`."},
		{Name: "carry", Into: &r.carry, Doc: "With `records`: fields to add to each record, each with the path of a value that stands before the array, such as `{site: data.site}`."},
	}, r.Envelopes.Settings()...)
}

// Prepare implements format.Config.
func (r *Reader) Prepare(setup format.Setup) error {
	r.documents = r.documents || r.records.Value != ""
	r.lines = setup.Named && !r.documents
	return r.prepareCarry()
}

// Recognise implements format.Recogniser.
func (r *Reader) Recognise(head format.Head) format.Evidence {
	switch start := head.Start(); {
	case r.records.Value != "":
		return format.BySettings
	case r.envelope || len(start) == 0 || start[0] == '{' || start[0] == '[' || start[0] == recordEnd:
		return format.ByContent
	}
	return format.NoEvidence
}

// Open implements format.FileReader.
func (r *Reader) Open(in *format.Input) (format.Chunks, error) {
	head, err := in.Head()
	if err != nil {
		return nil, err
	}
	if start := head.Start(); len(start) > 1 && bytes.IndexByte(start[:2], 0) >= 0 && bytes.ContainsAny(start[:2], "{[") {
		return nil, errors.New("it is not UTF-8 text; name its `encoding`, such as utf-16le")
	}
	namedLines := in.Extension == ".jsonl" || in.Extension == ".ndjson"
	return r.stream(in, r.documents || !r.lines && isDocument(head, namedLines)), nil
}

// HasDocuments reports whether the settings say that records lie inside documents.
func (r *Reader) HasDocuments() bool { return r.documents }

func (r *Reader) stream(in *format.Input, hasDocuments bool) *format.Stream {
	const advice = ", or name the array that holds them in `records`"
	if !hasDocuments {
		return in.Stream(format.Layout{Framing: &LineFraming{Origin: in.Origin, Envelopes: r.Envelopes}, Advice: advice})
	}
	target := cleanPath(r.records.Value)
	documents := documentFraming{origin: in.Origin, Envelopes: r.Envelopes, target: target, carries: len(r.carried) > 0}
	layout := format.Layout{Framing: &documents, Terminator: recordEnd, Advice: advice}
	if len(r.carried) > 0 {
		layout.Framing = &carryingFraming{documents}
	}
	return in.With(newFramer(in.Rest(), target, r.carried)).Stream(layout)
}

// A Writer writes each record as a line or a message.
type Writer struct {
	format.NoSettings
	envelope bool
}

// Settings implements format.Config.
func (w *Writer) Settings() []component.Setting {
	return []component.Setting{{Name: "envelope", Into: &w.envelope, Doc: "Write `{\"key\", \"meta\", \"payload\"}` in place of the payload."}}
}

// HasEnvelopes reports whether records are written in envelopes.
func (w *Writer) HasEnvelopes() bool { return w.envelope }

// NewFile implements format.FileWriter.
func (w *Writer) NewFile(format.FileOptions) format.File {
	return format.AppendRecord(func(dst []byte, r *record.Record) ([]byte, *record.Fault) {
		if w.envelope {
			return append(r.AppendEnvelope(dst), '\n'), nil
		}
		return append(r.AppendPayload(dst), '\n'), nil
	})
}

// AppendMessage implements format.MessageWriter.
func (w *Writer) AppendMessage(dst []byte, r *record.Record) ([]byte, *record.Fault) {
	if w.envelope {
		return r.AppendEnvelope(dst), nil
	}
	return r.AppendPayload(dst), nil
}

// MediaType implements format.Batcher.
func (*Writer) MediaType() string { return "application/x-ndjson" }

// AppendBatch implements format.Batcher.
func (*Writer) AppendBatch(dst []byte, messages [][]byte) []byte {
	for _, message := range messages {
		dst = append(append(dst, message...), '\n')
	}
	return dst
}

// Recover implements format.MessageWriter.
func (w *Writer) Recover(body []byte) ([]byte, record.Extra) {
	if !w.envelope {
		return body, record.Extra{}
	}
	member := func(name string) []byte { return record.JSON(body).Member(name).AppendJSON(nil) }
	return member("payload"), record.Extra{Key: member("key"), Meta: member("meta")}
}
