package follow_test

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/connector/filetest"
	"github.com/weir-stream/weir/internal/engine"
)

const following = "{inputs: [file: {path: log.csv, follow: true}], outputs: [file: out/all.csv]}"

func TestFollowWhileRunning(t *testing.T) {
	s := filetest.NewSite(t, following, nil)
	s.Start()
	want := "k,v\n"
	expect := func(more string) {
		t.Helper()
		want += more
		s.Await("out/all.csv", want)
	}
	s.Add("log.csv", "k,v\na,1\nb,12")
	expect("a,1\n")
	s.Add("log.csv", "34\n")
	expect("b,1234\n")

	// Renamed, with a last unterminated line after the new file has been made.
	s.Move("log.csv", "log.csv.1")
	s.Add("log.csv.1", "c,3\n")
	s.Add("log.csv", "")
	expect("c,3\n")
	s.Add("log.csv.1", "d,4")
	s.Add("log.csv", "k,v\ne,5\n")
	expect("d,4\ne,5\n")

	// Copied and truncated, and already longer than it was.
	s.Write("log.csv.2", "k,v\ne,5\nf,6\n")
	s.Write("log.csv", "k,v\ng,7\nh,8\ni,9\n")
	expect("f,6\ng,7\nh,8\ni,9\n")

	// Replaced by a longer copy.
	s.Write("new", "k,v\ng,7\nh,8\ni,9\nj,10\n")
	s.Move("new", "log.csv")
	expect("j,10\n")
}

func TestFollowAcrossStops(t *testing.T) {
	s := filetest.NewSite(t, following, map[string]string{"log.csv": "k,v\n", "log.csv.9": "k,v\nbefore,0\n"})
	age := func(name string, by time.Duration) {
		s.Must(os.Chtimes(s.Path(name), time.Time{}, time.Now().Add(-by)))
	}
	want := ""
	expect := func(more string) []string {
		t.Helper()
		got := s.Once()
		want += more
		if got.Files["all.csv"] != want {
			t.Fatalf("got %q, want %q", got.Files["all.csv"], want)
		}
		return got.Summary.Warnings
	}
	age("log.csv.9", time.Hour)
	expect("")

	// Only the header had been seen, and the new file shares it.
	s.Write("log.csv.1", "k,v\na,1\n")
	age("log.csv.1", 0)
	s.Write("log.csv", "k,v\nb,2\nc,")
	expect("k,v\na,1\nb,2\n")

	// Rotated twice, and the older compressed.
	s.Must(os.Remove(s.Path("log.csv.1")))
	s.Write("log.csv.2.gz", filetest.Gzip("k,v\nb,2\nc,3\n"))
	age("log.csv.2.gz", time.Minute)
	s.Write("log.csv.1", "k,v\nd,4\n")
	s.Write("log-other.csv", "k,v\nunrelated,0\n")
	s.Write("log.csv", "k,v\ne,5\n")
	expect("c,3\nd,4\ne,5\n")

	// A backup is not a rotation.
	s.Write("log.csv.bak", "k,v\ne,5\nf,6\n")
	s.Add("log.csv", "f,6\n")
	expect("f,6\n")

	s.Must(os.Remove(s.Path("log.csv.bak")))
	s.Write("log.csv", "k,v\ng,7\n")
	s.Refused("set `replaced: new`")
	s.Pipeline = strings.Replace(following, "follow: true", "follow: true, replaced: new", 1)
	if warnings := expect("g,7\n"); len(warnings) != 1 || !strings.Contains(warnings[0], "truncated or replaced after line 3") {
		t.Errorf("warnings: %q", warnings)
	}
}

func TestAnEditStopsAFollower(t *testing.T) {
	const before, after = "k,v\na,1\nb,2\n", "k,v\na,9\nb,2\nc,3\n"
	for name, edit := range map[string]func(filetest.Site){
		"in place":      func(s filetest.Site) { s.Write("log.csv", after) },
		"by a rename":   func(s filetest.Site) { s.Write("new", after); s.Move("new", "log.csv") },
		"with a backup": func(s filetest.Site) { s.Move("log.csv", "log.csv~"); s.Write("log.csv", after) },
	} {
		t.Run(name, func(t *testing.T) {
			s := filetest.NewSite(t, following, map[string]string{"log.csv": before})
			ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
			defer cancel()
			failure := make(chan error)
			go func() { failure <- s.Run(ctx, engine.Options{StateDir: s.Path("state")}).Err }()
			s.Await("out/all.csv", before)
			edit(s)
			if err := <-failure; err == nil || !strings.Contains(err.Error(), "restore the file") {
				t.Fatalf("the run gave %v", err)
			}
			s.Refused("restore the file")
			s.Write("log.csv", before+"c,3\n")
			if got := s.Once().Files["all.csv"]; got != before+"c,3\n" {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestRotationToAnotherFolderIsFollowed(t *testing.T) {
	s := filetest.NewSite(t, following, map[string]string{"log.csv": "k,v\na,1\n", "old/.keep": ""})
	s.Start()
	s.Await("out/all.csv", "k,v\na,1\n")
	s.Move("log.csv", "old/log.csv")
	s.Add("log.csv", "k,v\nb,2\n")
	s.Await("out/all.csv", "k,v\na,1\nb,2\n")
}
