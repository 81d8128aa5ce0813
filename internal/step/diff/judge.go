package diff

import "github.com/weir-stream/weir/internal/record"

// A verdict is what one reading of one counter means.
type verdict uint8

const (
	absent    verdict = iota
	baselined         // the counter's first reading
	rose
	wrapped
	zeroed    // restarted from zero
	restarted // restarted from the suspect reading
	suspected
)

// judge returns the verdict on a reading and, if there is one, its difference.
func (c *config) judge(state *counter, now reading, r *record.Record) (verdict, record.Number, error) {
	if !state.known {
		return baselined, record.Number{}, nil
	}
	v, rise := rose, now.value.Sub(state.baseline.value)
	if rise.Sign() < 0 {
		switch c.decrease {
		case negative:
			return rose, rise, nil
		case fromZero:
			v, rise = zeroed, now.value
		case wrap:
			var err error
			if rise, err = c.wrappedRise(rise, r); err != nil {
				return absent, rise, err
			}
			v = wrapped
		}
	}
	if c.isPlausible(rise, state.baseline.at, now.at) {
		return v, rise, nil
	}
	if state.suspect != nil {
		if rise = now.value.Sub(state.suspect.value); rise.Sign() > 0 && c.isPlausible(rise, state.suspect.at, now.at) {
			return restarted, rise, nil
		}
	}
	return suspected, record.Number{}, nil
}

// wrappedRise returns the rise that a roll-over would mean, or the fall if that is not believable.
func (c *config) wrappedRise(fall record.Number, r *record.Record) (record.Number, error) {
	v, err := c.modulus.Eval(r)
	if err != nil {
		return fall, err
	}
	modulus, present, err := v.Number()
	switch {
	case err != nil:
		return fall, record.Within("modulus", err)
	case present && modulus.Sign() <= 0:
		return fall, record.Faultf(record.BadValue, "the modulus is %s, and must be above zero", modulus)
	}
	if rise := fall.Add(modulus); present && rise.Add(rise).Cmp(modulus) < 0 {
		return rise, nil
	}
	return fall, nil
}

func (c *config) isPlausible(rise record.Number, from, to record.Time) bool {
	if rise.Sign() < 0 || c.maxRate == nil {
		return rise.Sign() >= 0
	}
	elapsed := record.Int(int64(to)).Sub(record.Int(int64(from)))
	return rise.Mul(record.Int(int64(c.per))).Cmp(c.maxRate.Mul(elapsed)) <= 0
}
