package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/weir-stream/weir/internal/remote"
)

// A session is a connection. It leaves nothing on the server from one transaction
// to the next, not even a named statement, so it works through a pool such as PgBouncer.
type session struct {
	*pgconn.PgConn
	timeout time.Duration
}

func (s *server) connect(ctx context.Context) (*session, error) {
	config, err := s.config()
	if err != nil {
		return nil, err
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	return &session{conn, s.timeout}, nil
}

// A statement is SQL with its parameters, which are text.
type statement struct {
	sql        string
	parameters [][]byte
}

func sql(text string, parameters ...any) statement {
	s := statement{sql: text}
	for _, parameter := range parameters {
		s.parameters = append(s.parameters, fmt.Append(nil, parameter))
	}
	return s
}

// run sends statements together, and returns the first value of the last one's result, or nil if it has none.
func (s *session) run(ctx context.Context, statements ...statement) (value []byte, err error) {
	batch := new(pgconn.Batch)
	for _, one := range statements {
		batch.ExecParams(one.sql, one.parameters, nil, nil, nil)
	}
	err = s.limit(ctx, func(ctx context.Context) error {
		results, err := s.ExecBatch(ctx, batch).ReadAll()
		if err == nil && len(results) == len(statements) && len(results[len(results)-1].Rows) > 0 {
			value = results[len(results)-1].Rows[0][0]
		}
		return err
	})
	return value, err
}

// describe has the server check a statement and take its locks, without running it.
func (s *session) describe(ctx context.Context, text string) (description *pgconn.StatementDescription, err error) {
	err = s.limit(ctx, func(ctx context.Context) (err error) {
		description, err = s.Prepare(ctx, "", text, nil)
		return err
	})
	return description, err
}

// limit gives an exchange its time. When that is up, the driver cancels the statement and hangs up.
func (s *session) limit(ctx context.Context, exchange func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	err := exchange(limited)
	if err != nil && ctx.Err() == nil && limited.Err() != nil {
		return s.timedOut()
	}
	return err
}

func (s *session) timedOut() error {
	return fmt.Errorf("no answer within %s; if the database is only slow, or waits for a lock, raise `timeout`", s.timeout)
}

const closePatience = 300 * time.Millisecond

func (s *session) close() {
	ctx, cancel := context.WithTimeout(context.Background(), closePatience)
	defer cancel()
	_ = s.Close(ctx) // the server rolls back either way
	// A statement that timed out is cancelled in the background.
	select {
	case <-s.CleanupDone():
	case <-ctx.Done():
	}
}

// classify marks the errors that need a person: an unsupported feature, signing
// in, a missing database or schema, and syntax or access rules.
func classify(err error) error {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && hasClass(failure.Code, "0A", "28", "3D", "3F", "42") {
		return remote.Permanentf("%w", failure)
	}
	return err
}

func hasClass(code string, classes ...string) bool {
	return slices.ContainsFunc(classes, func(class string) bool { return strings.HasPrefix(code, class) })
}

func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
