package asn1

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/codec/asn1/schema"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A Suggestion is the settings that suit a file.
type Suggestion struct {
	Type, Records string
	IsFramed      bool
}

// Suggest finds, in the modules at some paths, the type that best describes the start of a file.
func Suggest(modules []string, start []byte) (best Suggestion, _ error) {
	var paths []component.Text
	for _, path := range modules {
		paths = append(paths, component.Text{Value: path})
	}
	library, err := load(paths, component.Build{})
	if err != nil {
		return best, err
	}
	best.IsFramed = looksFramed(start)
	values := firstValues(start, best.IsFramed)
	if len(values) == 0 {
		return best, errors.New("it does not start with a value in BER")
	}
	var bestFit fit
	var firstProblem error
	for _, name := range library.QualifiedTypeNames() {
		root, err := compileNamed(library, name)
		if err != nil {
			firstProblem = cmp.Or(firstProblem, err)
			continue
		}
		if f := fitOf(root, values); f.score > bestFit.score {
			bestFit, best.Type, best.Records = f, name, f.records(values)
		}
	}
	if best.Type == "" {
		return best, errors.Join(errors.New("no type in the modules fits it"), firstProblem)
	}
	_, bare, _ := strings.Cut(best.Type, ".")
	if _, err := library.Compile(bare); err == nil {
		best.Type = bare
	}
	return best, nil
}

func compileNamed(library *schema.Library, name string) (*node, error) {
	t, err := library.Compile(name)
	if err != nil {
		return nil, err
	}
	root, _, err := compile(t, nil)
	return root, err
}

// firstValues returns those that start a file, of which the last may be cut short.
func firstValues(data []byte, isFramed bool) (values [][]byte) {
	const enough, shortestRecordHeader = 20, 4
	if isFramed {
		file, _ := readFileHeader(data, 0)
		data = data[min(int(file.size), len(data)):]
	}
	for len(values) < enough {
		if isFramed && len(data) > shortestRecordHeader {
			size, _, _ := recordHeader(data)
			data = data[size:]
		}
		for !isFramed && len(data) > 0 && (data[0] == 0 || data[0] == 0xff && len(values) > 0) {
			data = data[1:]
		}
		value, _, ok := firstValue(data)
		if !ok {
			break
		}
		values, data = append(values, value), data[len(value):]
	}
	return values
}

// firstValue returns as much of it as there is.
func firstValue(data []byte) (value []byte, h header, ok bool) {
	h, err := readHeader(data)
	if err != nil || h.tag == endOfContents {
		return nil, h, false
	}
	if size, err := h.extent(data); err == nil && size < len(data) {
		data = data[:size]
	}
	return data, h, true
}

// A fit is how well a type describes some values.
type fit struct {
	// score counts the tags that the type has, less those that it lacks.
	score, visited int
	path           []string
	// list is the path of the largest list that is in no other.
	list     string
	listSize int
	inList   bool
}

func fitOf(root *node, values [][]byte) (f fit) {
	for _, value := range values {
		f.visited = 0
		f.add(root, value, 0)
	}
	return f
}

// records takes a file of one value, which is mostly a list, for a batch.
func (f *fit) records(values [][]byte) string {
	if len(values) == 1 && 2*f.listSize > len(values[0]) {
		return f.list
	}
	return ""
}

func (f *fit) add(n *node, value []byte, depth int) {
	const enough = 2000
	h, _ := readHeader(value) // firstValue has read it
	f.visited++
	switch {
	case f.visited > enough || depth > record.MaxDepth || n.shape == openShape:
	case !n.accepts(h.tag) || n.shape != choiceShape && h.constructed != (n.spell == nil):
		f.score--
	case n.shape == choiceShape:
		f.score++
		f.addMember(n.find(h.tag, 0), value, depth)
	case n.spell != nil || n.shape == opaqueShape:
		f.score++
	default:
		f.score++
		f.addContents(n, value[h.size:], depth+1)
	}
}

func (f *fit) addMember(m *member, value []byte, depth int) {
	f.path = append(f.path, m.name)
	f.add(m.node, value, depth+1)
	f.path = f.path[:len(f.path)-1]
}

func (f *fit) addContents(n *node, data []byte, depth int) {
	if n.shape == listShape && !f.inList {
		if len(data) > f.listSize {
			f.list, f.listSize = strings.Join(f.path, "."), len(data)
		}
		f.inList = true
		defer func() { f.inList = false }()
	}
	var found []*member
	for value, h, ok := firstValue(data); ok; value, h, ok = firstValue(data) {
		data = data[len(value):]
		if n.shape != objectShape {
			f.add(n.inner, value, depth)
		} else if m := n.find(h.tag, nextAfter(found)); m == nil {
			f.score--
		} else {
			found = append(found, m)
			f.addMember(m, value, depth)
		}
	}
	if n.shape == objectShape && slices.ContainsFunc(n.expected, func(m *member) bool { return m.required && !slices.Contains(found, m) }) {
		f.score--
	}
}

func nextAfter(found []*member) int {
	if len(found) == 0 {
		return 0
	}
	return found[len(found)-1].index + 1
}
