package journal

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func usageLines(random *rand.Rand, count int) (lines []byte) {
	now := int64(1767225600000)
	for range count {
		now += random.Int64N(3)
		unit := random.IntN(1000)
		lines = fmt.Appendf(lines, `{"id":"%016x","timestamp":%d,"user_id":"u%07d","sensor_id":"sensor_%d","plant":"P%03d","unit_id":"%06d","kind":"%s","value":%d,"bytes":%d,"temperature":%.2f}`+"\n",
			random.Uint64()|0xa<<60, now, random.IntN(25000), random.IntN(4), unit%20, unit, []string{"data", "voice", "sms", "roaming"}[random.IntN(4)],
			random.IntN(40000), random.IntN(1500), 20+3*random.NormFloat64())
	}
	return lines
}

func roundTrip(t *testing.T, p *packer, u *unpacker, c Content) (packedSize int) {
	t.Helper()
	packed := p.pack(nil, c)
	var got Content
	if err := u.unpack(packed, &got); err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(got.head, c.head) || !bytes.Equal(got.lines, c.lines) {
		t.Fatalf("the content came back as %q, want %q", got.lines, c.lines)
	}
	return len(packed)
}

func TestUsageTakesAFifthOfItsBytes(t *testing.T) {
	lines := usageLines(rand.New(rand.NewPCG(1, 2)), 2700)
	if size := roundTrip(t, new(packer), new(unpacker), Content{head: []byte("head"), lines: lines}); size > len(lines)/5 {
		t.Errorf("%d bytes were packed into %d", len(lines), size)
	}
}

func TestAnyLinesComeBack(t *testing.T) {
	values := []string{`""`, `"a"`, `"a\"b"`, `"\\"`, `null`, `12.5`, `[1,2]`, `[]`, `{"x": true}`, `"1234567890123456"`, `"12345678901234567"`, `"a,b"`, `"é東"`,
		`"` + strings.Repeat("long", 40) + `"`, `"` + strings.Repeat("long", 41) + `"`, `"open`, "\n", ``, `"a":`}
	p, u := new(packer), new(unpacker)
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		kinds, names := 1+random.IntN(len(values)), 1+random.IntN(1<<random.IntN(12))
		var lines []byte
		for range random.IntN(600) {
			lines = append(lines, '{')
			for field := range 1 + int(seed%5) {
				lines = fmt.Appendf(lines, `"%s%d":%s,`, strings.Repeat("name", field*2), random.IntN(names), values[random.IntN(kinds)])
			}
			lines = append(lines[:len(lines)-1], "}\n"...)
		}
		roundTrip(t, p, u, Content{lines: lines[:len(lines)-min(len(lines), int(seed%2))]})
	}
}

func randomText(random *rand.Rand, alphabet string, size int) []byte {
	text := make([]byte, size)
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return text
}

// One packer serves for all, so each column also meets values that do not fit the coding that it had.
func TestLongColumnsComeBack(t *testing.T) {
	alphabets := []string{"0123456789", "0123456789.-", "0123456789abcdef", "0123456789abcdefg`:", "0123456789+*,/", "ab", "x", "\x00\xff\r\x8a é"}
	p, u := new(packer), new(unpacker)
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 1))
		alphabet, width := alphabets[random.IntN(len(alphabets))], random.IntN(widestInPlanes+4)
		values, spread := make([][]byte, 1+random.IntN(1<<random.IntN(15))), 1+random.IntN(2)*width
		for i := range values {
			values[i] = randomText(random, alphabet, width-random.IntN(spread))
		}
		var lines []byte
		for range 100 + random.IntN(3000) {
			lines = fmt.Appendf(lines, `{"a":"%s","a name that is longer than the head of a lead":[%d,7,%d]`, values[random.IntN(len(values))], random.IntN(1000), seed)
			if random.IntN(1<<(seed%12)) == 0 {
				lines = fmt.Appendf(lines, `,"b":"%s"`, values[random.IntN(len(values))])
			}
			lines = append(lines, "}\n"...)
		}
		roundTrip(t, p, u, Content{lines: lines})
	}
}

func TestRandomIDsTakeLittleMoreThanTheirBits(t *testing.T) {
	const count, hex = 5000, "0123456789abcdef"
	random := rand.New(rand.NewPCG(5, 6))
	var lines []byte
	for range count {
		id := randomText(random, hex, 32)
		lines = fmt.Appendf(lines, `{"id":"%s-%s-%s-%s-%s"}`+"\n", id[:8], id[8:12], id[12:16], id[16:20], id[20:])
	}
	if size := roundTrip(t, new(packer), new(unpacker), Content{lines: lines}); size > 17*count {
		t.Errorf("%d ids of 16 bytes were packed into %d", count, size)
	}
}

func TestAnAlphabetIsFoundOnlyForItsOwnBytes(t *testing.T) {
	for first := range 256 {
		for _, other := range []byte("09af.\n") {
			var l lanes
			for i := range groupSize {
				*l[0].at(i) = other
			}
			*l[0].at(77) = byte(first)
			want := l[0]
			if _, ok := readLanes(appendLanes(nil, l[:1], groupSize), l[1:2], groupSize); !ok || l[1] != want {
				t.Fatalf("%q among %q came back as %q", byte(first), other, *l[1].at(77))
			}
		}
	}
}

func FuzzPack(f *testing.F) {
	f.Add([]byte(`{"a":"b","c":[1,2]}` + "\n" + `{"a":"\"","c":null}` + "\n"))
	f.Fuzz(func(t *testing.T, lines []byte) {
		roundTrip(t, new(packer), new(unpacker), Content{lines: bytes.Repeat(lines, 1+fewLines/max(len(lines), 1))})
	})
}

func TestDamageIsAnErrorAtWorst(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	lines := usageLines(random, 100)
	packed, u, refused := new(packer).pack(nil, Content{lines: lines}), new(unpacker), 0
	for i := 3; i < len(packed); i++ {
		damaged := bytes.Clone(packed)
		damaged[i] ^= 1 << random.IntN(7)
		if u.unpack(damaged, new(Content)) != nil {
			refused++
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}

func BenchmarkPack(b *testing.B) {
	c, p := Content{lines: usageLines(rand.New(rand.NewPCG(1, 2)), 2700)}, new(packer)
	b.SetBytes(int64(len(c.lines)))
	var packed []byte
	for b.Loop() {
		packed = p.pack(packed[:0], c)
	}
	b.ReportMetric(float64(len(c.lines))/float64(len(packed)), "ratio")
}

func BenchmarkUnpack(b *testing.B) {
	c, u := Content{lines: usageLines(rand.New(rand.NewPCG(1, 2)), 2700)}, new(unpacker)
	b.SetBytes(int64(len(c.lines)))
	packed := new(packer).pack(nil, c)
	for b.Loop() {
		c.reset()
		if err := u.unpack(packed, &c); err != nil {
			b.Fatal(err)
		}
	}
}
