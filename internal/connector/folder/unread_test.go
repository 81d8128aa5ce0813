package folder_test

import (
	"fmt"
	"os"
	"runtime"
	"testing"

	"github.com/weir-stream/weir/internal/connector/filetest"
)

var calls = filetest.Calls

func expect(s filetest.Site, want string, unread bool) {
	s.T.Helper()
	if got := s.Once(); got.Main() != want || got.Summary.LeftRecordsUnread() != unread {
		s.T.Fatalf("got %q with the warnings %q; want %q and unread records: %v", got.Main(), got.Summary.Warnings, want, unread)
	}
}

func TestOnlyNewTextUnderAnOldNameIsUnread(t *testing.T) {
	for _, duplicates := range []string{"[content, name]", "name"} {
		t.Run(duplicates, func(t *testing.T) {
			s := filetest.NewSite(t, watching("settle: 0s, duplicates: "+duplicates, ""), nil)
			for _, text := range []string{calls(0, 1), calls(0, 1), ""} {
				s.Write("in/a", text)
				expect(s, calls(0, 1), false)
			}
			s.Must(os.RemoveAll(s.Path("in/duplicate")))
			s.Write("in/a", calls(1, 2))
			expect(s, calls(0, 1), true)
			s.Move("in/duplicate/a", "in/reprocess/a")
			expect(s, calls(0, 2), false)
		})
	}
}

func TestNamesRecurWithTheirSequence(t *testing.T) {
	s := filetest.NewSite(t, watching(`settle: 0s, sequence: {regex: '(\d+)', last: 4}`, ""), nil)
	drop := func(n, text int) { s.Write(fmt.Sprint("in/", n%4+1), calls(text, text+1)) }
	for n := range 6 {
		drop(n, n)
		expect(s, calls(0, n+1), false)
	}
	// A file of the last lap, under the name that is due next, does not use that name up.
	drop(2, 2)
	expect(s, calls(0, 6), false)
	drop(6, 6)
	expect(s, calls(0, 7), false)
	drop(6, 99)
	expect(s, calls(0, 7), true)
}

func TestLinksAreNotFollowed(t *testing.T) {
	s := filetest.NewSite(t, watching("settle: 0s", ""), map[string]string{"in/b": calls(0, 1), "elsewhere/a": calls(1, 2)})
	if err := os.Symlink(s.Path("elsewhere/a"), s.Path("in/a")); err != nil {
		t.Skip(err)
	}
	s.Must(os.Symlink(s.Path("elsewhere"), s.Path("in/folder")))
	s.Must(os.Symlink(s.Path("nothing"), s.Path("in/c")))
	expect(s, calls(0, 1), true)
	expect(s, calls(0, 1), false)
	s.Await("elsewhere/a", calls(1, 2))
	s.Await("in/folder/a", calls(1, 2))
}

func TestAFileWaitsForItsWriter(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells whether a file has a writer")
	}
	s := filetest.NewSite(t, watching("settle: 0s", ""), map[string]string{"in/a.csv": "k\n12", "in/b.csv": "k\n7\n"})
	writer := s.Hold("in/a.csv")
	filetest.ExpectWarning(t, s.Once(), "1 still being written")
	_, err := writer.WriteString("345\n")
	s.Must(err)
	s.Must(writer.Close())
	expect(s, `{"k":7}`+"\n"+`{"k":12345}`+"\n", false)
}

func TestFilesMayBeLeftWhereTheyAre(t *testing.T) {
	s := filetest.NewSite(t, watching("settle: 0s, leave: true, remember: 1h", ""), map[string]string{"in/a": calls(0, 1), "in/b.gz": filetest.Gzip(calls(1, 2))[:20]})
	expect(s, calls(0, 1), true)
	expect(s, calls(0, 1), false)
	s.Write("in/b.gz", filetest.Gzip(calls(1, 2)))
	expect(s, calls(0, 2), false)
	s.Move("in/a", "away")
	expect(s, calls(0, 2), false)
	s.Move("away", "in/a")
	filetest.ExpectRows(t, filetest.Statistics(t, s.Once(), "file", "status"), "a archived", "b.gz failed", "b.gz archived")
	if names, _ := os.ReadDir(s.Path("in")); len(names) != 2 {
		t.Errorf("the folder has %v", names)
	}
}

func TestLeavingSettlesAMoveThatCannotBeMade(t *testing.T) {
	s := filetest.NewSite(t, watching("settle: 0s, archive: away", ""), map[string]string{"in/a": calls(0, 3), "away": "a file is in the way"})
	s.Refused("set `leave: true`")
	s.Pipeline = watching("settle: 0s, leave: true, duplicates: none", "")
	expect(s, calls(0, 3), false)
}

func TestNamesThatNoInputTakesArePointedOut(t *testing.T) {
	s := filetest.NewSite(t, "inputs: [{name: a, folder: {path: in, settle: 0s, regex: 'DAT$'}}, {name: b, folder: {path: in, settle: 0s, pattern: b*}}]",
		map[string]string{"in/a.DAT": calls(0, 1), "in/b": calls(1, 2), "in/c.dat": calls(2, 3), "in/d.part": ""})
	filetest.ExpectWarning(t, s.Once(), "passed over: 1, such as c.dat")
}
