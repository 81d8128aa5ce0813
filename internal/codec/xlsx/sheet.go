package xlsx

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/weir-stream/weir/internal/codec/xml/markup"
	"github.com/weir-stream/weir/internal/record"
)

// A sheetReader gives a line for each row, so that a row's number is its line's.
type sheetReader struct {
	*workbook
	xml     *part
	strings *sharedStrings
	styles  []style
	merges  []area
	// nextMerge is the first that starts below the last row.
	nextMerge int
	labels    []label

	row   int
	cells []cell
	// text holds the values of cells.
	text []byte
	// stored, formula and spelled are for the cell being read.
	stored, formula, spelled []byte

	lines bytes.Buffer
	given int64
	err   error
}

// A cell has its JSON in a sheetReader's text.
type cell struct {
	column     int
	mark       byte
	start, end int
}

func (b *workbook) read(s sheet) (r *sheetReader, err error) {
	r = &sheetReader{workbook: b}
	if r.merges, err = b.readMerges(s); err != nil {
		return nil, err
	}
	if r.styles, err = b.readStyles(); err != nil {
		return nil, err
	}
	if r.strings, err = b.readStrings(); err != nil {
		return nil, err
	}
	r.xml, err = b.open(s.part)
	return r, err
}

// Cells can repeat a long text, so the rows are bounded too: by a first allowance, and mostExpansion times the file's size.
const firstAllowance, mostExpansion = 256 << 20, 1000

func (r *sheetReader) Read(p []byte) (int, error) {
	for r.lines.Len() < len(p) && r.err == nil {
		r.err = r.readRow()
	}
	if r.lines.Len() == 0 {
		return 0, r.err
	}
	n, _ := r.lines.Read(p)
	r.given += int64(n)
	if r.given > firstAllowance+mostExpansion*r.size {
		return 0, fmt.Errorf("its rows come to over %d times its size; save the sheet as CSV", mostExpansion)
	}
	return n, nil
}

// readRow returns io.EOF after the last.
func (r *sheetReader) readRow() error {
	p := r.xml
	err := p.nextTag()
	switch {
	case err != nil:
		return damaged(err)
	case p.closes("sheetData") || p.closes("worksheet") && r.row == 0:
		return io.EOF
	case p.opens("c"):
		return damaged(errors.New("a cell is in no row"))
	case !p.opens("row"):
		return nil
	}
	number := r.row + 1
	if given := p.raw("r"); given != nil {
		number, _ = strconv.Atoi(string(given))
	}
	if number <= r.row || number > lastRow {
		return damaged(fmt.Errorf("the row after %d is out of order, or past the last", r.row))
	}
	for r.row++; r.row < number; r.row++ {
		r.lines.WriteByte('\n')
	}
	if err := r.readCells(); err != nil {
		return damaged(fmt.Errorf("row %d: %w", r.row, err))
	}
	r.addLabels()
	r.writeLine()
	return nil
}

func (r *sheetReader) readCells() error {
	p, column := r.xml, -1
	r.cells, r.text = r.cells[:0], r.text[:0]
	for !p.closes("row") {
		if err := p.nextTag(); err != nil {
			return err
		}
		if p.tag.Kind == markup.Start && p.tag.Is("row") {
			return errors.New("it is not closed")
		}
		if !p.opens("c") {
			continue
		}
		next, isSound := column+1, column+1 < columns
		if reference := p.raw("r"); reference != nil {
			next, _, isSound = parseReference(reference)
		}
		if !isSound || next <= column {
			return errors.New("a cell is out of order, or past the last")
		}
		column = next
		v, mark, err := r.readCell()
		if err != nil {
			return err
		}
		if mark == valueMark && totalsColumn(r.formula, column) {
			mark = totalMark
		}
		r.add(column, mark, v)
	}
	return nil
}

func (r *sheetReader) add(column int, mark byte, v record.Value) {
	isEmpty := v.IsNil() || v.Kind() == record.KindText && len(v.Bytes()) == 0
	if !isEmpty && len(r.text) <= record.MaxSize {
		start := len(r.text)
		r.text = v.AppendJSON(r.text)
		r.cells = append(r.cells, cell{column, mark, start, len(r.text)})
	}
}

// The types of cell, but for a number, which needs none.
const (
	sharedType, inlineType, formulaTextType = "s", "inlineStr", "str"
	booleanType, errorType, dateType        = "b", "e", "d"
)

var cellTypes = []string{sharedType, inlineType, formulaTextType, booleanType, errorType, dateType}

