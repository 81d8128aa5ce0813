package pipeline

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weir-stream/weir/internal/component"
)

// maxNodes bounds what a small file can expand to through aliases.
const maxNodes = 200_000

// ParseYAML reads a YAML or JSON file, keeping the position of everything in it.
func ParseYAML(name string, raw []byte) (*component.Node, error) {
	top := component.Position{File: name, Line: 1, Column: 1}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	if err != nil {
		return nil, top.Errorf("%v", err)
	}
	c := converter{file: name, anchors: map[string]ast.Node{}}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded))
	if endsInTag.MatchString(text[strings.LastIndexByte(text, '\n')+1:]) {
		text += "\n" // the parser would drop it, and `paid: !due` would be null
	}
	file, err := parser.ParseBytes([]byte(text), 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		return nil, c.position(syntax.GetToken()).Errorf("%s", explainSyntax(text, syntax))
	} else if err != nil {
		return nil, top.Errorf("%v", err)
	}
	root := &component.Node{At: top}
	for _, doc := range file.Docs {
		if _, isDirective := doc.Body.(*ast.DirectiveNode); doc.Body == nil || isDirective {
			continue
		}
		if root.Kind != component.NullNode {
			return nil, c.position(doc.Body.GetToken()).Errorf("a file holds one pipeline; remove the --- above")
		}
		if root, err = c.convert(doc.Body); err != nil {
			return nil, err
		}
	}
	return root, nil
}

var (
	// leadOf matches a line's spaces, and then any dashes of lists.
	leadOf     = regexp.MustCompile(`^( *)((?:- +)*)`)
	entryStart = regexp.MustCompile(`^ *(- |[\]}]|("[^"]*"|'[^']*'|[^\s(){}=;]+) *:( |$))`)
)

// isUnderIndented reports whether a line steps back, and is either no entry or in line with none above it.
func isUnderIndented(line string, above []string) bool {
	indent, stepsBack := len(leadOf.FindStringSubmatch(line)[1]), false
	for _, earlier := range slices.Backward(above) {
		lead := leadOf.FindStringSubmatch(earlier)
		switch text := strings.TrimSpace(earlier); {
		case text == "" || text[0] == '#':
		case len(lead[1]) > indent:
			stepsBack = true
		default:
			isInLine := len(lead[1]) == indent || len(lead[0]) == indent
			isSibling := isInLine && entryStart.MatchString(line)
			return stepsBack && !isSibling
		}
	}
	return false
}

// explainSyntax adds to the parser's message what the usual cause of it needs.
func explainSyntax(text string, syntax yaml.Error) string {
	message, line, above := syntax.GetMessage(), "", []string(nil)
	if at, lines := syntax.GetToken(), strings.Split(text, "\n"); at != nil && at.Position.Line >= 1 && at.Position.Line <= len(lines) {
		line, above = lines[at.Position.Line-1], lines[:at.Position.Line-1]
	}
	switch {
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		return "YAML cannot be indented with tabs; use spaces"
	case isUnderIndented(line, above):
		return "this line is indented less than the one above it, and belongs to nothing there; indent it like its neighbours"
	case strings.Contains(message, "escape"):
		return message + "; put text that has backslashes in single quotes"
	case strings.Contains(message, "tag character"):
		return "text that starts with ! must be in quotes"
	case strings.Contains(line, ": %"):
		return "text that starts with % must be in quotes"
	case placeholder.MatchString(line):
		return message + "; put a path or ${env:...} that has { and } in quotes"
	case strings.ContainsAny(line, "?($%*"):
		return message + "; put an expression that holds : , [ ] { or } in quotes"
	case strings.Contains(message, "not allowed in this context"):
		return message + "; check that this line is indented like its neighbours"
	}
	return message
}

var endsInTag = regexp.MustCompile(`!\S*$`)

var placeholder = regexp.MustCompile(`\{(env:)?[\w.]+\}`)

