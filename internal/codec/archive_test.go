package codec_test

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/weirtest"
)

// zipOf takes each file's name and then its text.
func zipOf(files ...string) string {
	var packed strings.Builder
	w := zip.NewWriter(&packed)
	for i := 0; i < len(files); i += 2 {
		member, _ := w.Create(files[i])
		_, _ = member.Write([]byte(files[i+1])) // writing to memory cannot fail
	}
	_ = w.Close()
	return packed.String()
}

func TestZips(t *testing.T) {
	whole := zipOf("a.csv", "n\n"+strings.Repeat("1\n", 50))
	check(t, "in.zip", map[string]reading{
		"in name order": {
			text: zipOf("c", `{"n":4}`, "b/", "", "__MACOSX/a.csv", "junk", "b/.DS_Store", "junk", "b/b.csv", "\ufeffn;m\n2,5;x\n1;2;3\n", "../a.csv", "n\n1\n", "empty", ""),
			want: `2:{"n":1} 2:{"n":2.5,"m":"x"} 3:malformed 1:{"n":4}`, detail: "b/b.csv: the row"},
		"with settings":   {settings: "format: text", text: zipOf("a.csv", "7\n"), want: `1:{"value":7}`},
		"of nothing":      {text: zipOf()},
		"cut short":       {text: whole[:len(whole)-10], want: "error: truncated or damaged"},
		"a wrong sum":     {text: strings.Replace(whole, "PK\x07\x08", "PK\x07\x08!", 1)[:len(whole)], want: "error: truncated or damaged"},
		"a file is bad":   {text: zipOf("a.json", "[{}"), want: "error: a.json: line 1"},
		"inside a zip":    {text: zipOf("a.zip", whole), want: "error: a.zip: it is a zip inside a zip"},
		"with a password": {text: strings.Replace(whole, "PK\x01\x02\x14\x00\x14\x00\x08", "PK\x01\x02\x14\x00\x14\x00\x09", 1), want: "error: password"},
	})
}

func TestAZipResumesAnywhere(t *testing.T) {
	var files []string
	var want strings.Builder
	for i := range 5 {
		text := "n\n"
		for n := range 60 * (i % 3) {
			text += fmt.Sprintln(n)
			fmt.Fprintf(&want, "{\"n\":%d,\"from\":\"%d.csv\"}\n", n, i)
		}
		files = append(files, fmt.Sprint(i, ".csv"), text)
	}
	got := weirtest.SameEverywhere(t, weirtest.Job{Pipeline: "steps: [set: {from: $meta.member}]", Files: map[string]string{"in.zip": zipOf(files...)}}, 1)
	if got.Main() != want.String() {
		t.Errorf("got %.300s%s", got.Main(), got.Rejects())
	}
}

func TestAZipMayGainFilesButNotChangeThem(t *testing.T) {
	p := weirtest.NewProject(t, weirtest.Job{Pipeline: "{}"})
	for _, c := range []struct{ zip, want string }{
		{zipOf("a", `{"n":1}`, "b", ""), `{"n":1}`},
		{zipOf("a", `{"n":9}`, "b", ""), "has changed"},
		{zipOf("a", `{"n":1}`, "b", "", "c", `{"n":2}`), `{"n":1} {"n":2}`},
		{zipOf("a", `{"n":9}`, "b", "", "c", `{"n":2}`), "has changed"},
		{zipOf("a", `{"n":1}`), "has changed"},
	} {
		p.Write("in.zip", c.zip)
		result := p.Run(context.Background(), engine.Options{Workers: 1, StateDir: p.Path("state")})
		if got := strings.Join(strings.Fields(result.Main()), " "); result.Err == nil && got != c.want || result.Err != nil && !strings.Contains(result.Err.Error(), c.want) {
			t.Errorf("got %s, %v; want %s", got, result.Err, c.want)
		}
	}
}

func TestAFilterSeesTheTextInAZip(t *testing.T) {
	const text = "n\n1\nT,1\n"
	for file, want := range map[string]string{
		text: `{"n":1}`, zipOf("a", text): `{"n":1}`, zipOf("a", text, "b", text): "not a single text", "PAR1\x15": "not a single text",
	} {
		reading, _ := input{}.prepare()
		reader := reading.NewReader(strings.NewReader(file), codec.FileOrigin("in"), 1<<10)
		reader.FilterText(func(r io.Reader) io.Reader { return io.LimitReader(r, int64(strings.Index(text, "T"))) })
		var got []byte
		err := errors.Join(reader.Each(func(r *record.Record) error {
			got = r.AppendPayload(got)
			return nil
		}), reader.Close())
		if err == nil && string(got) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %s, %v", file, got, err)
		}
	}
}
