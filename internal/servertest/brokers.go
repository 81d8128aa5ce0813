//go:build linux

package servertest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// OtherBrokers returns the folder that has RabbitMQ and amqtt, or "" if not run by with-brokers.
func OtherBrokers() string { return os.Getenv("WEIR_OTHER_BROKERS") }

// StartRabbitMQ starts a node whose Address takes MQTT, and returns the URL of its management API too.
func StartRabbitMQ() (_ *Server, api string, _ error) {
	home := filepath.Join(OtherBrokers(), "rabbitmq")
	// Erlang would otherwise start this name server itself, on every address, and leave it running.
	names, err := newServer(syscall.SIGKILL)
	if err != nil {
		return nil, "", err
	}
	epmd := filepath.Join(home, "bin", "epmd")
	names.command, names.ready = []string{epmd, "-address", "127.0.0.1", "-port", names.Port()}, []string{epmd, "-port", names.Port(), "-names"}
	if _, err := names.launch(nil); err != nil {
		return nil, "", err
	}
	s, err := newServer(syscall.SIGKILL)
	if err != nil {
		names.Close()
		return nil, "", err
	}
	management, peers := FreeAddress(), FreeAddress()
	s.helper, s.command, s.ready = names, []string{filepath.Join(home, "lib", "rabbitmq", "sbin", "rabbitmq-server")}, s.mqttReady()
	s.environment = []string{
		"PATH=" + filepath.Join(home, "bin") + ":" + os.Getenv("PATH"), "HOME=" + s.dir, "ERL_EPMD_PORT=" + names.Port(), "ERL_EPMD_ADDRESS=127.0.0.1",
		"RABBITMQ_NODENAME=test@localhost", "RABBITMQ_DIST_PORT=" + portOf(peers), "RABBITMQ_CONFIG_FILE=" + s.path("rabbitmq.conf"),
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + s.path("plugins"), "RABBITMQ_MNESIA_BASE=" + s.path("data"), "RABBITMQ_LOG_BASE=" + s.dir, "RABBITMQ_LOGS=-",
		// This has the script become the node, so that a signal reaches it.
		"RUNNING_UNDER_SYSTEMD=true", "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=-kernel inet_dist_use_interface {127,0,0,1}",
	}
	settings := []string{
		"listeners.tcp = none", "mqtt.listeners.tcp.1 = " + s.Address, "management.tcp.ip = 127.0.0.1", "management.tcp.port = " + portOf(management),
	}
	s, err = s.launch(map[string]string{"rabbitmq.conf": strings.Join(settings, "\n") + "\n", "plugins": "[rabbitmq_mqtt,rabbitmq_management].\n"})
	return s, "http://guest:guest@" + management + "/api", err
}

// StartAMQTT starts a broker that has only MQTT 3.1.1, and does not answer a later version.
func StartAMQTT() (*Server, error) {
	s, err := newServer(syscall.SIGKILL)
	if err != nil {
		return nil, err
	}
	s.command, s.ready = []string{filepath.Join(OtherBrokers(), "amqtt", "bin", "amqtt"), "-c", "broker.yaml"}, s.mqttReady()
	// Its own plugin for letting anyone in has it forget every session.
	const plugin = "from amqtt.plugins.base import BaseAuthPlugin\nclass Open(BaseAuthPlugin):\n  async def authenticate(self, *, session): return True\n"
	s.environment = []string{"PYTHONPATH=" + s.dir}
	return s.launch(map[string]string{"door.py": plugin, "broker.yaml": fmt.Sprintf("listeners: {default: {type: tcp, bind: %q}}\nplugins: {door.Open: {}}\n", s.Address)})
}

func (s *Server) mqttReady() []string {
	return []string{"mosquitto_pub", "-h", "127.0.0.1", "-p", s.Port(), "-t", "ready", "-n"}
}
