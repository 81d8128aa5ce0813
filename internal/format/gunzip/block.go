package gunzip

import "encoding/binary"

// A block is the DEFLATE block being read.
type block struct {
	last bool
	// storedLeft counts the bytes that remain of a block that is not compressed.
	storedLeft          int
	literals, distances code
}

// peek returns at least 57 bits from bit at on. Those past the input's end mean nothing.
func (r *Reader) peek(at uint) uint64 {
	return binary.LittleEndian.Uint64(r.in[at/8:at/8+8]) >> (at % 8)
}

func (r *Reader) bits(n uint) int {
	if r.at > r.end {
		return 0
	}
	r.at += n
	return int(r.peek(r.at-n) & (1<<n - 1))
}

func (r *Reader) blockHeader() error {
	const stored, fixed, dynamic = 0, 1, 2
	start, valid, next := r.at, false, (*Reader).symbols
	r.last = r.bits(1) == 1
	switch r.bits(2) {
	case stored:
		r.bits(-r.at % 8)
		r.storedLeft = r.bits(16)
		valid, next = r.storedLeft^r.bits(16) == 0xffff, (*Reader).stored
	case fixed:
		valid, r.literals, r.distances = true, fixedCodes().literals, fixedCodes().distances
	case dynamic:
		valid = r.readCodes()
	}
	switch {
	case r.at > r.end:
		r.at = start
		return errStarved
	case !valid:
		return errCorrupt
	}
	r.step = next
	return nil
}

// readCodes reads the lengths of a block's codes, which are themselves coded.
func (r *Reader) readCodes() (valid bool) {
	const repeatLast, fewZeros, manyZeros = 16, 17, 18
	literals, distances, given := 257+r.bits(5), 1+r.bits(5), 4+r.bits(4)
	var ofLengths [19]uint8
	for _, symbol := range []int{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}[:given] {
		ofLengths[symbol] = uint8(r.bits(3))
	}
	lengthCode := &r.distances // which is not needed yet
	if literals > literalSymbols || distances > distanceSymbols || !lengthCode.build(ofLengths[:], literalMeanings[:]) {
		return false
	}
	var room [literalSymbols + distanceSymbols]uint8
	lengths := room[:literals+distances]
	for i := 0; i < len(lengths) && r.at <= r.end; {
		e := lengthCode.decode(r.peek(r.at))
		r.at += e.size()
		length, count := uint8(e.base()), 1
		switch {
		case e&invalid != 0 || length == repeatLast && i == 0:
			return false
		case length == repeatLast:
			length, count = lengths[i-1], 3+r.bits(2)
		case length == fewZeros:
			length, count = 0, 3+r.bits(3)
		case length == manyZeros:
			length, count = 0, 11+r.bits(7)
		}
		if i+count > len(lengths) {
			return false
		}
		for ; count > 0; count, i = count-1, i+1 {
			lengths[i] = length
		}
	}
	return r.literals.build(lengths[:literals], literalMeanings[:]) && r.distances.build(lengths[literals:], distanceMeanings[:])
}

func (r *Reader) endBlock() {
	if r.step = (*Reader).blockHeader; r.last {
		r.step = (*Reader).trailer
	}
}

func (r *Reader) stored() error {
	n := copy(r.out[r.written:min(r.written+r.storedLeft, history+outputSize)], r.in[r.at/8:r.end/8])
	r.at, r.written, r.storedLeft = r.at+8*uint(n), r.written+n, r.storedLeft-n
	if r.storedLeft == 0 {
		r.endBlock()
	} else if n == 0 {
		return errStarved
	}
	return nil
}

// symbols decodes until the block or the input ends, or the output is full.
func (r *Reader) symbols() (err error) {
	at, written := r.at, r.written
	for written < history+outputSize {
		// One word has room for a length and a distance, or for three literals.
		word := r.peek(at)
		e := r.literals.short[word%shortCodes]
		if e&literal != 0 && at+3*shortBits <= r.end {
			r.out[written], at, written, word = byte(e.base()), at+e.size(), written+1, word>>e.size()
			if e = r.literals.short[word%shortCodes]; e&literal != 0 {
				r.out[written], at, written, word = byte(e.base()), at+e.size(), written+1, word>>e.size()
				if e = r.literals.short[word%shortCodes]; e&literal != 0 {
					r.out[written], at, written = byte(e.base()), at+e.size(), written+1
					continue
				}
			}
			word = r.peek(at)
		}
		if e&(literal|endOfBlock|invalid|long) != 0 {
			if e = r.literals.decode(word); at+e.size() > r.end {
				err = errStarved
				break
			} else if e&literal != 0 {
				r.out[written], at, written = byte(e.base()), at+e.size(), written+1
				continue
			} else if e&endOfBlock != 0 {
				at += e.size()
				r.endBlock()
				break
			}
		}

		length, word := e.number(word), word>>e.size()
		d := r.distances.decode(word)
		distance, next := d.number(word), at+e.size()+d.size()
		if next > r.end {
			err = errStarved
			break
		} else if (e|d)&invalid != 0 || distance > written-r.start {
			err = errCorrupt
			break
		}
		from, to := written-distance, written
		if at, written = next, written+length; distance < 16 {
			for ; to < written; from, to = from+1, to+1 {
				r.out[to] = r.out[from]
			}
		}
		for ; to < written; from, to = from+32, to+32 {
			source, target := (*[32]byte)(r.out[from:from+32]), (*[32]byte)(r.out[to:to+32])
			*(*[16]byte)(target[:16]) = [16]byte(source[:16])
			*(*[16]byte)(target[16:]) = [16]byte(source[16:])
		}
	}
	r.at, r.written = at, written
	return err
}
