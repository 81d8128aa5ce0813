package http_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/weirtest"
)

type request struct {
	*http.Request
	key, body string
	at        time.Time
}

// A receiver records requests, and answers as it is told to.
type receiver struct {
	url      string
	requests []request
}

func newReceiver(t *testing.T, answer func(w http.ResponseWriter, r request, earlier []request)) *receiver {
	to := new(receiver)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		to.requests = append(to.requests, request{r, r.Header.Get("Idempotency-Key"), string(body), time.Now()})
		last := len(to.requests) - 1
		answer(w, to.requests[last], to.requests[:last])
	}))
	t.Cleanup(server.Close)
	to.url = server.URL
	return to
}

// answering gives these statuses, and then 200.
func answering(t *testing.T, statuses ...int) *receiver {
	return newReceiver(t, func(w http.ResponseWriter, _ request, earlier []request) {
		if n := len(earlier); n < len(statuses) {
			if statuses[n] == http.StatusTooManyRequests {
				w.Header().Set("Retry-After", "1")
			}
			w.Header().Set("Location", "/elsewhere")
			http.Error(w, "as\nplanned", statuses[n])
		}
	})
}

const three = "{\"n\":1}\n{\"n\":2}\n{\"n\":3}\n"

func (to *receiver) project(t *testing.T, settings, input string) *weirtest.Project {
	return weirtest.NewProject(t, weirtest.Job{Pipeline: fmt.Sprintf("outputs: [{http: {url: %q, %s}}]", to.url, settings), Files: map[string]string{"in.jsonl": input}})
}

func (to *receiver) deliver(t *testing.T, settings, input string) weirtest.Result {
	return to.project(t, settings, input).Run(t.Context(), engine.Options{})
}

func TestOnlyTheBatchThatFailedIsSentAgain(t *testing.T) {
	t.Parallel()
	to := answering(t, 200, 429)
	result := to.deliver(t, "format: json, batch: 2", three)
	got := to.requests
	if result.Err != nil || len(got) != 3 {
		t.Fatalf("got %v after %v", result.Err, got)
	}
	if got[0].body != `[{"n":1},{"n":2}]` || got[1].body != `[{"n":3}]` || got[2].body != got[1].body || got[2].key != got[1].key || got[0].key == got[1].key {
		t.Errorf("got %v", got)
	}
	if got[2].at.Sub(got[1].at) < time.Second {
		t.Error("Retry-After was not honoured")
	}
}

func TestAnswers(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		settings           string
		statuses           []int
		requests, rejected int
		says               string
	}{
		{"", []int{302}, 1, 0, "302 Found"},
		{"", []int{400}, 1, 0, "(as planned) to the request"},
		{"", []int{409}, 1, 0, "set `delivered: 409`"},
		{"", []int{207}, 1, 0, "set `delivered: 207`"},
		{"delivered: [207, 409]", []int{409}, 1, 0, ""},
		{"retry: 409", []int{409, 409}, 3, 0, ""},
		{"refused: reject", []int{207}, 1, 3, "may have stored some or all"},
		{"refused: reject", []int{409, 409}, 3, 1, "409 Conflict (as planned)"},
		{"refused: reject", []int{413}, 3, 0, ""},
		// The first request may have been stored, so its halves would double it.
		{"refused: reject", []int{504, 409, 409, 409, 409}, 5, 3, "may have stored some or all"},
	} {
		to := answering(t, c.statuses...)
		result := to.deliver(t, c.settings, three)
		said := fmt.Sprint(result.Err, result.Files["rejects.jsonl"])
		if len(to.requests) != c.requests || result.Summary.Rejected != int64(c.rejected) || !strings.Contains(said, c.says) || c.settings != "" && result.Err != nil {
			t.Errorf("%v with {%s}: %d requests and %d rejects, and it said %s", c.statuses, c.settings, len(to.requests), result.Summary.Rejected, said)
		}
	}
}

func TestARefusedBatchIsHalvedUntilTheBadRecordsAreAlone(t *testing.T) {
	var input, want, stored strings.Builder
	for n := range 100 {
		line := fmt.Sprintf("{\"n\":%d}\n", n)
		input.WriteString(line)
		if n != 17 && n != 71 {
			want.WriteString(line)
		}
	}
	to := newReceiver(t, func(w http.ResponseWriter, r request, earlier []request) {
		switch {
		case len(earlier)%5 == 4:
			w.WriteHeader(http.StatusBadGateway)
		case strings.Contains(r.body, "17") || strings.Contains(r.body, "71"):
			http.Error(w, fmt.Sprintf("no such meter, for %s with %s", r.URL, r.Header.Get("Authorization")), http.StatusUnprocessableEntity)
		default:
			stored.WriteString(r.body)
		}
	})
	to.url += "/path-secret?key=query-secret"
	p := to.project(t, "refused: reject, batch: 60, token: token-secret", input.String())
	result := p.Run(t.Context(), engine.Options{StateDir: p.Path("state")})
	rejects := result.Files["rejects.jsonl"]
	if result.Err != nil || stored.String() != want.String() || strings.Count(rejects, "no such meter") != 2 || strings.Contains(rejects, "secret") {
		t.Errorf("%v; it stored\n%s\nand the rejects are\n%s", result.Err, &stored, rejects)
	}
}

