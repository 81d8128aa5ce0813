package component

import (
	"context"
	"fmt"
	"log/slog"
	"time"
)

// A RowSource is a table on a server, whose rows may change while a pipeline runs.
type RowSource struct {
	// Name is for messages, so it has no secret.
	Name string
	// Every is how often to fetch.
	Every time.Duration
	// NewFetcher connects to nothing yet. It is given the columns by which rows will be found.
	NewFetcher func(env *Env, keys []string) (Fetcher, error)
}

// A Fetcher gets a RowSource's rows. Its calls come one at a time.
type Fetcher interface {
	// Fetch returns all the rows, as JSON Lines unless the source is a file, or nil if they are as they last were.
	// It repeats what fails for a passing reason, for as long as a one-shot run would.
	Fetch(ctx context.Context) ([]byte, error)
	// Disconnect lets go of any connection. Fetch may still be called afterwards.
	Disconnect()
}

// A Service is what a step needs to have running beside it.
type Service interface {
	// Start returns once the step can take records. Each of a cluster's partitions starts and stops the same service.
	Start(ctx context.Context) (stop func(), err error)
	// Health has no State while the service is stopped. It may be called from any goroutine.
	Health() Health
}

// DetachedEnv returns an Env for talking to a server outside any run. It keeps no notes or figures.
func DetachedEnv(log *slog.Logger) *Env {
	return &Env{
		Notes: noNotes{}, Log: log, Link: new(Link),
		Wake: func() {}, Claim: func(string) bool { return true }, Count: func(string, int64) {},
		Warn: func(format string, args ...any) { log.Warn(fmt.Sprintf(format, args...)) },
	}
}

type noNotes struct{}

func (noNotes) Get(string) ([]byte, error)  { return nil, nil }
func (noNotes) List(string) ([]Note, error) { return nil, nil }
