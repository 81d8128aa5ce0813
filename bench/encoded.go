package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weir-stream/weir/internal/record"
)

// use is a record of the plain shape.
type use struct {
	ID          string  `json:"id" avro:"id"`
	Timestamp   int64   `json:"timestamp" avro:"timestamp"`
	UserID      string  `json:"user_id" avro:"user_id"`
	SensorID    string  `json:"sensor_id" avro:"sensor_id"`
	Plant       string  `json:"plant" avro:"plant"`
	UnitID      string  `json:"unit_id" avro:"unit_id"`
	Kind        string  `json:"kind" avro:"kind"`
	Value       int64   `json:"value" avro:"value"`
	Bytes       int64   `json:"bytes" avro:"bytes"`
	Temperature float64 `json:"temperature" avro:"temperature"`
}

// asAvro does not compress, as the JSON Lines that it is compared with are not.
func asAvro(to io.Writer, file *os.File) error {
	container, err := ocf.NewWriter(to, avro.MustSchemaFor[use]())
	if err != nil {
		return err
	}
	lines := bufio.NewScanner(file)
	for err == nil && lines.Scan() {
		var u use
		err = errors.Join(json.Unmarshal(lines.Bytes(), &u), container.Encode(&u))
	}
	return errors.Join(err, lines.Err(), container.Close())
}

// appendProtobuf follows workloads/read-protobuf/use.proto.
func appendProtobuf(dst []byte, object record.Value, _ int) []byte {
	var message []byte
	var number protowire.Number
	for name, v := range object.Members() {
		number++
		n, _, _ := v.Number()
		switch whole, _ := n.Int64(); {
		case v.Kind() == record.KindText:
			message = protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), v.Bytes())
		case name.String() == "temperature":
			message = protowire.AppendFixed64(protowire.AppendTag(message, number, protowire.Fixed64Type), math.Float64bits(n.Float64()))
		default:
			message = protowire.AppendVarint(protowire.AppendTag(message, number, protowire.VarintType), uint64(whole))
		}
	}
	return protowire.AppendBytes(dst, message)
}

// appendPoint writes text as tags. The time is a field, as the workload has it in milliseconds.
func appendPoint(dst []byte, object record.Value, _ int) []byte {
	dst = append(dst, "use"...)
	var fields []byte
	for name, v := range object.Members() {
		pair := v.AppendBytes(append(name.AppendBytes([]byte{','}), '='))
		if v.Kind() == record.KindText {
			dst = append(dst, pair...)
		} else {
			fields = append(fields, pair...)
		}
	}
	return append(append(dst, ' '), fields[1:]...)
}
