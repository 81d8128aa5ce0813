package component

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// A Position is a place in a user's file.
type Position struct {
	File         string
	Line, Column int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Errorf returns a UsageError that begins with the position.
func (p Position) Errorf(format string, args ...any) error {
	return &UsageError{At: p, Message: fmt.Sprintf(format, args...)}
}

// A UsageError is a mistake in the pipeline or in how it was started, as
// opposed to a failure while running. The command exits with status 2.
type UsageError struct {
	At      Position
	Message string
}

func (e *UsageError) Error() string {
	if e.At.File == "" {
		return e.Message
	}
	return e.At.String() + ": " + e.Message
}

// Usagef returns a UsageError with no position.
func Usagef(format string, args ...any) error { return Position{}.Errorf(format, args...) }

// Unknown returns the error for a name that is not among the known ones.
func (p Position) Unknown(what, name string, known []string) error {
	return p.Errorf("unknown %s %q%s", what, name, Suggest(name, known))
}

// Suggest returns the end of a message: the nearest known name, or all of them if none is near.
func Suggest(name string, known []string) string {
	const listed = 24
	nearest, least := "", len(name)+1000
	for _, k := range known {
		if d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(k)); d < least {
			nearest, least = k, d
		}
	}
	switch {
	case len(known) == 0:
		return ""
	case least <= max(2, len(name)/3) || len(known) > listed:
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return "; use one of " + strings.Join(known, ", ")
}