// readCell takes the one that the last tag starts.
func (r *sheetReader) readCell() (_ record.Value, mark byte, err error) {
	p := r.xml
	var kind string
	if given := p.raw("t"); given != nil {
		if i := slices.IndexFunc(cellTypes, func(name string) bool { return name == string(given) }); i >= 0 {
			kind = cellTypes[i]
		}
	}
	var s style
	if index, _ := strconv.Atoi(string(p.raw("s"))); index >= 0 && index < len(r.styles) {
		s = r.styles[index]
	}
	r.stored, r.formula = r.stored[:0], r.formula[:0]
	for hasValue := false; err == nil && !p.closes("c"); {
		switch err = p.nextTag(); {
		case err != nil || !p.tag.Opens():
		case p.tag.Is("v") && !hasValue:
			r.stored, err = p.appendContent(r.stored[:0])
		case p.tag.Is("is"):
			kind, hasValue = inlineType, true
			r.stored, err = p.appendString(r.stored[:0])
		case p.tag.Is("f"):
			r.formula, err = p.appendContent(append(r.formula[:0], '='))
		case p.tag.Is("c"):
			err = errors.New("a cell is not closed")
		}
	}
	if err != nil {
		return record.Value{}, 0, err
	}
	// Programs that cannot calculate store nothing, or a 0 and the request to do so.
	if len(r.formula) > 0 && kind == "" && (len(r.stored) == 0 || r.isUncalculated && string(r.stored) == "0") {
		return record.TextBytes(bytes.ToValidUTF8(r.formula, nil)), unsavedMark, nil
	}
	v, err := r.valueOf(kind, s)
	return v, valueMark, err
}

func (r *sheetReader) valueOf(kind string, s style) (record.Value, error) {
	stored := markup.Trim(r.stored)
	switch {
	case len(stored) == 0:
		return record.Null(), nil
	case kind == "":
		r.spelled = slices.Grow(r.spelled[:0], 64)
		return s.valueOf(stored, r.spelled, r.from1904), nil
	case kind == booleanType:
		return record.Bool(string(stored) == "1" || bytes.EqualFold(stored, []byte("true"))), nil
	case kind == sharedType:
		index, err := strconv.Atoi(string(stored))
		if err != nil || index < 0 || index >= r.strings.count {
			return record.Value{}, errors.New("a cell's text is missing")
		}
		return record.TextBytes(r.strings.at(index)), nil
	case kind == inlineType && utf8.Valid(stored):
		return record.TextBytes(stored), nil
	}
	text, err := cleanText(stored)
	return record.TextBytes(text), err
}

// addLabels gives the row, unless it is empty, those that reach down to it, and notes those that start in it.
func (r *sheetReader) addLabels() {
	own := r.cells
	find := func(column int) (int, bool) {
		return slices.BinarySearchFunc(own, column, func(c cell, column int) int { return c.column - column })
	}
	if len(own) == 0 {
		return
	}
	r.labels = slices.DeleteFunc(r.labels, func(l label) bool { return l.bottom < r.row })
	for _, l := range r.labels {
		if _, isTaken := find(l.column); !isTaken {
			r.add(l.column, valueMark, l.text)
		}
	}
	for ; r.nextMerge < len(r.merges) && int(r.merges[r.nextMerge].top) <= r.row; r.nextMerge++ {
		a := r.merges[r.nextMerge]
		i, isFilled := find(int(a.left))
		if !isFilled || int(a.top) < r.row || a.bottom == a.top || own[i].mark != valueMark {
			continue
		}
		isKnown := slices.ContainsFunc(r.labels, func(l label) bool { return l.column == own[i].column })
		if json := r.text[own[i].start:own[i].end]; json[0] == '"' && len(json) <= longestLabel && !isKnown {
			r.labels = append(r.labels, label{own[i].column, int(a.bottom), record.JSON(bytes.Clone(json))})
		}
	}
	if len(r.cells) > len(own) {
		slices.SortFunc(r.cells, func(a, b cell) int { return cmp.Compare(a.column, b.column) })
	}
}

func (r *sheetReader) writeLine() {
	const excerpt, longestLead = 1 << 10, len("16383=\t")
	line := r.lines.AvailableBuffer()
	if len(r.text)+longestLead*len(r.cells) > record.MaxSize {
		line = append(append(line, tooLargeMark), r.text[:excerpt]...)
		r.cells = nil
	}
	for _, c := range r.cells {
		line = appendCell(line, c.column, c.mark, r.text[c.start:c.end])
	}
	r.lines.Write(append(line, '\n'))
}
