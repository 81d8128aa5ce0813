package postgres

import (
	"context"
	"errors"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/remote"
)

// ErrReplaced stops a cluster's member from writing for a partition that another has taken since.
var ErrReplaced = errors.New("another member has taken the partition")

// A position is a stream's row of weir_positions, which counts the messages that have been written.
//
// A stream that changes hands has a second row, "STREAM owner", with the greatest
// epoch that has claimed it. No transaction of a lesser epoch commits after that.
type position struct {
	// table is quoted, and has its schema.
	table, stream string
	// epoch is 0 for a stream that does not change hands.
	epoch int64
	// delivered is what the row held when the transaction began.
	delivered uint64
}

func (p *position) ownerRow() string { return p.stream + " owner" }

// lockKey names the advisory lock by which the stream's open transactions can be found.
func (p *position) lockKey() int32 { return int32(xxh3.HashString(p.stream) >> 33) }

// lockClass is "weir" in ASCII.
const lockClass = 0x77656972

// take makes this connection the stream's only writer, and reads how far it has got.
func (p *position) take(ctx context.Context, s *session) error {
	if err := p.createTable(ctx, s); err != nil {
		return err
	}
	if err := p.claim(ctx, s); err != nil {
		return err
	}
	// A writer that was paused or cut off keeps its rows locked for as long as its connection
	// seems alive. Without the right to end it, this one can only wait, so a failure is no matter.
	_, _ = s.run(ctx, sql(`SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' AND classid = $1 AND objid = $2
		AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`, lockClass, p.lockKey()))
	// Writing the row waits for any earlier connection that is still committing it.
	delivered, err := s.run(ctx, sql("INSERT INTO "+p.table+" AS p VALUES ($1, 0) ON CONFLICT (stream) DO UPDATE SET delivered = p.delivered RETURNING delivered", p.stream))
	if err != nil {
		return err
	}
	if p.delivered, err = strconv.ParseUint(string(delivered), 10, 64); err != nil {
		return err
	}
	// If a successor has come meanwhile, the position may be its.
	return p.claim(ctx, s)
}

func (p *position) createTable(ctx context.Context, s *session) error {
	// IF NOT EXISTS would need the right to create it even when it is there, and can fail while another does so.
	exists := func() bool {
		found, _ := s.run(ctx, sql("SELECT to_regclass($1)", p.table)) // a failure recurs in the next statement
		return found != nil
	}
	if exists() {
		return nil
	}
	if _, err := s.run(ctx, sql("CREATE TABLE "+p.table+" (stream text PRIMARY KEY, delivered bigint NOT NULL)")); err != nil && !exists() {
		return err
	}
	return nil
}

func (p *position) claim(ctx context.Context, s *session) error {
	if p.epoch == 0 {
		return nil
	}
	owner, err := s.run(ctx, sql("INSERT INTO "+p.table+" AS p VALUES ($1, $2) ON CONFLICT (stream) DO UPDATE SET delivered = greatest(p.delivered, excluded.delivered) RETURNING delivered",
		p.ownerRow(), p.epoch))
	if err == nil && string(owner) != strconv.FormatInt(p.epoch, 10) {
		return remote.Permanentf("%w", ErrReplaced)
	}
	return err
}

// mark returns the statement that lets a successor find a transaction.
func (p *position) mark() statement {
	return sql("SELECT pg_advisory_xact_lock_shared($1::int, $2::int)", lockClass, p.lockKey())
}

// move is a transaction's last step before its commit.
func (p *position) move(ctx context.Context, s *session, delivered uint64) error {
	moved, err := s.run(ctx, sql("UPDATE "+p.table+" SET delivered = $3 WHERE stream = $1 AND delivered = $2 "+
		"AND NOT EXISTS (SELECT FROM "+p.table+" WHERE stream = $4 AND delivered > $5) RETURNING delivered", p.stream, p.delivered, delivered, p.ownerRow(), p.epoch))
	if err == nil && moved == nil {
		return errors.New("another connection has taken this output's position")
	}
	p.delivered = delivered
	return err
}
