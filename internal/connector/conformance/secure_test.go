//go:build linux

package conformance

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/weir-stream/weir/internal/servertest"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

// writeCertificate makes cert.pem and key.pem, and returns TLS settings that serve and trust them.
func writeCertificate(w *weir) *tls.Config { return writeCertificateAs(w, "") }

// writeCertificateAs puts a prefix before the files' names.
func writeCertificateAs(w *weir, prefix string) *tls.Config {
	key := must.Get(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(w.t)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	template.Subject.CommonName = prefix + "test"
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must.Get(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))(w.t)})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must.Get(x509.MarshalPKCS8PrivateKey(key))(w.t)})
	w.write(prefix+"cert.pem", string(certPEM))
	w.write(prefix+"key.pem", string(keyPEM))
	config := &tls.Config{Certificates: []tls.Certificate{must.Get(tls.X509KeyPair(certPEM, keyPEM))(w.t)}, RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM(certPEM)
	return config
}

// signIn reads {"n":0} through an input, but only when it has the right password and trusts the server.
func signIn(w *weir, entry, refusal string) {
	try := func(password, tls string) {
		w.write("pipeline.yaml", "inputs: ["+strings.NewReplacer("PASSWORD", password, "TLS", tls).Replace(entry)+"]\noutputs: [{file: out.jsonl}]")
		w.start("--once")
	}
	try("right-secret", "tls: true")
	w.end(1, "unknown authority")
	try("wrong-secret", "tls: {ca: cert.pem}")
	w.until("the refusal is reported", func() bool { return strings.Contains(w.said(), refusal) })
	w.kill()
	try("right-secret", "tls: {ca: cert.pem}")
	w.end(0)
	wantLines(w.t, w.read("out.jsonl"), `{"n":0}`)
	w.keepsSecret("-secret")
}

// secureKafka starts a broker that needs TLS and SASL, and whose topic "secure" has {"n":0}.
// refusal is what Weir says of a wrong password, and others are inputs that sign in to a real broker in its other ways.
func secureKafka(w *weir) (k *kafka, mechanism, refusal string, others []string) {
	t := w.t
	secure, k := writeCertificate(w), &kafka{t: t}
	// kfake hangs up on a wrong password, where Kafka says what is wrong.
	mechanism, auth, refusal := "scram-sha-512", scram.Auth{User: "weir", Pass: "right-secret"}.AsSha512Mechanism(), "will keep trying"
	if realServers {
		k.address = servertest.FreeAddress()
		certified := servertest.FreeAddress()
		mechanism, auth, refusal = "plain", plain.Auth{User: "weir", Pass: "right-secret"}.AsMechanism(), "SASL_AUTHENTICATION_FAILED"
		w.write("both.pem", strings.Join(append(w.read("key.pem"), w.read("cert.pem")...), "\n"))
		s := must.Get(servertest.StartKafka(servertest.KafkaOptions{Java: servertest.QuickStart, Listeners: []string{"SASL_SSL://" + k.address, "SSL://" + certified}, Settings: `
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.ssl.ssl.client.auth=required
ssl.truststore.type=PEM
ssl.truststore.location=` + w.dir + `/cert.pem
listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_weir="right-secret";
ssl.keystore.type=PEM
ssl.keystore.location=` + w.dir + "/both.pem"}))(t)
		t.Cleanup(s.Close)
		must.Succeed(t, servertest.CreateTopic(s.Address, "secure", 1))
		admin := kadm.NewClient((&kafka{t: t, address: s.Address}).client())
		for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
			must.Get(admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{{User: "weir", Mechanism: mechanism, Iterations: 4096, Password: "right-secret"}}))(t)
			others = append(others, k.entry("secure", "tls: {ca: cert.pem}, sasl: {user: weir, password: right-secret, mechanism: "+strings.ToLower(mechanism.String())+"}"))
		}
		others = append(others, fmt.Sprintf("{kafka: {brokers: %q, topic: secure, tls: {ca: cert.pem, cert: cert.pem, key: key.pem}}}", certified))
	} else {
		cluster := must.Get(kfake.NewCluster(kfake.NumBrokers(1), kfake.TLS(secure), kfake.EnableSASL(),
			kfake.Superuser("SCRAM-SHA-512", "weir", "right-secret"), kfake.SeedTopics(1, "secure")))(t)
		t.Cleanup(cluster.Close)
		k.address = cluster.ListenAddrs()[0]
	}
	client := k.client(kgo.DialTLSConfig(secure), kgo.SASL(auth))
	must.Succeed(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "secure", Value: []byte(`{"n":0}`)}).FirstErr())
	client.Close()
	return k, mechanism, refusal, others
}

