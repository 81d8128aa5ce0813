package starter

import (
	"cmp"
	"fmt"

	"github.com/weir-stream/weir/internal/codec/protobuf"
	"github.com/weir-stream/weir/internal/component"
)

// profileProtobuf takes the message by which the file reads best. The bytes do not say which it is.
func profileProtobuf(path string, schema []string) (best *Profile, _ error) {
	const mostTried = 50
	names, err := protobuf.MessageNames(schema[0])
	if err != nil {
		return nil, component.Usagef("cannot use %s: %v", schema[0], err)
	}
	failure := component.Usagef("%s has no messages", schema[0])
	for _, name := range names[:min(len(names), mostTried)] {
		settings := "format: protobuf\nmessage: " + scalar(name)
		if len(names) > 1 {
			settings += fmt.Sprintf(" # of the schema's %d, the one that fits the first records best", len(names))
		}
		p, err := profile(path, settings, schema...)
		if err != nil {
			failure = err
		} else if best == nil || cmp.Or(best.unreadable-p.unreadable, p.varied()-best.varied(), len(best.columns)-len(p.columns)) > 0 {
			best = p
		}
	}
	if best == nil {
		return nil, failure
	}
	return best, nil
}

// varied counts the columns that have more than one value, as a field that no record sets does not.
func (p *Profile) varied() (count int) {
	for _, c := range p.columns {
		if len(c.distinct) > 1 {
			count++
		}
	}
	return count
}