type converter struct {
	file    string
	anchors map[string]ast.Node
	nodes   int
}

func (c *converter) position(t *token.Token) component.Position {
	if t == nil {
		return component.Position{File: c.file, Line: 1, Column: 1}
	}
	return component.Position{File: c.file, Line: t.Position.Line, Column: t.Position.Column}
}

func (c *converter) convert(node ast.Node) (*component.Node, error) {
	at := c.position(node.GetToken())
	c.nodes++
	if c.nodes > maxNodes {
		return nil, at.Errorf("the pipeline has over %d values", maxNodes)
	}
	switch n := node.(type) {
	case *ast.NullNode, *ast.CommentGroupNode:
		return &component.Node{At: at}, nil
	case *ast.StringNode:
		quoted := n.Token.Type == token.SingleQuoteType || n.Token.Type == token.DoubleQuoteType
		return &component.Node{Kind: component.ScalarNode, At: at, Text: n.Value, Quoted: quoted}, nil
	case *ast.LiteralNode:
		// A block's text starts on the line after its | or >.
		at = component.Position{File: c.file, Line: at.Line + 1, Column: 1}
		return &component.Node{Kind: component.ScalarNode, At: at, Text: n.Value.Value, Quoted: true}, nil
	case *ast.SequenceNode:
		list := &component.Node{Kind: component.ListNode, At: at}
		for _, value := range n.Values {
			item, err := c.convert(value)
			if err != nil {
				return nil, err
			}
			list.Items = append(list.Items, item)
		}
		return list, nil
	case *ast.MappingNode:
		return c.convertMap(at, n.Values)
	case *ast.MappingValueNode:
		return c.convertMap(at, []*ast.MappingValueNode{n})
	case *ast.AnchorNode:
		converted, err := c.convert(n.Value)
		c.anchors[n.Name.GetToken().Value] = n.Value
		return converted, err
	case *ast.AliasNode:
		if target := c.anchors[n.Value.GetToken().Value]; target != nil {
			return c.convert(target)
		}
		return nil, at.Errorf("there is no anchor &%s above; put text that starts with * in quotes", n.Value.GetToken().Value)
	case *ast.TagNode:
		return nil, at.Errorf("text that starts with ! must be in quotes")
	case ast.ScalarNode:
		return component.Scalar(node.GetToken().Value, at), nil
	}
	return nil, at.Errorf("this YAML is not supported; put it in quotes if it is text")
}

// bareKind matches what may stand in braces with no value, as in {from: hourly, stdout}.
var bareKind = regexp.MustCompile(`^[a-z_]+$`)

func (c *converter) convertMap(at component.Position, pairs []*ast.MappingValueNode) (*component.Node, error) {
	result := &component.Node{Kind: component.MapNode, At: at}
	var inherited component.Map[*component.Node]
	for i, pair := range pairs {
		value, err := c.convert(pair.Value)
		if err != nil {
			return nil, err
		}
		if pair.Key.IsMergeKey() {
			for _, base := range value.List() {
				inherited = append(inherited, base.Entries...)
			}
			continue
		}
		key := pair.Key.GetToken()
		// Inside braces a comma ends a value, so {cost: kwh * 0,31} would have a cost of 0 and a field named 31.
		if i > 0 && pair.Start.Type != token.MappingValueType && !bareKind.MatchString(key.Value) {
			return nil, c.position(key).Errorf("the comma before %s ends the value; inside {...}, put an expression that has a comma in quotes, and write decimals with a point", key.Value)
		}
		if i == 0 {
			result.At = c.position(key)
		}
		result.Entries = append(result.Entries, component.Entry[*component.Node]{Name: key.Value, At: c.position(key), Value: value})
	}
	for _, entry := range inherited {
		if result.Get(entry.Name) == nil {
			result.Entries = append(result.Entries, entry)
		}
	}
	return result, nil
}
