package component

import "context"

// A Table is data that a step reads besides its records, and that may change while it runs. The
// engine gives each batch one version, in Emitter.Table, so that a journal can keep them as they were.
type Table struct {
	// Source names it, without secrets.
	Source string
	// Columns has the column that each of the step's key fields is matched with.
	Columns map[string]string
	// Current is called before each batch, and returns the same version until the table changes. count adds one to a figure of the step's.
	Current func(count func(figure string)) TableVersion
	// Renew, if set, returns once Current would give a change that has just been made, or else when ctx ends. Any goroutine may call it.
	Renew func(ctx context.Context)
	// Restore makes a version from the rows of an earlier one.
	Restore func(rows []byte) (TableVersion, error)
}

// A TableVersion is a table as it was for a time. It never changes.
type TableVersion interface {
	// Rows returns all its columns as JSON Lines, if Build.Journaled was set.
	Rows() []byte
}
