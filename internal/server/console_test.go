package server_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/weir-stream/weir/internal/server/fleet"
)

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

const searchBox = "input[type=search]"

func (p *page) checkQualityAndRejects(showRejects func()) {
	p.t.Helper()
	p.see(".tiles", "of 10,001", "1 failed")
	p.see(".grid tbody tr:has(td.fail)", markup)
	p.press(".grid td.fail", "")
	p.see(".series", markup, "n >= 2", "✕ failed", "9007199254740993")
	p.see(".series [aria-pressed=true]", "n")
	p.press(".series button", "top")
	p.see(".chart g.fail title", "9007199254740993")
	p.press(".grid td.fail", "")
	p.do(chromedp.KeyEvent(kb.ArrowDown), chromedp.KeyEvent(kb.Enter))
	p.see(".series", "key00000", "passed")
	p.press(".pager button", "Next")
	p.see(".grid", "key00014")
	p.enter(searchBox, "key0019")
	p.see(".grid tbody tr:first-child", "key00190")
	p.checkInert()

	showRejects()
	p.press(".rejects tbody tr", "bad_time")
	p.see(".rejects .whole", markup)
	p.checkInert()
}

// feedUntilTailed sends records until a tail, which shows only what passes while it is open, has one.
func (p *page) feedUntilTailed(s *site, lines func(n int) string) {
	p.t.Helper()
	n := 0
	await(p.t, "true", func() string {
		n++
		if n%20 == 1 {
			s.write(fmt.Sprintf("in/tailed-%d.jsonl", n), lines(n))
		}
		return p.eval(`document.querySelector(".tail tbody") !== null`)
	})
}

func TestConsoleViews(t *testing.T) {
	p, s := newPage(t), newSite(t)
	p.do(chromedp.Navigate(s.url))
	p.enter(".sign-in input", "wrong")
	p.press("button", "Sign in")
	p.see(".sign-in", "not the token")
	p.visit("token=" + s.token)
	p.see("main", "No pipelines yet", "export WEIR_TOKEN=$(cat "+s.root+"/.weir/token)")
	if address := p.eval("location.href"); strings.Contains(address, s.token) {
		t.Errorf("the token stays in %s", address)
	}

	p.visit("/pipelines/%E0/flow")
	p.see("main", "There is no pipeline %E0")
	p.visit("/pipelines/plant/keys")
	p.see("main", "There is no pipeline plant")
	s.create("plant", watching+"outputs: [{file: rows.jsonl}]")
	p.see("main", "No step holds state")
	s.expect(200, "PUT /api/pipelines/plant", watching+checked)
	p.see("main", "Nothing is held")
	p.press("aside a", "Overview")
	p.press(".overview a", "plant")
	p.see(".graph", "minute", "rows.jsonl", "alarms", "failed.jsonl", "failed ·", "/s")
	s.write("in/1.jsonl", readings())
	p.see(".tiles", "40,004")
	p.press(".node.input", "folder")
	p.see(".tail", "while it is open")
	p.feedUntilTailed(s, func(n int) string { return fmt.Sprintf(`{"t":121,"k":%q,%[1]q:%d}`, markup, n) })
	p.see(".tail thead", markup)
	p.checkInert()

	p.eval("document.activeElement.blur()")
	p.do(chromedp.KeyEvent("2"))
	p.press("button", "Most failures")
	p.checkQualityAndRejects(func() { p.press(".tabs a", "rejects") })

	p.press(".title button", "Pause")
	p.see(".title", "paused", "Resume")
	p.press(".title button", "Delete")
	p.see("main", "No pipelines yet")
	p.press("button", "Theme: auto")
	p.press("button", "Theme: light")
	p.until(`getComputedStyle(document.body).backgroundColor === "rgb(14, 20, 23)"`)
	p.checkInert()
}

// A network stands between the browser and a site, and can spoil the requests whose address holds some text.
type network struct {
	*httptest.Server
	dropped, frozen atomic.Value
}