func TestBodies(t *testing.T) {
	const input = `{"id":"a\"1","n":1.50,"to":{"who":"x&y=z","tags":[true,null,2]}}` + "\n"
	const event = `"type":"weir.record"`
	for _, c := range []struct{ settings, contentType, start, part string }{
		{"", "application/x-ndjson", input, ""},
		{"format: object", "application/json", strings.TrimSpace(input), ""},
		{"format: form", "application/x-www-form-urlencoded", "id=a%221&n=1.50&to%5Bwho%5D=x%26y%3Dz&to%5Btags%5D%5B0%5D=true&to%5Btags%5D%5B2%5D=2", ""},
		{"format: csv, columns: [n, id], column_names: false", "text/csv; charset=utf-8", `1.50,"a""1"` + "\n", ""},
		{"format: cloudevents", "application/cloudevents+json", "{", event},
		{"format: cloudevents, batch: 5", "application/cloudevents-batch+json", "[{", event},
		{"format: cloudevents, idempotency_key: id", "application/cloudevents+json", "{", `"id":"a\"1","datacontenttype"`},
	} {
		to := answering(t)
		if result := to.deliver(t, "headers: {Host: vhost}, "+c.settings, input); result.Err != nil {
			t.Fatal(result.Err)
		}
		if r := to.requests[0]; r.Host != "vhost" || r.Header.Get("Content-Type") != c.contentType || !strings.HasPrefix(r.body, c.start) || !strings.Contains(r.body, c.part) {
			t.Errorf("{%s} sent %s to %s: %s", c.settings, r.Header.Get("Content-Type"), r.Host, r.body)
		}
	}
}

func TestABatchAsCSV(t *testing.T) {
	to := answering(t, 422, 422, 200)
	result := to.deliver(t, "format: csv, refused: reject", `{"a":"x,\n\"y","b":1.50}`+"\n"+`{"c":"007","a":null}`+"\n")
	if want := "a,b,c\n\"x,\n\"\"y\",1.50,\n,,007\n"; result.Err != nil || to.requests[0].body != want {
		t.Fatalf("%v after %v", result.Err, to.requests)
	}
	if rejects := result.Files["rejects.jsonl"]; result.Summary.Rejected != 1 || !strings.Contains(rejects, `"record":{"a":"x,\n\"y","b":1.50}`) {
		t.Errorf("the rejects are\n%s", rejects)
	}
}

func TestAKeyFromAField(t *testing.T) {
	to := answering(t, 200, 422)
	result := to.deliver(t, "idempotency_key: id, refused: reject", `{"id":"a"}`+"\n"+`{"id":7}`+"\n"+`{}`+"\n"+`{"id":"b\r\nX: y"}`+"\n"+`{"id":"a "}`+"\n")
	if result.Err != nil || len(to.requests) != 2 || to.requests[0].key != "a" || to.requests[1].key != "7" || to.requests[1].body != `{"id":7}`+"\n" {
		t.Fatalf("%v after %v", result.Err, to.requests)
	}
	if rejects := result.Files["rejects.jsonl"]; result.Summary.Rejected != 4 || !strings.Contains(rejects, `"record":{"id":7}`) {
		t.Errorf("the rejects are\n%s", rejects)
	}
}

// The issuer follows RFC 6749, section 4.4.
func TestOAuth(t *testing.T) {
	issuer := newReceiver(t, func(w http.ResponseWriter, r request, earlier []request) {
		w.Header().Set("Content-Type", "application/json")
		switch id, secret, _ := r.BasicAuth(); {
		case id != "weir" || secret != "right-secret" || r.body != "audience=billing&grant_type=client_credentials&scope=a+b":
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error":"invalid_client","error_description":%q}`, r.body+secret)
		default:
			fmt.Fprintf(w, `{"access_token":"token%d","token_type":"Bearer","expires_in":3600}`, len(earlier))
		}
	})
	settings := func(secret string) string {
		return fmt.Sprintf("batch: 1, oauth: {token_url: %q, client_id: weir, client_secret: %s, scope: [a, b], parameters: {audience: billing}}", issuer.url, secret)
	}
	to := answering(t, 200, 401)
	result := to.deliver(t, settings("right-secret"), three)
	var used []string
	for _, r := range to.requests {
		used = append(used, r.Header.Get("Authorization"))
	}
	if result.Err != nil || !slices.Equal(used, []string{"Bearer token0", "Bearer token0", "Bearer token1", "Bearer token1"}) {
		t.Errorf("%v after %q", result.Err, used)
	}
	if said := fmt.Sprint(to.deliver(t, settings("wrong-secret"), three).Err); !strings.Contains(said, "invalid_client") || strings.Contains(said, "-secret") {
		t.Errorf("it said %s", said)
	}
}

func TestAUserInTheURLIsSentAsBasic(t *testing.T) {
	to := answering(t)
	to.url = strings.Replace(to.url, "://", "://weir:p%40ss@", 1)
	if result := to.deliver(t, "", three); result.Err != nil {
		t.Fatal(result.Err)
	}
	if user, password, _ := to.requests[0].BasicAuth(); user != "weir" || password != "p@ss" {
		t.Errorf("it signed in as %s with %s", user, password)
	}
}
