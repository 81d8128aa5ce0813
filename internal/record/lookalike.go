package record

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// A field that no record has is either optional or a mistake. To tell which, each field keeps
// the name most like its own among those that records have and the pipeline does not use.
// Decoders show the schema each such name once, so records cost nothing.

// A Likeness is how closely one name resembles another.
type Likeness uint8

// The likenesses, in rising order.
const (
	Unlike Likeness = iota
	// Misspelt is a letter more, less, changed or out of place.
	Misspelt
	// Subtracted is a name with hyphens, whose words the pipeline took for fields.
	Subtracted
	// Respelt differs only in letter case and punctuation.
	Respelt
	// Unquoted is no name, but text that the field was compared with.
	Unquoted
)

// FoldName leaves only a name's letters, in lower case, digits and dollar signs.
func FoldName(name string) string { return string(appendFolded(nil, []byte(name))) }

func appendFolded(dst, name []byte) []byte {
	for _, r := range string(name) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '$' {
			dst = utf8.AppendRune(dst, unicode.ToLower(r))
		}
	}
	return dst
}

// LikenessOf compares two different names.
func LikenessOf(a, b string) Likeness { return compareFolded(FoldName(a), []byte(FoldName(b))) }

func compareFolded(a string, folded []byte) Likeness {
	longer := max(len(a), len(folded))
	switch shorter := min(len(a), len(folded)); {
	case shorter == 0 || longer-shorter > 2:
		return Unlike
	case a == string(folded):
		return Respelt
	case longer < 3 || a[0] != folded[0]: // as rx and tx, or date and rate
		return Unlike
	}
	var surplus [256]int8
	for i := range len(a) {
		surplus[a[i]]++
	}
	for _, c := range folded {
		surplus[c]--
	}
	unshared := 0
	for c, n := range surplus {
		if n != 0 && c >= '0' && c <= '9' { // as phase1 and phase2
			return Unlike
		}
		unshared += int(max(n, -n))
	}
	const lettersPerSlip = 5
	if edits := levenshtein.ComputeDistance(a, string(folded)); edits == 1 && longer > 3 || edits == 2 && unshared <= longer/lettersPerSlip {
		return Misspelt
	}
	return Unlike
}

// A lookalike is a name that records have, where it could be meant for a field.
type lookalike struct {
	// depth is how many parts of the field's path lead to it.
	depth    int
	likeness Likeness
	name     string
}

// lookalikes is what a field has learnt from the records that lack it.
type lookalikes struct {
	// folded is the field's whole name, and foldedParts are the names in its path.
	folded      string
	foldedParts []string
	// reached is the most parts of the path that any record had, and table the last one whose columns were shown.
	reached atomic.Int32
	table   atomic.Pointer[Table]

	mutex sync.Mutex
	best  lookalike
}

func (l *lookalikes) prepare(f *Field) {
	l.folded, l.foldedParts = FoldName(f.name), nil
	for _, part := range f.path {
		l.foldedParts = append(l.foldedParts, FoldName(part.name))
	}
}

// offer keeps the same one whatever the order of the offers.
func (l *lookalikes) offer(candidate lookalike) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if cmp.Or(candidate.depth-l.best.depth, int(candidate.likeness)-int(l.best.likeness), strings.Compare(l.best.name, candidate.name)) > 0 {
		l.best = candidate
	}
}

// Lookalike returns the name, as a pipeline would spell it, that records had and that this field most resembles.
func (f *Field) Lookalike() (name string, likeness Likeness) {
	l := &f.lookalikes
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.best.depth < int(l.reached.Load()) {
		return "", Unlike
	}
	return l.best.name, l.best.likeness
}

// CompareText notes a value that the field was tested against, if that is the field's own name.
func (f *Field) CompareText(v Value) {
	if f.history.Load() != found && v.Kind() == KindText && string(v.Bytes()) == f.name {
		f.lookalikes.offer(lookalike{len(f.path), Unquoted, strconv.Quote(f.name)})
	}
}

// longestLookalike bounds the work that a name in a record can cause.
const longestLookalike = 120

