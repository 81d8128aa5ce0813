package pipeline

import (
	"errors"
	"regexp"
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
func ParseYAML(name string, text []byte) (*component.Node, error) {
	top := component.Position{File: name, Line: 1, Column: 1}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), text)
	if err != nil {
		return nil, top.Errorf("%v", err)
	}
	c := converter{file: name, anchors: map[string]ast.Node{}}
	file, err := parser.ParseBytes([]byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))), 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		return nil, c.position(syntax.GetToken()).Errorf("%s%s", syntax.GetMessage(), quotingHint(text, syntax.GetToken()))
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

func quotingHint(text []byte, at *token.Token) string {
	lines := strings.Split(string(text), "\n")
	if at == nil || at.Position.Line < 1 || at.Position.Line > len(lines) {
		return ""
	}
	if line := lines[at.Position.Line-1]; strings.ContainsAny(line, "?($%*") {
		return "; put an expression or ${env:...} that holds : , [ ] { or } in quotes"
	}
	return ""
}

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
	if c.nodes++; c.nodes > maxNodes {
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
