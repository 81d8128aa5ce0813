package record

// A TimeField reads records' times from a field.
type TimeField struct {
	Field  *Field
	Format TimeFormat
	// nanos is the length of the unit, and limit the count at which times end. Both are 0 for text.
	nanos, limit uint64
}

// NewTimeField returns the reader of a field.
func NewTimeField(field *Field, format TimeFormat) TimeField {
	t := TimeField{Field: field, Format: format}
	if format.Unit != "" && format.Layout == "" {
		t.nanos = powersOfTen[format.Unit.places()]
		t.limit = lastSecond * 1e9 / t.nanos
	}
	return t
}

// Read is Format.Parse of the field, with a short cut for whole numbers.
func (t *TimeField) Read(r *Record) (Time, error) {
	if t.nanos != 0 {
		if n, ok := t.Field.shortNumber(r); ok && n.exp == 0 && uint64(n.coef) < t.limit {
			return Time(uint64(n.coef) * t.nanos), nil
		}
	}
	return t.Format.Parse(t.Field.Get(r))
}
