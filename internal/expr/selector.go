package expr

import (
	"github.com/expr-lang/expr/ast"

	"github.com/weir-stream/weir/internal/record"
)

// A Selector tests runs of records. It takes each part of an `and` for the whole run in turn,
// since the processor cannot guess whether the next part will be needed. It serves one goroutine.
type Selector struct {
	whole   condition
	parts   []record.Sieve
	passing []*record.Record
}

// NewSelector returns a selector for a condition.
func (e *Expr) NewSelector() *Selector {
	s := &Selector{whole: e.holds}
	for _, node := range conjunctsOf(e.root) {
		s.parts = append(s.parts, record.Sieve{Field: e.soleOperand(node), Test: e.asCondition(node)})
	}
	return s
}

func conjunctsOf(node ast.Node) []ast.Node {
	if n, ok := node.(*ast.BinaryNode); ok && (n.Operator == "&&" || n.Operator == "and") {
		return append(conjunctsOf(n.Left), conjunctsOf(n.Right)...)
	}
	return []ast.Node{node}
}

// soleOperand returns the field that a condition only compares with literals, or nil.
func (c *compiler) soleOperand(node ast.Node) *record.Field {
	switch n := node.(type) {
	case *ast.UnaryNode:
		return c.soleOperand(n.Node)
	case *ast.BinaryNode:
		if allLiteral([]ast.Node{n.Right}) {
			return c.terms[n.Left].field
		}
		left, right := c.soleOperand(n.Left), c.soleOperand(n.Right)
		if left != nil && right != nil && left.Name() == right.Name() && left.IsPath() == right.IsPath() {
			return left
		}
	}
	return nil
}

// Select tests records up to the first that fails, and counts them. Those that pass are valid until the next call.
func (s *Selector) Select(records []*record.Record) (passing []*record.Record, tested int) {
	s.passing = append(s.passing[:0], records...)
	for i := range s.parts {
		kept, err := s.parts[i].Sift(s.passing)
		if err != nil {
			return s.Select(records[:s.firstFailure(records)])
		}
		s.passing = s.passing[:kept]
	}
	return s.passing, len(records)
}

func (s *Selector) firstFailure(records []*record.Record) int {
	for i, r := range records {
		if _, err := s.whole(r); err != nil {
			return i
		}
	}
	return 0
}
