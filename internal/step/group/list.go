package group

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-stream/weir/internal/component"
)

// A list is the groups, in order. An empty one allows any name.
type list struct {
	names []string
	// expected is the number of records that all groups together are said to hold.
	expected int64
}

func numbered(index int) string { return fmt.Sprintf("%02d", index) }

// find takes a name or, failing that, a number. No text is the first group.
func (l *list) find(text string) (name string, found bool) {
	switch {
	case len(l.names) == 0 && text == "":
		return numbered(0), true
	case len(l.names) == 0 || slices.Contains(l.names, text):
		return text, true
	case text == "":
		return l.names[0], true
	}
	if n, err := strconv.ParseUint(text, 10, 8); err == nil && len(text) <= 2 && int(n) < len(l.names) {
		return l.names[n], true
	}
	return "", false
}

func (l *list) fallback() string {
	if slices.Contains(l.names, "default") {
		return "default"
	}
	name, _ := l.find("")
	return name
}

func (l *list) String() string {
	const shown = 10
	text := strings.Join(l.names[:min(len(l.names), shown)], ", ")
	if len(l.names) > shown {
		text += "..."
	}
	return fmt.Sprintf("%s (00 to %s)", text, numbered(min(len(l.names)-1, 99)))
}

func loadList(n *component.Node, b *component.Build) (*list, error) {
	l := new(list)
	switch {
	case n == nil || b.Inspecting:
		return l, nil
	case n.Kind == component.ScalarNode:
		path := b.Path(n.Text)
		b.Files.Reads(path, n.At)
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, n.At.Errorf("cannot read the groups: %v; `groups` takes the path of a groups.cfg, or a list such as [north, south]", err)
		}
		return parseList(path, string(text))
	case n.Kind != component.ListNode || len(n.Items) == 0:
		return nil, n.At.Errorf("`groups` takes a list such as [north, south], or the path of a groups.cfg")
	}
	for _, item := range n.Items {
		if item.Kind != component.ScalarNode || item.Text == "" || slices.Contains(l.names, item.Text) {
			return nil, item.At.Errorf("each group needs a name of its own")
		}
		l.names = append(l.names, item.Text)
	}
	return l, nil
}

// groupLine is: a name, quoted or not; chains, which the folder input sets; expected records.
var groupLine = regexp.MustCompile(`^(?:"([^"]*)"|([^",;\t#]*?))\s*(?:[,;\t]\s*"?(\d*)"?\s*(?:[,;\t]\s*"?(\d*)"?)?)?[,;\s]*(?:#.*)?$`)

var lineEnd = regexp.MustCompile(`\r\n?|\n`)

func parseList(path, text string) (*list, error) {
	l, titleLine := new(list), 0
	for i, line := range lineEnd.Split(strings.TrimPrefix(text, "\ufeff"), -1) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		match := groupLine.FindStringSubmatch(line)
		if match == nil {
			return nil, component.Usagef(`%s:%d: write a group as its name, chains and expected records, such as "north",4,24000000`, path, i+1)
		}
		// A title taken for the first group would shift the numbers of all the others.
		switch hasCounts := match[3]+match[4] != ""; {
		case !hasCounts && match[2] != "" && len(l.names) == 0:
			titleLine = i + 1
		case hasCounts && titleLine > 0:
			return nil, component.Usagef("%s:%d: this could be a title or a group; start it with #, or put its name in quotes", path, titleLine)
		}
		// Where groups are chosen by number, their names may be placeholders.
		name := match[1] + match[2]
		if name == "" || slices.Contains(l.names, name) {
			name = numbered(len(l.names))
		}
		if slices.Contains(l.names, name) {
			return nil, component.Usagef("%s:%d: the group %s is listed twice", path, i+1, name)
		}
		expected, _ := strconv.ParseUint(match[4], 10, 40) // none is 0, and too many is the most that fits
		l.names, l.expected = append(l.names, name), l.expected+int64(expected)
	}
	if len(l.names) == 0 {
		return nil, component.Usagef("%s lists no group", path)
	}
	return l, nil
}
