package starter_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/starter"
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
