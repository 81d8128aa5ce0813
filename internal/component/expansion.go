package component

import "github.com/weir-stream/weir/internal/record"

// MaxExpansion bounds the memory of the records that a step makes from one.
const MaxExpansion = 256 << 20

// recordOverhead is roughly what an emitted record costs beyond its payload.
const recordOverhead = 160

// Held returns the memory that emitted records take, for CheckExpansion.
func (e *Emitter) Held() int { return e.Arena.Used() + recordOverhead*len(e.Emitted) }

// CheckExpansion returns a fault if what was emitted since Held returned before is over MaxExpansion.
func (e *Emitter) CheckExpansion(before int) error {
	if e.Held()-before > MaxExpansion {
		return record.Faultf(record.TooLarge, "the record would expand to over %d MiB; split it, or drop its large fields first", MaxExpansion>>20)
	}
	return nil
}
