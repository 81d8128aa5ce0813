package server_test

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/server"
	"github.com/weir-stream/weir/internal/server/fleet"
	"github.com/weir-stream/weir/internal/server/host"
)

// openReport does what `weir run --report` does, with some memory, and opens the page.
func (p *page) openReport(source, input string, memory int64) {
	p.t.Helper()
	s := &site{t: p.t, dir: p.t.TempDir(), root: p.t.TempDir()}
	s.write("in.jsonl", input)
	root, err := pipeline.ParseYAML("plant.yaml", []byte("inputs: [{file: in.jsonl}]"+source))
	s.must(err)
	plan, err := pipeline.Build(root, pipeline.Options{Registry: builtin.Registry(), Dir: s.root})
	s.must(err)
	h, run := host.Watching(plan, engine.Options{Memory: memory, Log: slog.New(slog.DiscardHandler)}, nil)
	watched := fleet.Watch("plant", s.root, "", h, nil).List()[0]
	watched.Ended(run.Run(p.t.Context()), false)
	p.openReportOf(watched)
}

func (p *page) openReportOf(watched *fleet.Pipeline) {
	p.t.Helper()
	s := &site{t: p.t}
	page, err := os.Create(filepath.Join(p.t.TempDir(), "report.html"))
	s.must(err)
	s.must(server.WriteReport(p.t.Context(), page, watched, "test"))
	s.must(page.Close())
	p.do(chromedp.Navigate("file://" + page.Name()))
}

func TestConsoleReport(t *testing.T) {
	p := newPage(t)
	p.openReport(checked, readings(), 1<<30)
	p.see("main", "plant", "finished", "This report lists 200 of those keys")
	p.see(".graph", "minute")
	holds(t, p.eval(`getComputedStyle(document.querySelector(".tile")).borderRadius`), "10px")
	p.checkQualityAndRejects(func() {})

	unloaded := fleet.Watch("plant", t.TempDir(), "", nil, nil).List()[0]
	unloaded.Ended(errors.New("the table is missing"), false)
	p.openReportOf(unloaded)
	p.see("main", "failed", "the table is missing", "nothing was read or written")
}

func TestConsoleReportKeepsEarlyFailuresAndRareRejects(t *testing.T) {
	var text strings.Builder
	text.WriteString(`{"t":0,"k":"s0","v":1}` + "\n" + strings.Repeat("{oops\n", 3))
	text.WriteString(`{"t":0,"k":"s0","long":"` + strings.Repeat("x", 9000) + `","v":"the bad one"}` + "\n")
	text.WriteString(strings.Repeat(`{"t":"soon"}`+"\n", 250))
	for minute := range 24 * 60 {
		for sensor := range 30 {
			if sensor != 29 || minute < 180 {
				fmt.Fprintf(&text, `{"t":%d,"k":"s%d","v":%d}`+"\n", 60*minute, sensor, map[bool]int{true: 500, false: 1}[sensor < 6 && minute == 61])
			}
		}
	}
	p := newPage(t)
	p.openReport(`
time: {field: t, unit: s, lateness: 0s}
steps:
  - set: {v: v * 1}
  - check: {small: v < 100}
  - {from: set, window: {key: k, tumbling: 60s, empty: 0, measures: {top: {max: v}}, checks: {cool: top < 100}}}
outputs: [{file: rows.jsonl}]`, text.String(), 8<<20)
	p.see(".tiles", "Keys with failures\n6")
	p.see(".record-checks", "small\n6 failed")
	p.see(".grid thead", "00:00")
	p.see(".grid tbody tr:first-child", "s29", "silent")
	p.until(`document.querySelectorAll(".grid td.fail").length === 6`)
	p.press(".grid td.fail", "")
	p.see(".series", "✕ failed", "3660", "older windows are no longer held")

	p.press(".choices button", "malformed3")
	p.until(`document.querySelectorAll(".rejects tbody tr").length === 3`)
	p.press(".choices button", "bad_value")
	p.press(".rejects tbody tr", "bad_value")
	p.see(".whole", `"v": "the bad one"`, "cut short")
	p.press(".choices button", "bad_time250")
	p.see("main", "50 earlier rejects did not fit")
}
