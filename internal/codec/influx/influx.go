// Package influx reads and writes InfluxDB's line protocol.
package influx

import (
	"bytes"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Spec declares the format.
var Spec = format.Spec{
	Name:          "influx",
	Extensions:    []string{".lp"},
	ReadFiles:     func() format.FileReader { return reader{} },
	WriteFiles:    func() format.FileWriter { return new(writer) },
	ReadMessages:  func() format.MessageReader { return reader{} },
	WriteMessages: func() format.MessageWriter { return new(writer) },
}

// The fields that a record has besides a point's tags and fields.
const (
	measurementName = "measurement"
	timeName        = "time"
)

// The characters that a backslash escapes.
const (
	inMeasurement = ", "
	inName        = ", ="
	inString      = `"\`
)

type reader struct{ format.NoSettings }

// Recognise takes a text whose first point has a time. Without one, a line of a log could look the same.
func (reader) Recognise(head format.Head) format.Evidence {
	for line := range bytes.Lines(head.Sample(0)) {
		if line = pointIn(line); line == nil {
			continue
		}
		var p parser
		if object, fault := p.appendPoint(nil, line); fault == nil && record.JSON(object).Member(timeName).Exists() {
			return format.ByContent
		}
		break
	}
	return format.NoEvidence
}

func (reader) Open(in *format.Input) (format.Chunks, error) {
	if _, err := in.Head(); err != nil {
		return nil, err
	}
	return in.Stream(format.Layout{Framing: lines{origin: in.Origin}}), nil
}

func (reader) DecodeMessage(m format.Message, into *component.Decoded) {
	var p parser
	entries := m.Entries(into)
	for line := range bytes.Lines(m.Body) {
		if line = pointIn(line); line == nil {
			entries.SkipLine()
		} else if !entries.Add(p.recordOf(line, into.Arena, entries.Origin, entries.Line)) {
			return
		}
	}
}

type lines struct {
	format.Lines
	origin *record.Origin
}

func (l lines) Decode(data []byte, line int64, into *component.Decoded) {
	var p parser
	for text := range bytes.Lines(data) {
		if text = pointIn(text); text != nil {
			into.Add(p.recordOf(text, into.Arena, l.origin, line))
		}
		line++
	}
}

// pointIn returns a line without the space around it, or nil for one that is blank or a comment.
func pointIn(line []byte) []byte {
	line = bytes.Trim(bytes.TrimPrefix(line, []byte(format.ByteOrderMark)), " \t\r\n\x00\x1a")
	if len(line) == 0 || line[0] == '#' {
		return nil
	}
	return line
}
