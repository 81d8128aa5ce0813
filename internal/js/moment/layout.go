package moment

import "github.com/weir-stream/weir/internal/js/value"

// A layout spells moments. It remembers its last text, since records in a row mostly have the same day or hour.
type layout struct {
	tokens []token
	// period is the length of the spans of wall time in which the text stays the same. It is 0 if more than the clock decides.
	period int64
	// start and offset are those of the last span. text is nothing until that has been wanted twice.
	start, offset int64
	text          value.Value
}

func newLayout(tokens []token) *layout {
	l := &layout{tokens: tokens, period: day}
	for _, t := range tokens {
		switch u := tokenUnits[t.letter]; {
		case t.letter == 'X' || t.letter == 'x' || t.letter == 'z' || u == milliseconds:
			l.period = 0
		case hours <= u && u <= seconds:
			l.period = min(l.period, unitLengths[u])
		}
	}
	return l
}

func (l *layout) spell(h *value.Heap, m Moment) value.Value {
	wall := m.Millis + m.Offset
	if uint64(wall-l.start) < uint64(l.period) && m.Offset == l.offset {
		if l.text.IsNothing() {
			l.text = value.Text(string(m.appendFormatted(h.Buffer(), l.tokens)))
		}
		return l.text
	}
	if l.period > 0 {
		l.start, l.offset, l.text = wall-modulo(wall, l.period), m.Offset, value.Value{}
	}
	return h.NewText(m.appendFormatted(h.Buffer(), l.tokens))
}
