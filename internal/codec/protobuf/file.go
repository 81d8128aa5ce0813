package protobuf

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/codec/typed"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Open implements format.FileReader.
func (o *own) Open(in *format.Input) (format.Chunks, error) {
	in.ChunkSize = typed.ChunkSize(in)
	framing := delimited{newDecoder(o.root, o.fields).plan(o.fields), in.Origin}
	return in.Stream(format.Layout{Framing: framing, Overhead: typed.Overhead(o.root.weight)}), nil
}

// delimited is the framing of messages that each follow their length, as a varint.
type delimited struct {
	plan   *typed.Plan
	origin *record.Origin
}

// longestMessage is about the format's own limit.
const longestMessage = math.MaxInt32 - record.MaxSize*2

// readLength is binary.Uvarint, with a short way for the usual lengths.
func readLength(data []byte, at int) (uint64, int) {
	if data[at] < 0x80 {
		return uint64(data[at]), 1
	}
	return binary.Uvarint(data[at:])
}

func (delimited) Cut(w format.Window) (int, error) {
	end := 0
	for end < w.Want {
		length, n := readLength(w.Data, end)
		isBroken, next := n < 0 || length > longestMessage, end+n+int(length)
		switch {
		case n == 0, end > 0 && (isBroken || next > w.Want):
			return end, nil
		case isBroken:
			return 0, fmt.Errorf("byte %d does not begin a record's length, so the file is damaged or has another format", w.Offset+1)
		}
		end = next
	}
	return end, nil
}

func (delimited) Count(data []byte) (count int) {
	for at := 0; at < len(data); count++ {
		length, n := readLength(data, at)
		at += n + int(length)
	}
	return count
}

func (d delimited) Decode(data []byte, line int64, into *component.Decoded) {
	batch := d.plan.NewBatch()
	for at := 0; at < len(data); {
		length, n := readLength(data, at)
		start, size := at+n, int(length)
		at = start + size
		batch.Add(start, size, batch.Scan(data[start:at]) == size)
	}
	batch.Decode(data, d.origin, line, into)
}

// NewFile implements format.FileWriter.
func (o *own) NewFile(options format.FileOptions) format.File {
	e := &encoder{schema: o.root, times: o.times, leftOut: typed.LeftOut{Warn: options.Warn}}
	return format.AppendRecord(func(dst []byte, r *record.Record) ([]byte, *record.Fault) {
		longer, fault := e.appendRecord(dst, r)
		if fault != nil {
			return nil, fault
		}
		return insertLength(longer, len(dst)), nil
	})
}

// Signature implements format.Signer. A file may go on in a later version of its message.
func (o *own) Signature() string { return "of " + string(o.descriptor.FullName()) }

// insertLength puts the length of what follows a position before it.
func insertLength(data []byte, start int) []byte {
	var buf [binary.MaxVarintLen64]byte
	return slices.Insert(data, start, binary.AppendUvarint(buf[:0], uint64(len(data)-start))...)
}
