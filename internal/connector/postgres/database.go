package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/weir-stream/weir/internal/connector/live"
	"github.com/weir-stream/weir/internal/record"
)

// A database is a live.Destination and a live.Screener. Each transaction looks
// at the table afresh, since it may have been altered, and also moves the position.
type database struct {
	config  *outputConfig
	times   *times
	durable bool

	session  *session
	position position
	// tableName is quoted, and has its schema. table is nil outside a transaction.
	tableName string
	table     *table
	// hasRows says that the transaction has written some.
	hasRows bool
}

func (d *database) Append(dst []byte, r *record.Record) ([]byte, *record.Fault) {
	return d.times.appendMessage(dst, r), nil
}

func (d *database) Connect(ctx context.Context, stream live.Stream) (_ uint64, err error) {
	defer func() { err = classify(err) }()
	d.disconnect()
	if d.session, err = d.config.connect(ctx); err != nil {
		return 0, err
	}
	if d.tableName, d.position.table, err = locate(ctx, d.session, d.config.table); err != nil {
		return 0, err
	}
	d.position.stream = stream.ID
	if err := d.position.take(ctx, d.session); err != nil {
		return 0, err
	}
	// This finds a mistake in `key` or `columns` before there is a record.
	defer d.rollBack(ctx)
	return d.position.delivered, d.begin(ctx)
}

func (d *database) begin(ctx context.Context) (err error) {
	if d.table != nil {
		return nil
	}
	// A commit must outlive a crash of the server, and must not be the first to find a bad row.
	_, err = d.session.run(ctx, sql("BEGIN ISOLATION LEVEL READ COMMITTED"), sql("SET CONSTRAINTS ALL IMMEDIATE"), sql("SET LOCAL TimeZone = 'UTC'"),
		sql("SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"), d.position.mark())
	if err == nil {
		d.table, err = holdTable(ctx, d.session, d.tableName, d.config)
	}
	return err
}

func (d *database) rollBack(ctx context.Context) {
	d.table, d.hasRows = nil, false
	if d.session.TxStatus() != 'I' {
		_, _ = d.session.run(ctx, sql("ROLLBACK")) // it fails only with the connection, as the next statement will
	}
}

// Send is for rows that were not screened on this connection.
func (d *database) Send(ctx context.Context, first uint64, messages [][]byte, refuse func(live.Refusal)) error {
	faults, err := d.Screen(ctx, messages)
	for i, fault := range faults {
		if fault != nil && err == nil {
			refuse(live.Refusal{Number: first + uint64(i), Fault: fault, Payload: readMessage(messages[i]).payload})
		}
	}
	return err
}

func (d *database) Screen(ctx context.Context, messages [][]byte) ([]*record.Fault, error) {
	faults := make([]*record.Fault, len(messages))
	err := d.begin(ctx)
	if err == nil {
		err = d.write(ctx, d.table.fit(messages, d.times, faults), faults)
	}
	// No commit will follow, and an open transaction's locks would keep anyone from mending the table.
	if err != nil || !d.hasRows {
		d.rollBack(ctx)
	}
	return faults, classify(err)
}

// write finds the rows that the database refuses by halving, and writes the others.
func (d *database) write(ctx context.Context, rows []row, faults []*record.Fault) error {
	if len(rows) == 0 {
		return nil
	}
	statements := append([]statement{sql("SAVEPOINT part")}, d.table.statements(rows)...)
	_, err := d.session.run(ctx, append(statements, sql("RELEASE part"))...)
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || !mayBlameRow(refusal.Code) {
		d.hasRows = d.hasRows || err == nil
		return err
	}
	if err := d.table.ownFault(refusal, rows); err != nil {
		return err
	}
	if _, err := d.session.run(ctx, sql("ROLLBACK TO part"), sql("RELEASE part")); err != nil {
		return err
	}
	if len(rows) == 1 {
		faults[rows[0].place] = record.Faultf(record.BadValue, "PostgreSQL refused the row: %s (SQLSTATE %s)", refusal.Message, refusal.Code)
		return nil
	}
	if err := d.write(ctx, rows[:len(rows)/2], faults); err != nil {
		return err
	}
	return d.write(ctx, rows[len(rows)/2:], faults)
}

func (d *database) Commit(ctx context.Context, delivered uint64) error {
	defer d.rollBack(ctx)
	err := d.begin(ctx)
	if err == nil {
		err = d.position.move(ctx, d.session, delivered)
	}
	if err == nil {
		_, err = d.session.run(ctx, sql("COMMIT"))
	}
	return classify(err)
}

func (d *database) Ping(ctx context.Context) error {
	_, err := d.session.run(ctx, sql("SELECT 1"))
	return err
}

// Close removes the position of a one-shot run, which no later run will ask for.
func (d *database) Close() error {
	if d.session != nil && !d.durable && d.position.stream != "" {
		ctx, cancel := context.WithTimeout(context.Background(), closePatience)
		defer cancel()
		d.rollBack(ctx)
		_, _ = d.session.run(ctx, sql("DELETE FROM "+d.position.table+" WHERE stream = $1", d.position.stream)) // a row left behind does no harm
	}
	d.disconnect()
	return nil
}

func (d *database) disconnect() {
	if d.session != nil {
		d.session.close()
	}
	d.session, d.table, d.hasRows = nil, nil, false
}
