package folder_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/weir-stream/weir/internal/connector/filetest"
	"github.com/weir-stream/weir/internal/engine"
)

func TestARestoredStateAsksForTheFilesArchivedSince(t *testing.T) {
	const total = "time: {field: t, lateness: 1h}\nsteps: [window: {tumbling: 1d, measures: {v: {sum: v}}}, keep: v]\n"
	for _, settings := range []string{"", ", dated: true", ", duplicates: content"} {
		t.Run(settings, func(t *testing.T) {
			s := filetest.NewSite(t, "inputs: [folder: {path: in, settle: 0s"+settings+"}]\n"+total, map[string]string{"in/a.csv": "t,v\n2025-03-01T00:00:00Z,1\n"})
			s.Once()
			stored, err := engine.Inspect(s.Path("state"), nil)
			s.Must(err)
			var backup bytes.Buffer
			s.Must(errors.Join(stored.Backup(&backup), stored.Close()))
			s.Write("in/b.csv", "t,v\n2025-03-01T00:00:01Z,10\n")
			s.Once()

			s.Must(errors.Join(os.RemoveAll(s.Path("state")), engine.Restore(&backup, s.Path("state"))))
			s.Write("in/c.csv", "t,v\n2025-03-01T00:00:02Z,100\n")
			s.Accept()
			s.Refused("b.csv\nMove them back")
			flat, _ := filepath.Glob(s.Path("in/archive/b.csv"))
			dated, _ := filepath.Glob(s.Path("in/archive/*/b.csv"))
			s.Must(os.Rename(append(flat, dated...)[0], s.Path("in/b.csv")))
			s.Once()
			got := s.Run(t.Context(), engine.Options{StateDir: s.Path("state"), Finish: true})
			if got.Err != nil || got.Main() != `{"v":111}`+"\n" {
				t.Errorf("got %s, %v", got.Main(), got.Err)
			}
		})
	}
}
