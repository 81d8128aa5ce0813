package gunzip

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"
)

func packed(text []byte, level int) []byte {
	var buf bytes.Buffer
	z, _ := gzip.NewWriterLevel(&buf, level)
	if level%2 == 0 {
		z.Name, z.Comment, z.Extra = "name", "comment", []byte("extra")
	}
	_, _ = z.Write(text)
	_ = z.Close()
	return buf.Bytes()
}

// sampleText has matches of every length and distance, and bytes so rare that their codes are long.
func sampleText(random *rand.Rand, size int) (text []byte) {
	for len(text) < size {
		switch random.IntN(8) {
		case 0:
			text = fmt.Appendf(text, `{"id":"%x","value":%d}`, random.Uint64(), random.IntN(1000))
		case 1, 2:
			from := len(text) - 1 - random.IntN(1<<random.IntN(16))
			for n := random.IntN(1 << random.IntN(10)); from >= 0 && n > 0; n, from = n-1, from+1 {
				text = append(text, text[from])
			}
		default:
			text = append(text, byte(random.ExpFloat64()*8))
		}
	}
	return text
}

var levels = []int{gzip.NoCompression, gzip.HuffmanOnly, gzip.BestSpeed, 6, gzip.BestCompression}

func TestUnpacksEveryKindOfBlock(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var whole, members []byte
	for _, size := range []int{0, 1, 40, 3000, 400_000} {
		for _, level := range levels {
			text := sampleText(random, size)
			whole, members = append(whole, text...), append(members, packed(text, level)...)
		}
	}
	for name, source := range map[string]io.Reader{
		"whole":            iotest.DataErrReader(bytes.NewReader(members)),
		"in large pieces":  bytes.NewReader(members),
		"a byte at a time": iotest.OneByteReader(bytes.NewReader(members)),
	} {
		if got, err := io.ReadAll(NewReader(source)); err != nil || !bytes.Equal(got, whole) {
			t.Errorf("%s: %d bytes of %d, %v", name, len(got), len(whole), err)
		}
	}
}

func TestGivesWhatWasFlushedBeforeWaiting(t *testing.T) {
	var sent bytes.Buffer
	z, r := gzip.NewWriter(&sent), NewReader(&sent)
	for _, line := range []string{"first\n", "first and second\n"} {
		_, _ = z.Write([]byte(line))
		_ = z.Flush()
		got := make([]byte, len(line))
		if _, err := io.ReadFull(r, got); err != nil || string(got) != line {
			t.Fatalf("read %q, %v", got, err)
		}
	}
}

func TestEveryTruncationIsReported(t *testing.T) {
	for _, level := range levels {
		data := packed(sampleText(rand.New(rand.NewPCG(2, 2)), 300), level)
		for size := 1; size < len(data); size++ {
			if _, err := io.ReadAll(NewReader(bytes.NewReader(data[:size]))); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Fatalf("level %d, %d bytes of %d: %v", level, size, len(data), err)
			}
		}
	}
}

func TestHeaderChecksum(t *testing.T) {
	data := packed([]byte("text"), 1)
	data[3] |= 2
	for damage, want := range []error{nil, errHeader} {
		sum := binary.LittleEndian.AppendUint16(nil, uint16(crc32.ChecksumIEEE(data[:10]))+uint16(damage))
		if _, err := io.ReadAll(NewReader(bytes.NewReader(slices.Concat(data[:10], sum, data[10:])))); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func checkAgainstLibrary(t *testing.T, data []byte) {
	// The library refuses long names, which the format allows.
	if len(data) == 0 || len(data) > 512 && data[3]&(8|16) != 0 {
		return
	}
	var want []byte
	z, wantErr := gzip.NewReader(bytes.NewReader(data))
	if wantErr == nil {
		want, wantErr = io.ReadAll(z)
	}
	got, err := io.ReadAll(NewReader(bytes.NewReader(data)))
	// Damaged data must agree too, as far as both went, or the checksum would hide every difference.
	common := min(len(got), len(want))
	if (err == nil) != (wantErr == nil) || !bytes.Equal(got[:common], want[:common]) || len(got) < len(want) ||
		errors.Is(err, errChecksum) != errors.Is(wantErr, gzip.ErrChecksum) {
		t.Fatalf("%x gave %d bytes and %v, want %d and %v", data, len(got), err, len(want), wantErr)
	}
}

func TestDamageIsFoundAsTheLibraryFindsIt(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for _, level := range levels {
		for _, size := range []int{20, 500} {
			data := packed(sampleText(random, size), level)
			for range 500 {
				damaged := bytes.Clone(data)
				damaged[random.IntN(len(data))] ^= 1 << random.IntN(8)
				checkAgainstLibrary(t, damaged)
			}
		}
	}
}

func FuzzReader(f *testing.F) {
	random := rand.New(rand.NewPCG(4, 4))
	for _, level := range levels {
		f.Add(append(packed(sampleText(random, 200), level), packed([]byte("abcabcabcabc"), 1)...))
	}
	f.Fuzz(checkAgainstLibrary)
}
