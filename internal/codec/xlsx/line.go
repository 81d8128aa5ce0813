package xlsx

import (
	"bytes"
	"strconv"

	"github.com/weir-stream/weir/internal/codec/csv"
	"github.com/weir-stream/weir/internal/record"
)

// A row's line has, for each cell that is not empty, its column's number from 0, a mark, its JSON and a tab.
const (
	valueMark = '='
	// unsavedMark is for a formula whose result is not in the file.
	unsavedMark = '?'
	// totalMark is for the result of a formula that adds up its own column.
	totalMark = '+'
	// tooLargeMark starts the line of a row that is, before what it starts with.
	tooLargeMark = '!'
)

func appendCell(line []byte, column int, mark byte, json []byte) []byte {
	line = append(strconv.AppendInt(line, int64(column), 10), mark)
	return append(append(line, json...), '\t')
}

// parseRow gives a value for each column up to the last that has one. It reuses cells.
func parseRow(cells []record.Value, line []byte) (row csv.GridRow) {
	cells = cells[:0]
	for len(line) > 0 && line[0] != tooLargeMark {
		cell, rest, found := bytes.Cut(line, []byte{'\t'})
		if !found {
			break
		}
		column, at := 0, 0
		for ; cell[at]-'0' < 10; at++ {
			column = 10*column + int(cell[at]-'0')
		}
		for len(cells) < column {
			cells = append(cells, record.Null())
		}
		cells, line = append(cells, record.JSON(cell[at+1:])), rest
		if cell[at] == totalMark {
			row.Totals = append(row.Totals, column)
		}
		if cell[at] == unsavedMark && row.Fault == nil {
			row.Fault = record.Faultf(record.BadValue, "the formula in column %s was saved without its result; open the workbook in a spreadsheet, recalculate it and save it", columnName(column))
		}
	}
	row.Cells = cells
	return row
}

const lastRow, columns = 1 << 20, 1 << 14

func columnName(column int) string {
	if column < 26 {
		return string(rune('A' + column))
	}
	return columnName(column/26-1) + columnName(column%26)
}

// parseReference reads one such as B7, for the column 1 and the row 7.
func parseReference(text []byte) (column, row int, ok bool) {
	for ; len(text) > 0 && (text[0]|0x20)-'a' < 26 && column <= columns; text = text[1:] {
		column = 26*column + int((text[0]|0x20)-'a') + 1
	}
	row, err := strconv.Atoi(string(text))
	return column - 1, row, err == nil && column > 0 && column <= columns && row > 0 && row <= lastRow
}
