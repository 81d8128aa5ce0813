//go:build linux

package conformance

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir-stream/weir/internal/weirtest/must"
)

// A strictKafka is one that holds Weir to access rules, and trusts the test.
type strictKafka struct{ *kafka }

func newStrictKafka(t *testing.T) strictKafka {
	needRealServers(t)
	return strictKafka{newKafka(t)}
}

// bearerToken returns an unsigned JSON Web Token, which that broker takes.
func bearerToken(user string, life time.Duration) string {
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	return encode(`{"alg":"none"}`) + "." + encode(fmt.Sprintf(`{"sub":%q,"exp":%d}`, user, time.Now().Add(life).Unix())) + "."
}

func (k strictKafka) signedIn(topic, sasl, more string) string {
	return fmt.Sprintf("{kafka: {brokers: %q, topic: %s, sasl: {mechanism: oauthbearer, %s}, %s}}", strictFront(), topic, sasl, more)
}

func (k strictKafka) allow(user string, rule *kadm.ACLBuilder, operations ...kadm.ACLOperation) {
	admin := kadm.NewClient(k.client())
	must.Get(admin.CreateACLs(k.t.Context(), rule.Allow("User:"+user).AllowHosts("*").Operations(operations...)))(k.t)
	must.Eventually(k.t, "the rule holds", func() bool {
		found, err := admin.DescribeACLs(k.t.Context(), rule)
		return err == nil && len(found[len(found)-1].Described) > 0
	})
}

func TestKafkaWithOAuth(t *testing.T) {
	t.Parallel()
	k := newStrictKafka(t)
	topic := k.topic(1)
	var asked atomic.Int32
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if _, secret, _ := r.BasicAuth(); secret != "right-secret" {
			http.Error(w, "", http.StatusUnauthorized)
			return
		}
		asked.Add(1)
		fmt.Fprintf(w, `{"access_token":%q,"expires_in":3600}`, bearerToken("root", time.Hour))
	}))
	defer issuer.Close()
	oauth := fmt.Sprintf("oauth: {token_url: %q, client_id: weir, client_secret: ", issuer.URL)
	w := newWeir(t, fileToOutput, "", k.signedIn(topic, oauth+"right-secret}, extensions: {logicalCluster: a}", ""))
	w.feed(`{"n":0}`)
	if asked.Load() != 1 {
		t.Errorf("it asked for %d tokens", asked.Load())
	}

	expired := bearerToken("root", -time.Hour)
	w.write("token", bearerToken("root", time.Hour)+"\n")
	for _, c := range []struct {
		sasl   string
		status int
		says   string
	}{{oauth + "wrong-secret}", 1, "refused a token"}, {"token: " + expired, 1, "SASL_AUTHENTICATION_FAILED"}, {"token_file: token", 0, "read 1"}} {
		w.write("pipeline.yaml", "inputs: ["+k.signedIn(topic, c.sasl, "")+"]\noutputs: [{file: out.jsonl}]")
		w.start("--once")
		w.end(c.status, c.says)
	}
	w.keepsSecret("-secret")
	w.keepsSecret(expired)
}

func TestKafkaNeedsOnlyTheRightsThatItNames(t *testing.T) {
	t.Parallel()
	k := newStrictKafka(t)
	topic, user, large := k.topic(1), newName(), noise(3<<20)
	k.configure(topic, "max.message.bytes", "5000000")
	entry := func(more string) string { return k.signedIn(topic, "token: "+bearerToken(user, time.Hour), more) }
	literal := func() *kadm.ACLBuilder { return kadm.NewACLs().ResourcePatternType(kadm.ACLPatternLiteral) }
	prefixed := func() *kadm.ACLBuilder { return kadm.NewACLs().ResourcePatternType(kadm.ACLPatternPrefixed) }
	k.allow(user, literal().Topics(topic), kadm.OpWrite)
	newWeir(t, fileToOutput, "", entry("transactions: false")).feed(`{"n":0}`)

	w := newWeir(t, fileToOutput, "", entry("compression: none"))
	w.write("in.jsonl", `{"n":1}`+"\n")
	w.start()
	w.end(1, "needs Write and Read on its topic, Write on the transactional id weir-* and Read on the group weir-*")
	k.allow(user, literal().Topics(topic), kadm.OpRead)
	k.allow(user, prefixed().TransactionalIDs("weir-"), kadm.OpWrite)
	k.allow(user, prefixed().Groups("weir-"), kadm.OpRead)
	// It may not read the topic's limit, and so leaves these to the broker.
	w.feed(large, noise(6<<20), `{"n":1}`)
	if got, rejects := k.values(topic), w.read("rejects.jsonl"); len(got) != 3 || got[1] != large || len(rejects) != 1 || !strings.Contains(rejects[0], "too_large") {
		t.Errorf("the topic has %.20q, and the rejects are %.200q", got, rejects)
	}
	reader := newWeir(t, "inputs: [%s]\noutputs: [{file: out.jsonl}]", entry(""))
	reader.once("read 3")
	reader.keepsSecret("could not be copied")
}

