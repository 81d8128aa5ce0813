//go:build !amd64 || purego

package journal

func follow(lines []byte, l *lead, cursors []uint32, values []span) int {
	return followPortably(lines, l, cursors, values)
}

func match(lines []byte, p *pattern, cursors, ends []uint32) int {
	return matchPortably(lines, p, cursors, ends)
}

func place(values []span, cursors []uint32, from span) { placePortably(values, cursors, from) }

func gather(into *lanes, text []byte, values *group, offset int) int {
	return gatherPortably(into, text, values, offset)
}

func scatter(from *lanes, used int, text []byte, stride int, sizes *lane) {
	scatterPortably(from, used, text, stride, sizes)
}

func surveyLanes(some []lane, into *[lanesAtOnce]survey) { surveyPortably(some, into) }

func transpose(some []lane) { transposePortably(some) }

func interleave(lines []byte, at int, leads []storedLead, count int) int {
	return interleavePortably(lines, at, leads, count)
}
