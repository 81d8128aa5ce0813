package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// The audit keeps the books of the files being read, and closes each with the
// rows that go to `statistics`. Open books are part of every commit, so the
// figures are exact for a file that spans commits and crashes.
type audit struct {
	turn *turn
	// books are in order of opening, which for one input is the order of its records.
	books []*book
}

const auditNote = "audit"

// A book is one file's account so far.
type book struct {
	Input string `json:"input"`
	// File is its FilePart.Key, and Source its path in the latest run.
	File   string `json:"file"`
	Source string `json:"source"`
	// Unsettled counts the records that have been decoded and not yet followed to their end.
	Unsettled int64 `json:"unsettled,omitempty"`
	// Facts is set once the file has ended.
	Facts  json.RawMessage    `json:"facts,omitempty"`
	Groups map[string]*totals `json:"groups"`
	// lastTick is that of its last record in the batch that is being entered, or 0.
	lastTick int32
}

// totals counts records by outcome.
type totals [outcomes]int64

type outcome uint8

const (
	accepted outcome = iota
	rejected
	duplicate
	filtered
	outcomes
)

var outcomeNames = [outcomes]string{"accepted", "rejected", "duplicate", "filtered"}

func (t *totals) sum() int64 { return t[accepted] + t[rejected] + t[duplicate] + t[filtered] }

// openAudit returns nil for a pipeline that wants no statistics.
func openAudit(e *Engine, m *manifest) (*audit, error) {
	if e.plan.Statistics == nil {
		return nil, nil
	}
	a := &audit{turn: e.turns.new()}
	if stored := m.notes[auditNote]; stored != nil {
		if err := json.Unmarshal(stored, &a.books); err != nil {
			return nil, fmt.Errorf("the stored statistics are damaged: %w", err)
		}
	}
	return a, nil
}

func (a *audit) note() component.Note {
	stored, _ := json.Marshal(a.books) // it holds only text, numbers and valid JSON
	return component.Note{Key: auditNote, Value: stored}
}

// expect notes a chunk's records.
func (a *audit) expect(input string, part component.FilePart, records int) {
	file := strings.ToValidUTF8(part.Key, "\ufffd") // as JSON can store it
	i := slices.IndexFunc(a.books, func(b *book) bool { return b.Input == input && b.File == file && b.Facts == nil })
	if i < 0 && part.Skipped {
		return
	} else if i < 0 {
		i, a.books = len(a.books), append(a.books, &book{Input: input, File: file, Groups: map[string]*totals{}})
	}
	a.books[i].Unsettled += int64(records)
	a.books[i].Facts, a.books[i].Source = part.Facts, part.Source
}

// settle credits the oldest file of the input that has records outstanding.
func (a *audit) settle(t *tally) {
	i := slices.IndexFunc(a.books, func(b *book) bool { return b.Input == t.input && b.Unsettled > 0 })
	if i < 0 {
		return // not from a file
	}
	b := a.books[i]
	b.Unsettled -= t.sum()
	b.lastTick = max(b.lastTick, t.lastTick)
	if b.Groups[t.group] == nil {
		b.Groups[t.group] = new(totals)
	}
	for o, n := range t.totals {
		b.Groups[t.group][o] += n
	}
}

// close takes out the books that are complete, in the order in which their files end among the merged records.
// That does not depend on how far ahead each input was read. A file with no records ends with the one before it.
func (a *audit) close(inputs []pipeline.Input) (closed []*book) {
	unsettled, reached := map[string]bool{}, map[string]int32{}
	a.books = slices.DeleteFunc(a.books, func(b *book) bool {
		unsettled[b.Input] = unsettled[b.Input] || b.Unsettled > 0
		reached[b.Input] = max(reached[b.Input], b.lastTick)
		if b.Facts == nil || unsettled[b.Input] {
			b.lastTick = 0
			return false
		}
		b.lastTick, closed = reached[b.Input], append(closed, b)
		return true
	})
	inputOf := func(b *book) int {
		return slices.IndexFunc(inputs, func(input pipeline.Input) bool { return input.Name == b.Input })
	}
	slices.SortStableFunc(closed, func(x, y *book) int {
		return cmp.Or(cmp.Compare(x.lastTick, y.lastTick), cmp.Compare(inputOf(x), inputOf(y)))
	})
	return closed
}

// appendRow appends the statistics record of one group, or of the records that got none.
func (b *book) appendRow(dst []byte, group string) []byte {
	name := record.Null()
	if group != "" {
		name = record.Text(group)
	}
	dst = append(dst, '{')
	for fact, v := range record.JSON(b.Facts).Members() {
		dst = record.AppendMember(dst, fact, v)
	}
	dst = name.AppendJSON(record.AppendName(dst, "group"))
	dst = strconv.AppendInt(record.AppendName(dst, "read"), b.Groups[group].sum(), 10)
	for o, n := range b.Groups[group] {
		dst = strconv.AppendInt(record.AppendName(dst, outcomeNames[o]), n, 10)
	}
	return append(dst, '}')
}
