package draft

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// YAML spells a pipeline so that reading it back gives the same tree. A YAML
// library's encoder would respell numbers and lose which scalars were quoted.
func YAML(root *Node) string {
	var out strings.Builder
	writeBlock(&out, root, "", "")
	return out.String()
}

const lineWidth = 100

// writeBlock writes a map or list, an entry a line. The first line starts with lead, and the rest with indent.
func writeBlock(out *strings.Builder, n *Node, lead, indent string) {
	for _, item := range n.Items {
		if len(item.Entries) > 0 {
			writeBlock(out, item, lead+"- ", indent+"  ")
		} else {
			out.WriteString(lead + "- " + inline(item, false) + "\n")
		}
		lead = indent
	}
	for _, e := range n.Entries {
		start := lead + scalar(e.Name, false, true) + ":"
		line := start + " " + inline(e.Value, false)
		isSection := indent == "" && e.Value.Kind == component.ListNode
		switch text := e.Value.Text; {
		case len(e.Value.Entries)+len(e.Value.Items) > 0 && (isSection || len(line) > lineWidth):
			out.WriteString(start + "\n")
			writeBlock(out, e.Value, indent+"  ", indent+"  ")
		case paragraph.MatchString(text):
			out.WriteString(start + " |-\n" + indent + "  " + strings.ReplaceAll(text, "\n", "\n"+indent+"  ") + "\n")
		default:
			out.WriteString(line + "\n")
		}
		lead = indent
	}
}

func inline(n *Node, nested bool) string {
	switch n.Kind {
	case component.ScalarNode:
		return scalar(n.Text, n.Quoted, nested)
	case component.ListNode:
		return "[" + strings.Join(Each(n.Items, func(item *Node) string { return inline(item, true) }), ", ") + "]"
	case component.MapNode:
		return "{" + strings.Join(Each(n.Entries, func(e component.Entry[*Node]) string {
			return scalar(e.Name, false, true) + ": " + inline(e.Value, true)
		}), ", ") + "}"
	}
	return "null"
}

var (
	word      = regexp.MustCompile(`^[A-Za-z0-9_$/](?:[\w$/.+ -]*[\w$/.])?$`)
	sentence  = regexp.MustCompile(`^[A-Za-z_$][\w$/.+*=<>!&|(),"\[\] -]*[\w)"\]]$`)
	printable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[ -~\pL\pN]*$`) })
	paragraph = regexp.MustCompile(`^[!-~](?:[ -~]*[!-~])?(?:\n[ -~]*[!-~])+$`)
)

// scalar quotes text unless it is sure to be read back as itself. Inside brackets, fewer characters are safe.
func scalar(text string, isText, nested bool) string {
	isLiteral := record.IsNumber([]byte(text)) || text == "true" || text == "false"
	isPlain := (word.MatchString(text) || !nested && sentence.MatchString(text)) && !strings.Contains(text, " -") && !strings.EqualFold(text, "null")
	switch {
	case isLiteral && !isText, !isLiteral && isPlain:
		return text
	case printable().MatchString(text):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return strconv.Quote(text)
}
