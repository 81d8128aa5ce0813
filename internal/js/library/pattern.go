package library

import (
	"strings"

	"github.com/weir-stream/weir/internal/js/value"
)

func test(h *value.Heap, this value.Value, args value.Args) value.Value {
	stateless(h, this)
	return h.Borrow("RegExp.prototype.test", this, args...)
}

func exec(h *value.Heap, this value.Value, args value.Args) value.Value {
	stateless(h, this)
	return h.Borrow("RegExp.prototype.exec", this, args...)
}

// stateless bails out for a pattern that would remember where it last matched.
func stateless(h *value.Heap, pattern value.Value) *value.Pattern {
	if strings.Contains(pattern.Pattern().Flags, "g") {
		h.Bail()
	}
	return pattern.Pattern()
}
