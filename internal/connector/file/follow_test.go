package file_test

import (
	"bytes"
	"compress/gzip"
	"os"
	"strings"
	"testing"
	"time"
)

const following = "{inputs: [file: {path: log.csv, follow: true}], outputs: [file: out/all.csv]}"

func gzipText(text string) string {
	var packed bytes.Buffer
	z := gzip.NewWriter(&packed)
	_, _ = z.Write([]byte(text))
	_ = z.Close()
	return packed.String()
}

func TestFollowWhileRunning(t *testing.T) {
	s := newSite(t, following, nil)
	s.start()
	want := "k,v\n"
	expect := func(more string) {
		t.Helper()
		want += more
		s.await("out/all.csv", want)
	}
	s.add("log.csv", "k,v\na,1\nb,12")
	expect("a,1\n")
	s.add("log.csv", "34\n")
	expect("b,1234\n")

	// Renamed, with a last unterminated line after the new file has been made.
	s.move("log.csv", "log.csv.1")
	s.add("log.csv.1", "c,3\n")
	s.add("log.csv", "")
	expect("c,3\n")
	s.add("log.csv.1", "d,4")
	s.add("log.csv", "k,v\ne,5\n")
	expect("d,4\ne,5\n")

	// Copied and truncated, and already longer than it was.
	s.Write("log.csv.2", "k,v\ne,5\nf,6\n")
	s.Write("log.csv", "k,v\ng,7\nh,8\ni,9\n")
	expect("f,6\ng,7\nh,8\ni,9\n")

	// Replaced by a longer copy.
	s.Write("new", "k,v\ng,7\nh,8\ni,9\nj,10\n")
	s.move("new", "log.csv")
	expect("j,10\n")
}

func TestFollowAcrossStops(t *testing.T) {
	s := newSite(t, following, map[string]string{"log.csv": "k,v\n", "log.csv.9": "k,v\nbefore,0\n"})
	age := func(name string, by time.Duration) {
		s.must(os.Chtimes(s.Path(name), time.Time{}, time.Now().Add(-by)))
	}
	want := ""
	expect := func(more string) []string {
		t.Helper()
		got := s.once()
		if want += more; got.Files["all.csv"] != want {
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
	s.must(os.Remove(s.Path("log.csv.1")))
	s.Write("log.csv.2.gz", gzipText("k,v\nb,2\nc,3\n"))
	age("log.csv.2.gz", time.Minute)
	s.Write("log.csv.1", "k,v\nd,4\n")
	s.Write("log-other.csv", "k,v\nunrelated,0\n")
	s.Write("log.csv", "k,v\ne,5\n")
	expect("c,3\nd,4\ne,5\n")

	// A backup is not a rotation.
	s.Write("log.csv.bak", "k,v\ne,5\nf,6\n")
	s.add("log.csv", "f,6\n")
	expect("f,6\n")

	s.must(os.Remove(s.Path("log.csv.bak")))
	s.Write("log.csv", "k,v\ng,7\n")
	if warnings := expect("g,7\n"); len(warnings) != 1 || !strings.Contains(warnings[0], "truncated or replaced after line 3") {
		t.Errorf("warnings: %q", warnings)
	}
}