func newNetwork(s *site) *network {
	target, _ := url.Parse(s.url)
	n, proxy := new(network), &httputil.ReverseProxy{FlushInterval: -1, ErrorHandler: func(http.ResponseWriter, *http.Request, error) {}}
	proxy.Rewrite = func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Host = r.In.Host
	}
	n.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		matches := func(v *atomic.Value) bool {
			text, _ := v.Load().(string)
			return text != "" && strings.Contains(r.URL.String(), text)
		}
		switch {
		case matches(&n.dropped):
			panic(http.ErrAbortHandler)
		case matches(&n.frozen):
			<-r.Context().Done()
		default:
			proxy.ServeHTTP(w, r)
		}
	}))
	s.t.Cleanup(func() {
		n.CloseClientConnections()
		_ = n.Config.Close()
	})
	return n
}

func TestConsoleShowsWhatIsAmiss(t *testing.T) {
	p, s := newPage(t), newSite(t)
	link := newNetwork(s)
	var isUp atomic.Bool
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !isUp.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer hook.Close()
	defer func() { s.stop() }()
	s.create("a", "inputs: [{folder: {path: in, settle: 0s, poll: 10ms}}]\noutputs: [{http: "+hook.URL+"}]")
	s.write("in/0.jsonl.gz", truncatedGzip(t))
	s.write("in/1.jsonl", `{"v":1}`)
	p.open(link.URL, s.token, "/")
	p.see(".overview", "retrying", "503", "1 file went to the failed folder")
	p.press(".overview a", "a")
	p.see(".title .status, .node.output", "retrying")
	p.see(".notices", "The output http has been retrying for", "503")
	p.lacks(".tiles", "Lag")
	isUp.Store(true)
	p.see(".title .status", "running")
	p.lacks("main", "retrying")

	// A server that has stopped still takes connections.
	p.see(".tiles", "Rate")
	link.frozen.Store("/api/")
	p.see("main", "The server is not answering", "old")
	p.see(".title .status", "unknown")
	p.lacks("main", "/s")
	link.frozen.Store("")
	link.dropped.Store("/api/")
	p.press(".title button", "Pause")
	p.see("main", "cannot be reached")
	link.dropped.Store("")
	p.see(".title .status", "running")
	p.until(`!document.querySelector(".notice.fail")`)

	s.write("1.jsonl", `{"t":1,"k":"x","v":1}`+"\n")
	s.create("b", strings.Replace(totals, watching, "inputs: [{file: '?.jsonl*'}]", 1))
	p.visit("/pipelines/b/flow")
	p.see("main", "suspended", "1 result of windows or sessions is still open", "Finish writes")
	s.write("2.jsonl.gz", truncatedGzip(t)[:100])
	p.press(".title button", "Resume")
	p.see(".notice.fail", "2.jsonl.gz")
	p.visit("/")
	p.until(`((e) => e.textContent.includes("2.jsonl.gz") && e.scrollWidth <= e.clientWidth)(document.querySelector(".problems .fail"))`)
	p.visit("/pipelines/b/flow")
	p.see(".notice.fail", "2.jsonl.gz")
	s.write("2.jsonl.gz", "")
	s.expect(200, "POST /api/pipelines/b/resume", "")
	p.see(".title .status", "suspended")
	p.until(`!document.querySelector(".notice.fail")`)
}

func TestConsoleShowsWhyABrokerCannotBeReached(t *testing.T) {
	p, s := newPage(t), newSite(t, func(s *site) { s.options.Patience = time.Second })
	broker, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	defer broker.Close()
	defer func() { s.stop() }()
	go func() {
		for client, err := broker.Accept(); err == nil; client, err = broker.Accept() {
			_ = client.Close() // hanging up is all that it does
		}
	}()
	address := broker.Addr().String()
	s.create("mqtt", fmt.Sprintf(`inputs: [{mqtt: {url: "mqtt://%s", topic: in}}]`, address))
	s.create("kafka", fmt.Sprintf(`inputs: [{kafka: {brokers: %q, topic: in}}]`, address))
	p.open(s.url, s.token, "/")
	p.see(".overview", "kafka\tretrying", "mqtt\tretrying", "The input kafka has been retrying for", "The input mqtt has been retrying for", address)
}

