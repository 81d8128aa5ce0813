package files_test

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/connector/filetest"
	"github.com/weir-stream/weir/internal/engine"
)

var calls = filetest.Calls

func expectMain(s filetest.Site, want string) {
	s.T.Helper()
	if got := s.Once().Main(); got != want {
		s.T.Fatalf("got %d records, want %d:\n%.400s", strings.Count(got, "\n"), strings.Count(want, "\n"), got)
	}
}

func TestACopyIsSkippedUnderAnyNameOrCompression(t *testing.T) {
	s := filetest.NewSite(t, "inputs: [file: in*]", map[string]string{"in1": calls(0, 3), "in2": calls(3, 900), "in3.gz": filetest.Gzip(calls(0, 3))})
	filetest.ExpectWarning(t, s.Once(), "in3.gz has the text that was read from "+s.Path("in1"))
	s.Must(os.Remove(s.Path("in2")))
	s.Write("in2.gz", filetest.Gzip(calls(3, 900)))
	s.Write("in4", calls(900, 901))
	expectMain(s, calls(0, 901))

	s.Write("in5", calls(0, 3))
	s.Pipeline = "inputs: [file: {path: in*, copies: read}]"
	expectMain(s, calls(0, 901)+calls(0, 3))
}

func TestAOneShotRunReadsCopies(t *testing.T) {
	s := filetest.NewSite(t, "inputs: [file: in*]", map[string]string{"in1": calls(0, 3), "in2": calls(0, 3)})
	if got := s.Run(context.Background(), engine.Options{}); got.Main() != calls(0, 3)+calls(0, 3) {
		t.Errorf("got %v\n%s", got.Err, got.Main())
	}
}

func TestFilesWithNoRecordsAreNotCopies(t *testing.T) {
	s := filetest.NewSite(t, "inputs: [file: in*]", map[string]string{"in1.csv": "k,v\n", "in2.csv": "k,v\n"})
	s.Once()
	s.Must(os.Remove(s.Path("in1.csv")))
	s.Write("in3.csv", "k,v\na,1\n")
	if got := s.Once(); got.Main() != `{"k":"a","v":1}`+"\n" || len(got.Summary.Warnings) > 0 {
		t.Errorf("got %q and %q", got.Main(), got.Summary.Warnings)
	}
}

func TestRotatedFilesAreReadOnce(t *testing.T) {
	s := filetest.NewSite(t, "inputs: [file: {path: log*, replaced: new}]", map[string]string{"log": calls(0, 100)})
	s.Once()
	s.Write("log.1.gz", filetest.Gzip(calls(0, 150)))
	s.Write("log", calls(150, 160))
	expectMain(s, calls(0, 100)+calls(150, 160)+calls(100, 150))
	s.Move("log.1.gz", "log.2.gz")
	s.Write("log.1.gz", filetest.Gzip(calls(150, 160)))
	s.Write("log", calls(160, 161))
	expectMain(s, calls(0, 100)+calls(150, 160)+calls(100, 150)+calls(160, 161))
}

func TestAFileAndItsCopyGrowOnce(t *testing.T) {
	s := filetest.NewSite(t, "inputs: [file: in*]", map[string]string{"in2": calls(0, 2)})
	s.Once()
	for _, name := range []string{"in1", "in2", "in3"} {
		s.Write(name, calls(0, 5))
	}
	expectMain(s, calls(0, 5))
}

func TestTwoInputsMayHaveOneText(t *testing.T) {
	s := filetest.NewSite(t, "inputs: [{name: a, file: a*}, {name: b, file: b*}]", map[string]string{"a1": calls(0, 1)})
	s.Once()
	s.Write("b1", calls(0, 1))
	s.Write("a2", calls(0, 1))
	expectMain(s, calls(0, 1)+calls(0, 1))
}

func TestCompressedFilesAreInflatedAhead(t *testing.T) {
	files, want := map[string]string{}, ""
	for i := range 7 {
		text := calls(i*6000, (i+1)*6000)
		files["in"+string(rune('a'+i))+".gz"], want = filetest.Gzip(text), want+text
	}
	s := filetest.NewSite(t, "inputs: [file: in*]", files)
	whole := files["ine.gz"]
	s.Write("ine.gz", whole[:len(whole)/2])
	s.Refused("ine.gz: the gzip data is truncated")
	s.Write("ine.gz", whole)
	expectMain(s, want)
}
