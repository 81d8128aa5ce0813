//go:build linux

package compat_test

import (
	"encoding/json"
	"errors"
	"os"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/weir-stream/weir/internal/servertest"
)

var servers = map[string]func(*testscript.TestScript) (stop func()){
	"kafka":    startKafka,
	"mqtt":     startMQTT,
	"postgres": startPostgres,
	"receiver": startReceiver,
}

// setUp gives a script $LISTEN, an address for Weir to listen on.
func setUp(env *testscript.Env) error {
	env.Setenv("LISTEN", servertest.FreeAddress())
	env.Values["stops"] = map[string]func(){}
	return nil
}

func stopsOf(ts *testscript.TestScript) map[string]func() {
	return ts.Value("stops").(map[string]func())
}

// start is `start SERVER`, which runs until the script ends or halts it.
func start(ts *testscript.TestScript, _ bool, args []string) {
	stop := sync.OnceFunc(servers[args[0]](ts))
	stopsOf(ts)[args[0]] = stop
	ts.Defer(stop)
}

// halt is `halt SERVER`.
func halt(ts *testscript.TestScript, _ bool, args []string) { stopsOf(ts)[args[0]]() }

// hasCondition answers [servers], which holds under `make test-servers`.
func hasCondition(name string) (bool, error) {
	if name != "servers" {
		return false, errors.New("there is no such condition")
	}
	return servertest.KafkaJars() != "", nil
}

// startPostgres starts an empty database at the URL $POSTGRES. It needs [servers].
func startPostgres(ts *testscript.TestScript) (stop func()) {
	server, err := servertest.StartPostgres()
	ts.Check(err)
	ts.Setenv("POSTGRES", server.PostgresURL())
	ts.Setenv("LD_LIBRARY_PATH", os.Getenv("LD_LIBRARY_PATH")) // for psql
	return server.Close
}

// logRow adds to a mock's file of what it was sent.
func logRow(path string, row map[string]any) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(row), file.Close())
}