func TestConsoleCountsWhatWasCommitted(t *testing.T) {
	p, s := newPage(t), newSite(t)
	s.write("1.jsonl", strings.Repeat(`{"a":1}`+"\n", 1000))
	s.create("a", "inputs: [{file: '?.jsonl*'}]")
	s.awaitStatus("a", fleet.Suspended)
	s.write("2.jsonl.gz", truncatedGzip(t))
	s.send("POST", "/api/pipelines/a/resume", "")
	p.open(s.url, s.token, "/pipelines/a/flow")
	p.see(".title .status", "failed")
	p.see(".tiles", "Read\n1,000", "Written\n1,000")

	s.write("2.jsonl.gz", "")
	p.press(".title button", "Finish")
	p.see(".title .status", "finished")
	s.restart()
	p.open(s.url, s.token, "/")
	p.see(".overview", "a\tfinished\t1,000\t1,000")
}

func TestConsoleShowsTheInputThatHoldsTheWatermark(t *testing.T) {
	p, s := newPage(t), newSite(t)
	s.create("a", `
time: {field: t, unit: s, lateness: 0s, idle: 1h}
inputs: [{name: starts, folder: {path: starts, settle: 0s, poll: 10ms}}, {name: stops, folder: {path: stops, settle: 0s, poll: 10ms}}]
steps: [{from: [starts, stops], window: {tumbling: 60s, measures: {n: count}}}]`)
	s.write("stops/1.jsonl", `{"t":1}`+"\n"+`{"t":2}`)
	s.write("starts/1.jsonl", `{"t":600}`+"\n"+`{"t":601}`)
	p.open(s.url, s.token, "/pipelines/a/flow")
	p.see(".notices", "The input stops holds the watermark")
	s.expect(200, "GET /metrics", "", `weir_watermark_held_by{input="stops",pipeline="a"} 1`)
}

func TestConsoleShowsWhyAPipelineWasStopped(t *testing.T) {
	p, s := newPage(t), newSite(t)
	s.create("good", totals)
	s.create("bad", "inputs: [{folder: other}]")
	p.open(s.url, s.token, "/")
	killed := 0
	await(t, "crashed 3 times", func() string {
		d := decode[fleet.Description](t, s.expect(200, "GET /api/pipelines/bad", ""))
		if d.PID != 0 && d.PID != killed {
			process, err := os.FindProcess(d.PID)
			s.must(err)
			s.must(process.Kill())
			killed = d.PID
		}
		return d.Error
	})
	p.see(".problems .fail", "crashed 3 times in a row", "killed")
	p.see(".overview", "good\trunning", "bad\tfailed")
	p.press(".overview a", "bad")
	p.press(".title button", "Resume")
	p.see(".title .status", "running")
	p.lacks("main", "crashed")
}

