package http_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"
)

type attempt struct {
	body    string
	headers []string
	// answer is the status, and then part of the body.
	answer string
}

func try(t *testing.T, settings string, attempts ...attempt) {
	t.Helper()
	_, url := serve(t, settings)
	for _, a := range attempts {
		status, answer := post(t, url, a.body, a.headers...)
		if wanted, phrase, _ := strings.Cut(a.answer, " "); fmt.Sprint(status) != wanted || !strings.Contains(answer, phrase) {
			t.Errorf("%q: got %d %s, want %s", a.headers, status, answer, a.answer)
		}
	}
}

func sign(secret, text string) string {
	sum := hmac.New(sha256.New, []byte(secret))
	sum.Write([]byte(text))
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// The name, password and header are RFC 7617's example.
func TestBasic(t *testing.T) {
	const right = "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ=="
	try(t, "basic: {user: Aladdin, password: open sesame}, token: other",
		attempt{"{}", []string{"Authorization", right}, "200"},
		attempt{"{}", []string{"Authorization", "Bearer other"}, "200"},
		attempt{"{}", []string{"Authorization", "Basic QWxhZGRpbjpvcGVu"}, "401"},
		attempt{"{}", nil, "401 Basic"},
		attempt{"{}", []string{"Authorization", right, "Origin", "https://page.example"}, "403"})
}

// The first secret and signature are the example in GitHub's guide to validating deliveries.
func TestASignedBody(t *testing.T) {
	const header, body, signature = "X-Hub-Signature-256", "Hello, World!", "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
	try(t, `format: text, hmac: {secret: ["It's a Secret to Everybody", next], header: `+header+`}`,
		attempt{body, []string{header, signature}, `200 "accepted":1`},
		attempt{body, []string{header, "dXEH6g6yUJ/CESIczphLijdXC211hsIsRvQ3nIsEPhc="}, "200"},
		attempt{gzipped(body), []string{header, sign("next", gzipped(body)), "Content-Encoding", "gzip"}, "200"},
		attempt{body + " ", []string{header, signature}, "401 does not match"},
		attempt{body, []string{header, sign("", body)}, "401 does not match"},
		attempt{body, []string{header, "sha256="}, "401 no signature"})
}

func TestAStripeSignature(t *testing.T) {
	signed := func(ago time.Duration, version string) []string {
		at := time.Now().Add(-ago).Unix()
		return []string{"Stripe-Signature", fmt.Sprintf("t=%d,v1=00,%s=%s", at, version, sign("whsec_a", fmt.Sprintf("%d.{}", at)))}
	}
	try(t, "hmac: {secret: whsec_a, scheme: stripe}",
		attempt{"{}", signed(0, "v1"), "200"}, attempt{"{}", signed(0, "v0"), "401 does not match"}, attempt{"{}", signed(time.Hour, "v1"), "401 signed time"})
}

// These values are those that the Standard Webhooks libraries are tested with.
func TestAStandardWebhook(t *testing.T) {
	const body, settings = `{"test": 2432232314}`, "hmac: {secret: whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw, scheme: standard"
	signed := func(id string) []string {
		return []string{"Webhook-Id", id, "Webhook-Timestamp", "1614265330", "Webhook-Signature", "v1,AAAA v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="}
	}
	right := signed("msg_p5jXN8AQM9LWM0D4loKWxJek")
	try(t, settings+", tolerance: 36000d}", attempt{body, right, `200 {"accepted":1}`}, attempt{body, right, `200 "duplicate":true`}, attempt{body, signed("other"), "401"})
	try(t, settings+"}", attempt{body, right, "401 signed time"})
}
