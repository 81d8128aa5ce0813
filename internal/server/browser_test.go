package server_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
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
	quoted := make([]any, len(args))
	for i, arg := range args {
		quoted[i], _ = json.Marshal(arg)
	}
	text, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("String("+fmt.Sprintf(format, quoted...)+")"))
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

// lacks waits until they do not show a piece of text.
func (p *page) lacks(selector, piece string) {
	p.t.Helper()
	p.until(`![...document.querySelectorAll(%s)].some((e) => (e.innerText ?? e.textContent).includes(%s))`, selector, piece)
}

// until waits until an expression is true.
func (p *page) until(format string, args ...any) {
	p.t.Helper()
	await(p.t, "is so", func() string {
		if got := p.eval(format, args...); got != "true" {
			return fmt.Sprint(format, args, " is ", got, " in:\n", p.eval("document.body.innerText"))
		}
		return "is so"
	})
}

// find is an expression for the first element that matches a selector, holds some text and is not disabled.
const find = `[...document.querySelectorAll(%s)].find((e) => e.textContent.includes(%s) && e.ariaDisabled !== "true" && !e.closest("[aria-busy=true]"))`

// press focuses such an element, and clicks it.
func (p *page) press(selector, text string) {
	p.t.Helper()
	p.until(`((e) => (e.focus(), e.dispatchEvent(new MouseEvent("click", {bubbles: true, cancelable: true})), true))(`+find+`)`, selector, text)
}

// locate returns the middle of such an element, for the mouse.
func (p *page) locate(selector, text string) (x, y float64) {
	p.t.Helper()
	p.until(`(`+find+`.scrollIntoView({block: "center"}), true)`, selector, text)
	left, top, _ := strings.Cut(p.eval(`((r) => [r.x + r.width / 2, r.y + r.height / 2])(`+find+`.getBoundingClientRect())`, selector, text), ",")
	x, _ = strconv.ParseFloat(left, 64) // a click at 0 fails the test
	y, _ = strconv.ParseFloat(top, 64)
	return x, y
}

func (p *page) enter(selector, text string) {
	p.t.Helper()
	p.until(`((e) => (e.value = %[2]s, e.dispatchEvent(new Event(e.tagName === "SELECT" ? "change" : "input")), true))(document.querySelector(%[1]s))`, selector, text)
}

// hasValue waits until a field holds some text.
func (p *page) hasValue(selector, piece string) {
	p.t.Helper()
	p.until(`document.querySelector(%s).value.includes(%s)`, selector, piece)
}

// open signs in, and goes to an address.
func (p *page) open(url, token, address string) {
	p.t.Helper()
	p.do(chromedp.Navigate(url + "/#token=" + token))
	p.see("aside", "Weir")
	p.visit(address)
}

func (p *page) visit(address string) {
	p.eval(`(window.confirm = (question) => (window.asked = question, true), location.hash = %s)`, address)
}

func (p *page) reload() {
	p.t.Helper()
	p.do(chromedp.Reload())
	p.eval(`window.confirm = () => true`)
}

// markup would leave an element, or a mark on the window, if it were ever taken for HTML.
const markup = `</script><img src=x onerror='window.injected=1'><u>`

// checkInert looks for what markup would leave.
func (p *page) checkInert() {
	p.t.Helper()
	if got := p.eval(`[window.injected, document.querySelector("img, u")]`); got != "," {
		p.t.Errorf("the page has %s", got)
	}
}
