package component

import (
	"fmt"
	"slices"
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

// Suggest returns the end of a message: the known name that was likely meant, or else all of them if they are not too many.
func Suggest(name string, known []string) string {
	const mostListed = 100
	nearest, least := "", min(max(2, len(name)/3), len(name)/2)+1
	for _, k := range known {
		if d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(k)); d < least {
			nearest, least = k, d
		}
	}
	longer := slices.DeleteFunc(slices.Clone(known), func(k string) bool { return !strings.HasPrefix(strings.ToLower(k), strings.ToLower(name)) })
	switch {
	case nearest != "":
		return fmt.Sprintf("; did you mean %q?", nearest)
	case len(longer) > 0:
		known = longer
	}
	if len(known) == 0 || len(known) > mostListed {
		return ""
	}
	return "; use one of " + strings.Join(known, ", ")
}
