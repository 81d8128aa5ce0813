package postgres

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/weir-stream/weir/internal/connector/live"
	"github.com/weir-stream/weir/internal/record"
)

// A database is a live.Destination and a live.Screener. Each transaction also
// moves the stream's row of weir_positions. A stored message is a row as a JSON object.
type database struct {
	config     *config
	connection *pgx.ConnConfig
	times      record.TimeFormat
	durable    bool
	table      atomic.Pointer[table]

	conn   *pgx.Conn
	stream string
	// position is what weir_positions held when the transaction began.
	position int64
	// hasRows says that the transaction has written some.
	hasRows bool
}

func (d *database) Append(dst []byte, r *record.Record) ([]byte, *record.Fault) {
	t := d.table.Load()
	if t == nil { // the run was stopped before it could connect, so Screen will fail
		return dst, nil
	}
	var scratch []byte
	return t.appendRow(dst, r.Payload(&scratch), d.times)
}

func (d *database) Connect(ctx context.Context, stream string, _ uint64) (_ uint64, err error) {
	defer func() { err = classify(err) }()
	d.disconnect()
	if d.conn, err = pgx.ConnectConfig(ctx, d.connection); err != nil {
		return 0, err
	}
	t, err := describe(ctx, d.conn, d.config)
	if err != nil {
		return 0, err
	}
	d.table.Store(t)
	// IF NOT EXISTS would need the right to create it even when it is there.
	var exists bool
	if err := d.conn.QueryRow(ctx, "SELECT to_regclass($1) IS NOT NULL", t.positions).Scan(&exists); err != nil {
		return 0, err
	}
	if !exists {
		if _, err := d.conn.Exec(ctx, "CREATE TABLE IF NOT EXISTS "+t.positions+" (stream text PRIMARY KEY, delivered bigint NOT NULL)"); err != nil {
			return 0, err
		}
	}
	// Writing the row waits for any earlier connection that is still committing it.
	d.stream = stream
	err = d.conn.QueryRow(ctx, "INSERT INTO "+t.positions+" AS p VALUES ($1, 0) ON CONFLICT (stream) DO UPDATE SET delivered = p.delivered RETURNING delivered",
		stream).Scan(&d.position)
	return uint64(d.position), err
}

// Send repeats rows that were taken before the connection was lost. The table may have changed since.
func (d *database) Send(ctx context.Context, first uint64, rows [][]byte, refuse func(live.Refusal)) error {
	faults, err := d.Screen(ctx, rows)
	for i, fault := range faults {
		if fault != nil && err == nil {
			refuse(live.Refusal{Number: first + uint64(i), Fault: fault, Payload: rows[i]})
		}
	}
	return err
}

func (d *database) Screen(ctx context.Context, rows [][]byte) ([]*record.Fault, error) {
	if d.conn.PgConn().TxStatus() == 'I' {
		d.hasRows = false
		// A commit must outlive a crash of the server, and must not be the first to find a bad row.
		_, err := d.conn.Exec(ctx, `BEGIN; SET CONSTRAINTS ALL IMMEDIATE; SET LOCAL TimeZone = 'UTC';
			SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`)
		if err != nil {
			return nil, classify(err)
		}
	}
	faults := make([]*record.Fault, len(rows))
	err := d.write(ctx, rows, faults)
	// No commit may follow, and an open transaction would keep its locks.
	if d.hasRows = d.hasRows || slices.Contains(faults, nil); err == nil && !d.hasRows {
		_, err = d.conn.Exec(ctx, "ROLLBACK")
	}
	return faults, classify(err)
}

// write finds the rows that the database refuses by halving, and writes the others.
func (d *database) write(ctx context.Context, rows [][]byte, faults []*record.Fault) error {
	if _, err := d.conn.Exec(ctx, "SAVEPOINT part"); err != nil {
		return err
	}
	batch := new(pgx.Batch)
	d.table.Load().queue(batch, rows)
	batch.Queue("RELEASE part")
	err := d.conn.SendBatch(ctx, batch).Close()
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || !blamesRow(refusal.Code) {
		return err
	}
	if _, err := d.conn.Exec(ctx, "ROLLBACK TO part; RELEASE part"); err != nil {
		return err
	}
	if len(rows) == 1 {
		faults[0] = record.Faultf(record.BadValue, "PostgreSQL refused the row: %s (SQLSTATE %s)", refusal.Message, refusal.Code)
		return nil
	}
	half := len(rows) / 2
	if err := d.write(ctx, rows[:half], faults[:half]); err != nil {
		return err
	}
	return d.write(ctx, rows[half:], faults[half:])
}

func (d *database) Commit(ctx context.Context, delivered uint64) error {
	moved, err := d.conn.Exec(ctx, "UPDATE "+d.table.Load().positions+" SET delivered = $3 WHERE stream = $1 AND delivered = $2", d.stream, d.position, int64(delivered))
	if err != nil {
		return classify(err)
	}
	if moved.RowsAffected() != 1 {
		return errors.New("another connection has moved this output's position")
	}
	d.position = int64(delivered)
	_, err = d.conn.Exec(ctx, "COMMIT")
	return classify(err)
}

// Close removes the position of a one-shot run, which no later run will ask for.
func (d *database) Close() error {
	if d.conn != nil && !d.durable && d.stream != "" {
		ctx, cancel := context.WithTimeout(context.Background(), closePatience)
		defer cancel()
		if _, err := d.conn.Exec(ctx, "ROLLBACK"); err == nil {
			_, _ = d.conn.Exec(ctx, "DELETE FROM "+d.table.Load().positions+" WHERE stream = $1", d.stream) // a row left behind does no harm
		}
	}
	d.disconnect()
	return nil
}

const closePatience = 300 * time.Millisecond

func (d *database) disconnect() {
	if d.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), closePatience)
		defer cancel()
		_ = d.conn.Close(ctx) // the server rolls back either way
		d.conn = nil
	}
}

// blamesRow reports whether an SQLSTATE is about one row: a key met twice in a
// statement, bad data, a constraint, a check option, a limit or a trigger's RAISE.
func blamesRow(code string) bool { return hasClass(code, "21", "22", "23", "44", "54", "P0") }

// classify marks the errors that need a person: an unsupported feature, signing
// in, a missing database or schema, and syntax or access rules.
func classify(err error) error {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && hasClass(failure.Code, "0A", "28", "3D", "3F", "42") {
		return live.Permanentf("%w", failure)
	}
	return err
}

func hasClass(code string, classes ...string) bool {
	return slices.ContainsFunc(classes, func(class string) bool { return strings.HasPrefix(code, class) })
}
