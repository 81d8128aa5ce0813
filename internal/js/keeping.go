package js

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"

	"github.com/weir-stream/weir/internal/js/compile"
	"github.com/weir-stream/weir/internal/js/value"
)

// What a script keeps between calls outside its session, as in a closure or a package,
// differs from one worker and one restart to the next. A cache is harmless, and a counter
// is not. A file's own variables are refused when it loads (see refuseVariables), and
// compiled code sees any other variable change. For the rest, goja makes some calls again.

const keepingAdvice = "which each worker and each restart would see differently; keep it in session.data, state or store"

// noteKeeping deals with a compiled call that was given up because it would have kept something.
func (r *Runner) noteKeeping(s *Script, failure any) error {
	switch f := failure.(type) {
	case compile.KeptVariable:
		if place, isOwn := s.program.placeOfNode(f.At); isOwn {
			return fmt.Errorf("%s: the script keeps the variable %s from one call to the next, %s", place, f.Name, keepingAdvice)
		}
	case value.Bailout:
		if !f.ChangesConstant {
			return nil
		}
	default:
		return nil
	}
	// From now on only goja has what the script has kept.
	s.compiled, s.keeps = nil, true
	return nil
}

// attemptChecked makes some calls twice, and a few in a new sandbox as well. All must have the same effects.
func (r *Runner) attemptChecked(s *Script, t Task) error {
	if err := r.attemptInterpreted(s, t); err != nil {
		return err
	}
	// Calls that send something are counted apart, as they may be few and take a path of their own.
	count := &s.calls[0]
	if t.Sends() {
		count = &s.calls[1]
	}
	*count++
	const always, thenEvery = 16, 251
	anew := *count >= always && bits.OnesCount64(*count) == 1 && bits.TrailingZeros64(*count)%4 == 0
	if *count > always && *count%thenEvery != 0 && !anew {
		return nil
	}
	r.Repeating = true
	defer func() { r.Repeating = false }()
	effects := t.AppendEffects(nil)
	if anew {
		own, unloaded := r.sandbox, &Script{program: s.program, globals: s.globals, compiled: s.compiled}
		r.sandbox = nil
		err := r.repeat(unloaded, t, effects)
		r.sandbox = own
		if err != nil {
			return err
		}
	}
	return r.repeat(s, t, effects)
}

// repeat undoes an attempt and makes another.
func (r *Runner) repeat(s *Script, t Task, effects []byte) error {
	t.Undo()
	err := r.attemptInterpreted(s, t)
	if _, overran := errors.AsType[*Overrun](err); overran {
		return err
	}
	if err == nil && bytes.Equal(effects, t.AppendEffects(nil)) {
		return nil
	} else if err == nil {
		t.Undo()
	}
	return fmt.Errorf("%s: the same call gave two results, so a closure, a file or a package keeps something from one call to the next, %s",
		s.program.Location(), keepingAdvice)
}
