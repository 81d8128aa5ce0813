package sparkplug

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weir-stream/weir/internal/record"
)

// The numbers of fields in sparkplug_b.proto.
const (
	payloadTime, payloadMetrics, payloadSeq, payloadUUID, payloadBody = 1, 2, 3, 4, 5

	metricName, metricAlias, metricTime, metricType, metricIsNull = 1, 2, 3, 4, 7
	metricFirstValue, metricLastValue                             = 10, 19

	templateMetrics, templateIsDefinition = 2, 5
)

var errDamaged = errors.New("it is not Protobuf, or is cut short")

// A field is one of a Protobuf message. It has bits or bytes, by its wire type.
type field struct {
	number protowire.Number
	wire   protowire.Type
	bits   uint64
	bytes  []byte
}

func eachField(data []byte, take func(field) error) error {
	for len(data) > 0 {
		number, wire, n := protowire.ConsumeTag(data)
		if n < 0 {
			return errDamaged
		}
		data = data[n:]
		f := field{number: number, wire: wire}
		switch wire {
		case protowire.VarintType:
			f.bits, n = protowire.ConsumeVarint(data)
		case protowire.Fixed32Type:
			var bits uint32
			bits, n = protowire.ConsumeFixed32(data)
			f.bits = uint64(bits)
		case protowire.Fixed64Type:
			f.bits, n = protowire.ConsumeFixed64(data)
		case protowire.BytesType:
			f.bytes, n = protowire.ConsumeBytes(data)
		default:
			n = -1
		}
		if n < 0 {
			return errDamaged
		}
		data = data[n:]
		if err := take(f); err != nil {
			return err
		}
	}
	return nil
}

// A payload is a message whose fields are sound. Its metrics are read when they are wanted.
type payload struct {
	data            []byte
	time            uint64
	seq             uint8
	hasTime, hasSeq bool
}

// compressedMark is the uuid of a payload whose body is another, compressed.
const compressedMark = "SPBV1.0_COMPRESSED"

func readPayload(data []byte) (payload, error) {
	p, compressed, err := scanPayload(data)
	if err != nil || compressed == nil {
		return p, err
	}
	if data, err = decompress(compressed); err != nil {
		return p, err
	}
	if p, compressed, err = scanPayload(data); compressed != nil {
		err = errors.New("it is compressed twice")
	}
	return p, err
}

func scanPayload(data []byte) (p payload, compressed []byte, err error) {
	var uuid, body []byte
	p.data = data
	err = eachField(data, func(f field) error {
		switch f.number {
		case payloadTime:
			p.time, p.hasTime = f.bits, true
		case payloadSeq:
			p.seq, p.hasSeq = uint8(f.bits), true
		case payloadUUID:
			uuid = f.bytes
		case payloadBody:
			body = f.bytes
		}
		return nil
	})
	if string(uuid) != compressedMark {
		body = nil
	}
	return p, body, err
}

func decompress(compressed []byte) (data []byte, err error) {
	var z io.Reader
	if bytes.HasPrefix(compressed, []byte{0x1f, 0x8b}) {
		z, err = gzip.NewReader(bytes.NewReader(compressed))
	} else {
		z, err = zlib.NewReader(bytes.NewReader(compressed))
	}
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(z, record.MaxSize+1))
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("its compressed body is damaged: %w", err)
	case len(data) > record.MaxSize:
		return nil, record.Oversized()
	}
	return data, nil
}

// A metric is as it was sent.
type metric struct {
	name                      string
	alias, time               uint64
	hasAlias, hasTime, isNull bool
	// isByAlias says that its name, or that of a template around it, came from a birth.
	isByAlias bool
	datatype  datatype
	value     field
}

func readMetric(f field) (m metric, err error) {
	if f.wire != protowire.BytesType {
		return m, errDamaged
	}
	err = eachField(f.bytes, func(f field) error {
		switch {
		case f.number == metricName:
			m.name = strings.ToValidUTF8(string(f.bytes), "\ufffd")
		case f.number == metricAlias:
			m.alias, m.hasAlias = f.bits, true
		case f.number == metricTime:
			m.time, m.hasTime = f.bits, true
		case f.number == metricType:
			m.datatype = datatype(f.bits)
		case f.number == metricIsNull:
			m.isNull = f.bits != 0
		case f.number >= metricFirstValue && f.number <= metricLastValue:
			m.value = f
		}
		return nil
	})
	return m, err
}

// A walk goes through the metrics of a payload. A template's members are metrics too, named by their path.
type walk struct {
	// known is asked for the names of aliases.
	known *birth
	// take is given each metric. Its name is empty if its alias is unknown.
	take func(metric) error
	// size bounds what the metrics' names come to, since one alias or path may stand for a long one many times.
	size int
}

const (
	maxTemplateDepth = 16
	// metricOverhead is what a metric counts for, besides its name.
	metricOverhead = 200
	maxExpansion   = 4 * record.MaxSize
)

func (w *walk) payload(p payload) error {
	return w.members(p.data, payloadMetrics, metric{time: p.time, hasTime: p.hasTime}, 0)
}

func (w *walk) members(data []byte, number protowire.Number, parent metric, depth int) error {
	return eachField(data, func(f field) error {
		if f.number != number {
			return nil
		}
		m, err := readMetric(f)
		if err != nil {
			return err
		}
		if !m.hasTime {
			m.time, m.hasTime = parent.time, parent.hasTime
		}
		if m.name == "" && m.hasAlias {
			m.name, m.isByAlias = w.known.nameOf(m.alias), true
		} else if m.name != "" && depth > 0 {
			m.name, m.isByAlias = parent.name+"/"+m.name, parent.isByAlias
		}
		return w.metric(m, depth)
	})
}

func (w *walk) metric(m metric, depth int) error {
	w.size += len(m.name) + metricOverhead
	switch {
	case w.size > maxExpansion:
		return record.Faultf(record.TooLarge, "the metrics of this message come to over %d MiB; send fewer in each", maxExpansion>>20)
	case depth > maxTemplateDepth:
		return record.Faultf(record.TooLarge, "the templates of this message are nested over %d deep", maxTemplateDepth)
	}
	if err := w.take(m); err != nil || !m.isTemplate() || m.name == "" {
		return err
	}
	isDefinition := false
	err := eachField(m.value.bytes, func(f field) error {
		isDefinition = isDefinition || f.number == templateIsDefinition && f.bits != 0
		return nil
	})
	if err != nil || isDefinition {
		return err
	}
	return w.members(m.value.bytes, templateMetrics, m, depth+1)
}

func (m *metric) isTemplate() bool { return m.value.number == metricFirstValue+templateValue }
