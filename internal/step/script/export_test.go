package script

import "github.com/weir-stream/weir/internal/component"

// SetDoubt has an operator repeat on goja each compiled call for which doubt reports true.
func SetDoubt(o component.Operator, doubt func() bool) { o.(*operator).runner.Doubt = doubt }
