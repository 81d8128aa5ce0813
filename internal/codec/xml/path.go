package xml

import "strings"

// A path is local names, each after a dot. A name may have dots too, so a path is only ever compared with real names.
type path string

// pathOf takes names parted by dots or slashes, with or without prefixes.
func pathOf(text string) (p path) {
	for name := range strings.FieldsFuncSeq(strings.TrimPrefix(text, "$"), func(c rune) bool { return c == '.' || c == '/' }) {
		p += path("." + strings.Trim(name[strings.LastIndexByte(name, ':')+1:], "@[]"))
	}
	return p
}

func (p path) String() string { return strings.TrimPrefix(string(p), ".") }

// cutLast removes the name with which the path ends.
func (p path) cutLast(name []byte) (path, bool) {
	dot := len(p) - len(name) - 1
	if dot < 0 || p[dot] != '.' || string(p[dot+1:]) != string(name) {
		return p, false
	}
	return p[:dot], true
}

// cutFirst removes the name with which the path starts.
func (p path) cutFirst(name []byte) (path, bool) {
	end := len(name) + 1
	if end > len(p) || string(p[1:end]) != string(name) || end < len(p) && p[end] != '.' {
		return p, false
	}
	return p[end:], true
}

// ends reports whether the path is the end of that of some nested elements.
func (p path) ends(names [][]byte) bool {
	for i, matches := len(names)-1, true; p != "" && matches && i >= 0; i-- {
		p, matches = p.cutLast(names[i])
	}
	return p == ""
}

// below returns what is left of the path inside some nested elements, of which it may leave out the root.
func (p path) below(names [][]byte) (_ path, leadsThere bool) {
	p, _ = p.cutFirst(names[0])
	for _, name := range names[1:] {
		if p, leadsThere = p.cutFirst(name); !leadsThere {
			return p, false
		}
	}
	return p, true
}
