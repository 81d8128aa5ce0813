package filesink_test

import (
	"os"
	"testing"

	"github.com/weir-stream/weir/internal/connector/filetest"
)

func TestARestoredStateWritesNothingAgainUntilThatIsAccepted(t *testing.T) {
	s := filetest.NewSite(t, `outputs: [file: "out/{seq}.csv"]`, map[string]string{"in.csv": "n\n1\n"})
	s.Once()
	s.Must(os.CopyFS(s.Path("backup"), os.DirFS(s.Path("state"))))
	s.Add("in.csv", "2\n")
	s.Once()
	s.Must(os.RemoveAll(s.Path("state")))
	s.Move("backup", "state")

	s.Refused("as it is after a restore")
	filetest.ExpectRows(t, outputsOf(s.Try()), "000001.csv", "000002.csv")
	s.Accept()
	files := s.Once().Files
	filetest.ExpectRows(t, []string{files["000001.csv"], files["000002.csv"], files["000003.csv"]}, "n\n1\n", "n\n2\n", "n\n2\n")
}

func TestAFileIsRotatedAtItsSize(t *testing.T) {
	s := filetest.NewSite(t, "outputs: [file: {path: out/calls.csv, rotate: 6B}]", map[string]string{"in.csv": "n\n"})
	var files map[string]string
	for _, row := range []string{"1\n", "2\n", "3\n", "4\n", "5\n"} {
		s.Add("in.csv", row)
		files = s.Once().Files
	}
	filetest.ExpectRows(t, []string{files["calls.csv.1"], files["calls.csv.2"], files["calls.csv"]}, "n\n1\n2\n", "n\n3\n4\n", "n\n5\n")
}
