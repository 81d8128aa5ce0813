package fleet

import (
	"math"
	"slices"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
)

// longestPath estimates the longest path of names and list positions in some YAML. The
// parser spells out every node's path, so deep lists or long names take it gigabytes.
func longestPath(source string) (longest int) {
	// A level is an open list or name. Its indent is that of a bracket if it is one.
	type level struct{ indent, path int }
	const bracket, inBrackets, step = -1, math.MaxInt, 4
	levels, brackets := []level{{indent: bracket}}, 0
	open := func(indent, size int) {
		for indent != bracket && levels[len(levels)-1].indent >= indent {
			levels = levels[:len(levels)-1]
		}
		path := levels[len(levels)-1].path + size + step
		levels, longest = append(levels, level{indent, path}), max(longest, path)
	}
	for _, t := range lexer.Tokenize(source) {
		// A list may be indented no further than its name.
		indent := 2 * t.Position.Column
		switch {
		case t.Type == token.SequenceStartType, t.Type == token.MappingStartType:
			brackets++
			open(bracket, 0)
		case (t.Type == token.SequenceEndType || t.Type == token.MappingEndType) && brackets > 0:
			brackets--
			for i, l := range slices.Backward(levels) {
				if l.indent == bracket {
					levels = levels[:i]
					break
				}
			}
		case t.Type == token.SequenceEntryType, t.Type == token.MappingKeyType:
			open(indent+1, 0)
		case t.NextType() == token.MappingValueType && brackets > 0:
			open(inBrackets, len(t.Value))
		case t.NextType() == token.MappingValueType:
			open(indent, len(t.Value))
		}
	}
	return longest
}