func TestConsoleKeys(t *testing.T) {
	p, s := newPage(t), newSite(t)
	link := newNetwork(s)
	s.create("a", watching+`
time: {field: t, unit: s, lateness: 1h}
steps:
  - {name: visit, script: {key: data, on_transform: "session.data.v = payload.v; push(payload)"}}
  - {name: bill, window: {key: data, tumbling: 1h, measures: {z: count, "10": {sum: v}}}}`)
	var text strings.Builder
	for i := range 300 {
		fmt.Fprintf(&text, `{"t":1,"data":"key%03d","v":1}`+"\n", i)
	}
	s.write("in/1.jsonl", text.String()+`{"t":1,"data":"Café","v":111}`+"\n"+`{"t":1,"data":" two  spaces","v":222}`)
	p.open(link.URL, s.token, "/pipelines/a/keys")
	p.see("thead", "data\tstate.data")
	p.see("tbody", `" two  spaces"`)

	x, y := p.locate(".pager button", "Next")
	p.do(chromedp.MouseClickXY(x, y), chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
	p.until(`((page) => page > 1 && document.querySelector("tbody td").innerText === "key" + String(50 * page - 52).padStart(3, "0"))(document.querySelector(".pager span").innerText.slice(5))`)

	for _, search := range []string{"two spaces ", `" two  spaces"`} {
		p.enter(searchBox, "nothing")
		p.see("main", "No key matches")
		p.lacks("main", "committed")
		p.enter(searchBox, search)
		p.see("tbody", "222")
	}
	p.enter(searchBox, "cafe")
	p.see("tbody", "Café")
	p.press(".choices button", "bill")
	p.see("thead", "z\t10")
	p.see("tbody", "Café", "111")
	p.press("tbody tr", "Café")
	s.write("in/2.jsonl", `{"t":2,"data":"Café","v":1000}`)
	p.see(".whole", `"10": 1111`)
	p.press("tbody tr", "Café")
	p.see("tbody", "1111")

	p.reload()
	p.see("tbody", "1111")
	p.hasValue(searchBox, "cafe")
	p.eval("history.back()")
	p.see("thead", "state.data")
	p.see("tbody", "Café")

	link.dropped.Store("search=key007")
	p.enter(searchBox, "key007")
	p.see("main", "The state cannot be shown")
	p.lacks("main", "Café")

	p.do(chromedp.EmulateViewport(390, 800))
	p.until(`document.querySelector(%s).getBoundingClientRect().right <= 390 && document.documentElement.scrollWidth <= 390`, searchBox)
}

func TestConsoleKeepsClicksAndPlacesWhileItIsRedrawn(t *testing.T) {
	p, s := newPage(t), newSite(t)
	s.create("a", `
inputs: [{folder: {path: in, settle: 0s, poll: 10ms}}, {name: other, folder: other}]
steps: [{name: once, from: folder, dedup: {key: id}}, {name: both, from: [once, once.duplicates, other], set: {x: 1}}]
outputs: [{file: a.jsonl}, {from: [once.duplicates, other], file: b.jsonl}]`)
	wide := func(n int) string {
		var text strings.Builder
		for field := range 40 {
			fmt.Fprintf(&text, `,"field%d":%d`, field, n)
		}
		return fmt.Sprintf(`{"id":%d%s}`, n, &text)
	}
	p.open(s.url, s.token, "/pipelines/a/flow")
	p.feedUntilTailed(s, wide)
	p.see(".tail thead", "field39")
	p.until(`((boxes) => boxes.length === 14 && boxes.every((a) => boxes.every((b) => a === b || a.right <= b.left || b.right <= a.left || a.bottom <= b.top || b.bottom <= a.top)))` +
		`([...document.querySelectorAll(".feed, .node")].map((e) => e.getBoundingClientRect()).concat(new DOMRect()))`)
	p.eval(`document.querySelector(".tail .scroll").scrollLeft = 300`)

	x, y := p.locate(".node.step", "once")
	p.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, x, y, chromedp.ButtonType(input.MouseButtonLeft), chromedp.ClickCount(1)))
	s.write("in/last.jsonl", wide(987654)+"\n{}")
	p.see(".tail tbody", "987654")
	p.see(".graph", "1 rejected")
	p.until(`document.querySelector(".tail .scroll").scrollLeft === 300`)
	p.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, x, y, chromedp.ButtonType(input.MouseButtonLeft), chromedp.ClickCount(1)))
	p.see(".node[aria-pressed=true]", "once")

	// The second half of a double click comes after the button has changed.
	x, y = p.locate(".title button", "Pause")
	p.do(chromedp.MouseClickXY(x, y))
	x, y = p.locate(".title button", "Resume")
	p.eval(`((send) => (window.fetch = (path, init) => ((window.resumed ||= path.endsWith("resume")), send(path, init))))(window.fetch)`)
	p.do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
	p.until(`window.resumed === false`)
	s.awaitStatus("a", fleet.Paused)
}

// days has 130 days of three meters in Berlin, with none at all for ten of them. One is stuck on 11 March, one
// was stuck for a week in January, and one was stuck on its last day, in April.
func days() string {
	var text strings.Builder
	for day := range 130 {
		for _, meter := range []string{"march", "recovered", "dead"} {
			isStuck := map[string]bool{"march": day == 69, "recovered": day > 2 && day < 10, "dead": day == 100}[meter]
			if (day < 30 || day >= 40) && (meter != "dead" || day <= 100) {
				fmt.Fprintf(&text, `{"t":%d,"meter":%q,"stuck":%t}`+"\n", 1767268800+86400*day, meter, isStuck)
			}
		}
	}
	return text.String()
}

