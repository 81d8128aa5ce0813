package js

import (
	"fmt"
	"regexp"
	"strings"
)

// A Path names a value in messages. Its first step is spelled as it is.
type Path []Step

// A Step is a member's name or an item's index.
type Step struct {
	Name    string
	Index   int
	IsIndex bool
}

var identifier = regexp.MustCompile(`^[A-Za-z_$][\w$]*$`)

func (p Path) String() string {
	const longest = 12
	var text strings.Builder
	for i, step := range p {
		switch {
		case i == longest:
			return text.String() + "..."
		case i == 0:
			text.WriteString(step.Name)
		case step.IsIndex:
			fmt.Fprintf(&text, "[%d]", step.Index)
		case identifier.MatchString(step.Name):
			text.WriteString("." + step.Name)
		default:
			fmt.Fprintf(&text, "[%.60q]", step.Name)
		}
	}
	return text.String()
}
