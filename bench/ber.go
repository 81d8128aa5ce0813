package main

import (
	"encoding/asn1"
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/weir-stream/weir/internal/record"
)

// A gatewaySession is a Session of workloads/ber/gateway.asn.
type gatewaySession struct {
	RecordType  int              `asn1:"tag:0"`
	IMSI        []byte           `asn1:"tag:3"`
	Gateway     gatewayAddress   `asn1:"tag:4"`
	ChargingID  int64            `asn1:"tag:5"`
	AccessPoint string           `asn1:"tag:7,ia5"`
	Dynamic     bool             `asn1:"tag:11,optional"`
	Opened      []byte           `asn1:"tag:13"`
	Duration    int64            `asn1:"tag:14"`
	Cause       int64            `asn1:"tag:15"`
	NodeID      string           `asn1:"tag:18,ia5"`
	MSISDN      []byte           `asn1:"tag:22"`
	Location    []byte           `asn1:"tag:32"`
	Services    []gatewayService `asn1:"tag:34"`
}

type gatewayAddress struct {
	V4 []byte `asn1:"tag:0"`
}

type gatewayService struct {
	RatingGroup int64  `asn1:"tag:1"`
	FirstUsed   []byte `asn1:"tag:5"`
	Uplink      int64  `asn1:"tag:12"`
	Downlink    int64  `asn1:"tag:13"`
}

// appendBER makes a session of a plain record, with one to four services.
func appendBER(dst []byte, object record.Value, number int) []byte {
	integer := func(name string) int64 {
		n, _, _ := object.Member(name).Number()
		whole, _ := n.Int64()
		return whole
	}
	octets := func(digits string) []byte {
		decoded, _ := hex.DecodeString(digits) // the generator writes only digits there
		return decoded
	}
	size, user := integer("bytes"), object.Member("user_id").String()[2:]
	opened := octets(time.UnixMilli(integer("timestamp")).UTC().Format("060102150405") + "2b0000")
	session := gatewaySession{
		RecordType: 85, IMSI: octets("00011000" + user + "f1"), Gateway: gatewayAddress{[]byte{192, 0, 2, byte(size)}},
		ChargingID: int64(number) * 859 % (1 << 32), AccessPoint: object.Member("kind").String() + ".example", Dynamic: size%2 == 0,
		Opened: opened, Duration: size * 2, Cause: size % 3, NodeID: object.Member("plant").String(),
		MSISDN: octets("91447700" + user), Location: octets("1800f11000" + object.Member("id").String()),
	}
	for group := range size%4 + 1 {
		session.Services = append(session.Services, gatewayService{100 + group, opened, size << group, integer("value") * 1000})
	}
	ber, _ := asn1.MarshalWithParams(session, "tag:79") // every field has a type that it knows
	return append(dst, ber...)
}

// asn1cDecoder returns a program that asn1c and the C compiler make of a workload's module, building it once.
func (b *bench) asn1cDecoder(j job) (string, error) {
	dir := filepath.Join(b.dir, "asn1c")
	program := filepath.Join(dir, "decoder")
	if _, err := os.Stat(program); err == nil {
		return program, nil
	}
	workload, err := filepath.Abs(j.file(""))
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	run := func(name string, args ...string) error {
		cmd := exec.Command(name, args...)
		cmd.Dir = dir
		if text, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("building the decoder, which needs asn1c and cc: %w\n%s", err, text)
		}
		return nil
	}
	if err := run("asn1c", filepath.Join(workload, "gateway.asn")); err != nil {
		return "", err
	}
	sources, _ := filepath.Glob(filepath.Join(dir, "*.c")) // the pattern is valid
	sources = slices.DeleteFunc(sources, func(path string) bool { return strings.HasPrefix(filepath.Base(path), "converter-") })
	return program, run("cc", append(sources, filepath.Join(workload, "asn1c.c"), "-O3", "-flto", "-DNDEBUG", "-w", "-I.", "-o", program)...)
}