func TestConsoleQuality(t *testing.T) {
	const daily = watching + `
time: {field: t, unit: s, lateness: 0s, zone: Europe/Berlin}
steps:
  - {name: plain, window: {calendar: day, measures: {n: count}}}
  - name: daily
    from: folder
    window: {key: meter, calendar: day, empty: 0, measures: {stuck: {last: stuck}, n: count}, checks: {moving: not stuck, seen: n > 0}}`
	p, s := newPage(t), newSite(t)
	s.create("a", daily)
	s.write("in/1.jsonl", days())
	p.open(s.url, s.token, "/pipelines/a/quality")
	p.see(".tiles", "this step has no checks")
	p.lacks(".tiles", "%")

	// The history outlasts an edit of a check, and a restart.
	s.await("/api/pipelines/a", `"read":331`)
	s.expect(200, "PUT /api/pipelines/a", strings.Replace(daily, "n > 0", "n >= 1", 1))
	s.restart()
	p.open(s.url, s.token, "/pipelines/a/quality?step=daily")
	p.see(".grid tbody tr:first-child", "dead", "silent")
	p.until(`document.querySelectorAll(".grid tbody tr:last-child td.none").length === 3`)
	p.press("button", "Most failures")
	p.see(".grid tbody tr:first-child", "recovered")
	p.enter("select", "seen")
	p.see("main", "No key matches")
	p.enter("select", "moving")

	p.press(".grid tbody tr:last-child td.fail", "")
	p.see(".series", "march", "not stuck\n✕ failed", "1773183600")
	p.see(".chart .chosen title", "2026-03-11")
	p.until(`document.querySelector("[aria-selected=true]").title === "2026-03-11 to 2026-03-13: failed"`)
	p.press("button", "Latest")
	p.until(`document.querySelector(".grid tbody tr:last-child td.fail").title === "2026-03-11: failed"`)

	const showsTheLatest = `((grid) => grid.getBoundingClientRect().left < 0 && grid.getBoundingClientRect().right <= 390)(document.querySelector(".grid"))`
	p.do(chromedp.EmulateViewport(390, 800))
	p.until(showsTheLatest)
	p.reload()
	p.see(".series", "march")
	p.until(showsTheLatest)
}

func TestConsoleRejects(t *testing.T) {
	p, s := newPage(t), newSite(t)
	s.write("prices.csv", goldOnly)
	s.create("a", "inputs: [{folder: {path: north/in, settle: 0s, poll: 10ms}}]\nrejects: {file: own.jsonl}"+priced)
	s.write("north/in/1.csv", calls())
	s.await("/api/pipelines/a", `"open_rejects":252`)
	s.restart()
	p.open(s.url, s.token, "/pipelines/a/rejects?reason=no_match")
	p.see(".choices", "no_match250", "bad_value1", "malformed1")
	for page := range 4 {
		p.press(".pager button", "Next")
		p.see(".pager", fmt.Sprint("Page ", page+2))
	}
	p.see("tbody tr:last-child", "north/in/1.csv:261")

	p.eval(`(URL.createObjectURL = (file) => (file.text().then((text) => (window.saved = text)), "#"), HTMLAnchorElement.prototype.click = () => {})`)
	p.press("button", "Download")
	p.until(`window.saved.trim().split("\n").length === 250`)

	p.press(".choices button", "bad_value")
	p.press("tbody tr", "lots")
	p.see(".whole", "moved to north/in/archive")
	p.enter(".whole textarea", `{"t": 300, "k": "Café",`)
	p.press(".whole button", "Resubmit")
	p.see(".whole", "must be a JSON object")
	p.enter(".whole textarea", `{"t": 300, "k": "Café", "v": 0.10000000000000000001, "price": 1}`)
	p.press(".whole button", "Resubmit")
	p.see("main", "1 resubmitted", "No bad_value reject is open")

	// The row that is shown is one that can be sent back.
	p.press(".choices button", "malformed")
	p.press("tbody tr", "extra")
	p.until(`!document.querySelector(".whole pre").textContent.includes("\n")`)
	s.expect(200, "POST /api/pipelines/a/rejects/resubmit", `{"rows":[`+p.eval(`document.querySelector(".whole pre").textContent`)+`]}`, `"resubmitted":1,"rejected_again":1`)
	p.lacks("main", "Copy the row")
	p.press("button", "Dismiss 1")
	p.see("main", "1 dismissed")

	s.write("prices.csv", goldAndBronze)
	s.expect(200, "POST /api/pipelines/a/pause", "")
	p.press(".choices button", "All")
	p.see(".title", "paused")
	p.press("button", "Resubmit 250")
	p.see(".notice.fail", "is paused")
	p.press(".title button", "Resume")
	p.see(".title", "running")
	p.press("button", "Resubmit 250")
	p.see("main", "250 resubmitted.", "No reject is open")
	s.expect(200, "GET /api/pipelines/a/state/bill", "", `"n":261,"due":45.10000000000000000001`)
}

