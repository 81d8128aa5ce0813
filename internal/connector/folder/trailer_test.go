package folder_test

import (
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/connector/filetest"
)

const trailed = `
inputs: [folder: {path: in, settle: 0s, trailer: {regex: '^T,(?<count>\d+),(?<total>\d+)$', sum: v}}]
outputs: [file: out/all.csv]`

func TestEmptyRowsMayFollowATrailer(t *testing.T) {
	got := filetest.NewSite(t, trailed, map[string]string{"in/a.csv": "k,v\na,1\nT,1,1\n  \n", "in/b.csv": "k,v\r\nb,2\r\nT,1,2\r\n,\r\n,\r\n"}).Once()
	if want := "k,v\na,1\nb,2\n"; got.Files["all.csv"] != want {
		t.Errorf("got %q and %q, want %q", got.Files["all.csv"], got.Summary.Warnings, want)
	}
}

func TestAWrongTotalNamesTheFirstUnreadRow(t *testing.T) {
	got := filetest.NewSite(t, trailed, map[string]string{"in/a.csv": "k,v\na,1\n\xf6,2\nc,x\nT,3,6\n"}).Once()
	if warnings, want := strings.Join(got.Summary.Warnings, "\n"), "2 cannot be read (line 3: "; !strings.Contains(warnings, want) || !strings.Contains(warnings, "`encoding`") {
		t.Errorf("got %q, want %q and its cause", warnings, want)
	}
}
