package postgres

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/remote"
)

// A query is a SELECT, and the database to ask.
type query struct {
	server
	text string
}

func (q *query) settings() []component.Setting {
	return append(q.server.settings("10m"), component.Setting{Name: "query", Into: &q.text, Required: true, Doc: "One `SELECT`. It is run in a read-only transaction."})
}

// A result is a query's rows as they arrive, on a connection of its own.
type result struct {
	session *session
	rows    *pgconn.ResultReader
	cancel  context.CancelCauseFunc
	ctx     context.Context
}

func (q *query) start(ctx context.Context) (*result, error) {
	session, err := q.connect(ctx)
	if err != nil {
		return nil, err
	}
	r := &result{session: session}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	text, err := q.asJSON(ctx, session)
	if err != nil {
		r.close()
		return nil, err
	}
	defer r.watch().Stop()
	r.rows = session.ExecParams(r.ctx, text, nil, nil, nil, nil)
	return r, nil
}

// asJSON begins a transaction, and returns the statement that gives each row as an object.
func (q *query) asJSON(ctx context.Context, session *session) (string, error) {
	if _, err := session.run(ctx, sql("BEGIN READ ONLY")); err != nil {
		return "", err
	}
	// The line feed ends any comment.
	rows := "(" + strings.TrimRight(q.text, "; \t\r\n") + "\n) AS q"
	description, err := session.describe(ctx, "SELECT * FROM "+rows)
	if err != nil {
		return "", err
	}
	if len(description.ParamOIDs) > 0 {
		return "", remote.Permanentf("the query has parameters, which Weir cannot fill; write their values in it, or use ${env:NAME}")
	}
	var names, columns []string
	for _, column := range description.Fields {
		if slices.Contains(names, column.Name) {
			return "", remote.Permanentf("the query has two columns named %q; rename one with AS", column.Name)
		}
		name := quoteName(column.Name)
		names, columns = append(names, column.Name), append(columns, "q."+name+casts[column.DataTypeOID]+" AS "+name)
	}
	return "SELECT row_to_json(r.*) FROM (SELECT " + strings.Join(columns, ", ") + " FROM " + rows + ") AS r", nil
}

const moneyOID = 790

// casts take the padding off a char(n), and make a number of money.
var casts = map[uint32]string{pgtype.BPCharOID: "::text", moneyOID: "::numeric"}

// watch gives up on the server unless the timer is stopped in time.
func (r *result) watch() *time.Timer {
	return time.AfterFunc(r.session.timeout, func() { r.cancel(r.session.timedOut()) })
}

// appendRows appends rows as JSON Lines until it has some number of them, or of bytes. It appends none at the end.
func (r *result) appendRows(dst []byte, mostRows int64, size int) (_ []byte, count int64, _ error) {
	defer r.watch().Stop()
	for limit := len(dst) + size; count < mostRows && len(dst) < limit; count++ {
		if !r.rows.NextRow() {
			_, err := r.rows.Close()
			if err != nil {
				err = cmp.Or(context.Cause(r.ctx), err)
			}
			return dst, count, err
		}
		// A json column keeps its line feeds, which can only be space.
		for line := range bytes.Lines(r.rows.Values()[0]) {
			dst = append(dst, bytes.TrimRight(line, "\r\n")...)
		}
		dst = append(dst, '\n')
	}
	return dst, count, nil
}

func (r *result) close() {
	r.session.close()
	r.cancel(nil)
}

// classifyReading also takes for the query's own fault a bad value, a write, and an error that a function raises.
func classifyReading(err error) error {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && hasClass(failure.Code, "21", "22", "25006", "P0") {
		return remote.Permanentf("%w", failure)
	}
	return classify(err)
}

// shortName is for messages.
func (q *query) shortName() string {
	const longest = 60
	text := strings.Join(strings.Fields(q.text), " ")
	if short := fmt.Sprintf("%.*s", longest, text); short != text {
		return short + "..."
	}
	return text
}
