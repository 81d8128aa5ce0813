package journal

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

// A template is the text around a line's values: a lead before each, and a last one that ends the line.
type template struct {
	number int
	leads  []lead
}

type lead struct {
	text string
	// head is the start of that.
	head [32]byte
	// column takes the value that follows, which ends before stop. It is nil for the last.
	column *column
	stop   byte
	// escapes says that a value has had its stop in it, after a backslash.
	escapes bool
	// width is that of every value so far, or varying. It spares looking for their ends.
	width int
	// pattern is made when needed, for a lead that begins a run of those with widths.
	pattern *pattern
}

const varying = -1

// take adds to its columns the values of the lines that fit, up to the first that does not, and counts those lines.
// It goes through them once for each lead, since no line then has to wait for another. It moves the cursors from the lines' starts.
func (t *template) take(lines []byte, cursors, ends []uint32) int {
	for i := 0; i < len(t.leads) && len(cursors) > 0; {
		l := &t.leads[i]
		if l.width == varying {
			cursors = cursors[:follow(lines, l, cursors, l.room(len(cursors)))]
			i++
			continue
		}
		if l.pattern == nil {
			l.pattern = patternOf(t.leads[i:])
		}
		cursors = cursors[:match(lines, l.pattern, cursors, ends)]
		offset := -l.pattern.size
		for ; t.leads[i].width != varying; i++ {
			next := &t.leads[i]
			offset += len(next.text)
			place(next.room(len(cursors)), cursors, span{uint32(offset), uint32(next.width)})
			offset += next.width
		}
	}
	for i := range len(t.leads) - 1 {
		c := t.leads[i].column
		c.values = c.values[:len(c.values)+len(cursors)]
	}
	return len(cursors)
}

// room returns where the next values of the lead's column go, or nil if it has none.
func (l *lead) room(count int) []span {
	c := l.column
	if c == nil {
		return nil
	}
	c.values = slices.Grow(c.values, count+placedAtOnce)
	return c.values[len(c.values):][:count]
}

// learn takes the values of a line that had to be taken apart.
func (t *template) learn(lines []byte, values []span) {
	for i, v := range values {
		l := &t.leads[i]
		l.column.values = append(l.column.values, v)
		l.escapes = l.escapes || l.stop == '"' && bytes.IndexByte(v.in(lines), '"') >= 0
		if l.width != varying && l.width != int(v.size) {
			l.width = varying
			for j := range t.leads {
				t.leads[j].pattern = nil
			}
		}
	}
}

// followPortably moves each cursor past a lead and, unless values is nil, past the value that it then notes. It returns
// the index of the first cursor that is not at the lead. Each line ends in a line feed, and lines has room to be overrun.
func followPortably(lines []byte, l *lead, cursors []uint32, values []span) int {
	lines = lines[:len(lines)+overrun]
	for i, at := range cursors {
		start := int(at) + len(l.text)
		if start > len(lines) || string(lines[at:start]) != l.text {
			return i
		}
		if values == nil {
			continue
		}
		end := nextStop(lines, start, l.stop)
		for l.escapes && end > start && lines[end-1] == '\\' && lines[end] != '\n' {
			end = nextStop(lines, end+1, l.stop)
		}
		cursors[i], values[i] = uint32(end), spanOf(start, end)
	}
	return len(cursors)
}

// nextStop finds a byte or a line feed.
func nextStop(lines []byte, at int, stop byte) int {
	for passed := 8; passed == 8; at += passed {
		word := binary.LittleEndian.Uint64(lines[at:])
		passed = bits.TrailingZeros64(zerosIn(word^uint64(stop)*everyByte)|zerosIn(word^'\n'*everyByte)) / 8
	}
	return at
}

const everyByte = 0x0101010101010101

// zerosIn marks at least the first zero byte of a word.
func zerosIn(word uint64) uint64 { return (word - everyByte) &^ word & (everyByte << 7) }

var isPunctuation = [256]bool{'{': true, '}': true, '[': true, ']': true, ',': true, ':': true, '"': true, ' ': true, '\t': true, '\r': true, '\n': true}

// appendValuesIn appends each number, word and text that is no name, in the last of some lines, which begins at an index.
func appendValuesIn(values []span, lines []byte, at int) []span {
	last := len(lines) - 1
	for at < last {
		start := at
		switch c := lines[at]; {
		case c == '"':
			for at++; at < last && lines[at] != '"'; at++ {
				if lines[at] == '\\' && at+1 < last {
					at++
				}
			}
			if at == last || lines[at+1] != ':' {
				values = append(values, spanOf(start+1, at))
			}
			at++
		case isPunctuation[c]:
			at++
		default:
			for !isPunctuation[lines[at]] {
				at++
			}
			values = append(values, spanOf(start, at))
		}
	}
	return values
}