const sourceBox, recordsBox = `[aria-label="Pipeline"]`, `[aria-label="Sample records"]`

func TestConsolePlayground(t *testing.T) {
	p, s := newPage(t), newSite(t)
	p.open(s.url, s.token, "/playground")
	p.see(".stage.records", "script_error", "negative usage", `"bytes": 200`)
	p.see(".source .gutter mark", "8")
	p.see(".stage.advance details[open]", "u2", "300")
	p.lacks(".stage.advance details[open]", "$key")

	// Each example can run beside the others.
	for _, example := range []string{"Sessions", "Counters", "Quality"} {
		p.visit("/playground")
		p.press(".source button", example)
		p.see(".source [aria-pressed=true]", example)
		p.enter(".title input", example)
		p.hasValue(".title input", example)
		p.press("button", "Run on the server")
		p.see(".title", example, "running")
	}
	p.visit("/playground")
	p.enter(".title input", "rival")
	p.hasValue(".title input", "rival")
	p.press("button", "Run on the server")
	p.see(".notice.fail", "the pipeline Sessions already takes those files")

	p.visit("/playground")
	p.enter(sourceBox, "steps:\n  - filtr: x")
	p.see(".playground .notice", `Line 2: unknown step "filtr"`)
	p.see(".source .gutter mark", "2")
	p.enter(sourceBox, "steps:\n  - script: |\n      if (a) {\n        push(payload)\n")
	p.see(".playground .notice", "closing bracket")
	p.enter(sourceBox, "steps:\n  - script: |\n      const a = 1;\n     push(payload)\n")
	p.see(".playground .notice", "Line 4", "indented less")
	p.enter(sourceBox, "steps: [{script: {key: k, on_transform: 'log.info(payload.k + \"x\".repeat(200)); session.data.v = 1; if (payload.bad) throw new Error(\"bad\")'}}]")
	var many strings.Builder
	for i := range 500 {
		fmt.Fprintf(&many, "\n"+`{"k":%d}`+"\n"+`{"k":%[1]d,"bad":true}`+"\n", i)
	}
	p.enter(recordsBox, many.String())
	p.see(".stage.records summary", "Rejects500 records", "Held by script500 rows")
	p.see(".results", "These are the first 200", "more lines did not fit", "stdin:6")

	p.enter(sourceBox, "inputs: [{name: left, folder: l}, {name: right, folder: r}]\nsteps: [{from: right, set: {copy: v}}]")
	p.enter(recordsBox, "")
	p.press(`[aria-label="Input"] button`, "right")
	p.see(`[aria-label="Input"] [aria-pressed=true]`, "right")
	p.enter(recordsBox, fmt.Sprintf(`{"v":%q}`, markup))
	p.see(".stage.records td:last-child", markup)
	p.checkInert()

	// The work outlasts a reload, an example and an edit of something else.
	p.reload()
	p.hasValue(recordsBox, "injected")
	p.press(".source button", "Counters")
	p.see(".stage.records", "0.3")
	s.create("live", watching)
	p.visit("/pipelines/live/flow")
	p.press(".title a", "Edit")
	p.hasValue(sourceBox, "poll: 10ms")
	p.enter(recordsBox, `{"mine":1}`)
	p.see(".stage.records", "mine")
	n := 0
	await(t, "theirs", func() string {
		n++
		if n%20 == 1 {
			p.eval(find+"?.click()", "button", "Add live records")
			s.write(fmt.Sprintf("in/%d.jsonl", n), fmt.Sprintf(`{"theirs":%d}`, n))
		}
		return p.eval(`document.querySelector(%s).value`, recordsBox)
	})
	p.hasValue(recordsBox, "mine")
	p.press("aside a", "Playground")
	p.hasValue(sourceBox, "{copy: v}")
	p.press("button", "Start over")
	p.hasValue(sourceBox, "session.flush")
}

