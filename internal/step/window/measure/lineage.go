package measure

// Series has a bit for each source whose last value is carried into later windows, and gives those of them that the record last read has.
func (m *Meter) Series() (carried, read uint32) {
	for _, tracks := range [][]Track{m.plan.carries, m.plan.levels} {
		for _, t := range tracks {
			bit := uint32(1) << (t.source % 32)
			carried |= bit
			if m.readings[t.source].present {
				read |= bit
			}
		}
	}
	return carried, read
}
