package starter_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/starter"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

func TestXMLGetsItsRecords(t *testing.T) {
	got := start(t, lines("<export><made>1</made><day>", func(int) string {
		return `<reading meter="m1"><phase n="1" v="2"/><phase n="2" v="3"/></reading>`
	})+"</day></export>")
	if !strings.Contains(got, "records: reading #") || !strings.Contains(got, "lists: [phase]") {
		t.Error(got)
	}
}

func TestBERGetsItsType(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) string {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	module := write("m.asn", `M DEFINITIONS IMPLICIT TAGS ::= BEGIN Another ::= SEQUENCE {id [0] INTEGER, note [2] NULL}
		Batch ::= SEQUENCE {id [0] INTEGER, calls [1] SET OF Call} Broken ::= Lost Call ::= SET {seconds [0] INTEGER} END`)
	const call, example = "\x31\x03\x80\x01\x07", "../../examples/call-records/"
	for _, c := range []struct{ file, schema, want string }{
		{write("calls", call+"\x00"+call), module, "type: Call schema:"},
		{write("batch", "\x30\x0f\x80\x01\x01\xa1\x0a"+call+call), module, "type: Batch records: calls schema:"},
		{example + "in/CDR_LON_0001.ber", example + "switch.asn", `type: CallRecord framing: "32.297" schema:`},
		{write("other", "\x01\x01\x00"), example + "switch.asn", "no type in the modules fits it"},
	} {
		var got string
		if profile, err := starter.Read(c.file, c.schema); err != nil {
			got = err.Error()
		} else {
			got = strings.ReplaceAll(profile.Pipeline("in"), "# the one that fits the first values best", "")
		}
		if !strings.Contains(strings.Join(strings.Fields(got), " "), c.want) {
			t.Errorf("got %s\nwant %s", got, c.want)
		}
	}
}

func TestProtobufGetsItsMessage(t *testing.T) {
	dir := t.TempDir()
	schema, file := filepath.Join(dir, "use.proto"), filepath.Join(dir, "use.bin")
	must.Succeed(t, os.WriteFile(schema, []byte(`syntax = "proto3"; package p; message Other { int32 n = 1; } message Site { string code = 1; } message Use { string meter = 1; int32 kwh = 2; }`), 0o666))
	must.Succeed(t, os.WriteFile(file, []byte("\x05\x0a\x01a\x10\x01\x05\x0a\x01b\x10\x02"), 0o666))
	if got := must.Get(starter.Read(file, schema))(t).Pipeline("in"); !strings.Contains(got, "message: p.Use #") || !strings.Contains(got, "kwh_in_range") {
		t.Error(got)
	}
	if _, err := starter.Read(file); err == nil || !strings.Contains(err.Error(), "--schema") {
		t.Errorf("with no schema: %v", err)
	}
}

func TestLineProtocolIsNotTakenForRowsOfSeveralKinds(t *testing.T) {
	got := start(t, lines("# points", func(i int) string {
		return fmt.Sprintf([]string{"CPU,host=h%d load=1.5 %d", "MEM,host=h%d load=2.5,free=3i %d"}[i%2], i%3, 1772359200000000000+i*1e9)
	}))
	if strings.Contains(got, "record_types") || !strings.Contains(got, "unit: ns") || !strings.Contains(got, "key: host") {
		t.Error(got)
	}
}
