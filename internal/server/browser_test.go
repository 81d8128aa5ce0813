package server_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/weir-stream/weir/internal/server"
	"github.com/weir-stream/weir/internal/server/fleet"
)

// A page is a tab of headless Chromium. Every look at it waits for what it wants, and none for a time.
type page struct {
	t   *testing.T
	ctx context.Context
}

func newPage(t *testing.T) *page {
	t.Helper()
	browser := os.Getenv("WEIR_TEST_BROWSER")
	if browser == "" {
		t.Skip("this needs Chromium; run it with `make test-console`")
	}
	// Chromium's helpers may write to the profile for a moment after it has ended, so t.TempDir would fail to remove it.
	profile, err := os.MkdirTemp("", "weir-chromium")
	if err != nil {
		t.Fatal(err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(browser), chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.UserDataDir(profile),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.WindowSize(1400, 1000), chromedp.WSURLReadTimeout(2*patience), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		_ = os.RemoveAll(profile)
	})
	return &page{t, ctx}
}

func (p *page) do(actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	if err := chromedp.Do(p.ctx, actions...); err != nil {
		p.t.Fatal(err)
	}
}

// eval returns the text of an expression, or of its error.
func (p *page) eval(format string, args ...any) string {
	for i, arg := range args {
		args[i], _ = json.Marshal(arg)
	}
	text, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("String("+fmt.Sprintf(format, args...)+")"))
	if err != nil {
		return err.Error()
	}
	return text
}

// see waits until the elements that match a selector show each piece of text.
func (p *page) see(selector string, pieces ...string) {
	p.t.Helper()
	for _, piece := range pieces {
		await(p.t, piece, func() string {
			return p.eval(`[...document.querySelectorAll(%s)].map((e) => e.innerText ?? e.textContent).join("|")`, selector)
		})
	}
}

// press focuses the first element that matches a selector and holds some text, and clicks it.
func (p *page) press(selector, text string) {
	p.t.Helper()
	await(p.t, "pressed", func() string {
		return p.eval(`((e) => (e.focus(), e.click(), "pressed"))([...document.querySelectorAll(%s)].find((e) => e.textContent.includes(%s)))`, selector, text)
	})
}

func (p *page) enter(selector, text string) {
	p.t.Helper()
	await(p.t, "entered", func() string {
		return p.eval(`((e) => (e.value = %[2]s, e.dispatchEvent(new Event("input")), "entered"))(document.querySelector(%[1]s))`, selector, text)
	})
}

// markup would leave an element, or a mark on the window, if it were ever taken for HTML.
const markup = `</script><img src=x onerror='window.injected=1'><u>`

// checkInert looks for what markup would leave, and for errors that the console caught.
func (p *page) checkInert() {
	p.t.Helper()
	if got := p.eval(`[window.injected, document.querySelector("img, u"), document.querySelector(".frame main > div > .notice.fail")?.innerText]`); got != ",," {
		p.t.Errorf("the page has %s", got)
	}
}

const manyKeys = 10_000

// readings has two minutes of many keys. In the second, the one with markup has too few.
func readings() string {
	var text strings.Builder
	for _, at := range []int{1, 2, 61, 62} {
		for key := range manyKeys {
			fmt.Fprintf(&text, `{"t":%d,"k":"key%05d","v":%d}`+"\n", at, key, at)
		}
		if at != 62 {
			fmt.Fprintf(&text, `{"t":%d,"k":%q,"v":9007199254740993}`+"\n", at, markup)
		}
	}
	return text.String() + fmt.Sprintf(`{"t":%q}`+"\n", markup)
}

const checked = `
time: {field: t, unit: s, lateness: 0s}
steps:
  - {name: minute, window: {key: k, tumbling: 60s, measures: {n: count, top: {max: v}}, checks: {enough: n >= 2}}}
outputs: [{file: rows.jsonl}, {name: alarms, from: minute.failed, file: failed.jsonl}]`

func (p *page) checkQualityAndRejects(showRejects func()) {
	p.t.Helper()
	p.see(".tiles", "of 10,001", "1 failed")
	p.see(".grid tbody tr:first-child:has(td.fail)", markup)
	p.press(".grid td.fail", "")
	p.see(".series", markup, "not n >= 2", "9007199254740993")
	p.see(".series [aria-pressed=true]", "n")
	p.press(".series button", "top")
	p.see(".chart g.fail title", "9007199254740993")
	p.press(".grid td.fail", "")
	p.do(chromedp.KeyEvent(kb.ArrowDown), chromedp.KeyEvent(kb.Enter))
	p.see(".series", "key00000", "passed")
	p.press(".pager button", "Next")
	p.see(".grid", "key00014")
	p.enter("input[type=search]", "key0019")
	p.see(".grid tbody tr:first-child", "key00190")
	p.checkInert()

	showRejects()
	p.see(".rejects", "bad_time")
	p.press(".rejects tbody tr", "bad_time")
	p.see(".rejects .whole", markup)
	p.checkInert()
}

