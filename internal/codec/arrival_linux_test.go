package codec_test

import (
	"testing"

	"github.com/weir-stream/weir/internal/connector/filetest"
)

func TestACompressedWholeFileIsReadOnceItsWriterHasClosedIt(t *testing.T) {
	for kind, file := range wholeFiles(t) {
		t.Run(kind, func(t *testing.T) {
			s := filetest.NewSite(t, "inputs: [file: in.gz]", nil)
			writer := s.Hold("in.gz")
			for _, piece := range []string{file[:50], file[50:]} {
				_, err := writer.WriteString(filetest.Gzip(piece))
				s.Must(err)
				filetest.ExpectWarning(t, s.Once(), "is left for the next run")
			}
			s.Must(writer.Close())
			if got := s.Once().Main(); got != twoRows {
				t.Errorf("got %q", got)
			}
		})
	}
}
