package state

// A sortKey is some bits of an item's key, and where the item starts in its list.
type sortKey struct {
	word  uint64
	start int
}

// radixSort orders keys by their words. It makes a pass for each digit in which those differ.
func radixSort(list, spare []sortKey) {
	var differing uint64
	for i := range list {
		differing |= list[i].word ^ list[0].word
	}
	digitBits := uint(8)
	if len(list) > 4<<longestDigit {
		digitBits = longestDigit
	}
	from, to := list, spare
	for shift, mask := uint(0), uint64(1)<<digitBits-1; shift < 64; shift += digitBits {
		if differing>>shift&mask != 0 {
			distribute(to, from, shift, mask)
			from, to = to, from
		}
	}
	copy(list, from)
}

const longestDigit = 11

// distribute orders keys by one digit, and otherwise as they were.
func distribute(to, from []sortKey, shift uint, mask uint64) {
	const digits = 1 << longestDigit
	var starts [digits]uint32
	for i := range from {
		starts[from[i].word>>(shift&63)&mask%digits]++
	}
	var total uint32
	for digit, count := range starts[:mask+1] {
		starts[digit] = total
		total += count
	}
	for _, key := range from {
		at := &starts[key.word>>(shift&63)&mask%digits]
		to[*at] = key
		*at++
	}
}
