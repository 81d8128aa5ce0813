//go:build linux

package servertest

import (
	"context"
	"errors"
	"fmt"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// KafkaOptions adds to a broker's usual settings.
type KafkaOptions struct {
	Listeners, Java []string
	Settings        string
}

// QuickStart has the Java options for a broker that is started often, and does little.
var QuickStart = []string{"-XX:TieredStopAtLevel=1", "-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"}

// StartKafka starts one broker in KRaft mode. Stop kills it.
func StartKafka(options KafkaOptions) (*Server, error) {
	s, err := newServer(syscall.SIGKILL)
	if err != nil {
		return nil, err
	}
	java := func(arguments ...string) []string {
		command := []string{"java", "-Xmx512m", "-XX:+UseSerialGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", filepath.Join(KafkaJars(), "*")}
		return slices.Concat(command, options.Java, arguments)
	}
	settings := fmt.Sprintf(`process.roles=broker,controller
node.id=1
listeners=%[1]s,CONTROLLER://%[2]s
listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL
controller.listener.names=CONTROLLER
controller.quorum.voters=1@%[2]s
log.dirs=%[3]s
auto.create.topics.enable=false
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=4000
group.initial.rebalance.delay.ms=0
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
%[4]s
`, strings.Join(append(options.Listeners, "PLAINTEXT://"+s.Address), ","), FreeAddress(), s.path("data"), options.Settings)
	s.command, s.ready = java("kafka.Kafka", "kafka.properties"), []string{"kcat", "-L", "-m", "1", "-b", s.Address}
	return s.launch(map[string]string{"kafka.properties": settings},
		java("kafka.tools.StorageTool", "format", "--cluster-id", "weir-test-cluster-0000", "--config", "kafka.properties")...)
}

// CreateTopic makes a Kafka topic, and waits until its partitions have leaders.
func CreateTopic(address, topic string, partitions int32) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(address), kgo.MetadataMinAge(50*time.Millisecond))
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for admin := kadm.NewClient(client); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		if _, err = admin.CreateTopic(ctx, partitions, 1, nil, topic); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			continue
		}
		ends, failure := admin.ListEndOffsets(ctx, topic)
		if err = errors.Join(failure, ends.Error()); err == nil {
			return nil
		}
	}
	return err
}

// StartMosquitto starts a broker with persistence and any further settings.
// It saves only now and then, so Stop lets it shut down.
func StartMosquitto(more string) (*Server, error) {
	self, err := user.Current()
	if err != nil {
		return nil, err
	}
	s, err := newServer(syscall.SIGTERM)
	if err != nil {
		return nil, err
	}
	settings := fmt.Sprintf("per_listener_settings true\nuser %s\npersistence true\npersistence_location %s/\nmax_queued_messages 0\n"+
		"listener %s 127.0.0.1\nallow_anonymous true\n%s\n", self.Username, s.dir, s.Port(), more)
	s.command, s.ready = []string{"mosquitto", "-c", "mosquitto.conf"}, s.mqttReady()
	return s.launch(map[string]string{"mosquitto.conf": settings})
}

// StartPostgres starts a database. Stop makes it quit at once, so that it has to recover.
func StartPostgres() (*Server, error) {
	s, err := newUnprivilegedServer(syscall.SIGQUIT)
	if err != nil {
		return nil, err
	}
	s.command = []string{"postgres", "-D", "data", "-h", "127.0.0.1", "-p", s.Port(), "-k", ""}
	s.ready = []string{"psql", s.PostgresURL(), "-c", "SELECT 1"}
	return s.launch(map[string]string{"password": PostgresPassword},
		"initdb", "-D", "data", "--username", "weir", "--pwfile", "password", "--auth", "scram-sha-256", "--encoding", "UTF8", "--no-locale", "--no-sync")
}

// PostgresPassword is that of the test database's one user.
const PostgresPassword = "only-for-tests"

// PostgresURL returns how to connect to a server from StartPostgres.
func (s *Server) PostgresURL() string {
	return "postgres://weir:" + PostgresPassword + "@" + s.Address + "/postgres?sslmode=disable"
}

// StartPgBouncer starts a pool in transaction mode, with one connection to a server from StartPostgres.
func StartPgBouncer(database *Server) (*Server, error) {
	s, err := newUnprivilegedServer(syscall.SIGKILL)
	if err != nil {
		return nil, err
	}
	settings := fmt.Sprintf("[databases]\npostgres = host=127.0.0.1 port=%s\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %s\nunix_socket_dir =\n"+
		"auth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\ndefault_pool_size = 1\n", database.Port(), s.Port())
	s.command, s.ready = []string{"pgbouncer", "pgbouncer.ini"}, []string{"psql", s.PostgresURL(), "-c", "SELECT 1"}
	return s.launch(map[string]string{"pgbouncer.ini": settings, "users": `"weir" "` + PostgresPassword + `"`})
}
