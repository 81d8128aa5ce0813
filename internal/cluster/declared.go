package cluster

import (
	"fmt"
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/exchange"
	"github.com/weir-stream/weir/internal/record"
)

// verifying returns a step that checks, for each record, the declaration that spared it a shuffle.
// It looks at the key itself, so it holds whatever earlier steps did to the field.
func verifying(keyed component.Keyed, step exchange.Step, partition, partitions int) *component.Keyed {
	keyed.Routes = slices.Clone(keyed.Routes)
	for port, route := range keyed.Routes {
		keyed.Routes[port] = verifyingRoute(route, step, partition, partitions)
	}
	return &keyed
}

func verifyingRoute(route component.Route, step exchange.Step, partition, partitions int) component.Route {
	declared := step.Declared
	return func(dst []byte, r *record.Record) ([]byte, component.Sub, error) {
		key, sub, err := route(dst, r)
		if err != nil {
			return key, sub, err
		}
		var part record.Value
		for rest, i := key[len(dst):], 0; i <= step.Part && len(rest) > 0; i++ {
			part, rest = record.NextKeyPart(rest)
		}
		if part.IsNil() {
			return dst, sub, record.Faultf(record.MissingKey, "%s is missing or null, and the input is declared to be partitioned by it", declared.Field)
		}
		if home := declared.Of(part.Bytes(), partitions); home != partition {
			return dst, sub, fmt.Errorf("the input is declared to be partitioned by %s, but %s is in partition %d and belongs in %d of %d, "+
				"so that key's records would be counted in pieces. Correct `partitioned_by` or `partitioner`, or leave them out, in a cluster with another name; "+
				"or `filter` out the strays before this step", declared, part.Excerpt(), partition, home, partitions)
		}
		return key, sub, nil
	}
}
