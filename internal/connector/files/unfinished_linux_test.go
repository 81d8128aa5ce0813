package files_test

import (
	"context"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/connector/filetest"
	"github.com/weir-stream/weir/internal/engine"
)

func TestAnOpenFileIsReadToItsLastWholeLine(t *testing.T) {
	const text, first, second = "k,v\na,100\nb,12345", `{"k":"a","v":100}` + "\n", `{"k":"b","v":12345}` + "\n"
	packed, rest := filetest.Gzip(text[:13]), filetest.Gzip(text[13:])
	for name, pieces := range map[string][]string{
		"in.csv":    {text[:2], text[2:14], text[14:]},
		"in.csv.gz": {packed[:5], packed[5:] + rest[:12], rest[12:]},
	} {
		t.Run(name, func(t *testing.T) {
			s := filetest.NewSite(t, "inputs: [file: "+name+"]", nil)
			writer := s.Hold(name)
			for i, want := range []string{"", first, first} {
				_, err := writer.WriteString(pieces[i])
				s.Must(err)
				got := s.Once()
				filetest.ExpectWarning(t, got, "is left for the next run")
				if got.Main() != want || got.Summary.LeftRecordsUnread() {
					t.Fatalf("after piece %d: got %q", i, got.Main())
				}
			}
			finishing := engine.Options{StateDir: s.Path("state"), Finish: true}
			if err := s.Run(context.Background(), finishing).Err; err == nil || !strings.Contains(err.Error(), "run again once its writer has closed it") {
				t.Fatalf("finishing gave %v", err)
			}
			s.Must(writer.Close())
			if got := s.Run(context.Background(), finishing); got.Main() != first+second {
				t.Errorf("got %q and %v", got.Main(), got.Err)
			}
		})
	}
}

func TestAOneShotRunSaysThatItLeftATornLine(t *testing.T) {
	s := filetest.NewSite(t, "inputs: [file: in.jsonl]", map[string]string{"in.jsonl": calls(0, 2)})
	writer := s.Hold("in.jsonl")
	for _, torn := range []string{"", `{"id":`} {
		_, err := writer.WriteString(torn)
		s.Must(err)
		if got := s.Run(context.Background(), engine.Options{}); got.Main() != calls(0, 2) || got.Summary.LeftRecordsUnread() != (torn != "") {
			t.Errorf("with %q: got %q, %v and %q", torn, got.Main(), got.Err, got.Summary.Warnings)
		}
	}
}
