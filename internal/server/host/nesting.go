package host

import (
	"math"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
)

// parse refuses a source whose size or depth could exhaust a parser's stack or the memory. The server parses what passes, to show it.
func parse(name, source string) (*component.Node, error) {
	const largest, deepest, longest = 256 << 10, 500, 1 << 10
	if len(source) > largest {
		return nil, component.Usagef("a pipeline on a server is up to %d KiB; put long scripts and tables in files under the root", largest>>10)
	}
	depth := 0
	for _, c := range source {
		switch c {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth = max(depth-1, 0)
		}
		if depth > deepest {
			return nil, component.Usagef("the pipeline's brackets are nested over %d deep", deepest)
		}
	}
	if longestPath(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source)) > longest {
		return nil, component.Usagef("the pipeline's settings are nested too deep, or their names are too long")
	}
	return pipeline.ParseYAML(name, []byte(source))
}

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