func TestConsoleViews(t *testing.T) {
	p, s := newPage(t), newSite(t)
	p.do(chromedp.Navigate(s.url))
	p.enter(".sign-in input", "wrong")
	p.press("button", "Sign in")
	p.see(".sign-in", "not the token")
	p.eval(`location.hash = %s`, "token="+s.token)
	p.see("main", "No pipelines yet")
	if address := p.eval("location.href"); strings.Contains(address, s.token) {
		t.Errorf("the token stays in %s", address)
	}

	p.eval(`location.hash = "#/pipelines/%%E0/flow"`)
	p.see("main", "There is no pipeline %E0")
	p.eval(`location.hash = "#/pipelines/plant/keys"`)
	p.see("main", "There is no pipeline plant")
	s.create("plant", watching+"outputs: [{file: rows.jsonl}]")
	p.see("main", "No step holds state")
	s.expect(200, "PUT /api/pipelines/plant", watching+checked)
	p.see("main", "Nothing is held")
	p.press("aside a", "Overview")
	p.press(".overview a", "plant")
	p.see(".graph", "minute", "alarms", "failed ·", "/s")
	s.write("in/1.jsonl", readings())
	p.see(".tiles", "40,004")
	p.press(".node.input", "folder")
	// A tail shows only what passes while it is open, so records are sent until one is seen.
	sent := 0
	await(t, markup, func() string {
		if sent++; sent%20 == 1 {
			s.write(fmt.Sprintf("in/2-%d.jsonl", sent), fmt.Sprintf(`{"t":121,"k":%q,%[1]q:%d}`, markup, sent))
		}
		return p.eval(`document.querySelector(".tail thead").textContent`)
	})
	p.see(".tail tbody", markup)
	p.checkInert()

	p.do(chromedp.KeyEvent("2"))
	p.checkQualityAndRejects(func() { p.press(".tabs a", "rejects") })

	p.press(".tabs a", "keys")
	p.see("tbody", markup)
	p.press(".pager button:not([aria-disabled=true])", "Next")
	p.see(".pager", "Page 2")
	p.enter(".key-fields input", "key09999")
	p.see("tbody tr:first-child", "key09999")
	p.enter(".key-fields input", "nothing")
	p.see("main", "No key starts that way")
	p.checkInert()

	p.press(".title button", "Pause")
	p.see(".title", "paused", "Resume")
	p.eval("window.confirm = () => true")
	p.press(".title button", "Delete")
	p.see("main", "No pipelines yet")
	p.press("button", "Theme")
	p.press("button", "Theme")
	holds(t, p.eval("getComputedStyle(document.body).backgroundColor"), "rgb(14, 20, 23)")
	p.checkInert()
}

func TestConsolePlayground(t *testing.T) {
	p, s := newPage(t), newSite(t)
	p.do(chromedp.Navigate(s.url + "/#token=" + s.token))
	p.press("aside a", "Playground")
	p.see(".stage.records", "script_error", "negative usage", `{"bytes": 200}`)
	p.see(".stage.advance", "FLUSH", "300")
	p.press("button", "Counters")
	p.see(".stage.records", "0.3", `["kwh"]`)
	p.press("button", "Quality")
	p.see(".stage.finish", "hottest")

	const source, records = `[aria-label="Pipeline"]`, `[aria-label="Sample records"]`
	p.enter(source, "steps:\n  - filtr: x")
	p.see(".playground .notice", `Line 2: unknown step "filtr"`)
	p.see(".gutter mark", "2")
	p.enter(source, watching+"steps: [{set: {copy: v}}]")
	p.enter(records, fmt.Sprintf(`{"v":%q}`, markup))
	p.see(".stage.records td:last-child", markup)
	p.checkInert()

	p.enter(".title input", "copies")
	p.press("button", "Run on the server")
	p.see(".title", "copies", "running")
	p.press(".title a", "Edit")
	await(t, "{copy: v}", func() string { return p.eval(`document.querySelector(%s).value`, source) })

	// A change that does not fit the state is offered with a reset.
	for _, key := range []string{"v", "copy"} {
		p.eval(`window.confirm = (question) => (window.asked = question, true)`)
		p.enter(source, watching+"steps: [{dedup: {key: "+key+"}}]")
		p.press("button", "Run on the server")
		p.see(".graph", "dedup")
		p.press(".title a", "Edit")
		await(t, "{key: "+key, func() string { return p.eval(`document.querySelector(%s).value`, source) })
	}
	holds(t, p.eval("window.asked"), "does not match its state", "Discard that state")
}

func TestConsoleReport(t *testing.T) {
	p, s := newPage(t), newSite(t)
	s.write("in.jsonl", readings())
	s.create("plant", "inputs: [{file: in.jsonl}]"+checked)
	s.awaitStatus("plant", fleet.Suspended)
	s.expect(200, "POST /api/pipelines/plant/finish", "")
	s.awaitStatus("plant", fleet.Finished)
	plant, err := s.fleet.Get("plant")
	s.must(err)
	var report strings.Builder
	s.must(server.WriteReport(t.Context(), &report, plant, "test"))
	s.write("../report.html", report.String())
	s.stop()

	p.do(chromedp.Navigate("file://" + filepath.Join(s.dir, "report.html")))
	p.see("main", "plant", "finished", "the worst 200 are listed")
	p.see(".graph", "minute")
	holds(t, p.eval(`getComputedStyle(document.querySelector(".tile")).borderRadius`), "10px")
	p.checkQualityAndRejects(func() {})
}
