package journal

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestFollowMatchesItsTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		l := lead{text: string(randomText(random, "ab,", random.IntN(40))), stop: ",\n"[random.IntN(2)]}
		copy(l.head[:], l.text)
		var lines []byte
		cursors := make([]uint32, 1+random.IntN(20))
		for i := range cursors {
			cursors[i], lines = uint32(len(lines)), append(lines, l.text...)
			lines = append(append(lines, randomText(random, "0123456789abcdefghijklmnopqrstuvwxyz\xff,", random.IntN(100))...), '\n')
		}
		lines = slices.Grow(lines, overrun)
		lines[random.IntN(len(lines))] = '\n'
		values := make([]span, len(cursors))
		if random.IntN(4) == 0 {
			values = nil
		}
		twinCursors, twinValues := slices.Clone(cursors), slices.Clone(values)
		got, want := follow(lines, &l, cursors, values), followPortably(lines, &l, twinCursors, twinValues)
		if got != want || !slices.Equal(cursors, twinCursors) || !slices.Equal(values, twinValues) {
			t.Fatalf("in %q it followed %d to %v, want %d to %v", lines, got, values, want, twinValues)
		}
	}
}

func TestPatternsMatchTheirTwins(t *testing.T) {
	random, matched := rand.New(rand.NewPCG(7, 8)), 0
	for range 500 {
		leads := make([]lead, 1+random.IntN(5))
		for i := range leads {
			leads[i] = lead{text: string(randomText(random, "ab,", random.IntN(40))), width: random.IntN(40)}
		}
		var lines []byte
		starts := make([]uint32, 1, 30)
		for range 1 + random.IntN(20) {
			for _, l := range leads {
				lines = append(append(lines, l.text...), randomText(random, "01\xff", l.width)...)
			}
			lines = append(lines, "}\n"[random.IntN(2):]...)
			starts = append(starts, uint32(len(lines)))
		}
		lines = slices.Grow(lines, overrun)
		lines[random.IntN(len(lines))]++
		p, cursors, ends := patternOf(append(leads, lead{width: varying})), starts[:len(starts)-1], slices.Clone(starts[1:])
		ends[random.IntN(len(ends))] -= random.Uint32N(2)
		twinCursors := slices.Clone(cursors)
		got, want := match(lines, p, cursors, ends), matchPortably(lines, p, twinCursors, ends)
		values, twinValues := make([]span, len(cursors), len(cursors)+placedAtOnce), make([]span, len(cursors))
		place(values, cursors, span{3, 5})
		placePortably(twinValues, twinCursors, span{3, 5})
		if got != want || !slices.Equal(values, twinValues) {
			t.Fatalf("in %q it matched %d and placed %v, want %d and %v", lines, got, values, want, twinValues)
		}
		matched += got
	}
	if matched < 2000 {
		t.Errorf("only %d lines matched", matched)
	}
}

func TestLanesMatchTheirTwins(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	text := slices.Grow(randomText(random, "\x00\x55\xaa\xff0123456789az", 1000), overrun)
	for widest := 1; widest <= widestInPlanes; widest++ {
		var values group
		for i := range values {
			size := random.IntN(widest + 1)
			if widest%3 == 0 {
				size = widest
			}
			values[i] = span{uint32(random.IntN(len(text) - size + 1)), uint32(size)}
		}
		var got, want lanes
		offset := random.IntN(widest) / lanesAtOnce * lanesAtOnce
		width, wantWidth := gather(&got, text, &values, offset), gatherPortably(&want, text, &values, offset)
		filled := min(max(width-offset, 0), lanesAtOnce)
		if width != wantWidth || !slices.Equal(got[:filled], want[:filled]) {
			t.Fatalf("values of up to %d bytes are gathered otherwise", widest)
		}
		got = want
		var surveys, twinSurveys [lanesAtOnce]survey
		surveyLanes(got[:], &surveys)
		surveyPortably(got[:], &twinSurveys)
		if surveys != twinSurveys {
			t.Fatalf("the lanes have the bits %v, want %v", surveys, twinSurveys)
		}

		const stride = 2 * lanesAtOnce
		used, sizes, twinSizes := 1+random.IntN(lanesAtOnce), lane{}, lane{}
		own, twin := make([]byte, groupSize*stride), make([]byte, groupSize*stride)
		scatter(&got, used, own, stride, &sizes)
		scatterPortably(&want, used, twin, stride, &twinSizes)
		for i := range groupSize {
			if value, twinValue := own[i*stride:][:*sizes.at(i)], twin[i*stride:][:*twinSizes.at(i)]; !bytes.Equal(value, twinValue) {
				t.Fatalf("value %d is scattered as %q, want %q", i, value, twinValue)
			}
		}

		transpose(got[:used])
		transposePortably(want[:used])
		if got != want {
			t.Fatalf("%d lanes are transposed otherwise", used)
		}
	}
}

func TestInterleaveMatchesItsTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	text := slices.Grow(randomText(random, "0123456789abcdefghijklmnopqrstuvwxyz", 200), overrun)
	someSpan := func() span { return span{random.Uint32N(100), random.Uint32N(100)} }
	for range 500 {
		leads, count := make([]storedLead, 1+random.IntN(4)), 1+random.IntN(3)
		for i := range leads {
			leads[i] = storedLead{text: someSpan().in(text), from: text, values: []span{someSpan(), someSpan(), someSpan()}}
		}
		size := 7 + random.IntN(1000)
		own, twin := make([]byte, size, size+overrun), make([]byte, size, size+overrun)
		got, want := interleave(own, 7, leads, count), interleavePortably(twin, 7, leads, count)
		if got != want || !bytes.Equal(own[:max(got, 0)], twin[:max(want, 0)]) {
			t.Fatalf("it wrote %q up to %d, want %q up to %d", own, got, twin, want)
		}
	}
}