// Meet returns the slot of a top-level name that records have, or -1. A decoder
// calls it for each name that is new to it, even if it then skips the values.
func (s *Schema) Meet(name []byte) (slot int) {
	slot = s.slotOf(name)
	if slot < 0 && len(name) <= longestLookalike && !s.made[string(name)] {
		s.compareUnused(name)
	}
	return slot
}

func (s *Schema) compareUnused(name []byte) {
	folded := appendFolded(make([]byte, 0, longestLookalike), name)
	var words []string
	if slices.Contains(name, '-') {
		words = s.subtractedWords(string(name))
	}
	for _, f := range s.fields {
		if !f.InPayload() || f.history.Load() == found {
			continue
		}
		l := &f.lookalikes
		likeness := compareFolded(l.folded, folded)
		if slices.Contains(words, l.folded) {
			likeness = max(likeness, Subtracted)
		}
		if likeness != Unlike {
			l.offer(lookalike{len(f.path), likeness, QuoteField(string(name))})
		} else if f.path != nil {
			f.compareMember(0, name, folded)
		}
	}
}

// subtractedWords returns the folded words of a name with hyphens, if each is a field or a number.
func (s *Schema) subtractedWords(name string) (words []string) {
	for word := range strings.SplitSeq(name, "-") {
		if !IsNumber([]byte(word)) && !slices.ContainsFunc(s.names, func(used string) bool { return strings.EqualFold(used, word) }) {
			return nil
		}
		words = append(words, FoldName(word))
	}
	return words
}

// lookAround shows a field the names that stand in its place in a record, where no scanner has.
func (f *Field) lookAround(r *Record) {
	if _, table := r.Row(); table != nil && f.lookalikes.table.Load() != table {
		f.lookalikes.table.Store(table)
		for _, name := range table.names {
			f.schema.Meet([]byte(name))
		}
	}
	if f.rootSlot < 0 || r.spans[f.rootSlot] == 0 {
		return
	}
	parent, depth := r.at(r.spans[f.rootSlot]), 1
	for ; depth < len(f.path)-1; depth++ {
		child := descend(parent, f.path[depth:depth+1])
		if !child.Exists() {
			break
		}
		parent = child
	}
	for reached := &f.lookalikes.reached; ; {
		if known := reached.Load(); known >= int32(depth) || reached.CompareAndSwap(known, int32(depth)) {
			break
		}
	}
	folded := make([]byte, 0, longestLookalike)
	for name := range parent.Members() {
		if text := name.Bytes(); len(text) <= longestLookalike {
			f.compareMember(depth, text, appendFolded(folded, text))
		}
	}
}

// compareMember compares a member's name with one part of the field's path.
func (f *Field) compareMember(depth int, name, folded []byte) {
	likeness := compareFolded(f.lookalikes.foldedParts[depth], folded)
	if likeness == Unlike {
		return
	}
	path := slices.Clone(f.path)
	path[depth].name = string(name)
	isUsed := slices.ContainsFunc(f.schema.fields, func(other *Field) bool {
		return len(other.path) > depth && slices.Equal(other.path[:depth+1], path[:depth+1])
	})
	if !isUsed {
		f.lookalikes.offer(lookalike{depth, likeness, spellPath(path)})
	}
}

func spellPath(path []pathPart) (text string) {
	for i, part := range path {
		switch {
		case part.name == "":
			text += "[" + strconv.Itoa(part.index) + "]"
		case i == 0:
			text = QuoteField(part.name)
		case isWord(part.name):
			text += "." + part.name
		default:
			text += "[" + strconv.Quote(part.name) + "]"
		}
	}
	return text
}

// QuoteField spells a top-level name so that both settings and expressions take it for that field.
func QuoteField(name string) string {
	if isWord(name) {
		return name
	}
	return "$env[" + strconv.Quote(name) + "]"
}

func isWord(name string) bool {
	for i, r := range name {
		if r != '_' && !unicode.IsLetter(r) && (i == 0 || !unicode.IsDigit(r)) {
			return false
		}
	}
	return name != ""
}
