package record

import (
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/apd/v3"
)

func number(t testing.TB, text string) Number {
	t.Helper()
	n, err := ParseNumber([]byte(text))
	if err != nil {
		t.Fatalf("%s %v", text, err)
	}
	return n
}

// randomDecimal favours the lengths at which one representation gives way to the next.
func randomDecimal(random *rand.Rand) string {
	if random.IntN(20) == 0 {
		return []string{"0", "-0.0", "9223372036854775807", "-9223372036854775808", "18446744073709551616", "1e30", "25e-25"}[random.IntN(7)]
	}
	digits := make([]byte, []int{1, 2, 4, 8, 9, 16, 18, 19, 20, 38}[random.IntN(10)])
	for i := range digits {
		digits[i] = "01234567890059"[random.IntN(14)]
	}
	text := string(digits)
	if point := random.IntN(2 * len(digits)); point > 0 && point < len(digits) {
		text = text[:point] + "." + text[point:]
	}
	return []string{"", "", "-"}[random.IntN(3)] + text
}

func rational(text string) *big.Rat {
	r, _ := new(big.Rat).SetString(text)
	return r
}

func TestArithmeticIsExact(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 30_000 {
		a, b := randomDecimal(random), randomDecimal(random)
		n, m, x, y := number(t, a), number(t, b), rational(a), rational(b)
		check := func(op string, got Number, want *big.Rat) {
			if !IsNumber(got.Append(nil)) || rational(got.String()).Cmp(want) != 0 {
				t.Fatalf("%s %s %s = %s, want %s", a, op, b, got, want.FloatString(80))
			}
			if stored := NewReader(got.AppendBinary(nil)).Number(); stored.Cmp(got) != 0 {
				t.Fatalf("%s is stored as %s", got, stored)
			}
		}
		check("+", n.Add(m), new(big.Rat).Add(x, y))
		check("-", n.Sub(m), new(big.Rat).Sub(x, y))
		check("*", n.Mul(m), new(big.Rat).Mul(x, y))
		if n.Cmp(m) != x.Cmp(y) {
			t.Fatalf("%s against %s is %d", a, b, n.Cmp(m))
		}
		if want, _ := x.Float64(); n.Float64() != want {
			t.Fatalf("%s as a float is %v", a, n.Float64())
		}
		if m.Sign() != 0 {
			check("/", n.Quo(m), rational(viaBig(quotient.Quo, n, m).String()))
		}

		places, mode := int32(random.IntN(8)-2), Roundings[random.IntN(len(Roundings))]
		if m.Sign() != 0 {
			long := n.Quo(m)
			if short, fits := n.QuoRound(m, places, mode); fits {
				check("divided and rounded "+string(mode)+", not", short, rational(long.Round(places, mode).String()))
			}
			check("divided and multiplied by", long.Mul(m), new(big.Rat).Mul(rational(long.String()), y))
		}
		var want apd.Decimal
		if d, _, _ := apd.NewFromString(a); n.Abs().Cmp(Scaled(1, -places)) >= 0 { // apd takes anything smaller to zero
			_, _ = contextOf(200, apd.Rounder(mode)).Quantize(&want, d, -places)
			check("rounded "+string(mode)+" to "+strconv.Itoa(int(places))+", not", n.Round(places, mode), rational(want.Text('f')))
		}
	}
}

func TestSumIsExact(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 2000 {
		var parts [2]Sum
		want := new(big.Rat)
		for range random.IntN(12) {
			a, b, sum := randomDecimal(random), randomDecimal(random), &parts[random.IntN(2)]
			if random.IntN(2) == 0 {
				sum.Add(number(t, a))
				want.Add(want, rational(a))
			} else {
				sum.AddProduct(number(t, a), number(t, b))
				want.Add(want, new(big.Rat).Mul(rational(a), rational(b)))
			}
		}
		parts[0].Merge(&parts[1])
		if rational(parts[0].Number().String()).Cmp(want) != 0 {
			t.Fatalf("got %s, want %s", parts[0].Number(), want.FloatString(80))
		}
	}
}

func TestNumberSpelling(t *testing.T) {
	for text, want := range map[string]string{
		"0.10": "0.1", "-0": "0", "1e3": "1000", "+5": "5", "007": "7", ".5": "0.5", "12e-5": "0.00012", "100000000": "100000000",
		"123456789012345678901234567890.10": "123456789012345678901234567890.1",
	} {
		if got := number(t, text).String(); got != want {
			t.Errorf("%s is written %s, want %s", text, got, want)
		}
	}
	for _, text := range []string{"", "-", ".", "1.2.3", "1e", "e5", "0x10", "Infinity", "1_000", "1,5", "--1", "1e99999", "1" + strings.Repeat("0", MaxDigits)} {
		if n, err := ParseNumber([]byte(text)); err == nil {
			t.Errorf("%.20q is read as %s", text, n)
		}
	}
	for _, c := range [][3]string{{"0.001", "ceiling", "0.01"}, {"-0.001", "floor", "-0.01"}, {"0.005", "half_even", "0"}, {"2.675", "half_even", "2.68"}} {
		if got := number(t, c[0]).Round(2, Rounding(c[1])).String(); got != c[2] {
			t.Errorf("%s rounded %s is %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestShortRootsAreExact(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 5000 {
		root := Scaled(random.Int64N(1e12), -random.Int32N(14))
		if got := root.Mul(root).Sqrt(); got.Cmp(root) != 0 {
			t.Fatalf("the root of the square of %s is %s", root, got)
		}
	}
}

// FuzzFieldNumber holds the word-at-a-time reader to the general one.
func FuzzFieldNumber(f *testing.F) {
	random := rand.New(rand.NewPCG(4, 4))
	for range 300 {
		f.Add(randomDecimal(random))
	}
	for _, text := range []string{"5.", ".5", "1.2.3", "12a", "1/2", "1:2", "1767225600001", "NaN"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if text == "" {
			return
		}
		field := NewSchema().Literal("n")
		r := &Record{body: Pad([]byte(text))[:len(text)], spans: []Span{NewSpan(0, len(text), FormCell)}}
		field.Get(r)
		got, present, err := field.Number(r)
		want, wantPresent, wantErr := Text(text).Number()
		if got.Cmp(want) != 0 || present != wantPresent || (err == nil) != (wantErr == nil) {
			t.Fatalf("%q is %s, %v, %v; want %s, %v, %v", text, got, present, err, want, wantPresent, wantErr)
		}
	})
}