func TestConsoleJournal(t *testing.T) {
	p, s := newPage(t), newJournaledSite(t)
	p.open(s.url, s.token, "/pipelines/a/keys?step=daily")
	p.press("tbody tr", "ann")
	p.press("a", "Why this number?")
	p.see("main", "3 records behind 1 row", "2 counted", "1 duplicate", "in/1.jsonl:5")
	p.visit("/pipelines/a/quality")
	p.press(".grid td.pass", "")
	p.press("a", "Why this number?")
	p.see("main", "1 record behind 1 row", "in/1.jsonl:1")

	p.press(".title a", "Edit")
	p.hasValue(sourceBox, "* 2")
	p.enter(sourceBox, strings.NewReplacer("* 2", "* 3", "key: id", "key: [id, at]").Replace(journaled))
	p.hasValue(sourceBox, "* 3")
	p.press("button", "Run on the server")
	p.see(".review", "does not match its state", "Total due", "30 → 45", "6 → 9 (+3)", "Discard that state")
	p.press(".review button", "Rebuild and replace")
	p.press(".tabs a", "keys")
	p.press(".choices button", "daily")
	p.see("tbody", "\t9")

	p.press(".title button", "Close a period")
	p.enter(".closing input", "2026-03-12")
	p.hasValue(".closing input", "2026")
	p.press(".closing button", "Close them")
	p.see("main", "Every window that ends by 2026-03-12T00:00:00Z is closed", "Nothing is held")
	holds(t, s.read("output/a.jsonl"), `"customer":"ann","due":9`)
}

func TestConsoleTracesJustTheRowThatWasChosen(t *testing.T) {
	p, s := newPage(t), newSite(t)
	s.create("a", "journal: 40d\n"+watching+`
time: {field: t, unit: s, lateness: 0s}
steps:
  - {name: grouped, window: {key: group, tumbling: 60s, measures: {n: count}}}
  - {name: visits, from: folder, script: {key: user, on_transform: "session.data.v = payload.v"}}
  - {name: used, from: folder, diff: {key: user, counters: v}}`)
	reading := func(at, unit int) string {
		return fmt.Sprintf(`{"t":%d,"group":["north",%d],"user":"u%[2]d","v":%[1]d}`+"\n", at, unit)
	}
	s.write("in/1.jsonl", reading(1, 1)+reading(2, 2)+reading(3, 2)+reading(61, 1)+reading(62, 2))
	s.await("/api/pipelines/a", `"read":5`)
	why := func(address, selector, text, want string) {
		t.Helper()
		p.visit(address)
		p.press(selector, text)
		p.press("a", "Why this number?")
		p.see("main", want)
	}
	p.open(s.url, s.token, "/")
	why("/pipelines/a/quality", ".grid td.pass", "", "1 record behind 1 row")
	why("/pipelines/a/keys?step=grouped", "tbody tr", "north", "1 record behind 1 row")
	why("/pipelines/a/keys?step=visits", "tbody tr", "u2", "3 records behind 1 row")

	p.visit("/pipelines/a/flow")
	p.feedUntilTailed(s, func(n int) string { return reading(100+n, 2) })
	// A tail may show a row before the journal has its record.
	s.expect(200, "POST /api/pipelines/a/pause", "")
	why("/pipelines/a/flow", ".tail tbody tr", "u2", "2 records behind 1 row")
}

func TestConsoleOffersOnlyAResetWithNoJournal(t *testing.T) {
	p, s := newPage(t), newSite(t)
	s.create("a", watching+"steps: [{dedup: {key: v}}]")
	p.open(s.url, s.token, "/playground/a")
	p.enter(sourceBox, watching+"steps: [{dedup: {key: copy}}]")
	p.see("button", "Start over")
	p.press("button", "Run on the server")
	p.see(".review", "does not match its state", "keeps no journal")
	p.lacks(".review button", "Rebuild")
	p.press(".review button", "Discard that state")
	p.see(".flow", "by copy")
}