// Only AWS has such a broker. This one checks the signature as the README of aws/aws-msk-iam-auth describes it.
func TestKafkaWithAWSIAM(t *testing.T) {
	t.Parallel()
	cluster := must.Get(kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "t")))(t)
	defer cluster.Close()
	cluster.ControlKey(int16(kmsg.SASLHandshake), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.SASLHandshakeResponse)
		response.SupportedMechanisms = []string{"AWS_MSK_IAM"}
		if request.(*kmsg.SASLHandshakeRequest).Mechanism != "AWS_MSK_IAM" {
			response.ErrorCode = 33
		}
		return response, nil, true
	})
	cluster.ControlKey(int16(kmsg.SASLAuthenticate), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		response.SASLAuthBytes = []byte(`{"version":"2020_10_22","request-id":"1"}`)
		if !isSignedForMSK(request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes, "right-secret", "session/token") {
			response.ErrorCode = 58
		}
		return response, nil, true
	})
	k := &kafka{t: t, address: cluster.ListenAddrs()[0]}
	environment := []string{
		"AWS_REGION=eu-west-1", "AWS_ACCESS_KEY_ID=AKID", "AWS_SECRET_ACCESS_KEY=right-secret", "AWS_SESSION_TOKEN=session/token",
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=/dev/null", "AWS_SHARED_CREDENTIALS_FILE=/dev/null", "AWS_PROFILE=",
	}
	const keys = ", access_key: AKID, session_token: session/token, secret_key: "
	for settings, status := range map[string]int{"": 0, keys + "right-secret": 0, keys + "wrong-secret": 1} {
		w := newWeir(t, fileToOutput, "", k.entry("t", "sasl: {mechanism: aws-msk-iam"+settings+"}"))
		w.environment = environment
		w.write("in.jsonl", "{}\n")
		w.start()
		w.end(status)
		w.keepsSecret("-secret")
	}
}

func isSignedForMSK(payload []byte, secret, sessionToken string) bool {
	var given map[string]string
	if json.Unmarshal(payload, &given) != nil || given["version"] != "2020_10_22" || len(given["x-amz-date"]) < 8 {
		return false
	}
	scope := given["x-amz-date"][:8] + "/eu-west-1/kafka-cluster/aws4_request"
	query := url.Values{
		"Action": {"kafka-cluster:Connect"}, "X-Amz-Algorithm": {"AWS4-HMAC-SHA256"}, "X-Amz-Credential": {"AKID/" + scope}, "X-Amz-Date": {given["x-amz-date"]},
		"X-Amz-Expires": {given["x-amz-expires"]}, "X-Amz-Security-Token": {sessionToken}, "X-Amz-SignedHeaders": {"host"},
	}
	request := fmt.Sprintf("GET\n/\n%s\nhost:127.0.0.1\n\nhost\n%x", query.Encode(), sha256.Sum256(nil))
	key := []byte("AWS4" + secret)
	for _, text := range append(strings.Split(scope, "/"), fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", given["x-amz-date"], scope, sha256.Sum256([]byte(request)))) {
		sum := hmac.New(sha256.New, key)
		sum.Write([]byte(text))
		key = sum.Sum(nil)
	}
	return given["x-amz-signature"] == fmt.Sprintf("%x", key)
}
