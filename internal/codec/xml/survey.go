package xml

import (
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/codec/xml/markup"
	"github.com/weir-stream/weir/internal/record"
)

// surveySize is how much of a file is looked at.
const surveySize = 1 << 20

// A branch is the elements that have one path.
type branch struct {
	name     string
	parent   *branch
	children map[string]*branch
	// size is the bytes of them all.
	count, size int
	// repeats says that a parent has had several. It is known from lastParent, the parent's count when the last came.
	repeats    bool
	lastParent int
	// hasMembers says that one has had children, or several attributes.
	hasMembers bool
}

// branchesOf returns those in the start of a file, in order of appearance.
func branchesOf(text []byte) (branches []*branch) {
	current, depth := new(branch), 0
	for t := markup.Next(text); t.Kind != markup.Short && depth < record.MaxDepth; t = markup.Next(text) {
		text = text[len(t.Raw):]
		if t.Opens() {
			child := current.child(string(t.Local()))
			if child.count == 0 {
				branches = append(branches, child)
			}
			attributes, _ := t.AppendAttributes(nil) // a slip is reported when the file is read
			child.repeats = child.repeats || child.count > 0 && child.lastParent == current.count
			child.count, child.lastParent = child.count+1, current.count
			child.hasMembers, current.hasMembers = child.hasMembers || len(attributes) > 1, true
			current, depth = child, depth+1
		}
		current.size += len(t.Raw)
		if (t.Kind == markup.End || t.Kind == markup.Empty) && depth > 0 {
			current, depth = current.parent, depth-1
		}
	}
	for _, p := range slices.Backward(branches) {
		p.parent.size += p.size
	}
	return branches
}

func (p *branch) child(name string) *branch {
	if p.children == nil {
		p.children = map[string]*branch{}
	}
	if p.children[name] == nil {
		p.children[name] = &branch{name: name, parent: p}
	}
	return p.children[name]
}

func (p *branch) isInside(holder *branch) bool {
	return p.parent != nil && (p.parent == holder || p.parent.isInside(holder))
}

// isLikelierThan compares a branch with an earlier one, as that of the records.
func (p *branch) isLikelierThan(other *branch) bool {
	// An element inside a record, such as a phase, may be commoner than the record, but seldom by this much.
	const clearlyCommoner = 5
	switch {
	case !p.repeats:
		return false
	case !other.repeats:
		return p.hasMembers || 2*p.size > other.size
	case p.isInside(other):
		return p.hasMembers && p.count >= clearlyCommoner*other.count && 2*p.size > other.size
	}
	return p.size > other.size
}

// survey suggests the settings for a file that starts with text.
func survey(text []byte) *NoRecordsError {
	branches := branchesOf(text)
	if len(branches) == 0 {
		return &NoRecordsError{Records: "NAME"}
	}
	best := branches[0]
	for _, p := range branches[1:] {
		if p.isLikelierThan(best) {
			best = p
		}
	}
	advice := &NoRecordsError{Records: best.name}
	for _, p := range branches {
		if p.name == best.name && p != best {
			advice.Records = strings.TrimPrefix(best.parent.name+"."+best.name, ".")
		}
		if p.repeats && p.isInside(best) && !slices.Contains(advice.Lists, p.name) {
			advice.Lists = append(advice.Lists, p.name)
		}
	}
	return advice
}
