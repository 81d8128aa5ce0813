package postgres

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// mayBlameRow reports whether an SQLSTATE can be about one row: a key met twice in
// a statement, bad data, a constraint, a check option, a limit or a trigger's RAISE.
func mayBlameRow(code string) bool { return hasClass(code, "21", "22", "23", "44", "54", "P0") }

// exhaustedIn lists the server's functions that report, as a mere limit, that it has run out of transaction ids or of room in a table.
var exhaustedIn = []string{"GetNewTransactionId", "GetNewMultiXactId", "mdextend", "mdzeroextend"}

// ownFault returns an error if what looks like a refusal of rows is the database's own fault. Messages
// are translated, so where a code has several causes they are told apart by the function that failed.
func (t *table) ownFault(failure *pgconn.PgError, rows []row) error {
	// drawsSerial reports whether the rows leave some serial column to its sequence.
	drawsSerial := func(matches func(column) bool) bool {
		for i, c := range t.columns {
			if c.IsSerial && matches(c) && !slices.ContainsFunc(rows, func(r row) bool { return r.fills[i] }) {
				return true
			}
		}
		return false
	}
	// A sequence of bigints outgrows a narrower column without reaching its own limit.
	overflows := func(c column) bool {
		return failure.Routine == "int84" && c.Base == "int4" || failure.Routine == "int82" && c.Base == "int2"
	}
	collides := func(c column) bool {
		return strings.Contains(failure.Detail, "("+c.Name+")=(") || strings.Contains(failure.Detail, "("+quoteName(c.Name)+")=(")
	}
	switch {
	case failure.Code == "2200H", failure.Code == "22003" && failure.Where == "" && drawsSerial(overflows):
		return fmt.Errorf("%w; widen the serial column and its sequence", failure)
	case failure.Code == "23505" && drawsSerial(collides):
		return fmt.Errorf("%w; the serial column's sequence is behind the table, so move it on with setval", failure)
	case failure.Code == "23514" && failure.Routine == "ExecFindPartition":
		return fmt.Errorf("%w %s Create that partition, or a DEFAULT one", failure, failure.Detail)
	case failure.Code == "54000" && slices.Contains(exhaustedIn, failure.Routine):
		return failure
	}
	return nil
}
