package value

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// A path names a value in messages. Its first step is spelled as it is.
type path []step

// A step is a member's name or an item's index.
type step struct {
	name    string
	index   int
	isIndex bool
}

var identifier = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z_$][\w$]*$`) })

func (p path) String() string {
	const longest = 12
	var text strings.Builder
	for i, s := range p {
		switch {
		case i == longest:
			return text.String() + "..."
		case i == 0:
			text.WriteString(s.name)
		case s.isIndex:
			fmt.Fprintf(&text, "[%d]", s.index)
		case identifier().MatchString(s.name):
			text.WriteString("." + s.name)
		default:
			fmt.Fprintf(&text, "[%.60q]", s.name)
		}
	}
	return text.String()
}
