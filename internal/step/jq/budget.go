package jq

import (
	"context"
	"reflect"

	"github.com/itchyny/gojq"

	"github.com/weir-stream/weir/internal/record"
)

// The limits on one record.
const (
	maxInstructions = 20_000_000
	maxDepth        = 100_000
	maxCollected    = 2_000_000
	// itemsPerObject is how many numbers take as much memory as a small object.
	itemsPerObject = 5
)

// A budget is a context that ends when a program has taken too much, since gojq
// asks for Done before each instruction. Unlike a deadline, it is the same on every machine.
type budget struct {
	context.Context
	left int
	run  gojq.Iter
	err  error
}

var spent = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

func (b *budget) Done() <-chan struct{} {
	const instructionsPerLook = 1 << 16
	b.left--
	if b.left%instructionsPerLook == 0 && b.isSpent() {
		return spent
	}
	return nil
}

func (b *budget) Err() error { return b.err }

// isSpent reads the sizes of gojq's stacks, which it has no limit on and no other way to tell.
func (b *budget) isSpent() bool {
	machine := reflect.ValueOf(b.run).Elem()
	depth := max(machine.FieldByName("scopes").Elem().FieldByName("data").Len(), machine.FieldByName("forks").Len())
	switch {
	case b.left <= 0:
		b.err = record.Faultf(record.TooLarge, "the program did not finish within %d instructions; look for an endless loop, or split the record", maxInstructions)
	case depth > maxDepth:
		b.err = record.Faultf(record.TooLarge, "the program nests over %d calls; look for an endless recursion, or use `reduce`", maxDepth)
	case longestArray(machine.FieldByName("values")) > maxCollected:
		b.err = record.Faultf(record.TooLarge, "the program collects over %d items, or %d objects, in an array; look for an endless loop, or split the record",
			maxCollected, maxCollected/itemsPerObject)
	}
	return b.err != nil
}

// longestArray takes an array's last item for typical of it.
func longestArray(variables reflect.Value) (longest int) {
	for i := range variables.Len() {
		v := variables.Index(i).Elem()
		if v.Kind() != reflect.Slice || v.Len() == 0 || v.Index(0).Kind() != reflect.Interface {
			continue
		}
		items := v.Len()
		if v.Index(items-1).Elem().Kind() == reflect.Map {
			items *= itemsPerObject
		}
		longest = max(longest, items)
	}
	return longest
}
