package xlsx

import (
	"bytes"
	"regexp"
	"sync"
)

// totalFormula matches a sum of a range, whose two columns it captures, or the formula that ends a table's column.
var totalFormula = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^=(?:(?:SUM\(|SUBTOTAL\(\d+,)\$?([A-Z]+)\$?\d+:\$?([A-Z]+)\$?\d+|SUBTOTAL\(\d+,[^][]*\[[^][]*\])\)$`)
})

// totalsColumn reports whether a cell's formula adds up other rows of its own column.
func totalsColumn(formula []byte, column int) bool {
	if !bytes.HasPrefix(formula, []byte("=SU")) {
		return false
	}
	found := totalFormula().FindSubmatch(formula)
	if found == nil {
		return false
	}
	isOfTable := found[1] == nil
	return isOfTable || bytes.Equal(found[1], found[2]) && string(found[1]) == columnName(column)
}
