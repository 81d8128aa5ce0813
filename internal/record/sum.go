package record

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/cockroachdb/apd/v3"
)

// A Sum is an exact running total. It has 127 bits, so that totals of squares
// and of long decimals stay out of arbitrary-precision arithmetic.
type Sum struct {
	total uint128 // two's complement, times 10^exp
	exp   int32
	rest  *Number // what did not fit
}

// Add adds n.
func (s *Sum) Add(n Number) {
	if s.total == (uint128{}) && n.big == nil {
		s.exp = min(s.exp, n.exp)
	}
	// A total this far from the limit cannot overflow.
	if n.exp == s.exp && n.big == nil && s.total.hi+1<<62 < 1<<63 {
		s.total, _ = s.total.plus(uint128{uint64(n.coef >> 63), uint64(n.coef)})
	} else if size, exp, negative, fits := n.wide(); !fits || !s.add(size, exp, negative) {
		s.overflow(n)
	}
}

// AddProduct adds n × m.
func (s *Sum) AddProduct(n, m Number) {
	const small = 1 << 31
	if s.total == (uint128{}) && n.big == nil && m.big == nil {
		s.exp = min(s.exp, n.exp+m.exp)
	}
	if n.exp+m.exp == s.exp && n.big == nil && m.big == nil && uint64(n.coef|m.coef) < small && s.total.hi < 1<<62 {
		s.total, _ = s.total.plus(uint128{lo: uint64(n.coef * m.coef)})
		return
	}
	hi, lo := bits.Mul64(magnitude(n.coef), magnitude(m.coef))
	if n.big != nil || m.big != nil || !s.add(uint128{hi, lo}, n.exp+m.exp, n.coef^m.coef < 0) {
		s.overflow(n.Mul(m))
	}
}

// Merge adds another total.
func (s *Sum) Merge(other *Sum) {
	if size, negative := other.total.abs(); !s.add(size, other.exp, negative) {
		s.overflow(size.number(other.exp, negative))
	}
	if other.rest != nil {
		s.overflow(*other.rest)
	}
}

// Number returns the total.
func (s *Sum) Number() Number {
	if coef := int64(s.total.lo); s.rest == nil && int64(s.total.hi) == coef>>63 {
		return Scaled(coef, s.exp)
	}
	size, negative := s.total.abs()
	if s.rest != nil {
		return s.rest.Add(size.number(s.exp, negative))
	}
	return size.number(s.exp, negative)
}

func (s *Sum) add(size uint128, exp int32, negative bool) bool {
	if exp != s.exp {
		var ok bool
		if size, ok = s.rescale(size, exp); !ok {
			return false
		}
	}
	if negative {
		size = size.negated()
	}
	total, _ := s.total.plus(size)
	if int64((total.hi^s.total.hi)&(total.hi^size.hi)) < 0 {
		return false
	}
	s.total = total
	return true
}

// rescale brings the total and an addend to the smaller of their exponents.
func (s *Sum) rescale(size uint128, exp int32) (uint128, bool) {
	if exp > s.exp {
		return size.shifted(exp - s.exp)
	}
	total, negative := s.total.abs()
	total, ok := total.shifted(s.exp - exp)
	if !ok {
		return size, false
	}
	if negative {
		total = total.negated()
	}
	s.total, s.exp = total, exp
	return size, true
}

// overflow moves the total so far, and n, to the slow part.
func (s *Sum) overflow(n Number) {
	rest := s.Number().Add(n)
	*s = Sum{rest: &rest}
}

type uint128 struct{ hi, lo uint64 }

func (u uint128) plus(v uint128) (uint128, uint64) {
	lo, carry := bits.Add64(u.lo, v.lo, 0)
	hi, carry := bits.Add64(u.hi, v.hi, carry)
	return uint128{hi, lo}, carry
}

// times multiplies, and reports whether the product fits 127 bits.
func (u uint128) times(factor uint64) (uint128, bool) {
	carried, lo := bits.Mul64(u.lo, factor)
	over, hi := bits.Mul64(u.hi, factor)
	hi, carry := bits.Add64(hi, carried, 0)
	return uint128{hi, lo}, over|carry|hi>>63 == 0
}

// shifted multiplies by a power of ten.
func (u uint128) shifted(places int32) (uint128, bool) {
	ok := true
	for ; ok && places > 0; places -= 19 {
		u, ok = u.times(powersOfTen[min(places, 19)])
	}
	return u, ok
}

func (u uint128) negated() uint128 {
	negative, _ := uint128{^u.hi, ^u.lo}.plus(uint128{lo: 1})
	return negative
}

func (u uint128) abs() (size uint128, negative bool) {
	if int64(u.hi) < 0 {
		return u.negated(), true
	}
	return u, false
}

func (u uint128) number(exp int32, negative bool) Number {
	if u.hi == 0 && u.lo <= math.MaxInt64 {
		if negative {
			return Scaled(-int64(u.lo), exp)
		}
		return Scaled(int64(u.lo), exp)
	}
	var buf [16]byte
	binary.BigEndian.PutUint64(buf[:], u.hi)
	binary.BigEndian.PutUint64(buf[8:], u.lo)
	d := &apd.Decimal{Exponent: exp, Negative: negative}
	d.Coeff.SetBytes(buf[:])
	return Number{big: d}
}