func TestKafkaOverTLSWithSASL(t *testing.T) {
	t.Parallel()
	w := newWeir(t, "")
	k, mechanism, refusal, others := secureKafka(w)
	signIn(w, k.entry("secure", "TLS, sasl: {mechanism: "+mechanism+", user: weir, password: PASSWORD}"), refusal)
	for _, entry := range others {
		state := newName()
		w.write("pipeline.yaml", "inputs: ["+entry+"]\noutputs: [{file: "+state+".jsonl}]")
		w.start("--once", "--state", state)
		w.end(0)
		wantLines(t, w.read(state+".jsonl"), `{"n":0}`)
	}

	// A streamdaq task signs in with librdkafka's settings, here to write what a second task reads.
	settings := fmt.Sprintf(`{"bootstrap.servers": "SASL_SSL://%s", "security.protocol": "SASL_SSL", "ssl.ca.location": "cert.pem",
		"sasl.mechanisms": %q, "sasl.username": "weir", "sasl.password": "right-secret"}`, k.address, strings.ToUpper(mechanism))
	w.write("in.jsonl", `{"n":1}`)
	w.write("pipeline.yaml", task(`"jsonlines", "params": {"path": "in.jsonl", "mode": "static"}`, `"kafka", "params": {"topic_name": "secure", "rdkafka_settings": `+settings+`}`))
	w.once()
	w.write("pipeline.yaml", task(`"kafka", "params": {"topic": "secure", "rdkafka_settings": `+settings+`}`, `"jsonlines", "params": {"filename": "task.jsonl"}`))
	w.start("--once", "--state", "task")
	w.end(0)
	wantLines(t, w.read("task.jsonl"), `{"n":0,"ok":false}`, `{"n":1,"ok":true}`)
	w.keepsSecret("-secret")
}

func TestPostgresOverTLSWithACertificate(t *testing.T) {
	t.Parallel()
	needRealServers(t)
	p, w := postgres{t, must.Get(servertest.StartPostgres())(t)}, newWeir(t, "")
	defer p.Close()
	writeCertificate(w)
	writeCertificateAs(w, "client-")
	w.write("rules", "hostssl all client-test 127.0.0.1/32 cert\nhost all weir 127.0.0.1/32 scram-sha-256\n")
	// The server has its own user, who must own its key.
	for name, from := range map[string]string{"server.crt": "cert.pem", "server.key": "key.pem", "clients.crt": "client-cert.pem", "pg_hba.conf": "rules"} {
		p.query("COPY (SELECT unnest('{%s}'::text[])) TO PROGRAM 'umask 077; cat > %s'", `"`+strings.Join(w.read(from), `","`)+`"`, name)
	}
	p.query(`ALTER SYSTEM SET ssl = on; ALTER SYSTEM SET ssl_ca_file = 'clients.crt'; CREATE ROLE "client-test" LOGIN SUPERUSER; CREATE TABLE t (n int)`)
	p.Stop()
	must.Succeed(t, p.Start())

	w.write("in.jsonl", `{"n":1}`+"\n")
	try := func(authority string) {
		url := "postgres://client-test@" + p.Address + "/postgres?sslmode=verify-full&sslcert=client-cert.pem&sslkey=client-key.pem&sslrootcert=" + authority
		w.write("pipeline.yaml", fmt.Sprintf("inputs: [{file: in.jsonl}]\noutputs: [{postgres: {url: %q, table: t}}]", url))
		w.start()
	}
	try("client-cert.pem")
	w.end(1, "unknown authority")
	try("cert.pem")
	w.end(0)
	wantLines(t, p.query("SELECT n FROM t"), "1")
}

func TestWeirToWeirOverHTTPS(t *testing.T) {
	t.Parallel()
	address := servertest.FreeAddress()
	receiver := newWeir(t, "inputs: [{http: {listen: %q, token: right-secret, tls: {cert: cert.pem, key: key.pem}}}]\noutputs: [{file: out.jsonl}]", address)
	writeCertificate(receiver)
	receiver.start()
	w := newWeir(t, "")
	w.write("in.jsonl", `{"n":0}`+"\n")
	try := func(path, token string) {
		w.write("pipeline.yaml", fmt.Sprintf(`{inputs: [{file: in.jsonl}], outputs: [{http: {url: "https://%s/%s", token: %s, tls: {ca: %s/cert.pem}}}]}`,
			address, path, token, receiver.dir))
		w.start("--state", "state")
	}
	try("path-secret", "wrong-secret")
	w.end(1, "401 Unauthorized")
	// What could not be delivered follows the output to its corrected address.
	try("other", "right-secret")
	w.end(0)
	receiver.stop()
	wantLines(t, receiver.read("out.jsonl"), `{"n":0}`)
	w.keepsSecret("-secret")
}

func TestHTTPSServesARenewedCertificate(t *testing.T) {
	t.Parallel()
	address := servertest.FreeAddress()
	w := newWeir(t, "inputs: [{http: {listen: %q, tls: {cert: cert.pem, key: key.pem}}}]\noutputs: [{file: out.jsonl}]", address)
	writeCertificate(w)
	w.start()
	w.untilSaid("listening")
	conn := must.Get(tls.Dial("tcp", address, writeCertificate(w)))(t)
	must.Succeed(t, conn.Close())
}
